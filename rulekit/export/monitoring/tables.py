"""An evaluation as text: the verdict, and then the figures behind it."""

from collections.abc import Sequence
from itertools import islice

from rulekit.analysis.evaluate import Evaluation
from rulekit.analysis.findings import Finding
from rulekit.export.monitoring.records import column_records, overall, share_of
from rulekit.export.monitoring.verdict import status_text, verdict_lines
from rulekit.export.text.layout import table_lines
from rulekit.export.text.scores import figures_label, scores_lines, scores_of
from rulekit.export.wording import (
    amount_text,
    count_text,
    percent,
    positive_text,
    printable,
    rate_text,
    value_text,
)

PSI_BANDS = ((0.25, "large"), (0.1, "moderate"), (0.0, "small"))  # the usual reading in credit scoring
PRINTED_GROUPS = 60


def evaluation_text(evaluation: Evaluation) -> str:
    ruleset, scores = evaluation.ruleset, evaluation.scores
    blocks = [list(verdict_lines(evaluation)), _heading(evaluation), _group_table(evaluation)]
    blocks += [_rule_table(evaluation), _amount_table(evaluation), _column_table(evaluation)]
    if scores is not None:
        label = "this data, unweighted" if evaluation.weighted_by else "this data"
        blocks.append(scores_lines(ruleset, [(label, scores), *scores_of(ruleset)]))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _heading(evaluation: Evaluation) -> list[str]:
    ruleset, scores, request = evaluation.ruleset, evaluation.scores, evaluation.request
    rules, rows = count_text(len(ruleset.rules), "rule"), count_text(evaluation.rows, "row")
    counted = f", counted by {printable(request.frequency)}" if request.frequency else ""
    lines = [f"{rules} for {printable(ruleset.target.name)} on {rows}{counted}."]
    if scores is not None and scores.rows < evaluation.rows:
        lines[0] += f" {evaluation.rows - scores.rows:,} have no class and count only in the shares."
    if weights := evaluation.weighted_by:
        lines.append(f"Shares and rates are weighted by {printable(weights)}.")
    if len(evaluation.pairs) > 1:
        which = "Learning had no weights" if weights else "Learning had weights and these rows have none"
        lines.append(f"{which}, so a change must also show in real rows.")
    if ruleset.positive is not None and any(rule.outcome == ruleset.positive for rule in ruleset.all_rules):
        summary, positive = evaluation.summary, positive_text(ruleset)
        line = f"They flag {percent(evaluation.flagged)} of the rows as {positive}"
        if summary.precision.rows and summary.caught.rows:
            line += f" and catch {percent(summary.caught.share)} of those that are, "
            line += f"at a precision of {percent(summary.precision.share)}"
        lines.append(f"{line}.")
    return lines


def _with_status(rows: Sequence[Sequence[str]], statuses: Sequence[str], left: int) -> list[str]:
    """A table whose first row is the header, with a remark after each other row that has one."""
    header, *lines = table_lines(rows, left)
    return [
        header,
        *(f"{line}  <- {status}" if status else line for line, status in zip(lines, statuses, strict=True)),
    ]


def _rule_table(evaluation: Evaluation) -> list[str]:
    ruleset, weighted = evaluation.ruleset, evaluation.weighted_by is not None
    (before, now), *_ = evaluation.pairs
    earlier = f"({figures_label(ruleset)})"
    header = ["rule", "outcome", "rows", "share", earlier]
    if evaluation.scores is not None:
        estimated = any(rule.figures and rule.figures.estimate for rule in ruleset.all_rules)
        header.append("confidence" if ruleset.positive is None else f"rate of {positive_text(ruleset)}")
        header.append("(expected)" if estimated else earlier)
    rows = []
    for at, check in enumerate(evaluation.rules):
        rule = check.rule
        row = [printable(rule.id), value_text(rule.outcome), f"{check.rows:,}", percent(now.share(at).share)]
        row.append(percent(None if rule.figures is None else before.share(at).share))
        if check.figures is not None:
            code = ruleset.target.codes[rule.outcome if ruleset.positive is None else ruleset.positive]
            counted = rate_text(check.figures.counts[code], check.figures.rows)
            row.append(percent(share_of(now.rate(at, code))) if weighted else counted)
            row.append(percent(share_of(before.rate(at, code))))
        rows.append(row)
    statuses = [status_text(evaluation.findings_of(check.rule.id)) for check in evaluation.rules]
    return [*_with_status([header, *rows], statuses, left=2), _drift(evaluation)]


