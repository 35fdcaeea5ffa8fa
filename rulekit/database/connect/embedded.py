"""A file as a table of embedded DuckDB, within a fixed amount of memory."""

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from rulekit.data.encode import encode_series
from rulekit.data.noted import note, note_codes, noted
from rulekit.database.connect.drivers import engine_errors
from rulekit.database.connect.table import File
from rulekit.errors import DataError
from rulekit.io.opening import open_input
from rulekit.io.options import Reading
from rulekit.io.parquet import ParquetFile
from rulekit.io.read import read_table
from rulekit.io.reader import Reader
from rulekit.model.columns import Column
from rulekit.model.notation import UNKNOWN, Notation
from rulekit.notices import Notice, warn

MEMORY = "900MB"  # beyond this, DuckDB spills to a temporary folder
THREADS = 8  # at most: each holds a row group and a hash table of its own
HEAD_ROWS = 100_000  # of a text file, which decide its types
SMALL_BYTES = 1 << 20  # a file below this is loaded without a look inside
LARGE_CELLS = 100_000_000
CELL_BYTES = {".gz": 2}  # about how much of a text file is one cell
PLAIN_CELL_BYTES = 8

Attrs = dict[Any, Any]

_STORAGE = {"text": "VARCHAR", "boolean": "BOOLEAN", "integer": "BIGINT", "number": "DOUBLE"}


def too_large(path: str | PathLike[str]) -> bool:
    """Whether to count in a file rather than load it. The answer is the same on every machine."""
    path = Path(path).expanduser()
    if not path.is_file() or path.stat().st_size < SMALL_BYTES:
        return False
    with ExitStack() as stack:
        opened = open_input(path, stack)
        if opened.format == "parquet":
            parquet = ParquetFile(opened, stack)
            return parquet.rows * len(parquet.names) > LARGE_CELLS
        cells = path.stat().st_size / CELL_BYTES.get(path.suffix.lower(), PLAIN_CELL_BYTES)
        return opened.format == "text" and cells > LARGE_CELLS


@contextmanager
def open_table(file: File, progress: Callable[[str], None]) -> Iterator[tuple[Any, Attrs]]:
    """A connection with a table called file, and the attrs that `read_table` would give its frame.

    Parquet is read in place. Text is parsed once, to a temporary file.
    """
    with ExitStack() as stack:
        opened = open_input(file.path, stack)
        connection = _connect(stack, on_disk=opened.format != "parquet")
        with engine_errors(f"Cannot read {file.path}", ()):
            [(threads,)] = connection.execute("SELECT current_setting('threads')").fetchall()
            connection.execute(f"SET threads = {min(threads, THREADS)}; SET memory_limit = '{MEMORY}'")
            connection.execute("SET preserve_insertion_order = false")
            if opened.format == "parquet":
                parquet = ParquetFile(opened, stack)
                connection.execute(f"CREATE VIEW file AS {_parquet_query(parquet)}")
                empty = pd.DataFrame(columns=connection.table("file").columns)
                empty.attrs = parquet.attrs
                if codes := Reading.of(dict(file.reading)).notation.missing:
                    note_codes(empty, codes)
                attrs = empty.attrs
            else:
                connection.execute("BEGIN")
                attrs = _copy(file, connection, progress)
                connection.execute("COMMIT")
        yield connection, attrs


def _connect(stack: ExitStack, on_disk: bool) -> Any:
    import duckdb

    scratch = stack.enter_context(TemporaryDirectory())
    database = os.path.join(scratch, "scratch.duckdb") if on_disk else ":memory:"
    connection = stack.enter_context(duckdb.connect(database, config={"temp_directory": scratch}))
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def _as_attrs(notations: dict[str, Notation]) -> Attrs:
    empty = pd.DataFrame()
    note(empty, notations)
    return empty.attrs


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _parquet_query(parquet: ParquetFile) -> str:
    """The columns that a frame would have."""
    _refuse_alike(parquet.names)
    path = glob.escape(os.path.abspath(str(parquet.path))).replace("'", "''")
    columns = ", ".join(_quoted(name) for name in parquet.names if name not in parquet.index)
    return f"SELECT {columns} FROM read_parquet('{path}', hive_partitioning = false)"


def _refuse_alike(names: Sequence[str]) -> None:
    first: dict[str, str] = {}
    for name in names:
        if first.setdefault(name.lower(), name) != name:
            raise DataError(
                f"DuckDB, which counts this file, cannot tell the columns {first[name.lower()]!r} and {name!r} "
                "apart. Rename one."
            )


def _copy(file: File, connection: Any, progress: Callable[[str], None]) -> Attrs:
    """The first rows settle the types and notations, and the others are held to them."""
    notices: dict[tuple[str, str | None], Notice] = {}  # of two readings' remarks, the fuller comes later
    reading = {
        **file.reading,
        "notify": lambda notice: notices.update({(notice.code, notice.column): notice}),
    }
    head = read_table(file.path, rows=HEAD_ROWS, **reading)
    attrs, notations = head.attrs, noted(head)
    columns = [
        replace(
            encode_series(name, head[name]).column, categories=None, notation=notations.get(name, Notation())
        )
        for name in head.columns
    ]
    del head
    reader = Reader(file.path, Reading.of(reading), columns, purpose="learning")
    with reader:
        _refuse_alike([column.name for column in columns])
        _append(
            (frame for frame, _ in reader.batches(whole=False)),
            columns,
            connection,
            progress,
        )
    for name, mark in reader.marks_met.items():  # the first rows held only whole numbers
        notations[name] = replace(notations.get(name, Notation()), decimal=mark)
    for name in reader.unknown_met:
        notation = notations.get(name, Notation())
        notations[name] = replace(notation, missing=tuple(dict.fromkeys([*notation.missing, UNKNOWN])))
    if reader.marks_met or reader.unknown_met:
        attrs |= _as_attrs(notations)
    for notice in notices.values():
        file.reading.get("notify", warn)(notice)
    return attrs


def _append(
    batches: Iterator[pd.DataFrame],
    columns: Sequence[Column],
    connection: Any,
    progress: Callable[[str], None],
) -> None:
    types: dict[str, str] = {}
    rows = 0
    for batch in batches:
        if not types:
            types = {column.name: _storage(column) for column in columns if column.name in batch}
            connection.execute(
                f"CREATE TABLE file ({', '.join(f'{_quoted(n)} {t}' for n, t in types.items())})"
            )
        for name, storage in types.items():
            if storage == "BIGINT" and encode_series(name, batch[name]).column.type == "number":
                types[name] = "DOUBLE"
                connection.execute(f"COMMIT; ALTER TABLE file ALTER {_quoted(name)} TYPE DOUBLE; BEGIN")
        connection.append("file", batch[list(types)])
        progress(f"Reading the file: {(rows := rows + len(batch)):,} rows")


def _storage(column: Column) -> str:
    return _STORAGE.get(column.type, "TIMESTAMPTZ" if column.zoned else "TIMESTAMP")
