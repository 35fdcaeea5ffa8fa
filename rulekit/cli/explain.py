"""`rulekit explain`: why one row gets its outcome."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from rulekit.cli.check import AsJson
from rulekit.cli.inputs import reading_options
from rulekit.cli.sql import RuleFile
from rulekit.errors import OptionError


@reading_options
def command(
    rules: RuleFile,
    data: Annotated[Path, typer.Argument(metavar="FILE", help="The file that holds the row.")],
    row: Annotated[
        int | None,
        typer.Option(help="The row's number: 1 is the first below the header. A file of one row needs none."),
    ] = None,
    as_json: AsJson = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Show the rule that decides one row, and the smallest changes that would alter the outcome."""
    from rulekit.export.rulefile import load
    from rulekit.io.read import read_for

    ruleset = load(rules)
    frame = read_for(data, ruleset.used_columns, **reading)
    if not len(frame):
        raise OptionError(f"{data} has no rows to explain.")
    if row is None and len(frame) == 1:
        row = 1
    if row is None or not 1 <= row <= len(frame):
        raise OptionError(
            f"Give --row a number from 1 to {len(frame):,}: 1 is the first row below the header."
        )
    explanation = ruleset.explain(frame.iloc[[row - 1]])
    print(json.dumps(explanation.to_dict(), indent=2) if as_json else explanation)
