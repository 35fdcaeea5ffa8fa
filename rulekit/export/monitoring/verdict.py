"""An evaluation's findings in plain words."""

from collections.abc import Iterator, Sequence

from rulekit.analysis.evaluate import Evaluation
from rulekit.analysis.findings import ENOUGH_POSITIVES, FEW_ROWS, Finding
from rulekit.export.text.layout import WIDTH, wrapped
from rulekit.export.wording import count_text, listed, outcome_text, percent, printable
from rulekit.model.columns import format_value
from rulekit.model.ruleset import DEFAULT_ID

PRINTED_FINDINGS = 10
PRINTED_VALUES = 5

_SENTENCES = {
    "blank_column": "{column} has gone blank: no row has a value in it, and the rules test it.",
    "no_rule_fires": "No rule fires any more, so every row gets the default. The rules used to decide {before} "
    "of the rows.",
    "out_of_range": "{column} has left its range: {now} of its values are {side} {edge}, up from {before}. {advice}",
    "more_gaps": "{column} has no value in {now} of the rows, up from {before}.",
    "rule_stopped": "{rule} has stopped firing. It used to decide {before} of the rows.",
    "rate_rose": "The rate of {label} under {rule} rose from {before} to {now}, on {rows}.",
    "rate_fell": "The rate of {label} under {rule} fell from {before} to {now}, on {rows}.",
    "precision_fell": "Precision fell from {before} to {now}: fewer of the flagged rows are {positive}.",
    "accuracy_fell": "Accuracy fell from {before} to {now}.",
    "auc_fell": "AUC fell from {before} to {now}: the rules rank the rows less well.",
    "flagged_rose": "The share of rows flagged as {positive} rose from {before} to {now}.",
    "flagged_fell": "The share of rows flagged as {positive} fell from {before} to {now}.",
    "rule_misleads": "{rule} concludes {label}, but only {now} of its {rows} are, against {before} of all rows.",
    "volume_rose": "{rule} decides {now} of the rows, up from {before}.",
    "volume_fell": "{rule} decides {now} of the rows, down from {before}.",
    "new_class": "Unseen classes, counted as errors, in {column}: {values}in {now} ({count} of {total}) of rows.",
    "new_values": "Unseen categories in {column}: {values}in {now} ({count} of {total}) of rows.",
    "column_drift": "The values of {column} have drifted far from those in learning (PSI {psi:.2f}).",
    "no_classes": "No row has a value in {column}, so rates, precision and AUC were not checked.",
    "never_fires": "{rule} can never fire: {reason}.",
    "no_figures": "{rule} has no earlier figures to compare with. `rulekit check --out` gives it some.",
    "few_rows": "With only {rows}, a change must be very large to show.",
}

# The same in a word or two, for a table.
_STATUS = {
    "blank_column": "blank",
    "no_rule_fires": "no rule fires",
    "out_of_range": "out of range",
    "more_gaps": "more gaps",
    "rule_stopped": "stopped",
    "rule_misleads": "misleads",
    "auc_fell": "AUC fell",
    "volume_rose": "more rows",
    "volume_fell": "fewer rows",
    "column_drift": "drifted",
}


def status_text(findings: Sequence[Finding]) -> str:
    return ", ".join(_STATUS.get(finding.code, finding.code.replace("_", " ")) for finding in findings)


