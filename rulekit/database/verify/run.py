"""Run the rules' SQL on real rows, and compare each row's outcome and rule with Python's."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from rulekit.data.conform import conform_series
from rulekit.database.connect.connection import connect
from rulekit.database.connect.urls import URL_FORMS, is_url
from rulekit.database.verify import embedded
from rulekit.database.verify.deployed import declared_dialect, read_sql
from rulekit.database.verify.result import Verification
from rulekit.database.verify.table import EMBEDDED, Comparison
from rulekit.database.verify.tally import Tally, differences
from rulekit.errors import DatabaseError, DataError, OptionError
from rulekit.export.sql import find_dialect, to_sql
from rulekit.export.sql.names import column_names
from rulekit.model.columns import Column
from rulekit.model.ruleset import RuleSet
from rulekit.model.scoring import decide


def verify(
    ruleset: RuleSet,
    source: Any,
    table: str | Sequence[str] | None = None,
    *,
    sql: str | os.PathLike[str] | None = None,
    file: Any = None,
    dialect: str | None = None,
    columns: Mapping[str, str] | None = None,
    outputs: Mapping[str, str] | None = None,
    name_case: str | None = None,
    **reading: Any,
) -> Verification:
    """Check that SQL and Python agree on every row. It only reads, a batch at a time.

    source   a database URL, an open connection or a SparkSession, with `table`; or a file or a frame,
             which is loaded into an embedded engine
    sql      a deployed SQL file, or its text, to run in place of freshly written SQL
    file     the file or frame that the database's table was loaded from: the two must get the same answers
    dialect  the embedded engine (duckdb or sqlite), or the engine behind a connection that does not tell

    `columns`, `outputs` and `name_case` are those of `to_sql`; the rest go to `read_table`.
    """
    text = None if sql is None else read_sql(sql)
    options = {"columns": columns, "name_case": name_case}
    holds_rows = _holds_rows(source, table)
    if holds_rows and file is not None:
        raise OptionError("file is compared with a table in a database. Give the database as the source.")
    if reading and not isinstance(source if holds_rows else file, str | os.PathLike):
        raise OptionError(f"verify has no option {next(iter(reading))!r}, unless it is reading a file.")
    if holds_rows:
        result = _verify_rows(ruleset, source, table, text, dialect, outputs, options, reading)
    else:
        with connect(source, dialect) as database:
            result = Verification(database.dialect.title)
            tally = None if file is None else Tally(ruleset)
            Comparison(ruleset, database, table, text, outputs, options, result, tally).run()
        if tally:
            result.differences["The table"] = list(differences(_file_tally(ruleset, file, reading), tally))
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
    tally = Tally(ruleset) if wanted and embedded.has_loader(source) else None
    compare = partial(Comparison, ruleset, table=[name], text=text, outputs=outputs, options=options)
    with embedded.empty_database(engine) as database:
        comparison = None
        for batch in embedded.batches(source, wanted, reading):
            embedded.load_typed(database, name, batch, wanted)
            comparison = comparison or compare(database, result=result, tally=tally)
            comparison.run()
    if tally and result.rows and result.ok:
        _try_own_loader(source, engine, name, wanted, compare, tally, result)
    return result


def _try_own_loader(
    path: Any,
    engine: str,
    table: str,
    wanted: Mapping[str, Column],
    compare: Callable[..., Comparison],
    file_tally: Tally,
    result: Verification,
) -> None:
    """People load a file with the engine's defaults, and those have their own way of reading it."""
    with embedded.empty_database(engine) as database:
        try:
            embedded.load_raw(database, table, path, wanted)
        except (DatabaseError, DataError) as error:  # the user will meet this too, so it misleads nobody
            result.notes.append(f"The file was not tried as {embedded.LOADERS[engine]} loads it. {error}")
            return
        loaded, tally = Verification(result.engine), Tally(file_tally.ruleset)
        try:
            compare(database, result=loaded, tally=tally).run()
            found = [*differences(file_tally, tally), *loaded.causes]
        except (DatabaseError, DataError) as error:
            found = [f"the query stops. {error}"]
    result.differences[f"The table that {embedded.LOADERS[engine]} makes"] = found


def _file_tally(ruleset: RuleSet, file: Any, reading: Mapping[str, Any]) -> Tally:
    tally, wanted = Tally(ruleset), {column.name: column for column in ruleset.used_columns}
    for batch in embedded.batches(file, wanted, reading):
        vectors = {name: conform_series(column, batch[name]) for name, column in wanted.items()}
        tally.add(vectors, decide(ruleset.rules, vectors, len(batch["rulekit_row"])))
    return tally
