"""Reading `AGENTS.md` and its like. A project is anybody's, so it is read as the agent's own tools would."""

from pathlib import Path

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.redaction import known_secrets, redact
from hermes.core.text import decode_text
from hermes.host.prompt import Notify
from hermes.sandbox.files import GuardedFiles
from hermes.sandbox.levels import build_policy


def read_context_files(profile: Profile, cwd: str, paths: list[Path], notify: Notify) -> dict[Path, str]:
    # Above the working folder, `strict` would close them; a link out of them stays closed.
    own = [str(path) for path in paths if not path.is_symlink()]
    files = GuardedFiles(profile, build_policy(profile, cwd, read=own))
    room = limits.CONTEXT_FILE_CHARACTERS
    texts: dict[Path, str] = {}
    for path in reversed(paths):  # The nearest has first call on the room.
        try:
            with files.open(str(path)) as file:
                text = decode_text(file.read(limits.SETTINGS_FILE_BYTES))
        except (HermesError, OSError) as error:
            notify(f"Left out of the prompt: {path}. {getattr(error, 'strerror', error)}")
            continue
        if len(text) > room:
            notify(f"Project notes are limited to {limits.CONTEXT_FILE_CHARACTERS:,} characters, so {path} is cut.")
            text = f"{text[:room]}\n[Cut here. Use read_file for the rest.]"
        room = max(0, room - len(text))
        texts[path] = redact(text, known_secrets(profile))
    return dict(reversed(texts.items()))
