"""Why one row gets its outcome, and the smallest changes to one column that would alter it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import ceil, floor, inf, isfinite, nextafter
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from rulekit.data.conform import as_frame, conform, conform_series, new_categories
from rulekit.errors import DataError
from rulekit.model.columns import Column, Value, Vector, format_value
from rulekit.model.notation import as_printed
from rulekit.model.ruleset import Condition, Rule, RuleSet
from rulekit.model.scoring import decide, holds


class Change(NamedTuple):
    """With `column` set to `value` and the rest of the row as it is, `rule` decides, and differently."""

    column: str
    value: Value | None  # None is a missing value
    rule: Rule
    direction: Literal["down", "up"] | None = None  # where values have an order: the nearest on that side
    above: Value | None = None  # the threshold, if `value` is only the very next number or instant after it
    others: tuple[Value, ...] = ()  # categories that do the same
    below: Value | None = None  # the limit, if `value` is only the very last number or instant before it

    @property
    def outcome(self) -> Value:
        return self.rule.outcome


class PassedOver(NamedTuple):
    rule: Rule
    failed: tuple[Condition, ...]


@dataclass(frozen=True, repr=False)
class Explanation:
    ruleset: RuleSet
    values: Mapping[str, Value | None]  # the row's own, in the columns that the rules use; None is missing
    unseen: tuple[str, ...]  # the columns whose value learning never saw
    rule: Rule  # the one that decides, which may be the default
    earlier: tuple[PassedOver, ...]
    changes: tuple[Change, ...]  # those to the deciding rule's columns first

    @property
    def outcome(self) -> Value:
        return self.rule.outcome

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `rulekit explain --json` prints them."""
        from rulekit.export.explanation import explanation_dict

        return explanation_dict(self)

    def __repr__(self) -> str:
        from rulekit.export.explanation import explanation_text

        return explanation_text(self)


def explain(ruleset: RuleSet, row: Any) -> Explanation:
    frame = as_frame(row)
    if len(frame) != 1:
        raise DataError(
            f"explain takes one row, and the data has {len(frame):,}. Pick one, as in df.iloc[0]."
        )
    vectors = conform(frame, ruleset.used_columns)
    values = {name: _value(frame, vector) for name, vector in vectors.items()}
    new = tuple(name for name, value in values.items() if _is_new(ruleset.by_name[name], value))
    failures = [
        tuple(c for c in rule.conditions if not holds(c, vectors[c.column])[0]) for rule in ruleset.all_rules
    ]
    position = failures.index(())
    rule = ruleset.all_rules[position]

    # Changing one column can only bring in a rule that fails on no other.
    within_reach = [
        (other, {condition.column for condition in failed})
        for other, failed in zip(ruleset.all_rules, failures, strict=True)
        if len({condition.column for condition in failed}) <= 1
    ]
    changes: list[Change] = []
    for name in dict.fromkeys([*(condition.column for condition in rule.conditions), *values]):
        reachable = [other for other, failing in within_reach if failing <= {name}]
        changes += _changes(ruleset.by_name[name], values[name], reachable, rule.outcome)
    earlier = tuple(map(PassedOver, ruleset.rules[:position], failures))
    return Explanation(ruleset, values, new, rule, earlier, _confirmed(ruleset, values, changes))


def _is_new(column: Column, value: Value | None) -> bool:
    if value is None or column.categories is None or value in column.codes:
        return False
    return column.rare is None or format_value(value) not in column.rare


def _value(frame: pd.DataFrame, vector: Vector) -> Value | None:
    column, values, missing = vector
    if missing is not None and missing[0]:
        return None
    if column.categories is not None and values[0] < len(column.categories):
        return column.categories[values[0]]
    if column.categories is not None:  # a new or a rare category, which only the row itself can name
        unlisted = new_categories(frame, {column.name: vector._replace(column=replace(column, rare=None))})
        return next(iter(unlisted[column.name]))
    scalar = values[0].item()
    return int(scalar) if column.type == "integer" and scalar % 1 == 0 else column.from_scalar(scalar)


