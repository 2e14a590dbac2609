"""Files of prompts or tasks, one JSON object to a line, read as they are needed and however they were saved."""

import io
import json
from collections.abc import Iterator
from pathlib import Path

from hermes.core import limits
from hermes.core.errors import HermesError
from hermes.core.nesting import is_too_deep
from hermes.core.text import sniff_encoding, well_formed_json
from hermes.core.tool import Json


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Those that are not blank, each with its number. One that is too long is cut to a character over the limit."""
    try:
        with open(path, "rb") as raw:
            encoding, mark = sniff_encoding(raw.peek(256)[:256])
            raw.read(len(mark))
            file = io.TextIOWrapper(raw, encoding, "surrogateescape" if encoding == "utf-8" else "replace")
            number = 0
            while line := file.readline(limits.TASK_LINE_CHARACTERS + 1):
                number, rest = number + 1, line
                while rest and not rest.endswith("\n"):
                    rest = file.readline(limits.MB)
                if line.strip("\ufeff \t\n"):
                    yield number, line.lstrip("\ufeff")
    except OSError as error:
        raise HermesError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def parse_line(line: str) -> Json:
    """Its keys are in lower case. The error's text goes on from "Line 3 "."""
    if len(line) > limits.TASK_LINE_CHARACTERS:
        raise HermesError(f"is over the limit of {limits.TASK_LINE_CHARACTERS:,} characters.")
    try:
        line.encode()
        row = json.loads(well_formed_json(line), strict=False, parse_constant=lambda _: None)  # NaN is a table's gap.
        if is_too_deep(row):
            raise RecursionError
    except UnicodeEncodeError:
        raise HermesError("is not UTF-8. Save the file as that.") from None
    except RecursionError:
        raise HermesError(f"is over the limit of {limits.JSON_DEPTH} levels.") from None
    except ValueError as error:
        raise HermesError(
            f"is not JSON ({getattr(error, 'msg', error)}). Write one whole object on each line."
        ) from None
    row = {key.lower(): value for key, value in row.items()} if isinstance(row, dict) else {}
    if not (isinstance(row.get("prompt"), str) and row["prompt"].strip()):
        raise HermesError('has no prompt. Write it like {"prompt": "What is 2 + 2?"}.')
    return row
