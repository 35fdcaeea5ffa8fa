"""`rulekit verify`: run the SQL on a real table and compare every row with Python."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from rulekit.cli.inputs import reading_options
from rulekit.cli.sql import Columns, NameCase, Outputs, RuleFile, pairs


@reading_options
def command(
    rules: RuleFile,
    data: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]",
            help="Rows to load into an embedded engine or, with --db, the file that the table came from.",
        ),
    ] = None,
    db: Annotated[str | None, typer.Option(metavar="URL", help="The database, as a SQLAlchemy URL.")] = None,
    table: Annotated[str | None, typer.Option(help="The table or schema.table to read.")] = None,
    sql: Annotated[
        Path | None, typer.Option(help="A deployed SQL file to check, in place of freshly written SQL.")
    ] = None,
    dialect: Annotated[
        str | None, typer.Option(help="The embedded engine for a file: duckdb (the default) or sqlite.")
    ] = None,
    column: Columns = None,
    output: Outputs = None,
    name_case: NameCase = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Run the SQL on your table, read-only, and compare every row with Python. Exits 1 on a mismatch."""
    from rulekit.database.connect.urls import is_url
    from rulekit.database.verify.run import verify
    from rulekit.errors import OptionError
    from rulekit.export.rulefile import load

    if data is None and db is None:
        raise OptionError("Give a file of rows, or --db with --table, or both to compare the two.")
    if db is not None and is_url(data):
        raise OptionError("Give the database once, with --db.")
    result = verify(
        load(rules),
        data if db is None else db,
        table,
        sql=sql,
        file=None if db is None else data,
        dialect=dialect,
        columns=pairs("--column", column),
        outputs=pairs("--output", output),
        name_case=name_case,
        **({} if data is None or is_url(data) else reading),
    )
    print(result)
    sys.exit(0 if result.ok else 1)
