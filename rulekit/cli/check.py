"""`rulekit check`: how the rules do on new rows."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from rulekit.cli.inputs import reading_options
from rulekit.cli.sql import RuleFile

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def _limit(help: str) -> Any:
    return typer.Option(metavar="X", help=help)


@reading_options
def command(
    rules: RuleFile,
    data: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="The new rows, with or without their classes.")
    ] = None,
    db: Annotated[str | None, typer.Option(metavar="URL", help="Count in this database instead.")] = None,
    table: Annotated[str | None, typer.Option(help="With --db: the table or schema.table.")] = None,
    query: Annotated[str | None, typer.Option(metavar="SQL", help="With --db: a SELECT of the rows.")] = None,
    as_json: AsJson = False,
    out: Annotated[
        Path | None, typer.Option(help="Write a copy of the rules with these rows' figures.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Let --out replace a file that holds edits.")
    ] = False,
    max_psi: Annotated[float | None, _limit("Fail if the rules' shares have drifted more.")] = None,
    min_accuracy: Annotated[float | None, _limit("Fail below this accuracy, from 0 to 1.")] = None,
    min_balanced_accuracy: Annotated[float | None, _limit("Fail below this balanced accuracy.")] = None,
    max_drop: Annotated[
        float | None, _limit("Fail if a rule's confidence has clearly fallen by more.")
    ] = None,
    max_unseen: Annotated[float | None, _limit("Fail if unseen values fill more of a column.")] = None,
    no_dead_rules: Annotated[
        bool, typer.Option("--no-dead-rules", help="Fail if a rule can never fire.")
    ] = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Compare the rules on new rows with their learning figures. Exits 1 if a limit is passed."""
    from rulekit.analysis.evaluate import evaluate_batches
    from rulekit.analysis.limits import Limits
    from rulekit.errors import OptionError
    from rulekit.export.rulefile import is_edited, load

    if (data is None) == (db is None) or (db is None and (table or query)):
        raise OptionError("Give either a file of rows, or --db with --table or --query.")
    limits = Limits(max_psi, min_accuracy, min_balanced_accuracy, max_drop, max_unseen, no_dead_rules)
    if out is not None and out.is_file() and not force and is_edited(out):
        raise OptionError(
            f"{out} is not a rule file as learned, so it may hold your work. Add --force to replace it."
        )
    ruleset = load(rules)
    if data is None:
        from rulekit.database.connect.table import SqlTable
        from rulekit.database.counting.check import evaluate_table

        evaluation = evaluate_table(ruleset, SqlTable(db, table, query=query))
    else:
        from rulekit.io.read import Reader, Reading

        with Reader(data, Reading(**reading), ruleset.used_columns, [ruleset.target]) as reader:
            evaluation = evaluate_batches(ruleset, (frame for frame, _ in reader.batches(whole=False)))

    failures = list(limits.failures(evaluation))
    if out is not None:
        evaluation.refreshed().to_yaml(out)
    print(json.dumps(evaluation.to_dict() | {"failures": failures}, indent=2) if as_json else evaluation)
    if out is not None:
        print(f"Wrote {out}", file=sys.stderr)
    for failure in failures:
        print(f"Failed: {failure}", file=sys.stderr)
    sys.exit(1 if failures else 0)
