"""Run the rules' SQL on real rows, and compare each row's outcome and rule with Python's."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data.conform import absent, as_frame, conform_series, named_columns
from rulekit.data.encode import as_categories, encode_series
from rulekit.database.connect.connection import connect
from rulekit.database.connect.drivers import BATCH_ROWS, Database, engine_errors
from rulekit.database.connect.urls import URL_FORMS, is_url
from rulekit.database.verify.deployed import declared_dialect, read_sql
from rulekit.database.verify.result import Verification
from rulekit.database.verify.table import EMBEDDED, Comparison
from rulekit.errors import DatabaseError, DataError, OptionError
from rulekit.export.sql import find_dialect, quote_name, to_sql
from rulekit.export.sql.names import column_names
from rulekit.io.read import read_batches
from rulekit.model.columns import Column, format_value
from rulekit.model.ruleset import RuleSet


def verify(
    ruleset: RuleSet,
    source: Any,
    table: str | Sequence[str] | None = None,
    *,
    sql: str | os.PathLike[str] | None = None,
    dialect: str | None = None,
    columns: Mapping[str, str] | None = None,
    outputs: Mapping[str, str] | None = None,
    name_case: str = "keep",
    keep_blanks: bool = False,
    **reading: Any,
) -> Verification:
    """Check that SQL and Python agree on every row. It only reads, a batch at a time.

    source   a database URL, an open connection or a SparkSession, with `table`; or a file or a frame,
             which is loaded into an embedded engine
    sql      a deployed SQL file, or its text, to run in place of freshly written SQL
    dialect  the embedded engine (duckdb or sqlite), or the engine behind a connection that does not tell

    `columns`, `outputs`, `name_case` and `keep_blanks` are those of `to_sql`; the rest go to `read_table`.
    """
    text = None if sql is None else read_sql(sql)
    options = {"columns": columns, "name_case": name_case, "keep_blanks": keep_blanks}
    holds_rows = _holds_rows(source, table)
    if reading and not (holds_rows and isinstance(source, str | os.PathLike)):
        raise OptionError(f"verify has no option {next(iter(reading))!r}, unless it is reading a file.")
    if holds_rows:
        result = _verify_rows(ruleset, source, table, text, dialect, outputs, options, reading)
    else:
        with connect(source, dialect) as database:
            result = Verification(database.dialect.title)
            Comparison(ruleset, database, table, text, outputs, options, result).run()
    if not result.rows:
        raise DataError("There are no rows to verify on. Name a table or file that has some.")
    return result


def _holds_rows(source: Any, table: Any) -> bool:
    if isinstance(source, str) and not is_url(source) and source != "-" and not os.path.exists(source):
        if table is not None or "=" in source or "@" in source:  # not repeated: it may hold a password
            raise DatabaseError(f"That is neither a file nor a database URL. Write a URL as {URL_FORMS}.")
        return True
    if isinstance(source, str | os.PathLike):
        if not is_url(source) and os.fspath(source).endswith((".db", ".sqlite", ".sqlite3", ".duckdb")):
            raise DatabaseError(f"Give a database file as a URL: sqlite:///{source} or duckdb:///{source}.")
        return not is_url(source)
    library = type(source).__module__.partition(".")[0]
    return library in ("pandas", "polars", "pyarrow") or isinstance(source, Mapping | list)


def _verify_rows(
    ruleset: RuleSet,
    source: Any,
    table: str | Sequence[str] | None,
    text: str | None,
    dialect: str | None,
    outputs: Mapping[str, str] | None,
    options: dict[str, Any],
    reading: Mapping[str, Any],
) -> Verification:
    import duckdb

    asked = find_dialect(dialect or declared_dialect(text or "") or "duckdb").name
    if asked not in EMBEDDED:
        raise OptionError(
            f"The embedded engines are duckdb and sqlite. To verify {asked}, connect with --db."
        )
    engine = EMBEDDED[asked]
    if text is None and asked != engine:
        text = to_sql(ruleset, asked, table="data", outputs=outputs, **options)
    names = column_names(ruleset, find_dialect(engine), options["columns"], options["name_case"])
    mapped = options["columns"] or {}
    wanted = {names[c.name]: replace(c, name=mapped.get(c.name, c.name)) for c in ruleset.used_columns}
    name = table if isinstance(table, str) and "." not in table else "data"
    result = Verification(f"embedded {find_dialect(engine).title}")
    connection: Any = duckdb.connect() if engine == "duckdb" else sqlite3.connect(":memory:")
    with closing(connection), connect(connection) as database:
        comparison = None
        for frame in _batches(source, wanted, reading):
            with engine_errors(f"The rows could not be loaded into {engine}", ()):
                if engine == "duckdb":
                    _load_duckdb(database, name, frame)
                else:
                    frame.to_sql(name, connection, index=False, if_exists="replace")
            comparison = comparison or Comparison(ruleset, database, [name], text, outputs, options, result)
            comparison.run()
    return result


def _load_duckdb(database: Database, table: str, frame: pd.DataFrame) -> None:
    """DuckDB would guess the type of a column of objects, and guess wrongly where all are missing."""
    is_text = {quote_name(name, database.dialect): frame[name].dtype == object for name in frame.columns}
    items = [f"CAST({name} AS VARCHAR) AS {name}" if text else name for name, text in is_text.items()]
    database.connection.register("rulekit_rows", frame).execute(
        f"CREATE OR REPLACE TEMP VIEW {quote_name(table, database.dialect)} AS "
        f"SELECT {', '.join(items)} FROM rulekit_rows"
    )


def _batches(source: Any, wanted: Mapping[str, Column], reading: Mapping[str, Any]) -> Iterator[pd.DataFrame]:
    """The columns in use, under the names that the SQL has for them."""
    if isinstance(source, str | os.PathLike):
        frames = read_batches(source, list(wanted.values()), **reading)
    else:
        frames = iter([as_frame(source)])
    for frame in frames:
        for start in range(0, len(frame), BATCH_ROWS):
            rows = frame.iloc[start : start + BATCH_ROWS]
            present = named_columns(rows)
            typed = {"rulekit_row": pd.Series(range(len(rows)))}  # a table needs at least one column
            for name, column in wanted.items():
                if column.name not in present:
                    raise absent(column.name, present)
                typed[name] = _typed(column, present[column.name])
            yield pd.DataFrame(typed)


def _typed(column: Column, series: pd.Series) -> pd.Series:
    """A column in the type that the rules give it, as a well-made table would hold it."""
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
