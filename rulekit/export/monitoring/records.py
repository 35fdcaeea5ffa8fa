"""An evaluation as plain values, for programs."""

from collections.abc import Sequence
from datetime import date
from itertools import islice
from math import isfinite
from typing import Any

import pandas as pd

from rulekit.analysis.chance import Rate
from rulekit.analysis.evaluate import Evaluation, RuleCheck
from rulekit.errors import OptionError, suggest
from rulekit.export.monitoring.verdict import finding_text, status_text
from rulekit.model.columns import format_value
from rulekit.model.figures import Amount, Figures
from rulekit.model.metrics import Scores
from rulekit.model.ruleset import RuleSet

LISTED_CATEGORIES = 100

Record = dict[str, Any]


def plain(value: Any) -> Any:
    """A value that JSON can hold."""
    unfit = isinstance(value, date) or (isinstance(value, float) and not isfinite(value))
    return format_value(value) if unfit else value


def evaluation_dict(evaluation: Evaluation) -> Record:
    ruleset, request = evaluation.ruleset, evaluation.request
    return {
        "findings": finding_records(evaluation),
        "target": ruleset.target.name,
        **overall(evaluation),
        "weights": request.weights,
        "frequency": request.frequency,
        "scores": _scores(ruleset, evaluation.scores),
        "learned_scores": _scores(ruleset, ruleset.training),
        "validation": _scores(ruleset, ruleset.validation),
        "rules": rule_records(evaluation),
        "columns": column_records(evaluation),
        "unseen": [
            {
                "column": name,
                "rows": sum(counts.values()),
                "values": [
                    {"value": plain(v), "rows": n} for v, n in islice(counts.items(), LISTED_CATEGORIES)
                ],
            }
            for name, counts in evaluation.unseen.items()
        ],
        "never_fire": [{"rule": rule, "covered_by": list(by)} for rule, by in evaluation.never_fire.items()],
        "by": request.by,
        "groups": [
            {"group": label, **overall(group)}
            | {name: _PARTS[name](group) for name in ("findings", "rules", "columns")}
            for label, group in evaluation.groups.items()
        ],
    }


def evaluation_frame(evaluation: Evaluation, of: str) -> pd.DataFrame:
    if of not in _PARTS:
        raise OptionError(f"An evaluation has no table of {of!r}. {suggest(str(of), _PARTS)}")
    if of == "groups" and not evaluation.groups:
        raise OptionError("There are no groups. Name their column with evaluate(data, by=...).")
    return pd.DataFrame(_PARTS[of](evaluation))


def share_of(rate: Rate) -> float | None:
    return rate.share if rate.rows else None


def overall(evaluation: Evaluation) -> Record:
    """The shares are by weight, if there are weights."""
    summary, ranks = evaluation.summary, evaluation.ruleset.positive is not None
    rates = {name: share_of(getattr(summary, name)) for name in ("positive_rate", "precision", "caught")}
    amounts = zip(*(check.amounts for check in evaluation.rules), strict=True)
    return {
        "rows": evaluation.rows,
        "psi": evaluation.psi,
        "flagged": evaluation.flagged,
        **(rates if ranks else dict.fromkeys(rates)),
        "accuracy": share_of(summary.accuracy),
        "auc": evaluation.auc,
        **_amounts([_pooled(own) for own in amounts]),
    }


def _pooled(amounts: Sequence[Amount]) -> Amount:
    totals, rows = ([sum(own.sums) for own in amounts], [sum(own.counts) for own in amounts])
    return Amount(amounts[0].column, tuple(totals), tuple(rows))


def _amounts(amounts: Sequence[Amount]) -> Record:
    return {
        f"{figure}_{amount.column}": value
        for amount in amounts
        for figure, value in (("sum", amount.total), ("mean", amount.mean))
    }


def _scores(ruleset: RuleSet, scores: Scores | None) -> Record | None:
    if scores is None or not scores.rows:
        return None
    per_class = zip(ruleset.classes, scores.precision, scores.recall, strict=False)
    names = ("rows", "accuracy", "baseline", "balanced_accuracy", "auc", "gini", "ks")
    return {name: getattr(scores, name) for name in names} | {
        "classes": [{"class": plain(label), "precision": p, "recall": r} for label, p, r in per_class],
        "confusion": list(map(list, scores.confusion)),
    }


def finding_records(evaluation: Evaluation) -> list[Record]:
    return [
        {name: getattr(finding, name) for name in ("severity", "code", "rule", "column")}
        | {"text": finding_text(evaluation, finding), **finding.details}
        for finding in evaluation.findings
    ]


def rule_records(evaluation: Evaluation) -> list[Record]:
    return [_rule(evaluation, at, check) for at, check in enumerate(evaluation.rules)]


def _rule(evaluation: Evaluation, at: int, check: RuleCheck) -> Record:
    ruleset, rule = evaluation.ruleset, check.rule
    weighted = {}
    if evaluation.weighted_by:
        summary, code = (
            evaluation.summary,
            ruleset.target.codes[rule.outcome if ruleset.positive is None else ruleset.positive],
        )
        weighted = {
            "weighted_share": summary.share(at).share,
            "weighted_rate": share_of(summary.rate(at, code)),
        }
    return {
        "rule": rule.id,
        "outcome": plain(rule.outcome),
        "rows": check.rows,
        "share": check.share,
        "hits": check.figures and check.figures.hits,
        "confidence": check.confidence,
        "positive_rate": _positive_rate(ruleset, check.figures),
        "learned_rows": rule.rows,
        "learned_share": check.learned_share,
        "learned_confidence": rule.confidence if rule.rows else None,
        "learned_positive_rate": _positive_rate(ruleset, rule.figures),
        **weighted,
        **_amounts(check.amounts),
        "status": status_text(evaluation.findings_of(rule.id)),
    }


def _positive_rate(ruleset: RuleSet, figures: Figures | None) -> float | None:
    if ruleset.positive is None or figures is None or not figures.rows:
        return None
    return figures.counts[ruleset.target.codes[ruleset.positive]] / figures.rows


def column_records(evaluation: Evaluation) -> list[Record]:
    return [
        {
            "column": check.column.name,
            "gaps": check.gaps,
            "learned_gaps": check.learned_gaps,
            "unseen": None if check.column.categories is None else check.unseen_rows / evaluation.rows,
            "psi": check.psi,
            "status": status_text([each for each in evaluation.alarms if each.column == check.column.name]),
        }
        for check in evaluation.columns
    ]


def group_records(evaluation: Evaluation) -> list[Record]:
    return [
        {"group": label, **overall(group), "alarms": len(group.alarms)}
        for label, group in evaluation.groups.items()
    ]


_PARTS = {
    "rules": rule_records,
    "columns": column_records,
    "groups": group_records,
    "findings": finding_records,
}
