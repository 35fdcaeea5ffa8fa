"""A file as a table of embedded DuckDB, within a fixed amount of memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from rulekit.data.encode import encode_series
from rulekit.data.spellings import PADDING
from rulekit.database.connect.drivers import engine_errors
from rulekit.database.connect.table import File
from rulekit.io.opening import open_input
from rulekit.io.parquet import ParquetFile, connect, quoted
from rulekit.io.read import read_batches, read_table
from rulekit.model.columns import Column
from rulekit.notices import Notice, warn

MEMORY = "900MB"  # beyond this, DuckDB spills to a temporary folder
THREADS = 8  # at most: each holds a row group and a hash table of its own
HEAD_ROWS = 100_000  # of a text file, which decide its types
SMALL_BYTES = 1 << 20  # a file below this is loaded without a look inside
LARGE_CELLS = 100_000_000
CELL_BYTES = {".gz": 2}  # about how much of a text file is one cell
PLAIN_CELL_BYTES = 8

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
            with engine_errors(f"Cannot read {path}", ()):
                [(rows,)] = connect(stack).execute(f"SELECT COUNT(*) FROM {parquet.table}").fetchall()
            return rows * len(parquet.names) > LARGE_CELLS
        cells = path.stat().st_size / CELL_BYTES.get(path.suffix.lower(), PLAIN_CELL_BYTES)
        return opened.format == "text" and cells > LARGE_CELLS


@contextmanager
def open_file(
    file: File, known: Sequence[Column], progress: Callable[[str], None]
) -> Iterator[tuple[Any, str | None]]:
    """A connection with a table called file, and what `read_table` would note as the padding of its text.

    Parquet is read in place. Text is parsed once, to a temporary file.
    """
    with ExitStack() as stack:
        opened, padding = open_input(file.path, stack), None
        connection = connect(stack, on_disk=opened.format != "parquet")
        with engine_errors(f"Cannot read {file.path}", ()):
            [(threads,)] = connection.execute("SELECT current_setting('threads')").fetchall()
            connection.execute(f"SET threads = {min(threads, THREADS)}; SET memory_limit = '{MEMORY}'")
            connection.execute("SET preserve_insertion_order = false")
            if opened.format == "parquet":
                connection.execute(f"CREATE VIEW file AS SELECT * FROM {ParquetFile(opened, stack).table}")
            else:
                connection.execute("BEGIN")
                padding = _copy(file, known, connection, progress)
                connection.execute("COMMIT")
        yield connection, padding


def _copy(
    file: File, known: Sequence[Column], connection: Any, progress: Callable[[str], None]
) -> str | None:
    """The first rows decide the types, and `read_batches` holds the others to them."""
    notices: dict[tuple[str, str | None], Notice] = {}  # of two readings' remarks, the fuller comes later
    reading = {
        **file.reading,
        "notify": lambda notice: notices.update({(notice.code, notice.column): notice}),
    }
    padding = None
    if known:
        columns, batches = list(known), read_batches(file.path, known[:-1], optional=known[-1:], **reading)
    else:
        head = read_table(file.path, rows=HEAD_ROWS, **reading)
        columns = [
            replace(encode_series(str(name), values).column, categories=None) for name, values in head.items()
        ]
        padding = head.attrs.get(PADDING)
        del head
        batches = read_batches(file.path, [column for column in columns if column.type != "text"], **reading)

    types: dict[str, str] = {}
    rows = 0
    for batch in batches:
        if not types:
            types = {column.name: _storage(column) for column in columns if column.name in batch}
            connection.execute(
                f"CREATE TABLE file ({', '.join(f'{quoted(n)} {t}' for n, t in types.items())})"
            )
        for name, storage in types.items():
            if storage == "BIGINT" and encode_series(name, batch[name]).column.type == "number":
                types[name] = "DOUBLE"
                connection.execute(f"COMMIT; ALTER TABLE file ALTER {quoted(name)} TYPE DOUBLE; BEGIN")
        connection.append("file", batch[list(types)])
        progress(f"Reading the file: {(rows := rows + len(batch)):,} rows")
    for notice in notices.values():
        file.reading.get("notify", warn)(notice)
    return padding


def _storage(column: Column) -> str:
    return _STORAGE.get(column.type, "TIMESTAMPTZ" if column.zoned else "TIMESTAMP")
