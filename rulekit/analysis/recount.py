"""A rule set with the figures of other rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from operator import add
from typing import TYPE_CHECKING

import numpy as np

from rulekit.errors import DataError
from rulekit.model.counts import RuleCounts
from rulekit.model.figures import Breakdown, Coverage, Division, Effect, Group
from rulekit.model.ruleset import Rule, RuleSet
from rulekit.notices import Notice

if TYPE_CHECKING:
    from rulekit.analysis.evaluate import Evaluation


def recounted(evaluation: "Evaluation") -> RuleSet:
    ruleset, name = evaluation.ruleset, evaluation.ruleset.target.name
    if evaluation.scores is None:
        raise DataError(f"Fresh figures need each row's class. Add the column {name!r} to the data.")
    if evaluation.other_class_rows:
        raise DataError(
            f"{name!r} holds a class that the rules do not know. Add it at the end of 'classes' in the "
            "rule file, or leave its rows out."
        )
    details = None
    if evaluation.count_conditions and has_own_figures(ruleset):
        details = evaluation.count_conditions()
        if not np.array_equal(details.rows, _counts(evaluation)):
            raise DataError("The data changed while it was being counted. Check it again.")
    *rules, default = (replace(check.rule, figures=check.figures) for check in evaluation.rules)
    notices = [notice for notice in ruleset.notices if notice.code != "refreshed"]
    return replace(
        ruleset,
        rules=tuple(_with_details(rule, at, details) for at, rule in enumerate(rules)),
        default=default,
        totals=evaluation.scores.totals,
        notices=(*notices, Notice("refreshed", details={"rows": evaluation.scores.rows})),
        distributions=tuple(check.now for check in evaluation.columns),
        periods=_periods(evaluation),
        trade_off=(),
    )


def has_own_figures(ruleset: RuleSet) -> bool:
    """The conditions of a tree's leaves have none: theirs are those of the splits."""
    on_paths = all(test.origin == "path" for rule in ruleset.rules for test in rule.conditions)
    return not (ruleset.exclusive and on_paths)


def _counts(evaluation: "Evaluation") -> tuple[tuple[int, ...], ...]:
    return tuple(check.figures.counts for check in evaluation.rules if check.figures)


def _periods(evaluation: "Evaluation") -> Breakdown | None:
    if not evaluation.periods:
        return None
    groups = (Group(label, _counts(group)) for label, group in evaluation.groups.items() if group.scores)
    return Breakdown(str(evaluation.request.by), tuple(groups))


def _with_details(rule: Rule, at: int, details: RuleCounts | None) -> Rule:
    if details is None:
        conditions = tuple(replace(test, effect=None, division=None) for test in rule.conditions)
        return replace(rule, conditions=conditions, coverage=None)
    own = zip(rule.conditions, details.effects[at], details.divisions[at], strict=True)
    conditions = tuple(replace(test, effect=effect, division=division) for test, effect, division in own)
    return replace(rule, conditions=conditions, coverage=details.coverages[at])


def together(rules: Sequence[Rule], one: RuleCounts | None, other: RuleCounts) -> RuleCounts:
    """The rows and the details of two batches."""
    if one is None:
        return other
    places = {rule.id: at for at, rule in enumerate(rules)}

    def coverage(a: Coverage, b: Coverage) -> Coverage:
        overlaps = Counter(dict(a.overlaps)) + Counter(dict(b.overlaps))
        ordered = tuple(sorted(overlaps.items(), key=lambda pair: places[pair[0]]))
        return Coverage(_sum(a.alone, b.alone), _sum(a.only, b.only), ordered)

    def division(a: Division, b: Division) -> Division:
        return Division(_sum(a.passed, b.passed), _sum(a.failed, b.failed))

    def effect(a: Effect, b: Effect) -> Effect:
        return Effect(*_sum(a, b))

    return one._replace(
        rows=one.rows + other.rows,
        coverages=list(map(coverage, one.coverages, other.coverages)),
        divisions=[list(map(division, *pair)) for pair in zip(one.divisions, other.divisions, strict=True)],
        effects=[list(map(effect, *pair)) for pair in zip(one.effects, other.effects, strict=True)],
    )


def _sum(one: Sequence[int], other: Sequence[int]) -> tuple[int, ...]:
    return tuple(map(add, one, other))
