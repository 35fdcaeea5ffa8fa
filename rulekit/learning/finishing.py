"""A chosen list as it is read: its shortest wording, its conditions greatest gain first, and its figures."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from rulekit.learning.source import Source
from rulekit.model.columns import Value
from rulekit.model.counts import RowSets, RuleCounts
from rulekit.model.figures import Figures
from rulekit.model.information import split_figures
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import Condition, Rule, clauses
from rulekit.model.scoring import holds, pack


def without_dead_values(rules: Sequence[Rule], fixed: Collection[str] = ()) -> list[Rule]:
    """No rule lists a category whose rows a rule above always takes. Rules with the `fixed` ids stay as they are."""
    shortened: list[Rule] = []
    for rule in rules:
        if rule.id not in fixed:
            rule = replace(rule, conditions=tuple(_shortened(c, rule, shortened) for c in rule.conditions))
        shortened.append(rule)
    return shortened


def _shortened(condition: Condition, rule: Rule, above: Sequence[Rule]) -> Condition:
    if condition.op != "in" or len(condition.values) < 2:
        return condition
    own, alive = {c.key for c in rule.conditions}, set(condition.values)
    for earlier in above:
        differing = [c for c in earlier.conditions if c.key not in own]
        if len(differing) == 1 and differing[0].column == condition.column:
            if differing[0].op == "in":
                alive -= set(differing[0].values)
            elif differing[0].op == "not in":
                alive &= set(differing[0].values)
    if len(alive) in (0, len(condition.values)):
        return condition
    values = tuple(value for value in condition.values if value in alive)
    return replace(condition, values=values, origin="moved" if condition.split else condition.origin)


def by_gain(
    rules: Sequence[Rule], source: Source, first: str | None, fixed: Collection[str] = ()
) -> list[Rule]:
    """Each condition is the one that gains most on the rows that those before it leave.

    The column `first` leads, the two ends of a range stay together, and the `fixed` rules keep their order.
    """
    sets = RowSets(source.rows.classes, source.rows.n_classes, None)
    real_rows = np.array(source.totals) / np.maximum(sets.by_class(sets.everyone), 1)

    @cache
    def passing(key: tuple) -> np.ndarray:
        return pack(holds(Predicate(*key), source.vectors[key[0]]))

    def merit(clause: tuple[Condition, ...], rows: np.ndarray, counts: np.ndarray) -> tuple[bool, float]:
        passed = sets.by_class(rows & passing(clause[0].key))
        sides = ((passed * real_rows).tolist(), ((counts - passed) * real_rows).tolist())
        return clause[0].column == first, round(split_figures(sides).gain, 10)

    ordered, undecided = [], sets.everyone
    for rule in rules:
        rows, waiting = undecided, clauses(rule.conditions)
        conditions: list[Condition] = []
        while waiting:
            best = waiting[0]
            if len(waiting) > 1 and rule.id not in fixed:
                counts = sets.by_class(rows)
                best = max(waiting, key=lambda clause: merit(clause, rows, counts))
            waiting.remove(best)
            conditions += best
            for condition in best:
                rows = rows & passing(condition.key)
        ordered.append(replace(rule, conditions=tuple(conditions)))
        undecided = undecided & ~rows
    return ordered


def with_figures(
    rules: Sequence[Rule], counts: RuleCounts, source: Source, estimates: np.ndarray | None
) -> list[Rule]:
    """`rules` end with the default, and `counts` are theirs."""
    finished = []
    for at, rule in enumerate(rules):
        figures = Figures.of(
            counts.rows[at].tolist(),
            source.target.codes[rule.outcome],
            source.totals,
            None if estimates is None else estimates[at].tolist(),
            None if counts.weights is None else counts.weights[at].tolist(),
            counts.amounts[at],
        )
        rule = replace(rule, figures=figures)
        if at < len(counts.coverages):
            details = zip(rule.conditions, counts.divisions[at], counts.effects[at], strict=True)
            conditions = tuple(
                replace(c, division=division, effect=effect) for c, division, effect in details
            )
            rule = replace(rule, conditions=conditions, coverage=counts.coverages[at])
        finished.append(rule)
    return finished


def with_outcomes(rules: Sequence[Rule], outcomes: Sequence[Value]) -> list[Rule]:
    """A kept rule keeps its own."""
    pairs = zip(rules, outcomes, strict=True)
    return [rule if rule.kept else replace(rule, outcome=outcome) for rule, outcome in pairs]
