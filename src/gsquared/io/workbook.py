"""A spreadsheet's cells as CSV, so that one set of rules reads both."""

import csv
import datetime as dt
import io
from typing import Any

from gsquared.tables.limits import check_shape
from gsquared.tables.names import listing, locate


def sheet_as_csv(data: bytes, sheet: str | int | None, notes: list[str]) -> bytes:
    """Return the named or numbered sheet, or else the visible one with the most numbers."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
        names = [about.name for about in sheets]
        if sheet is not None:
            names = [_find_sheet(str(sheet), names)]
        else:
            names = [about.name for about in sheets if about.visible == SheetVisibleEnum.Visible] or names
        best: tuple[tuple[int, int], str, list[list[Any]]] = (0, 0), "", []
        filled = []
        for name in names:
            cells = book.get_sheet_by_name(name, load_merged_cells=False)
            if cells.start is None:
                continue
            filled.append(name)
            check_shape(cells.total_height, cells.total_width)
            rows = cells.to_python(skip_empty_area=False)
            numbers = sum(isinstance(cell, float | int) for row in rows for cell in row) if names[1:] else 0
            if (size := (numbers, cells.height * cells.width)) > best[0]:
                best = size, name, rows
    except CalamineError as error:
        raise ValueError(f"Cannot read the workbook ({error}). Save it again as .xlsx or .csv.") from None
    _, name, rows = best
    if not filled:
        raise ValueError("The workbook is empty." if sheet is None else f"The sheet {names[0]!r} is empty.")
    if others := [other for other in filled if other != name]:
        notes.append(f"Read the sheet {name!r}, not {listing(others)}. To choose, use --sheet.")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_spell(cell) for cell in row] for row in rows)
    return text.getvalue().encode()


def _find_sheet(sheet: str, names: list[str]) -> str:
    if sheet not in names and sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    return names[locate(sheet, names, what="sheet")]


def _spell(cell: Any) -> Any:
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 1e15:
            return int(cell)
        text = repr(cell)
        # A fourth decimal keeps 1.234 from ever being taken for thousands.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(cell, dt.timedelta):
        return f"{cell.days} days {cell - dt.timedelta(cell.days)}"
    return cell