def finding_text(evaluation: Evaluation, finding: Finding) -> str:
    ruleset, details, sentence = evaluation.ruleset, finding.details, _SENTENCES[finding.code]
    words = dict(details)
    for side in {"before", "now"} & set(details):
        words[side] = f"{details[side]:.3f}" if finding.code == "auc_fell" else percent(details[side])
    if finding.rule is not None:
        default = "The default" if sentence.startswith("{rule}") else "the default"
        words["rule"] = default if finding.rule == DEFAULT_ID else printable(finding.rule)
    if finding.column is not None:
        values = listed(list(evaluation.unseen.get(finding.column, ())), PRINTED_VALUES)
        words |= {"column": printable(finding.column), "values": values and f"{values}, "}
    if "rows" in details:
        rows = details["rows"]
        words |= {"rows": count_text(rows, "row"), "count": f"{rows:,}", "total": f"{evaluation.rows:,}"}
    if "label" in details:
        label = next(label for label in ruleset.classes if format_value(label) == details["label"])
        words["label"] = outcome_text(ruleset.target, label)
    if ruleset.positive is not None:
        words["positive"] = outcome_text(ruleset.target, ruleset.positive)
    if finding.code == "out_of_range":
        dated = ruleset.by_name[str(finding.column)].type in ("date", "datetime")
        sides = ("after", "on or before") if dated else ("above", "at most")
        words["side"] = sides[details["side"] == "below"]
        words["advice"] = "A rule on a date ages." if dated else "Has its unit changed?"
    if finding.code == "never_fires":
        cover = listed(details["covered_by"], PRINTED_VALUES)
        words["reason"] = f"its rows all go to {cover}" if cover else "no row can pass all its conditions"
    return sentence.format(**words)


def verdict_lines(evaluation: Evaluation) -> Iterator[str]:
    findings = evaluation.findings
    if any(finding.code == "no_rule_fires" for finding in findings):  # it says all that these do
        said = ("rule_stopped", "volume_rose", "flagged_fell", "auc_fell")
        findings = tuple(finding for finding in findings if finding.code not in said)
    alarms = [finding for finding in findings if finding.severity == "alarm"]
    notes = [finding for finding in findings if finding.severity == "note"]
    label, latest = evaluation.latest_period or ("", evaluation)
    lately = latest.alarms_beyond(evaluation)
    if len(alarms) > 1:
        yield f"Verdict: {len(alarms):,} things have clearly changed. The worst come first."
    elif alarms:
        yield "Verdict: one thing has clearly changed."
    elif lately:
        yield "Verdict: something has clearly changed, but only lately."
    elif evaluation.psi is None:
        yield "Verdict: nothing is clearly wrong, but not every rule has earlier figures to compare with."
    else:
        yield "Verdict: nothing has clearly changed."
    for group, mark in ((alarms, "  {}. "), (notes, "  Note: ")):
        for place, finding in enumerate(group[:PRINTED_FINDINGS], 1):
            yield from _wrapped(finding_text(evaluation, finding), mark.format(place))
        if len(group) > PRINTED_FINDINGS:
            yield f"  And {len(group) - PRINTED_FINDINGS:,} more, marked in the tables below."
    if not alarms and not lately:
        yield from _blind_spot(evaluation)
    if lately:
        yield f"In {printable(label)} on its own:"
    for finding in lately[:PRINTED_FINDINGS]:
        yield from _wrapped(finding_text(latest, finding), "  - ")


def _blind_spot(evaluation: Evaluation) -> list[str]:
    """Finding nothing says little of a default that hardly any positive rows reach."""
    ruleset, rows = evaluation.ruleset, evaluation.rules[-1].labelled_rows
    shares = ruleset.probabilities(ruleset.default)
    if ruleset.positive is None or shares is None or not rows or evaluation.rows < FEW_ROWS:
        return []
    positives = rows * shares[ruleset.target.codes[ruleset.positive]]
    if not 0.5 < positives < ENOUGH_POSITIVES - 0.5:
        return []
    return _wrapped(
        f"The default should hold about {count_text(round(positives), 'row')} with "
        f"{outcome_text(ruleset.target, ruleset.positive)}. It takes {ENOUGH_POSITIVES} to be sure of seeing that "
        "rate double, so check more rows at once to rule it out.",
        "  Note: ",
    )


def _wrapped(text: str, mark: str) -> list[str]:
    first, *rest = wrapped(text, WIDTH - len(mark))
    return [mark + first, *(" " * len(mark) + line for line in rest)]
