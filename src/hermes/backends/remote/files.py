"""Files over commands: bash scripts that fail with an exit code of their own, or with a program's complaint."""

import errno
import os

from hermes.core.errors import ToolError

_MISSING, _DENIED, _FOLDER, _SPECIAL = 70, 71, 72, 73
_REGULAR = f"""
[ ! -d "$1" ] || exit {_FOLDER}
[ ! -e "$1" ] || [ -f "$1" ] || exit {_SPECIAL}
"""

# PATH, the first byte's number, how many bytes.
READ = f"""{_REGULAR}
if [ ! -e "$1" ]; then
  above=${{1%/*}}; until [ -e "$above/" ]; do above=${{above%/*}}; done
  [ -x "$above/" ] && exit {_MISSING} || exit {_DENIED}
fi
[ -r "$1" ] || exit {_DENIED}
trap - PIPE
tail -c "+$2" -- "$1" | head -c "$3"
case ${{PIPESTATUS[*]}} in "0 0" | "141 0") ;; *) exit 1 ;; esac
"""

# PATH, the number of bytes to come. Nothing is replaced before all of them are there. The draft of an
# existing file starts as its copy, for its mode and owner.
WRITE = f"""{_REGULAR}
[ ! -e "$1" ] || [ -w "$1" ] || exit {_DENIED}
set -e
target=$1
[ ! -L "$1" ] || target=$(readlink -f -- "$1")
folder=${{target%/*}}/
mkdir -p -- "$folder"
draft=$folder.hermes.$$.$RANDOM.tmp in_place=
trap 'rm -f -- "$draft"' EXIT
if [ -e "$target" ]; then
  links=$(ls -ld -- "$target"); read -r _ links _ <<<"$links"
  [ "$links" = 1 ] && [ -w "$folder" ] && cp -p -- "$target" "$draft" 2>/dev/null || in_place=1
  [ -z "$in_place" ] || {{ rm -f -- "$draft"; draft=$(mktemp); }}
fi
cat >"$draft"
[ $(wc -c <"$draft") = "$2" ]
trap '' TERM
if [ -n "$in_place" ] || ! mv -f -- "$draft" "$target" 2>/dev/null; then cat -- "$draft" >"$target"; fi
"""

_EXISTS = f"""[ -e "$1" ] || [ -L "$1" ] || exit {_MISSING}; """
MOVE = _EXISTS + """[ "$1" = "$2" ] || { mkdir -p -- "${2%/*}/" && mv -f -- "$1" "$2"; }"""
REMOVE = _EXISTS + """rm -f -- "$1" """


def error_of(code: int, complaint: str, path: str) -> Exception:
    if code == _FOLDER:
        return ToolError(f"{path} is a folder. To list it, use search_files with target=files.")
    if code == _SPECIAL:
        return ToolError(f"{path} is a device, pipe or socket, not a file.")
    if number := {_MISSING: errno.ENOENT, _DENIED: errno.EACCES}.get(code):
        return OSError(number, os.strerror(number), path)
    return OSError(errno.EIO, complaint.strip().rpartition(": ")[2] or f"Failed with exit code {code}", path)