def _changes(column: Column, own: Value | None, rules: Sequence[Rule], outcome: Value) -> list[Change]:
    """`rules` end with the default. A missing value or a code is offered only if nothing else would do."""
    narrowed = [
        replace(r, conditions=tuple(c for c in r.conditions if c.column == column.name)) for r in rules
    ]

    def altering(candidates: Sequence[Value | None]) -> list[Change]:
        if not candidates:
            return []
        vector = conform_series(column, pd.Series(candidates, dtype=object))
        deciders = (rules[at] for at in decide(narrowed[:-1], {column.name: vector}, len(candidates)))
        tried = zip(candidates, deciders, strict=True)
        return [Change(column.name, value, rule) for value, rule in tried if rule.outcome != outcome]

    conditions = [condition for rule in narrowed for condition in rule.conditions]
    if not conditions:
        return []
    if column.categories is not None:
        found = altering(column.categories)
        ranked = column.ordered and own in column.codes
        found = _nearest(found, own, column.codes.__getitem__) if ranked else _by_rule(found, listing=True)
    else:
        steps = dict(sorted(_steps(column, conditions, own), key=lambda step: column.to_scalar(step[0])))
        found = [change._replace(**steps[change.value]) for change in altering(list(steps))]
        ranked = own is not None and own not in column.special
        found = _nearest(found, own, column.to_scalar) if ranked else _by_rule(found, listing=False)
    return found or altering([*column.special, None])


def _steps(
    column: Column, conditions: Sequence[Condition], own: Value | None
) -> Iterator[tuple[Any, dict[str, Any]]]:
    """The values at which a condition starts or stops holding, each with its `above` or `below` if it has one."""

    def neighbour(scalar: float, side: int) -> Any:
        """The nearest value on one side that is no special code."""
        while True:
            if column.type == "number" and column.notation.precision == "single":
                scalar = as_printed(
                    np.nextafter(np.array([scalar], np.float32), np.float32(side * inf))
                ).item()
            elif column.type == "number":
                scalar = nextafter(scalar, side * inf)
            else:
                scalar = floor(scalar) + 1 if side > 0 else ceil(scalar) - 1
            if scalar not in column.special:
                return column.from_scalar(scalar)

    continuous = column.type in ("number", "datetime")
    edges = {edge for c in conditions for edge in (c.threshold, *c.values) if edge is not None}
    listed = {value for condition in conditions for value in condition.values}
    limits = {c.threshold: c.limit for c in conditions if c.limit is not None and continuous}
    if not edges and own is None:  # only `is missing` tests it, so any value will do
        edges = {column.from_scalar(0)}
    for edge in edges:
        scalar = column.to_scalar(edge)
        if not isfinite(scalar):
            continue
        if edge in limits and limits[edge] not in column.special:
            yield limits[edge], {}
            yield neighbour(column.to_scalar(limits[edge]), -1), {"below": limits[edge]}
            continue
        with suppress(OverflowError):  # the day after the last date there is
            yield neighbour(scalar, 1), {"above": edge} if continuous else {}
        whole = column.type == "number" or scalar % 1 == 0
        if whole and scalar not in column.special:
            yield int(scalar) if column.type == "integer" else edge, {}
        if not whole or scalar in column.special or edge in listed:
            yield neighbour(scalar, -1), {}


def _nearest(changes: Sequence[Change], own: Any, rank: Any) -> list[Change]:
    """Of changes in ascending order, the nearest on each side of the row's value, the nearer first."""
    below = [c._replace(direction="down", above=None) for c in changes if rank(c.value) < rank(own)][-1:]
    above = [c._replace(direction="up", below=None) for c in changes if rank(c.value) > rank(own)][:1]
    return sorted(below + above, key=lambda change: abs(rank(change.value) - rank(own)))


def _by_rule(changes: Sequence[Change], listing: bool) -> list[Change]:
    """Where no value is nearer than another: one change for each rule that could decide."""
    groups: dict[str, list[Any]] = defaultdict(list)
    for change in changes:
        groups[change.rule.id].append(change)
    return [
        first._replace(others=tuple(change.value for change in rest) if listing else ())
        for first, *rest in groups.values()
    ]


def _confirmed(ruleset: RuleSet, values: Mapping[str, Any], changes: Sequence[Change]) -> tuple[Change, ...]:
    """The changes for which scoring the whole changed row agrees."""
    if not changes:
        return ()
    rows = pd.DataFrame([{**values, change.column: change.value} for change in changes], dtype=object)
    deciders = decide(ruleset.rules, conform(rows, ruleset.used_columns), len(rows))
    rules = ruleset.all_rules
    return tuple(
        change for change, at in zip(changes, deciders, strict=True) if rules[at].outcome == change.outcome
    )
