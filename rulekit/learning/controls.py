"""The options that shape a ranked list or a policy, checked against the table's columns."""

from collections.abc import Sequence

from rulekit.errors import OptionError, suggest
from rulekit.learning.search.rates.axes import Order
from rulekit.learning.search.rates.problem import MAX_TESTS, Controls
from rulekit.model.columns import Column, Value
from rulekit.model.ruleset import Condition, Rule
from rulekit.options import Options


def controls_of(options: Options, columns: Sequence[Column]) -> Controls:
    by_name = {column.name: column for column in columns}
    orders, steps = {}, {}
    for name, direction in (options.monotone or {}).items():
        column = find_column("monotone", name, by_name)
        if column.categories is not None and not column.ordered and column.type != "boolean":
            raise OptionError(
                f"monotone: the categories of {column.name!r} have no order. Give it in ordered."
            )
        orders[column.name] = Order.UP if direction == "up" else Order.DOWN
    for name, step in (options.step or {}).items():
        column = find_column("step", name, by_name)
        if column.categories is not None:
            raise OptionError(
                f"step: {column.name!r} holds categories, which have no thresholds. Leave it out."
            )
        if column.type != "number" and step != int(step):
            unit = "whole numbers" if column.type == "integer" else "days"
            raise OptionError(f"step: {column.name!r} is counted in {unit}, so {step} cannot be its step.")
        steps[column.name] = step
    return Controls(
        simplicity=options.simplicity,
        min_rows=float(options.min_cases or 1),
        max_rules=options.max_rules,
        max_tests=min(MAX_TESTS if options.max_depth is None else int(options.max_depth), MAX_TESTS),
        required=None if options.first_split is None else str(options.first_split),
        orders=orders,
        steps=steps,
        threshold=str(options.threshold),
    )


def find_column(option: str, name: object, columns: dict[str, Column]) -> Column:
    if str(name) not in columns:
        raise OptionError(
            f"{option}: {name!r} is not among the columns in use. {suggest(str(name), columns)}"
        )
    return columns[str(name)]


def directions(rule: Rule, controls: Controls, columns: dict[str, Column]) -> set[bool]:
    """For each condition on a monotone column, whether a move that should raise the rate brings rows into it."""
    found = set()
    for condition in rule.conditions:
        if condition.column in controls.orders:
            rises = controls.orders[condition.column] == Order.UP
            found |= {upper == rises for upper in _sides(condition, columns[condition.column])}
    return found


def _sides(condition: Condition, column: Column) -> set[bool]:
    """True if it starts to hold somewhere as the value rises, and False if it stops."""
    if condition.threshold is not None:
        return {condition.op == ">"}
    if condition.op not in ("in", "not in") or set(condition.values) <= set(column.special):
        return set()
    if column.categories is None:
        return {True, False}
    ascending: Sequence[Value] = column.categories if column.ordered else (False, True)
    passes = [(value in condition.values) == (condition.op == "in") for value in ascending]
    return {after for before, after in zip(passes, passes[1:], strict=False) if before != after}
