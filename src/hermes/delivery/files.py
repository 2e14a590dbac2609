"""Files that the model sends, by a line such as `MEDIA:/path/report.pdf` in its text."""

import asyncio
import posixpath
import re

from hermes.backends.shell import Shell
from hermes.core import limits
from hermes.core.context import Context
from hermes.core.errors import HermesError
from hermes.core.profile import Profile
from hermes.core.text import one_line
from hermes.delivery.courier import spooled
from hermes.storage.files import make_folder, replace_file

_MEDIA = re.compile(r"""(?ms)^(```|~~~).*?^\1|(?<![\w`])[`*]{0,3}MEDIA: ?["']?((?:/|~/|\./|(?<=^MEDIA:)\w)[^\n]*)""")


def take_files(text: str) -> tuple[str, list[str]]:
    """The text without those lines, and their paths. In a code block, such a line is only text."""
    if "MEDIA:" not in text:
        return text, []
    paths = [found[2].rstrip(" \t\r").rstrip("\"'`*") for found in _MEDIA.finditer(text) if found[2]]
    return _MEDIA.sub(lambda found: "" if found[2] else found[0], text).strip(), list(dict.fromkeys(paths))


async def read_for_sending(ctx: Context, path: str) -> bytes:
    """As the agent would read it, so isolation holds, and a remote's files work."""
    try:
        return await ctx.use(Shell).read(path, limits.ATTACHMENT_BYTES)
    except OSError as error:
        raise HermesError(f"{error.strerror}: {path}") from None


async def spool(profile: Profile, key: str, path: str, data: bytes) -> str:
    """Returns the name under which it will be sent."""
    make_folder(spooled(profile, key).parent, profile.home)
    await asyncio.to_thread(replace_file, spooled(profile, key), data)
    return one_line(posixpath.basename(path), 200)
