"""Lining text up in a terminal, where a character takes no cell, one or two."""

import re


def padded(text: str, width: int) -> str:
    return text + " " * (width - cell_width(text))


def columns(rows: list[list[str]]) -> list[str]:
    """Lines of aligned cells, wide characters included, with a rule under the first."""
    widths = [max(map(cell_width, column)) for column in zip(*rows, strict=True)]
    ruled = rows[0], ["─" * width for width in widths], *rows[1:]
    lines = ([padded(cell, width) for cell, width in zip(row, widths, strict=True)] for row in ruled)
    return ["  ".join(row).rstrip() for row in lines]


def wrapped(text: str, width: int) -> list[str]:
    """Lines of at most `width` cells, broken at a space where there is one."""
    lines = []
    for paragraph in text.split("\n"):
        line = ""
        for word in re.findall(r"\s+|\S+", paragraph):
            for piece in [word] if cell_width(word) <= width else word:
                if cell_width(line + piece) > width:
                    lines.append(line.rstrip())
                    line, piece = "", piece.lstrip()
                line += piece
        lines.append(line)
    return lines


def cell_width(text: str) -> int:
    if text.isascii():
        return len(text)
    import unicodedata

    return sum(0 if unicodedata.combining(each) else 1 + (unicodedata.east_asian_width(each) in "WF") for each in text)
