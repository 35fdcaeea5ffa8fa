"""The form of "Try a case", and the rules' expressions as data for case.js."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from rulekit.export.expression import Among, Compare, Expression, Test, lower_all
from rulekit.export.html.classes import Classes
from rulekit.export.html.wording import Words
from rulekit.export.wording import percent
from rulekit.model.columns import Column, Value, format_value
from rulekit.model.ruleset import Condition, Rule, RuleSet, clauses

MOST_CHOICES = 100  # a column with more categories is typed in
BITS_PER_LISTED = 32  # a listed category takes as much room as this many in a bit mask


class FormField(NamedTuple):
    name: str
    kind: str  # "choice", "text" for a category that is typed in, or the column's type
    values: Sequence[Value]  # the categories that the page knows, and their other spellings if they are typed
    hint: Markup | None


def view(ruleset: RuleSet, words: Words, classes: Classes) -> dict[str, Any]:
    groups: dict[Any, tuple[Condition, ...]] = {}
    keys: list[list[Any]] = []
    for rule in ruleset.all_rules:
        keys.append([])
        for group in clauses(rule.conditions):
            key = tuple(condition.key for condition in group)
            groups.setdefault(key, group)
            keys[-1].append(key)
    expressions = [lower_all(group, ruleset.by_name[group[0].column]) for group in groups.values()]
    named = _named_values(expressions)
    fields = {column.name: _field(column, named[column.name], words) for column in ruleset.used_columns}
    codes = {name: {value: code for code, value in enumerate(f.values)} for name, f in fields.items()}
    places = {name: at for at, name in enumerate(fields)}
    numbers = {key: at for at, key in enumerate(groups)}
    data = {
        "columns": [_column(column, fields[column.name]) for column in ruleset.used_columns],
        "clauses": [
            {
                "column": places[name := expression.cell.column],
                "html": words.clause(group, ruleset.by_name[name]),
                "tests": [_test(test, ruleset.by_name[name], codes[name]) for test in expression.tests],
                "passesMissing": expression.passes_missing,
            }
            for group, expression in zip(groups.values(), expressions, strict=True)
        ],
        "rules": [
            {
                "id": words.text("rules.default") if rule is ruleset.default else words.name(rule.id),
                "clauses": [numbers[key] for key in each],
                "outcome": classes.name(rule.outcome),
                "colour": classes.colour(rule.outcome),
                "about": _about(rule, words),
            }
            for rule, each in zip(ruleset.all_rules, keys, strict=True)
        ],
    }
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return {"fields": list(fields.values()), "json": Markup(text.encode(errors="backslashreplace").decode())}


def _about(rule: Rule, words: Words) -> list[str]:
    lines = [rule.name, rule.action and words.text("rules.action", action=rule.action)]
    if (figures := rule.figures) and figures.rows:
        lines.append(
            words.text("case.record", hits=figures.hits, n=figures.rows, rate=percent(figures.confidence))
        )
    return [words.prose(line) for line in lines if line]


def _named_values(expressions: Sequence[Expression]) -> dict[str, set[Value]]:
    named: dict[str, set[Value]] = {}
    for expression in expressions:
        values = named.setdefault(expression.cell.column, set())
        for test in expression.tests:
            if isinstance(test, Among):
                values.update(test.values)
    return named


def _field(column: Column, named: set[Value], words: Words) -> FormField:
    name = words.name(column.name)
    if column.categories is None:
        hint = words("case.codes", codes=words.values(column.special, "and")) if column.special else None
        return FormField(name, column.type, (), words("case.utc") if column.zoned else hint)
    if len(column.categories) <= MOST_CHOICES:
        return FormField(name, "choice", column.categories, None)
    # A category that no rule names behaves as a new one, so the page need not hold it.
    return FormField(name, "text", [value for value in column.codes if value in named], None)


def _column(column: Column, field: FormField) -> dict[str, Any]:
    described: dict[str, Any] = {"kind": field.kind}
    if field.kind == "text":
        described["numeric"] = column.type in ("integer", "number")
        described["values"] = [format_value(value) for value in field.values]
        described["suggested"] = sum(value not in column.spellings for value in field.values)
    return described


def _test(test: Test, column: Column, codes: dict[Value, int]) -> list[Any]:
    """[op, what it compares with]. A category goes by its place in the field, and many as a bit mask."""
    if isinstance(test, Compare):
        return [test.op, _scalar(column, test.threshold)]
    op = "not in" if test.negated else "in"
    if column.categories is None:
        return [op, [_scalar(column, value) for value in test.values]]
    listed = sorted({codes[value] for value in test.values if value in codes})
    if BITS_PER_LISTED * len(listed) < len(codes):
        return [op, [str(code) for code in listed]]
    return [op, hex(sum(1 << code for code in listed))]


def _scalar(column: Column, value: Value) -> str:
    """As text, because JSON's numbers would round whole numbers past 2^53."""
    return repr(column.to_scalar(value))
