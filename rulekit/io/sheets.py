"""A worksheet as rows of text, so that its cells are read as a CSV file's are."""

import io
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from rulekit.data.spellings import match_names
from rulekit.errors import DataError, OptionError, suggest
from rulekit.io.header import MAX_TITLE_ROWS, extent
from rulekit.io.opening import Input
from rulekit.io.options import Reading
from rulekit.io.rows import Rows
from rulekit.model.columns import format_value
from rulekit.notices import Notice

_TABLE_ROWS = 10  # a sheet with fewer may be a cover page
_OPEN_DOCUMENT = b"opendocument"
_BOOK = "xl/workbook.xml"
# A formula, and then no value. One whose result is the empty text has the type str.
_UNSAVED = re.compile(
    rb"<c\b(?P<about>[^>]*)>\s*<f\b(?:[^>]*/>|[^>]*>[^<]*</f>)\s*(?P<empty><v\s*/>|<v></v>)?\s*</c>"
)
_ADDRESS = re.compile(rb"""\br=["']([A-Z]+)(\d+)""")
_IS_TEXT = re.compile(rb"""\bt=["']str\b""")


def read_sheet(opened: Input, reading: Reading, needed: Sequence[str]) -> Iterator[Rows]:
    """A worksheet as one batch. `needed` names columns that it should have."""
    try:
        data = opened.stream.read()
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        merges = _OPEN_DOCUMENT not in data[:100]  # calamine does not list an OpenDocument file's
        sheet = reading.sheet
        names = _visible_sheets(book) if sheet is None else [_named_sheet(book, str(sheet), opened.name)]
        chosen = _likeliest(
            (book.get_sheet_by_name(name, load_merged_cells=merges) for name in names), needed
        )
        values = chosen.to_python(preserve_errors=True)
    except CalamineError as error:
        raise DataError(
            f"Cannot read {opened.name} as a workbook: {error}. Save it again as .xlsx with no password, "
            "or unpack it if it is a zip archive."
        ) from None
    for address in _unsaved_formulas(data, chosen.name):
        if address is None or address[1] not in reading.skip_lines:
            cell = f"Cell {address[0]}{address[1]}" if address else f"A cell in the sheet {chosen.name!r}"
            raise DataError(
                f"{cell} of {opened.name} holds a formula whose value was never saved. "
                "Open the workbook in a spreadsheet program and save it again."
            )
    if len(names) > 1:
        reading.notify(Notice("sheet", None, {"sheet": chosen.name, "count": len(names)}))
    top, left = chosen.start or (0, 0)
    for (row, place), (last, _) in chosen.merged_cell_ranges if merges else ():
        if 0 <= row - top < len(values) and 0 <= place - left < chosen.width:
            for below in values[row - top + 1 : last - top + 1]:  # a merged cell holds for each of its rows
                below[place - left] = values[row - top][place - left]
    if values:
        rows = Rows.of(
            [list(map(_cell, row)) for row in values], top + 1 + np.arange(len(values)), len(values[0])
        )
        yield replace(
            rows, typed=np.array([[type(value) in (int, float) for value in row] for row in values])
        )


def _unsaved_formulas(data: bytes, sheet: str) -> Iterator[tuple[str, int] | None]:
    """Programs write formulas without computing them, and calamine gives those as blanks.

    Each is given by its column and line, or as None if the file leaves those out.
    """
    if not is_zipfile(io.BytesIO(data)):
        return
    with ZipFile(io.BytesIO(data)) as archive:
        if _BOOK not in archive.namelist():
            return
        listed = ElementTree.fromstring(archive.read(_BOOK)).iterfind(".//{*}sheet")
        ids = [
            value
            for entry in listed
            if entry.get("name") == sheet
            for key, value in entry.items()
            if key.endswith("}id")
        ]
        for link in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels")):
            part = posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))[1:]
            if (
                link.get("Id") in ids
                and part in archive.namelist()
                and b"<f" in (cells := archive.read(part))
            ):
                yield from _unsaved_in(cells)


def _unsaved_in(cells: bytes) -> Iterator[tuple[str, int] | None]:
    for cell in _UNSAVED.finditer(cells):
        if not (cell["empty"] and _IS_TEXT.search(cell["about"])):
            address = _ADDRESS.search(cell["about"])
            yield (address[1].decode(), int(address[2])) if address else None


def _named_sheet(book: Any, sheet: str, name: str) -> str:
    if sheet in book.sheet_names:
        return sheet
    if sheet.isdecimal() and 1 <= int(sheet) <= len(book.sheet_names):
        return book.sheet_names[int(sheet) - 1]
    raise OptionError(f"{name} has no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}")


def _visible_sheets(book: Any) -> list[str]:
    shown = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
    return shown or book.sheet_names


def _likeliest(sheets: Iterator[Any], needed: Sequence[str]) -> Any:
    """The first sheet that names the needed columns; or else the first that holds a table; or else the fullest."""
    seen = []
    for sheet in sheets:
        top = [list(map(_cell, row)) for row in sheet.to_python(nrows=MAX_TITLE_ROWS)]
        if needed and any(len(match_names(needed, row)) == len(set(needed)) for row in top):
            return sheet
        seen.append((sheet, top))
        if not needed and _is_table(sheet):
            # A short sheet with the same header is no cover page.
            headers = [top[0], max(top, key=extent)]  # there may be a title above it
            same = (other for other, rows in seen if any(header in rows[:-1] for header in headers))
            return next(same, sheet)
    tables = (sheet for sheet, _ in seen if _is_table(sheet))
    return next(tables, None) or max(
        (sheet for sheet, _ in seen), key=lambda sheet: (sheet.width > 1, sheet.height * sheet.width)
    )


def _is_table(sheet: Any) -> bool:
    return sheet.height >= _TABLE_ROWS and sheet.width > 1


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value.replace("\0", "")
    if isinstance(value, CellError):
        return value.value
    return format_value(value.date() if isinstance(value, datetime) and value.time() == time() else value)