def _drift(evaluation: Evaluation) -> str:
    if evaluation.psi is None:
        return "Drift: not measured, because some rules have no earlier figures to compare with."
    band = next(word for floor, word in PSI_BANDS if evaluation.psi >= floor)
    if band != "large" and any(
        finding.code in ("no_rule_fires", "rule_stopped") for finding in evaluation.alarms
    ):
        band = "low only because the rules that stopped were small"
    return f"Drift in the rules' shares: PSI {evaluation.psi:.4f} ({band})."


def _amount_table(evaluation: Evaluation) -> list[str]:
    if not evaluation.request.amounts:
        return []
    rows = [["rule"]]
    for name in evaluation.request.amounts:
        rows[0] += [f"sum of {printable(name)}", "mean", f"({figures_label(evaluation.ruleset)})"]
    for check in evaluation.rules:
        learned = (
            {amount.column: amount.mean for amount in check.rule.figures.amounts}
            if check.rule.figures
            else {}
        )
        figures = ((amount.total, amount.mean, learned.get(amount.column)) for amount in check.amounts)
        rows.append([printable(check.rule.id), *(amount_text(figure) for own in figures for figure in own)])
    return table_lines(rows)


def _column_table(evaluation: Evaluation) -> list[str]:
    records = column_records(evaluation)
    if not records:
        return []
    rows = [
        ["tested column", "gaps", f"({figures_label(evaluation.ruleset)})", "unseen values", "drift (PSI)"]
    ]
    for record in records:
        shares = (percent(record[name]) for name in ("gaps", "learned_gaps", "unseen"))
        rows.append([printable(record["column"]), *shares, _decimal(record["psi"])])
    return _with_status(rows, [record["status"] for record in records], left=1)


def _decimal(figure: float | None) -> str:
    return "-" if figure is None else f"{figure:.3f}"


def _group_table(evaluation: Evaluation) -> list[str]:
    if not evaluation.groups:
        return []
    ruleset, labelled, groups = evaluation.ruleset, evaluation.scores is not None, evaluation.groups
    shares = {"accuracy": "accuracy"} if labelled else {}
    if ruleset.positive is not None:
        rates = {
            "positive_rate": f"rate of {positive_text(ruleset)}",
            "precision": "precision",
            "caught": "caught",
        }
        shares = {"flagged": "flagged"} | (rates if labelled else {})
    decimals = {"auc": "AUC"} if evaluation.auc is not None else {"psi": "PSI"}
    # Too many to print: the latest periods, or the largest groups.
    ranked = (
        reversed(list(groups))
        if evaluation.periods
        else sorted(groups, key=lambda label: -groups[label].rows)
    )
    shown = set(islice(ranked, PRINTED_GROUPS))
    listed = [*((label, group) for label, group in groups.items() if label in shown), ("(all)", evaluation)]
    rows = [[printable(str(evaluation.request.by)), "rows", *shares.values(), *decimals.values()]]
    for label, group in listed:
        figures = overall(group)
        row = [printable(label), f"{group.rows:,}", *(percent(figures[name]) for name in shares)]
        rows.append(row + [_decimal(figures[name]) for name in decimals])
    # Periods show when a change began. Other groups show only what is their own.
    own = [
        group.alarms if evaluation.periods else group.alarms_beyond(evaluation) for _, group in listed[:-1]
    ]
    lines = _with_status(rows, [*map(_worst, own), ""], left=1)
    if len(groups) > len(shown):
        lines.append(f"{len(groups) - len(shown):,} more groups are left out here. --json has them all.")
    if not evaluation.periods and any(own):
        lines.append(
            "A remark compares a group with all the learning rows, so the group may always have differed."
        )
    return lines


def _worst(alarms: Sequence[Finding]) -> str:
    if not alarms:
        return ""
    worst, *others = alarms
    subject = worst.rule or worst.column
    more = f" (+{len(others)})" if others else ""
    return f"{printable(subject) + ': ' if subject else ''}{status_text([worst])}{more}"
