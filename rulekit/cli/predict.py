"""`rulekit predict`: a file's rows, each with the outcome of the rule that decides it."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from rulekit.cli.inputs import reading_options


@reading_options
def command(
    rules: Annotated[Path, typer.Argument(metavar="RULES", help="The rule file.")],
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A CSV, Excel or Parquet file, or - for standard input.")
    ],
    *,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a .csv, .tsv, .csv.gz, .parquet or .xlsx file."),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add each class's probability.")
    ] = False,
    reasons: Annotated[int, typer.Option(metavar="N", help="Add up to this many reasons for each row.")] = 0,
    verbatim: Annotated[
        bool,
        typer.Option("--verbatim", help="In CSV, put no apostrophe before text that reads as a formula."),
    ] = False,
    reading: dict[str, Any],
) -> None:
    """Add a prediction, its rule and its confidence to each row."""
    from rulekit.analysis.scored_file import score_file
    from rulekit.export.rulefile import load

    destination = sys.stdout.buffer if out is None or str(out) == "-" else out
    score_file(load(rules), file, destination, verbatim, probabilities, reasons, **reading)
