"""A worksheet as rows of text, so that its cells are read as a CSV file's are."""

import io
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from rulekit.errors import DataError, OptionError, suggest
from rulekit.io.opening import Input
from rulekit.io.rows import BATCH_ROWS, Rows
from rulekit.model.columns import format_value
from rulekit.notices import Notice, Notify

_TABLE_ROWS = 10  # a sheet with fewer may be a cover page
_OPEN_DOCUMENT = b"opendocument"


def sheet_rows(opened: Input, sheet: str | int | None, decimal: str | None, notify: Notify) -> Iterator[Rows]:
    try:
        data = opened.stream.read()
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        merges = _OPEN_DOCUMENT not in data[:100]  # calamine does not list an OpenDocument file's
        names = _visible_sheets(book) if sheet is None else [_named_sheet(book, str(sheet), opened.name)]
        chosen = _likeliest(book.get_sheet_by_name(name, load_merged_cells=merges) for name in names)
        values = chosen.to_python(preserve_errors=True)
    except CalamineError as error:
        raise DataError(
            f"Cannot read {opened.name} as a workbook: {error}. Save it again as .xlsx with no password, "
            "or unpack it if it is a zip archive."
        ) from None
    if len(names) > 1:
        notify(Notice("sheet", None, {"sheet": chosen.name, "count": len(names)}))
    top, left = chosen.start or (0, 0)
    for (row, column), (last, _) in chosen.merged_cell_ranges if merges else ():
        if 0 <= row - top < len(values) and 0 <= column - left < chosen.width:
            for below in values[row - top + 1 : last - top + 1]:  # a merged cell holds for each of its rows
                below[column - left] = values[row - top][column - left]
    for start in range(0, len(values), BATCH_ROWS):
        rows = [[_cell(value, decimal or ".") for value in row] for row in values[start : start + BATCH_ROWS]]
        yield Rows.of(rows, top + 1 + start + np.arange(len(rows)), len(rows[0]))


def _named_sheet(book: Any, sheet: str, name: str) -> str:
    if sheet in book.sheet_names:
        return sheet
    if sheet.isdecimal() and 1 <= int(sheet) <= len(book.sheet_names):
        return book.sheet_names[int(sheet) - 1]
    raise OptionError(f"{name} has no sheet {sheet!r}. {suggest(sheet, book.sheet_names)}")


def _visible_sheets(book: Any) -> list[str]:
    shown = [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
    return shown or book.sheet_names


def _likeliest(sheets: Iterator[Any]) -> Any:
    """The first sheet that holds a table, or else the fullest."""
    small = []
    for sheet in sheets:
        if sheet.height >= _TABLE_ROWS and sheet.width > 1:
            return sheet
        small.append(sheet)
    return max(small, key=lambda sheet: (sheet.width > 1, sheet.height * sheet.width))


def _cell(value: Any, decimal: str) -> str:
    if isinstance(value, str):
        return value.replace("\0", "")
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float):
        return format_value(value).replace(".", decimal)
    return format_value(value.date() if isinstance(value, datetime) and value.time() == time() else value)
