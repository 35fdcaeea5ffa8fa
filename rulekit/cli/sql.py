"""`rulekit sql`: a rule file as SQL."""

from pathlib import Path
from typing import Annotated

import typer

from rulekit.errors import OptionError

RuleFile = Annotated[Path, typer.Argument(metavar="RULES", help="A rule file, such as churn/rules.yaml.")]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="NAME=OTHER", help="The table's name for a column. Repeatable."),
]
Outputs = Annotated[
    list[str] | None,
    typer.Option(
        "--output", metavar="NAME=OTHER", help="Rename an output, such as prediction=churn_flag. Repeatable."
    ),
]
NameCase = Annotated[
    str | None,
    typer.Option(help="keep, upper or lower. By default, plain names are upper in Oracle and Snowflake."),
]


def pairs(option: str, given: list[str] | None) -> dict[str, str]:
    mapping = {}
    for pair in given or ():
        name, equals, other = pair.rpartition("=")
        if not equals:
            raise OptionError(f"{option} takes NAME=OTHER, and {pair!r} has no '='.")
        mapping[name] = other
    return mapping


def command(
    rules: RuleFile,
    dialect: Annotated[
        str,
        typer.Option(
            help="postgres, sqlite, duckdb, mysql, spark, clickhouse, trino, bigquery, sqlserver, "
            "oracle or snowflake."
        ),
    ] = "postgres",
    table: Annotated[
        str | None, typer.Option(help="SELECT from this table or schema.table. Without it: a bare CASE.")
    ] = None,
    view: Annotated[str | None, typer.Option(help="CREATE VIEW of this name over the SELECT.")] = None,
    dbt: Annotated[
        bool, typer.Option("--dbt", help="A dbt model: --table is a ref or source.table.")
    ] = False,
    value: Annotated[
        str, typer.Option(help="What a bare CASE gives: prediction, rule, confidence, name, note or action.")
    ] = "prediction",
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Add an output per class.")] = False,
    reasons: Annotated[
        int,
        typer.Option(metavar="N", help="Add the first N rules that match a row and conclude its outcome."),
    ] = 0,
    column: Columns = None,
    output: Outputs = None,
    name_case: NameCase = None,
    comments: Annotated[bool, typer.Option(help="Write the counts and gains above each rule.")] = True,
    out: Annotated[Path | None, typer.Option(help="Write to this file, not to standard output.")] = None,
) -> None:
    """Print the rules as SQL: a CASE expression, a SELECT, a view or a dbt model."""
    from rulekit.export.rulefile import load
    from rulekit.export.sql import to_sql
    from rulekit.io.files import write_whole

    if out is not None and out.exists() and out.samefile(rules):
        raise OptionError(f"--out would overwrite the rule file {rules}. Name another file.")
    sql = to_sql(
        load(rules),
        dialect,
        table=table,
        view=view,
        dbt=dbt,
        value=value,
        probabilities=probabilities,
        reasons=reasons,
        columns=pairs("--column", column),
        outputs=pairs("--output", output),
        name_case=name_case,
        comments=comments,
    )
    if out is None:
        print(sql, end="")
    else:
        write_whole({out: sql})
