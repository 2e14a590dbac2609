"""`audit/`: one JSON line for each tool call, result, approval and denial, in a file for each day (UTC)."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from hermes.core.context import Context
from hermes.core.redaction import Redactor
from hermes.core.text import one_line, well_formed
from hermes.core.tool import Json
from hermes.storage.files import make_folder, private

Kind = Literal["call", "result", "approval", "denial", "question"]
_LONGEST_TEXT = 4000  # The journal has the whole.


def audit(ctx: Context, kind: Kind, **fields: Any) -> None:
    """Raises OSError if the record cannot be written, so that nothing runs unrecorded."""
    redact, now = ctx.use(Redactor), datetime.now(UTC)

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {cleaned(key): cleaned(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [cleaned(each) for each in value[:100]]
        if not isinstance(value, str):
            return value
        text = well_formed(redact(value))
        return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}… ({len(text):,} characters)"

    record = {"time": now.isoformat(timespec="milliseconds"), "session": ctx.session, "kind": kind, **cleaned(fields)}
    folder = make_folder(ctx.profile.home / "audit", ctx.profile.home)
    with open(folder / f"{now.date()}.jsonl", "ab", buffering=0, opener=private) as file:
        file.write(msgspec.json.encode(record) + b"\n")  # One write, so that other processes' lines stay whole.


def search_audit(home: Path, text: str, since: datetime | None = None, **fields: str | None) -> Iterator[Json]:
    """The records that have this text, and each field that is given. Newest first."""
    for record in _records(home, str(since.astimezone(UTC).date()) if since else ""):
        fits = all(value in (None, record.get(field)) for field, value in fields.items())
        is_recent = not since or datetime.fromisoformat(record["time"]) >= since  # A clock may have been set back.
        if fits and is_recent and text.casefold() in msgspec.json.encode(record).decode().casefold():
            yield record


def _records(home: Path, first_day: str) -> Iterator[Json]:
    for path in sorted((each for each in home.glob("audit/*.jsonl") if each.stem >= first_day), reverse=True):
        for line in reversed(path.read_bytes().splitlines()):
            try:
                yield msgspec.json.decode(line, type=dict)
            except msgspec.DecodeError:  # Cut short by a full disk.
                continue


def gist(record: Json) -> str:
    if record["kind"] == "call":
        return one_line(" ".join(map(str, record["arguments"].values())), 100)
    if record["kind"] == "result":
        return one_line(f"failed: {record['error']}" if record["failed"] else "ok", 100)
    return one_line(": ".join(str(record[field]) for field in ("answer", "reason", "action") if record.get(field)), 100)
