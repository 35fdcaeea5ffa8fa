"""A file or a frame as a table of an embedded engine: well typed, or as the engine's own loader makes it."""

import glob
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data.conform import absent, as_frame, conform_series, named_columns
from rulekit.data.encode import as_categories, encode_series
from rulekit.data.spellings import match_names
from rulekit.database.connect.connection import connect
from rulekit.database.connect.drivers import BATCH_ROWS, Database, DuckDB, engine_errors
from rulekit.export.sql import DIALECTS, quote_name
from rulekit.io.read import read_batches
from rulekit.model.columns import Column, format_value

LOADERS = {"duckdb": "DuckDB's read_csv", "sqlite": "SQLite's .import"}
_DELIMITED = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz")


@contextmanager
def empty_database(engine: str) -> Iterator[Database]:
    import duckdb

    # SQLite takes no name for a temporary file, and DuckDB spills to one.
    connection: Any = duckdb.connect() if engine == "duckdb" else sqlite3.connect("")
    with closing(connection), connect(connection) as database:
        yield database


def batches(
    source: Any, wanted: Mapping[str, Column], reading: Mapping[str, Any]
) -> Iterator[dict[str, pd.Series]]:
    """The wanted columns as scoring gets them, under the names that the SQL has for them."""
    if isinstance(source, str | os.PathLike):
        frames = read_batches(source, list(wanted.values()), **reading)
    else:
        frames = iter([as_frame(source)])
    for frame in frames:
        for start in range(0, len(frame), BATCH_ROWS):
            rows = frame.iloc[start : start + BATCH_ROWS]
            present = named_columns(rows)
            batch = {"rulekit_row": pd.Series(range(len(rows)))}  # a table needs at least one column
            for name, column in wanted.items():
                if column.name not in present:
                    raise absent(column.name, present)
                batch[name] = present[column.name].reset_index(drop=True)
            yield batch


def load_typed(
    database: Database, table: str, batch: Mapping[str, pd.Series], wanted: Mapping[str, Column]
) -> None:
    """Replace the table by one of `batches`, in the types that the rules give its columns."""
    frame = pd.DataFrame(
        {name: _typed(wanted[name], own) if name in wanted else own for name, own in batch.items()}
    )
    with engine_errors(f"The rows could not be loaded into {database.dialect.name}", ()):
        if database.dialect.name == "sqlite":
            frame.to_sql(table, database.connection, index=False, if_exists="replace")
            return
        # DuckDB would guess the type of a column of objects, and guess wrongly where all are missing.
        is_text = {quote_name(name, database.dialect): frame[name].dtype == object for name in frame.columns}
        items = [f"CAST({name} AS VARCHAR) AS {name}" if text else name for name, text in is_text.items()]
        database.connection.register("rulekit_rows", frame).execute(
            f"CREATE OR REPLACE TEMP VIEW {quote_name(table, database.dialect)} AS "
            f"SELECT {', '.join(items)} FROM rulekit_rows"
        )


def _typed(column: Column, series: pd.Series) -> pd.Series:
    if column.type == "text":
        found, codes, _ = as_categories(encode_series(column.name, series))
        texts = np.array([*map(format_value, found.categories or ()), None], object)
        return pd.Series(texts[codes], dtype=object)
    _, values, missing = conform_series(replace(column, categories=None, spellings={}), series)
    if column.type in ("date", "datetime"):
        unit = "D" if column.type == "date" else "us"
        typed = pd.Series(values.astype(f"datetime64[{unit}]").astype("datetime64[us]"))
        typed = typed.dt.tz_localize("UTC") if column.zoned else typed
    else:
        typed = pd.Series(values, dtype="Int64" if values.dtype.kind == "i" else "float64")
    return typed if missing is None else typed.mask(missing)


def has_loader(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and os.fspath(source).lower().endswith(_DELIMITED)


def load_raw(
    database: Database, table: str, path: str | os.PathLike[str], wanted: Mapping[str, Column]
) -> None:
    """Make the table as the engine's loader would, if it were given no options."""
    import duckdb

    is_sqlite = database.dialect.name == "sqlite"
    duck, pattern = DIALECTS["duckdb"], glob.escape(os.path.expanduser(path))
    with engine_errors(f"{LOADERS[database.dialect.name]} cannot load the file", ()), duckdb.connect() as own:
        reader = own if is_sqlite else database.connection
        rows = reader.read_csv(pattern, all_varchar=is_sqlite, hive_partitioning=False)
        places = match_names((column.name for column in wanted.values()), rows.columns)
        items = []
        for name, column in wanted.items():
            if column.name not in places:
                raise absent(column.name, rows.columns)
            cell = quote_name(rows.columns[places[column.name]], duck)
            # SQLite stores every cell as text, and an empty one as ''.
            items.append((f"COALESCE({cell}, '')" if is_sqlite else cell) + f" AS {quote_name(name, duck)}")
        rows = rows.project(", ".join(items))
        if not is_sqlite:
            rows.create(quote_name(table, duck))
            return
        result = own.execute(rows.sql_query())
        while len(frame := result.fetch_df_chunk(BATCH_ROWS // DuckDB.VECTOR_ROWS)):
            frame.to_sql(table, database.connection, index=False, if_exists="append")
