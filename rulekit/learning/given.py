"""Rules that the user brings, in `keep` or `start`, as rules about the table being learned from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta

from rulekit.data.infer import parse_value, typed_value
from rulekit.errors import OptionError, suggest
from rulekit.learning.source import Source
from rulekit.model.columns import Column, Value
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import REMARKS, Condition, Rule, RuleSet


def given_rules(option: str, ruleset: RuleSet | None, source: Source) -> list[Rule]:
    """The rules without their old figures, and with their values in the types of the source's columns."""
    if ruleset is None:
        return []
    columns, rules = {column.name: column for column in source.columns}, []
    for rule in ruleset.rules:
        try:
            conditions = tuple(_condition(condition, columns) for condition in rule.conditions)
            outcome = parse_value(source.target, rule.outcome)
        except OptionError as error:
            raise OptionError(f"{option}: rule {rule.id!r} does not fit the table. {error}") from None
        remarks = {name: getattr(rule, name) for name in REMARKS}
        rules.append(Rule(rule.id, conditions, outcome, kept=option == "keep", **remarks))
    return rules


def _condition(test: Predicate, columns: Mapping[str, Column]) -> Condition:
    if test.column not in columns:
        raise OptionError(
            f"It tests {test.column!r}, which is not among the columns in use. {suggest(test.column, columns)}"
        )
    column = columns[test.column]
    values = tuple(dict.fromkeys(_category(column, value) for value in test.values))
    threshold, limit = test.threshold, test.limit
    if threshold is not None:
        is_time = column.type in ("date", "datetime")
        if column.categories is not None or is_time != isinstance(threshold, date):
            kind = "categories" if column.categories is not None else f"values of type {column.type}"
            raise OptionError(f"It compares {column.name!r} with {threshold}, but that column holds {kind}.")
        if is_time:
            threshold, limit = _time(column, threshold, limit)  # type: ignore[arg-type]
    return Condition(column.name, test.op, threshold, values, test.or_missing, limit=limit)


def _category(column: Column, value: Value) -> Value:
    try:
        return parse_value(column, value)
    except OptionError:  # no row has it today, but the rule still names it
        return typed_value(column, value)


def _time(column: Column, threshold: date, limit: date | None) -> tuple[Value, Value | None]:
    """A threshold and a limit in the column's own type. A day's threshold lies at its end."""
    if column.type == "date":
        return (threshold.date(), None) if isinstance(threshold, datetime) else (threshold, limit)
    if not isinstance(threshold, datetime):
        midnight = datetime.combine(threshold + timedelta(days=1), time())
        threshold, limit = midnight - timedelta(microseconds=1), midnight
    typed = [at and column.from_scalar(column.to_scalar(at)) for at in (threshold, limit)]
    return typed[0] or threshold, typed[1]


def countable(rule: Rule, columns: Mapping[str, Column]) -> Rule:
    """The rule without the categories that no row has. It matches the same rows."""
    conditions = []
    for condition in rule.conditions:
        column = columns[condition.column]
        if column.categories is not None and any(value not in column.codes for value in condition.values):
            condition = replace(condition, values=tuple(v for v in condition.values if v in column.codes))
        conditions.append(condition)
    return replace(rule, conditions=tuple(conditions))


def with_named_categories(columns: Sequence[Column], rules: Sequence[Rule]) -> tuple[Column, ...]:
    """The columns, with any category added that the rules name and no row has."""
    extended = {column.name: column for column in columns}
    for condition in (condition for rule in rules for condition in rule.conditions):
        column = extended[condition.column]
        if column.categories is not None:
            absent = tuple(value for value in condition.values if value not in column.codes)
            extended[column.name] = (
                replace(column, categories=column.categories + absent) if absent else column
            )
    return tuple(extended.values())
