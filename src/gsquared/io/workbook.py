"""A spreadsheet's cells as CSV, so that one set of rules reads both."""

import csv
import datetime as dt
import io
import re
import statistics
import zipfile
import zlib
from typing import Any
from xml.etree import ElementTree

from gsquared.messages import Note, Topic
from gsquared.tables.conventions import reading_option
from gsquared.tables.limits import check_shape, check_unpacked
from gsquared.tables.names import listing, locate

Cells = list[list[Any]]

# Reading a sheet takes some 40 bytes for each cell between its corners, filled or not.
_MOST_EMPTY_CELLS = 5_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
_PER_CENT = re.compile(r"\s*([+-]?\d+(?:[.,]\d+)?)\s*%\s*")
_EPOCHS = {1900: dt.datetime(1899, 12, 31), 1904: dt.datetime(1904, 1, 1)}


def sheet_as_csv(data: bytes, sheet: str | int | None, transposed: bool, notes: list[Note]) -> bytes:
    """Return the named or numbered sheet, or else the visible one with the most numbers."""
    from python_calamine import CalamineError, PasswordError

    try:
        rows = _read_sheet(data, sheet, notes)
    except PasswordError:
        raise ValueError("The workbook is protected by a password. Save a copy without one.") from None
    except (zipfile.BadZipFile, zlib.error, ElementTree.ParseError):
        raise ValueError(
            "The workbook or archive is damaged or incomplete. Save or fetch it again."
        ) from None
    except CalamineError as error:
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise ValueError("The workbook is protected by a password. Save a copy without one.") from None
        raise ValueError(f"Cannot read the workbook ({error}). Save it again as .xlsx or .csv.") from None
    variables = map(_spelt, rows if transposed else zip(*rows, strict=True))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(variables if transposed else zip(*variables, strict=True))
    return text.getvalue().encode()


def _read_sheet(data: bytes, sheet: str | int | None, notes: list[Note]) -> Cells:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    archive = _Archive(data) if data.startswith(b"PK") else None
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
    names = [about.name for about in sheets]
    if sheet is not None:
        names = [_find_sheet(str(sheet), names)]
    else:
        names = [about.name for about in sheets if about.visible == SheetVisibleEnum.Visible] or names
    best: tuple[tuple[int, int], str, Cells] = (0, 0), "", []
    filled = []
    for name in names:
        has_merges = archive is None or archive.inspect(name)
        cells = book.get_sheet_by_name(name, load_merged_cells=has_merges)
        if cells.start is None:
            continue
        filled.append(name)
        check_shape(cells.total_height, cells.total_width)
        rows = cells.to_python(skip_empty_area=False)
        numbers = sum(isinstance(cell, float | int) for row in rows for cell in row) if names[1:] else 0
        if (size := (numbers, cells.height * cells.width)) > best[0]:
            best = size, name, rows
            # A label merged down several rows belongs to each. One merged across is a heading.
            for (top, left), (bottom, _) in cells.merged_cell_ranges if has_merges else ():
                for row in rows[top + 1 : bottom + 1] if left < len(rows[0]) else ():
                    row[left] = rows[top][left]
    _, name, rows = best
    if not filled:
        raise ValueError("The workbook is empty." if sheet is None else f"The sheet {names[0]!r} is empty.")
    if others := [other for other in filled if other != name]:
        text = f"Read the sheet {name!r}, not {listing(others)}. To choose, use "
        notes.append(Note(Topic.GUESSED, text, reading_option("sheet"), "."))
    return rows


class _Archive:
    """A zipped workbook, looked over before it is trusted with memory."""

    def __init__(self, data: bytes) -> None:
        self.zipped = zipfile.ZipFile(io.BytesIO(data))
        self.members = {
            member.filename.replace("\\", "/").lower(): member for member in self.zipped.infolist()
        }
        if not any(name.startswith(("xl/", "content.xml")) for name in self.members):
            if any(name.startswith(("word/", "ppt/")) for name in self.members):
                raise ValueError("The file is a Word or PowerPoint document. Copy its table to a workbook.")
            raise ValueError(f"The file is a zip archive of {listing(list(self.members))}. Unzip it first.")
        check_unpacked(sum(member.file_size for member in self.members.values()))
        paths = {link.get("Id"): link.get("Target", "") for link in self._elements("_rels/workbook.xml.rels")}
        self.paths = {
            sheet.get("name"): paths.get(value, "")
            for sheet in self._elements("workbook.xml")
            for key, value in sheet.items()
            if key.endswith("}id")
        }

    def _read(self, path: str) -> bytes:
        member = self.members.get("xl/" + path.lower().removeprefix("/xl/"))
        return self.zipped.read(member) if member else b""

    def _elements(self, path: str) -> list[ElementTree.Element]:
        return list(ElementTree.fromstring(self._read(path) or b"<none/>").iter())

    def inspect(self, sheet: str) -> bool:
        """Refuse a sheet that a stray cell makes vast. Return whether it may have merged cells."""
        if not (xml := self._read(self.paths.get(sheet, ""))):
            return "xl/workbook.bin" in self.members
        declared = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', xml[:5000])
        if not declared or _area(*declared.groups()) > len(xml) + _MOST_EMPTY_CELLS:
            cells = {found[1]: int(found[2]) for found in _FILLED_CELL.finditer(xml)} or {b"A": 1}
            right, low = (
                max(cells, key=lambda letters: (len(letters), letters)),
                max(cells, key=cells.__getitem__),
            )
            if _area(right, cells[low]) > len(xml) + _MOST_EMPTY_CELLS:
                far = " and ".join(
                    dict.fromkeys(f"{letters.decode()}{cells[letters]}" for letters in (right, low))
                )
                raise ValueError(
                    f"The sheet {sheet!r} is nearly all empty, but reaches to {far}. "
                    "Delete the stray cells there."
                )
        return b"mergeCell" in xml


def _area(letters: bytes, rows: bytes | int) -> int:
    return int(rows) * sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _find_sheet(sheet: str, names: list[str]) -> str:
    if sheet not in names and sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    return names[locate(sheet, names, what="sheet")]


def _spelt(cells: Any) -> list[Any]:
    """Spell one variable's cells. Those that only their format sets apart are made alike."""
    kinds = set(map(type, cells))
    if dt.time in kinds:
        cells = list(map(_past_midnight, cells))
    if kinds >= {float, str}:
        typed = {
            cell: found[1] for cell in cells if type(cell) is str and (found := _PER_CENT.fullmatch(cell))
        }
        if typed:
            shown = {cell: float(digits.replace(",", ".")) for cell, digits in typed.items()}
            stored = statistics.median(abs(cell) for cell in cells if type(cell) is float)
            # A cell formatted as 22% holds 0.22. Beside cells that hold 25 and 30, a typed "22%" is 22.
            if stored <= 1 or 10 * stored < statistics.median(map(abs, shown.values())):
                cells = [shown[cell] / 100 if cell in shown else cell for cell in cells]
    return list(map(_spell, cells))


def _past_midnight(cell: Any) -> Any:
    """A time of 24 hours or more is stored as one of the calendar's first days."""
    if isinstance(cell, dt.date) and cell.year in _EPOCHS and cell.month <= 2:
        return dt.datetime.fromisoformat(cell.isoformat()) - _EPOCHS[cell.year]
    return cell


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
