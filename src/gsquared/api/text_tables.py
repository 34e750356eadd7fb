"""Tables as plain text that fits a width. A name breaks only between its words."""

import math
import re
from collections.abc import Collection, Sequence
from typing import Any

from rich.cells import cell_len

from gsquared.tables.names import printable

_GAP = "  "
_BREAK = re.compile(r"(?<=[\s_/,])|(?<=[^\W\d]{2}[-.])|(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[\u3000-\u9fff])")
_NARROWEST = 12  # for which a line of words is still readable


def shown(name: str, value: Any) -> str:
    """A cell of the column of this name."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        small = name.endswith(("pvalue", "qvalue")) or (0 < abs(value) < 1e-3 and name == "statistic")
        return f"{value:.2g}" if small else f"{value:.3f}"
    return printable(", ".join(value) if isinstance(value, list) else str(value))


def wrapped(text: str, width: int, indent: str = "") -> list[str]:
    """Lines after a paragraph's first are indented. A word that is too long stays whole."""
    lines = []
    for paragraph in text.split("\n"):
        lines.append("")
        for word in _BREAK.split(paragraph):
            if lines[-1].strip() and cell_len((lines[-1] + word).rstrip()) > width:
                lines.append(indent)
            lines[-1] += word
    return [line.rstrip() for line in lines]


def text_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], words: Collection[str], width: int
) -> list[str]:
    """The columns named in `words` may take several lines. The others are numbers, set to the right."""
    if list(header[:2]) == ["x", "y"] and _natural_width(header, rows) > width:
        # One name above the other gives each twice the room.
        header, words = ["pair", *header[2:]], {"pair", *words}
        rows = [[f"{x}\nand {y}", *others] for x, y, *others in rows]
    columns, is_text = list(zip(header, *rows, strict=True)), [name in words for name in header]
    widths = [_widest(column) for column in columns]
    least = [
        min(max(_widest(_BREAK.split(" ".join(column))), _NARROWEST), natural) if text else natural
        for column, text, natural in zip(columns, is_text, widths, strict=True)
    ]
    for _ in range(sum(widths) + len(_GAP) * (len(widths) - 1) - width):
        if roomy := [place for place in range(len(widths)) if widths[place] > least[place]]:
            widths[max(roomy, key=lambda place: widths[place] / least[place])] -= 1
    lines = [line for row in (header, *rows) for line in _row_lines(row, widths, is_text)]
    lines.insert(len(_row_lines(header, widths, is_text)), "─" * min(_widest(lines), width))
    return lines


def _widest(cells: Sequence[str]) -> int:
    return max(cell_len(line.rstrip()) for cell in cells for line in cell.split("\n"))


def _natural_width(header: Sequence[str], rows: Sequence[Sequence[str]]) -> int:
    return sum(map(_widest, zip(header, *rows, strict=True))) + len(_GAP) * (len(header) - 1)


def _row_lines(row: Sequence[str], widths: Sequence[int], is_text: Sequence[bool]) -> list[str]:
    def padded(cell: str, width: int, text: bool) -> list[str]:
        lines = wrapped(cell, width, " ") if text else cell.split("\n")
        spaces = (" " * (width - cell_len(line)) for line in lines)
        return [line + space if text else space + line for line, space in zip(lines, spaces, strict=True)]

    cells = list(map(padded, row, widths, is_text))
    height = max(map(len, cells))
    filled = (cell + [" " * width] * (height - len(cell)) for cell, width in zip(cells, widths, strict=True))
    return [_GAP.join(line).rstrip() for line in zip(*filled, strict=True)]
