"""The form of "Try a case", and the rules as data for case.js, which follows rules/scoring.py."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from rulekit.export.html.classes import Classes
from rulekit.export.html.wording import Words
from rulekit.export.text import percent
from rulekit.model.columns import Column, Value, format_value
from rulekit.model.ruleset import Condition, Rule, RuleSet, clauses

MOST_CHOICES = 100  # a column with more categories is typed in
BITS_PER_LISTED = 32  # a listed category takes as much room as this many in a bit mask


class Field(NamedTuple):
    name: str
    kind: str  # "choice", "text" for a category that is typed in, or the column's type
    values: Sequence[Value]  # the categories that the page knows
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
    named: dict[str, set[Value]] = {column.name: set() for column in ruleset.used_columns}
    for group in groups.values():
        named[group[0].column].update(group[0].values)
    fields = {column.name: _field(column, named[column.name], words) for column in ruleset.used_columns}
    codes = {name: {value: code for code, value in enumerate(f.values)} for name, f in fields.items()}
    places = {name: at for at, name in enumerate(fields)}
    numbers = {key: at for at, key in enumerate(groups)}
    data = {
        "columns": [
            _column(column, fields[column.name], codes[column.name]) for column in ruleset.used_columns
        ],
        "clauses": [
            {
                "column": places[name := group[0].column],
                "html": words.clause(group, ruleset.by_name[name]),
                "tests": [_test(test, ruleset.by_name[name], codes[name]) for test in group],
            }
            for group in groups.values()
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


def _field(column: Column, named: set[Value], words: Words) -> Field:
    name = words.name(column.name)
    if column.categories is None:
        hint = words("case.codes", codes=words.values(column.special, "and")) if column.special else None
        return Field(name, column.type, (), words("case.utc") if column.zoned else hint)
    if len(column.categories) <= MOST_CHOICES:
        return Field(name, "choice", column.categories, None)
    # A category that no rule names behaves as an unseen one, so the page need not hold it.
    return Field(name, "text", [value for value in column.categories if value in named], None)


def _column(column: Column, field: Field, codes: dict[Value, int]) -> dict[str, Any]:
    described: dict[str, Any] = {"kind": field.kind, "special": [_scalar(column, c) for c in column.special]}
    if field.kind == "text":
        described["numeric"] = column.type in ("integer", "number")
        described["values"] = [format_value(value) for value in field.values]
        described["spellings"] = [[text, codes[to]] for text, to in column.spellings.items() if to in codes]
    return described


def _test(test: Condition, column: Column, codes: dict[Value, int]) -> list[Any]:
    """[op, whether a missing value passes, what it compares with]. Many categories go as a bit mask."""
    against: Any
    if test.threshold is not None:
        against = [_scalar(column, test.threshold)]
    elif column.categories is None:
        against = [_scalar(column, value) for value in test.values]
    elif BITS_PER_LISTED * len(test.values) < len(codes):
        against = [str(codes[value]) for value in test.values]
    else:
        against = hex(sum(1 << codes[value] for value in set(test.values)))
    return [test.op, int(test.passes_missing), against]


def _scalar(column: Column, value: Value) -> str:
    """As text, because JSON's numbers would round whole numbers past 2^53."""
    return repr(column.to_scalar(value))
