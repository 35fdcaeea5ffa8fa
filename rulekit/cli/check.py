"""`rulekit check`: how the rules do on new rows."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from rulekit.cli.inputs import reading_options
from rulekit.cli.sql import Columns, RuleFile, pairs

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]


def _column(help: str) -> Any:
    return typer.Option(metavar="COLUMN", help=help)


def _bound(help: str) -> Any:
    return typer.Option(metavar="X", help=help)


def _change(what: str, sensible: float) -> Any:
    return _bound(f"Fail if {what}, and by more than chance. Sensible: {sensible}.")


@reading_options
def command(
    rules: RuleFile,
    data: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="The new rows, with or without their classes.")
    ] = None,
    sensible: Annotated[
        bool,
        typer.Option("--sensible", help="Use a sensible set of limits: fail if the verdict names a change."),
    ] = False,
    db: Annotated[str | None, typer.Option(metavar="URL", help="Count in this database instead.")] = None,
    table: Annotated[str | None, typer.Option(help="With --db: the table or schema.table.")] = None,
    query: Annotated[str | None, typer.Option(metavar="SQL", help="With --db: a SELECT of the rows.")] = None,
    column: Columns = None,
    name_case: Annotated[
        str | None, typer.Option(help="keep, upper or lower: for tables created without quoted names.")
    ] = None,
    as_json: AsJson = False,
    out: Annotated[
        Path | None, typer.Option(help="Write a copy of the rules with these rows' figures.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Let --out replace a file that holds edits.")
    ] = False,
    by: Annotated[str | None, _column("Give the figures for each of its values, or months.")] = None,
    weights: Annotated[str | None, _column("Each row's weight. By default as in learning.")] = None,
    frequency: Annotated[
        str | None, _column("How many rows each stands for. By default as in learning.")
    ] = None,
    amounts: Annotated[list[str] | None, _column("Sum and average it per rule. Repeatable.")] = None,
    max_volume_change: Annotated[float | None, _change("a rule's share changes X-fold", 2)] = None,
    max_rate_change: Annotated[float | None, _change("a rule's rate changes X-fold", 1.4)] = None,
    max_flagged_change: Annotated[float | None, _change("the flagged share changes X-fold", 1.5)] = None,
    max_precision_drop: Annotated[float | None, _change("precision falls by over X", 0.1)] = None,
    max_auc_drop: Annotated[float | None, _change("AUC falls by over X", 0.05)] = None,
    max_gaps: Annotated[float | None, _change("a tested column's gaps rise by over X", 0.1)] = None,
    max_drift: Annotated[float | None, _change("a tested column drifts past a PSI of X", 0.25)] = None,
    max_flagged: Annotated[float | None, _bound("Fail if a larger share of the rows is flagged.")] = None,
    min_precision: Annotated[float | None, _bound("Fail below this precision, from 0 to 1.")] = None,
    min_auc: Annotated[float | None, _bound("Fail below this AUC.")] = None,
    min_accuracy: Annotated[float | None, _bound("Fail below this accuracy, from 0 to 1.")] = None,
    min_balanced_accuracy: Annotated[float | None, _bound("Fail below this balanced accuracy.")] = None,
    max_psi: Annotated[float | None, _bound("Fail if the rules' shares have drifted more.")] = None,
    max_drop: Annotated[
        float | None, _bound("Fail if a rule's confidence has clearly fallen by more.")
    ] = None,
    max_unseen: Annotated[float | None, _bound("Fail if unseen values fill more of a column.")] = None,
    no_dead_rules: Annotated[
        bool, typer.Option("--no-dead-rules", help="Fail if a rule can never fire.")
    ] = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Say whether the rules still work on new rows, and what has changed. Exits 1 if a limit is passed."""
    arguments = dict(locals())
    from rulekit.analysis.limits import Limits
    from rulekit.analysis.request import Request
    from rulekit.errors import OptionError
    from rulekit.export.rulefile import is_edited, load

    if (data is None) == (db is None) or (db is None and (table or query)):
        raise OptionError("Give either a file of rows, or --db with --table or --query.")
    limits = {name: arguments[name] for name in Limits.__dataclass_fields__}
    Limits(**limits)  # a mistake in one is told before the rows are read
    if out is not None and out.is_file() and not force and is_edited(out):
        raise OptionError(
            f"{out} is not a rule file as learned, so it may hold your work. Add --force to replace it."
        )
    ruleset = load(rules)
    options = {name: arguments[name] for name in ("by", "weights", "frequency", "amounts", "name_case")}
    options |= {"columns": pairs("--column", column), "date_order": reading.get("date_order")}
    request = Request.of(ruleset, options)
    if data is None:
        from rulekit.database.connect.table import SqlTable
        from rulekit.database.counting.check import evaluate_table

        evaluation = evaluate_table(
            ruleset, SqlTable(db, table and request.cased(table), query=query), request
        )
    else:
        from rulekit.analysis.batches import evaluate_file
        from rulekit.io.options import Reading

        evaluation = evaluate_file(ruleset, data, request, Reading.of(reading), recount=out is not None)

    failures = evaluation.failures(**limits)
    if out is not None:
        evaluation.refreshed().to_yaml(out)
    print(json.dumps(evaluation.to_dict() | {"failures": failures}, indent=2) if as_json else evaluation)
    if out is not None:
        print(f"Wrote {out}", file=sys.stderr)
    for failure in failures:
        print(f"Failed: {failure}", file=sys.stderr)
    sys.exit(1 if failures else 0)
