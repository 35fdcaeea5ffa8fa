"""Rows written as Parquet or Excel. A column has one type, so the rows wait on disk until all are seen."""

from collections.abc import Collection, Iterable, Iterator
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rulekit.data.cells import TEXT
from rulekit.errors import ExportError
from rulekit.io.formulas import unguarded, without_guards
from rulekit.io.lossless import LosslessType
from rulekit.io.rows import Rows
from rulekit.io.write import Scored, as_text

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_575, 16_384, 32_767
_EXCEL_DIGITS = 10**15  # Excel shows no more digits than this has
_EXCEL_FIRST_YEAR = 1901


def write_typed(path: Path, excel: bool, scored: Scored, text: Collection[int] | None) -> None:
    """The columns at the places in `text` stay text. If it is None, the rows have types, and keep them."""
    names = [unguarded(name) if scored.separator else name for name in scored.header] + scored.added
    if excel and len(names) > EXCEL_COLUMNS:
        raise ExportError(f"An Excel sheet holds {EXCEL_COLUMNS:,} columns. Write CSV or Parquet instead.")
    with TemporaryDirectory() as scratch:
        types = {
            place: LosslessType(_point_is_decimal(scored, place))
            for place in range(len(scored.header))
            if text is not None and place not in text
        }
        tables = _tables(scored, names, types, EXCEL_ROWS if excel else None, stored=text is None)
        if types:
            tables = _typed(tables, types, Path(scratch, "rows"))
        if excel:
            _write_sheet(path, names, (row for table in tables for row in _rows(table)), scratch)
            return
        first = next(tables)
        with pq.ParquetWriter(path, first.schema) as writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(table)


def _point_is_decimal(scored: Scored, place: int) -> bool:
    notation = scored.notations.get(place)
    return notation.decimal == "." if notation and notation.decimal else scored.separator != ";"


def _tables(
    scored: Scored, names: list[str], types: dict[int, LosslessType], limit: int | None, stored: bool
) -> Iterator[pa.Table]:
    results = [pa.Table.from_pandas(table, preserve_index=False) for table in scored.results]
    count = 0
    for rows, positions in scored.batches:
        count += len(rows)
        if limit is not None and count > limit:
            raise ExportError(f"An Excel sheet holds {limit:,} rows. Write CSV or Parquet instead.")
        columns = (
            rows.table.columns
            if stored
            else [_texts(scored, rows, place, types) for place in range(len(scored.header))]
        )
        for table, at in zip(results, positions, strict=True):
            columns += table.take(at).columns
        yield pa.table(columns, names)


def _texts(scored: Scored, rows: Rows, place: int, types: dict[int, LosslessType]) -> pa.Array:
    """A column as text with its empty cells null, seen by whatever chooses its type."""
    cells = rows.cells(place)
    if place in types and cells.typed is not None and not cells.blanked(cells.typed).content:
        types[place] = LosslessType(point_is_decimal=True)  # a sheet's column of stored numbers
    else:
        cells = as_text(rows, place, scored.notations.get(place))
    array = (without_guards(cells) if scored.separator else cells).array
    if place in types:
        types[place].see(array)
    return pc.if_else(pc.equal(pc.binary_length(array), 0), pa.scalar(None, TEXT), array)


def _typed(tables: Iterator[pa.Table], types: dict[int, LosslessType], spool: Path) -> Iterator[pa.Table]:
    first = next(tables)
    with pa.ipc.new_stream(str(spool), first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
    schema = pa.schema(
        field.with_type(types[place].type) if place in types else field
        for place, field in enumerate(first.schema)
    )
    if not len(first):
        yield schema.empty_table()
    with pa.OSFile(str(spool)) as file:
        for batch in pa.ipc.open_stream(file):
            yield pa.Table.from_batches([batch]).cast(schema)


def _rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    columns = (
        column.cast(TEXT).cast(pa.float64()) if column.type == pa.float32() else column  # as it prints
        for column in table.columns
    )
    return zip(*(column.to_pylist() for column in columns), strict=True)


class _AllDigits(float):
    """XlsxWriter formats a number with 16 digits, and a double can need 17."""

    def __format__(self, spec: str) -> str:
        return float.__repr__(self)


def _fits_a_number(value: Any) -> bool:
    if isinstance(value, Decimal):
        return value == Decimal(repr(float(value))) and abs(value) < _EXCEL_DIGITS
    if isinstance(value, int):
        return abs(value) < _EXCEL_DIGITS
    return isinstance(value, float) and abs(value) < 1e308


def _fits_a_date(value: Any) -> bool:
    """A sheet has no time zones, and nothing finer than a millisecond."""
    if isinstance(value, datetime) and (
        value.tzinfo or value.microsecond % 1000 or getattr(value, "nanosecond", 0)
    ):
        return False
    return isinstance(value, date) and value.year >= _EXCEL_FIRST_YEAR


def _write_sheet(path: Path, header: list[str], rows: Iterable[tuple[Any, ...]], scratch: str) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
    sheet = book.add_worksheet()
    formats = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss"}
    styles = {kind: book.add_format({"num_format": shown}) for kind, shown in formats.items()}

    def write(row: int, column: int, value: Any) -> None:
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif _fits_a_number(value):
            sheet.write_number(row, column, _AllDigits(value))
        elif _fits_a_date(value):
            sheet.write_datetime(
                row, column, value, styles[datetime if isinstance(value, datetime) else date]
            )
        elif len(text := str(value)) > EXCEL_CHARACTERS:
            raise ExportError(
                f"Row {row:,} has more characters in {header[column]!r} than an Excel cell holds "
                f"({EXCEL_CHARACTERS:,}). Write CSV or Parquet instead."
            )
        elif text.startswith("<r>"):  # write_string would take this for markup of its own
            sheet.write_rich_string(row, column, "<", "r", text[2:])
        else:
            sheet.write_string(row, column, text)

    sheet.freeze_panes(1, 0)
    for column, name in enumerate(header):
        sheet.set_column(column, column, min(40, max(12, len(name) + 2)))
        write(0, column, name)
    for row, values in enumerate(rows, 1):
        for column, value in enumerate(values):
            if value is not None and value == value:  # NaN is missing too
                write(row, column, value)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None
