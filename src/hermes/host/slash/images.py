import os
import re
import shlex

from hermes.core.errors import HermesError
from hermes.host.session import Session
from hermes.host.slash.table import Outcome, Redraft, slash
from hermes.web.images import message_with_images

_WORD = re.compile(r"""\s*(?:/image\s+)?(?:"([^"]+)"|'([^']+)'|((?:\\.|\S)+))""")


@slash("image", usage="PATH... [QUESTION]")
async def image(session: Session, argument: str) -> Outcome:
    """Ask about a picture."""
    if session.briefing.platform != "cli":  # Someone far away must not read this machine's files.
        raise HermesError("/image works only in the terminal. Here, attach the picture to your message.")
    paths, question = _split(session, argument)
    if not paths:
        problem = f"There is no file at the start of '{argument}'. " if argument else ""
        raise HermesError(f"{problem}Write /image PATH, then your question.")
    message = await message_with_images(question, paths)
    if not question:
        return Redraft("Now add your question.", f"/image {shlex.join(paths)} ")
    if detail := (await session.run(message)).detail:
        raise HermesError(detail)
    return ""


def _split(session: Session, text: str) -> tuple[list[str], str]:
    """The leading words that name files, quoted or escaped as a terminal pastes them, and the rest."""

    def locate(name: str) -> str:
        return os.path.join(session.briefing.cwd, session.profile.account.expand(name))

    if os.path.isfile(locate(text)):
        return [locate(text)], ""
    paths = []
    while word := _WORD.match(text):
        path = locate(word[1] or word[2] or re.sub(r"\\(.)", r"\1", word[3]))
        if not os.path.isfile(path):
            break
        paths.append(path)
        text = text[word.end() :]
    return paths, text.strip()
