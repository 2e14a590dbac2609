import argparse
import re
import time
from pathlib import Path

from hermes.cli.kit import Options, chosen
from hermes.cli.parser import count
from hermes.core.text import printable
from hermes.tui.output import show_answer, show_notice

_LEVELS = ("INFO", "WARNING", "ERROR")
_TAIL_BYTES = 8 * 1024 * 1024


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", nargs="?", default="agent", choices=("agent", "errors", "gateway"))
    parser.add_argument("-n", "--lines", type=count, default=50, metavar="N", help="how many records (default 50)")
    parser.add_argument("-f", "--follow", action="store_true", help="keep printing new records")
    parser.add_argument("--level", type=str.upper, choices=_LEVELS, default="INFO", help="the least severe to show")
    parser.add_argument("--session", default="", metavar="ID", help="only records that mention this session")
    parser.set_defaults(run=_run)


def _run(options: Options) -> None:
    account, name = chosen(options)
    path = account.profile_home(name) / "logs" / f"{options.log}.log"
    text, position = _read_from(path, max(0, _size(path) - _TAIL_BYTES))
    if not _show(text, options, options.lines):
        show_notice(f"Nothing to show from {account.show(path)}.")
    while options.follow:
        time.sleep(0.2)
        text, position = _read_from(path, position if position <= _size(path) else 0)
        _show(text, options, len(text))


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _read_from(path: Path, position: int) -> tuple[str, int]:
    if not path.exists():
        return "", 0
    with path.open("rb") as file:
        file.seek(position)
        return file.read().decode(errors="replace"), file.tell()


def _show(text: str, options: Options, most: int) -> bool:
    hidden = _LEVELS[: _LEVELS.index(options.level)]
    records = [
        record
        for record in re.split(r"\n(?=\S)", text.strip("\n"))
        if record and options.session in record and not set(record.split(maxsplit=3)[2:3]).intersection(hidden)
    ]
    if records:
        show_answer(printable("\n".join(records[-most:])))
    return bool(records)
