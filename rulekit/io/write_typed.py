"""Rows written as Parquet or Excel. A column has one type, so the rows wait on disk until all are seen."""

import errno
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa

from rulekit.errors import ExportError
from rulekit.io.grid import Grid
from rulekit.io.parquet import ParquetFile, connect, literal, quoted
from rulekit.io.write import Batch

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_575, 16_384, 32_767
_EXCEL_DIGITS = 10**15  # Excel rounds numbers past 15 digits
_EXCEL_FIRST_YEAR = 1901

# Text takes the first type that loses nothing, so 007 and 1,5 stay as they were written.
_TYPES = {
    "BIGINT": r"0|-?[1-9]\d*",
    "DOUBLE": r"-?(0|[1-9]\d{0,14})(\.\d+([eE][-+]?\d+)?|e[-+]\d+)?",
    "DATE": r"\d{4}-\d\d-\d\d",
    "TIMESTAMP": r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d{1,6})?)?",
    "BOOLEAN": r"(?i)true|false",
}


def write_typed(
    path: Path,
    excel: bool,
    source: Grid | ParquetFile,
    text: Collection[int],
    results: pd.DataFrame,
    batches: Iterable[Batch],
) -> None:
    """The source's columns, then the results. Columns at the positions in `text` stay text."""
    header = [*source.names, *results.columns]
    if excel and len(header) > EXCEL_COLUMNS:
        raise ExportError(f"An Excel sheet holds {EXCEL_COLUMNS:,} columns. Write CSV or Parquet instead.")
    with ExitStack() as stack, _as_os_error():
        connection = connect(stack, on_disk=True)
        width = len(source.names) if isinstance(source, Grid) else 0
        _spool(connection, width, results, _within_a_sheet(batches) if excel else batches)
        if isinstance(source, Grid):
            types = _types(connection, width, text)
            cells, tables = [f"c{at}::{kind}" for at, kind in enumerate(types)], "spool"
        else:
            cells = [f"source.{quoted(name)}" for name in source.names]
            tables = f"{source.table} AS source POSITIONAL JOIN spool"
        cells += [f"spool.{quoted(name)}" for name in results.columns]
        named = ", ".join(f"{cell} AS {quoted(name)}" for cell, name in zip(cells, header, strict=True))
        scored = f"(SELECT {named} FROM {tables})"
        if excel:
            _write_sheet(path, header, _rows(connection, scored), stack.enter_context(TemporaryDirectory()))
        else:
            connection.execute(
                f"COPY {scored} TO {literal(str(path.absolute()))} (FORMAT parquet, USE_TMP_FILE false)"
            )


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise OSError(errno.EIO, f"Cannot write ({str(error).splitlines()[0].rpartition(': ')[2]})") from None


def _within_a_sheet(batches: Iterable[Batch]) -> Iterator[Batch]:
    rows = 0
    for batch in batches:
        if (rows := rows + len(batch[1])) > EXCEL_ROWS:
            raise ExportError(f"An Excel sheet holds {EXCEL_ROWS:,} rows. Write CSV or Parquet instead.")
        yield batch


def _spool(
    connection: duckdb.DuckDBPyConnection,
    width: int,
    results: pd.DataFrame,
    batches: Iterable[Batch],
) -> None:
    cells = "".join(f"''::VARCHAR AS c{at}, " for at in range(width))
    connection.register("results", results)
    connection.execute(f"CREATE TABLE spool AS SELECT {cells} * FROM results LIMIT 0")
    texts = "".join(f"nullif(#{at + 1}, ''), " for at in range(width))
    for rows, positions in batches:
        connection.register("cells", rows if width else pa.table({"position": positions}))
        connection.register("decided", results.take(positions))
        connection.execute(f"INSERT INTO spool SELECT {texts} decided.* FROM cells POSITIONAL JOIN decided")


def _types(connection: duckdb.DuckDBPyConnection, width: int, text: Collection[int]) -> Iterator[str]:
    for at in range(width):
        fitting = (
            kind
            for kind, pattern in _TYPES.items()
            if not connection.execute(
                f"SELECT 1 FROM spool WHERE c{at} IS NOT NULL "
                f"AND (NOT regexp_full_match(c{at}, ?) OR TRY_CAST(c{at} AS {kind}) IS NULL) LIMIT 1",
                [pattern],
            ).fetchall()
        )
        yield "VARCHAR" if at in text else next(fitting, "VARCHAR")


def _rows(connection: duckdb.DuckDBPyConnection, query: str) -> Iterator[tuple[Any, ...]]:
    """A sheet has no time zones, so instants come in UTC."""
    kinds = [kind for _, kind, *_ in connection.execute(f"DESCRIBE {query}").fetchall()]
    cells = (
        f"#{at}" + "::TIMESTAMP" * (kind == "TIMESTAMP WITH TIME ZONE") for at, kind in enumerate(kinds, 1)
    )
    result = connection.execute(f"SELECT {', '.join(cells)} FROM {query}")
    while rows := result.fetchmany(2048):
        yield from rows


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
        elif isinstance(value, int | float | Decimal) and abs(float(value)) < _EXCEL_DIGITS:
            sheet.write_number(row, column, value)
        elif isinstance(value, date) and value.year >= _EXCEL_FIRST_YEAR:
            sheet.write_datetime(row, column, value, styles[type(value)])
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
