"""A worksheet that holds one table, laid out for reading and printing. Text in it is never a formula or a link."""

from collections.abc import Sequence
from itertools import groupby
from textwrap import wrap
from typing import Any, NamedTuple
from unicodedata import east_asian_width

from xlsxwriter import Workbook

from rulekit.errors import ExportError

MOST_COLUMNS, MOST_CHARACTERS = 16_384, 32_767  # Excel's limits for a sheet and for a cell
NARROWEST, WIDEST, MARGIN = 8, 40, 3  # in characters; longer text wraps
LINE, TALLEST = 15, 409  # in points: a line of text, and Excel's limit for a row
PAGE_WIDTH = 340  # in characters: a wider table would print too small on one page

COUNT, PERCENT, TIMES, BITS, AMOUNT = "#,##0", "0.0%", "0.00", "0.0000", "#,##0.00"
TEXT = "@"

Cell = str | int | float | None


class Band(NamedTuple):
    """A heading over several columns, and the colours that set them apart."""

    title: str
    dark: str
    light: str
    marks_cells: bool = False  # cells that say something are tinted, to stand out among the empty ones


class Field(NamedTuple):
    band: Band
    heading: str
    cells: Sequence[Cell]
    shown_as: str = TEXT


class Sheet:
    def __init__(self, book: Workbook, name: str) -> None:
        self._book, self._sheet = book, book.add_worksheet(name)
        self._sheet.hide_gridlines(2)
        self._sheet.set_landscape()
        self._sheet.set_margins(0.4, 0.4, 0.5, 0.5)
        self._row = 0

    def title(self, title: str, *remarks: str) -> None:
        self._write(0, 0, title, self._book.add_format({"bold": True, "font_size": 14}))
        quiet = self._book.add_format({"font_color": "#555555"})
        for row, remark in enumerate(remarks, 1):
            self._write(row, 0, remark, quiet)
        self._row = len(remarks) + 2

    def table(self, fields: Sequence[Field]) -> None:
        """The first field stays in view beside the others, as the headings do above them."""
        if len(fields) > MOST_COLUMNS:
            raise ExportError(
                f"The decision table needs {len(fields):,} columns, and Excel has {MOST_COLUMNS:,}. Learn fewer rules."
            )
        top = self._row
        self._bands(top, fields)
        widths = [_width(field) for field in fields]
        for column, (field, width) in enumerate(zip(fields, widths, strict=True)):
            side = "left" if field.shown_as == TEXT else "right"
            plain = {
                "text_wrap": True,
                "align": side,
                "indent": int(side == "left"),  # or text would touch the figure before it
                "valign": "top",
                "border": 1,
                "border_color": "#D0D5DB",
            }
            heading = self._book.add_format(plain | {"bold": True, "bg_color": field.band.light})
            body = self._book.add_format(plain | {"num_format": field.shown_as})
            marked = self._book.add_format(plain | {"num_format": TEXT, "bg_color": field.band.light})
            self._sheet.set_column(column, column, width)
            self._write(top + 1, column, field.heading, heading)
            for row, cell in enumerate(field.cells, top + 2):
                if isinstance(cell, str) and len(cell) > MOST_CHARACTERS:
                    raise ExportError(
                        f"The cell for {fields[0].cells[row - top - 2]} under {field.heading!r} has {len(cell):,} "
                        f"characters, and an Excel cell holds {MOST_CHARACTERS:,}. Export another format."
                    )
                self._write(row, column, cell, marked if cell and field.band.marks_cells else body)
        # LibreOffice does not fit rows to their wrapped text when it opens a file.
        for row, cells in enumerate(
            zip(*([field.heading, *field.cells] for field in fields), strict=True), top + 1
        ):
            lines = max(_lines(cell, width) for cell, width in zip(cells, widths, strict=True))
            self._sheet.set_row(row, min(LINE * lines + 3, TALLEST))
        self._sheet.freeze_panes(top + 2, 1)
        self._sheet.repeat_rows(top, top + 1)
        self._sheet.fit_to_pages(pages := 1 + sum(widths) // PAGE_WIDTH, 0)
        if pages > 1:
            self._sheet.repeat_columns(0)

    def _bands(self, row: int, fields: Sequence[Field]) -> None:
        for band, members in groupby(enumerate(fields), lambda member: member[1].band):
            style = self._book.add_format({"bold": True, "font_color": "#FFFFFF", "bg_color": band.dark})
            for at, (column, _) in enumerate(members):
                self._write(row, column, None if at else band.title, style)

    def _write(self, row: int, column: int, cell: Cell, style: Any) -> None:
        if cell is None or cell == "":
            self._sheet.write_blank(row, column, None, style)
        elif not isinstance(cell, str):
            self._sheet.write_number(row, column, cell, style)
        elif cell.startswith("<r>"):  # write_string would take this for markup of its own
            self._sheet.write_rich_string(row, column, "<", "r", cell[2:], style)
        else:
            self._sheet.write_string(row, column, cell, style)


def _width(field: Field) -> int:
    """Headings wrap between words, and cells only when they are long."""
    texts = field.heading.split()
    if field.shown_as == TEXT:
        texts += [line for cell in set(field.cells) if cell for line in str(cell).splitlines()]
    else:
        largest = max((abs(float(cell)) for cell in field.cells if cell), default=0)
        texts.append(f"{largest:,.0f}" if field.shown_as == COUNT else f"{largest:,.3f}")
    return min(max(max(map(_length, texts), default=0) + MARGIN, NARROWEST), WIDEST)


def _length(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(each) in "WF") for each in text)


def _lines(cell: Cell, width: int) -> int:
    if not isinstance(cell, str) or ("\n" not in cell and _length(cell) <= width - MARGIN):
        return 1
    wrapped = (part for line in cell.splitlines() for part in wrap(line, width - MARGIN) or [""])
    return sum(-(-_length(part) // (width - MARGIN)) or 1 for part in wrapped)
