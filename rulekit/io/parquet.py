"""Parquet files, through DuckDB. Their columns have types already, and keep them."""

import glob
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

import duckdb
import pandas as pd
import pyarrow as pa

from rulekit.errors import DataError
from rulekit.io.opening import Input
from rulekit.io.rows import text_schema

_CHUNKS = 8  # of 2,048 rows each, in a batch
_DECIMAL = re.compile(r"DECIMAL\(\d+,\d+\)")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def connect(stack: ExitStack, on_disk: bool = False) -> duckdb.DuckDBPyConnection:
    scratch = stack.enter_context(TemporaryDirectory())
    database = os.path.join(scratch, "scratch.duckdb") if on_disk else ":memory:"
    connection = stack.enter_context(duckdb.connect(database, config={"temp_directory": scratch}))
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


class ParquetFile:
    def __init__(self, opened: Input, stack: ExitStack) -> None:
        self.name = opened.name
        path = str(getattr(opened.stream, "name", ""))
        if not os.path.isfile(path):  # the index of a Parquet file is at its end
            path = os.path.join(stack.enter_context(TemporaryDirectory()), "input.parquet")
            with open(path, "wb") as copy:
                shutil.copyfileobj(opened.stream, copy)
        self.table = f"read_parquet({literal(glob.escape(os.path.abspath(path)))}, hive_partitioning = false)"
        self._connection = connect(stack)
        with self._reading():
            about = self._connection.execute(f"DESCRIBE SELECT * FROM {self.table}").fetchall()
        self.names = self.header = [name for name, *_ in about]
        # Through text, a decimal becomes the nearest float, as it does in Python.
        self._values = ", ".join(
            f"{quoted(name)}{'::VARCHAR::DOUBLE' * bool(_DECIMAL.fullmatch(kind))} AS {quoted(name)}"
            for name, kind, *_ in about
        )

    def frame(self, rows: int | None) -> pd.DataFrame:
        with self._reading():
            return self._select(self._values, "" if rows is None else f"LIMIT {rows:d}").df()

    def batches(self) -> Iterator[tuple[pd.DataFrame, pa.Table]]:
        """At least one batch, each as a frame and as text."""
        with self._reading():
            values, texts = self._select(self._values), self._select("coalesce(COLUMNS(*)::VARCHAR, '')")
            schema = text_schema(len(self.names))
            frame = values.fetch_df_chunk(_CHUNKS)
            while True:
                columns = list(zip(*texts.fetchmany(len(frame)), strict=True)) or [()] * len(schema)
                yield frame, pa.table(list(map(list, columns)), schema=schema)
                if not len(frame := values.fetch_df_chunk(_CHUNKS)):
                    return

    def _select(self, columns: str, limit: str = "") -> duckdb.DuckDBPyConnection:
        return self._connection.cursor().execute(f"SELECT {columns} FROM {self.table} {limit}")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            reason = str(error).splitlines()[0]
            raise DataError(
                f"Cannot read {self.name} as Parquet: {reason}. Get a whole copy of it."
            ) from None
