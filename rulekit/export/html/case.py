"""The form of "Try a case", and the rules' expressions as data for case.js."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from rulekit.export.expression import Among, Cell, Compare, Expression, Test, express
from rulekit.export.html.context import Context
from rulekit.export.html.wording import Words
from rulekit.export.wording import percent
from rulekit.model.columns import Column, Value, format_value
from rulekit.model.notation import MARKERS, PADDING
from rulekit.model.ruleset import Condition, clauses

MOST_CHOICES = 100  # a column with more categories is typed in
BITS_PER_LISTED = 32  # a listed category takes as much room as this many in a bit mask
DATES = {None: "2024-03-31", "dmy": "31/03/2024", "mdy": "03/31/2024"}


class FormField(NamedTuple):
    name: str
    kind: str  # "choice", "text" for a category that is typed in, or the column's type
    values: Sequence[Value]  # the categories to choose from, or the keys of those that the rules name
    example: str  # of how the column is written
    hint: Markup | None


def view(context: Context) -> dict[str, Any]:
    ruleset, words, classes = context.ruleset, context.words, context.classes
    groups: dict[Any, tuple[Condition, ...]] = {}
    keys: list[list[Any]] = []
    for rule in ruleset.all_rules:
        keys.append([])
        for group in clauses(rule.conditions):
            key = tuple((condition.key, condition.limit) for condition in group)
            groups.setdefault(key, group)
            keys[-1].append(key)
    expressions = [express(group, ruleset.by_name[group[0].column]) for group in groups.values()]
    named = _named_values(expressions)
    fields = {column.name: _field(column, named[column.name], words) for column in ruleset.used_columns}
    codes = {name: _codes(ruleset.by_name[name], field) for name, field in fields.items()}
    places = {name: at for at, name in enumerate(fields)}
    numbers = {key: at for at, key in enumerate(groups)}
    data = {
        "padding": PADDING,
        "markers": sorted(MARKERS),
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
                "id": context.label(at),
                "clauses": [numbers[key] for key in keys[at]],
                "outcome": classes.name(rule.outcome),
                "colour": classes.colour(rule.outcome),
                "about": _about(context, at),
            }
            for at, rule in enumerate(ruleset.all_rules)
        ],
    }
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return {"fields": list(fields.values()), "json": Markup(text.encode(errors="backslashreplace").decode())}


def _about(context: Context, at: int) -> list[str]:
    words, rule, sample = context.words, context.ruleset.all_rules[at], context.samples.counted
    lines = [rule.name, rule.action and words.text("rules.action", action=rule.action)]
    code = context.watched(at)
    if sample and (rate := sample.rate(at, code)) and rate.rows:
        figures = {"hits": rate.hits, "n": rate.rows, "rate": percent(rate.share)}
        source = context.rows_of(sample).striptags()
        lines.append(words.text("case.rate", **figures, source=source, outcome=context.classes.names[code]))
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
    name, example = words.name(column.name), _example(column)
    if column.categories is not None and len(column.categories) <= MOST_CHOICES:
        return FormField(name, "choice", column.categories, example, None)
    if column.categories is not None:
        # A category that no rule names behaves as a new one, so the page need not hold it.
        return FormField(name, "text", [key for key in column.keys if key in named], example, None)
    notation = column.notation
    unusual = notation.unit or notation.decimal == "," or column.type in ("date", "datetime")
    hints = [
        words("case.like", example=example) if unusual else None,
        words("case.utc") if column.zoned else None,
        words("case.codes", codes=words.values(column.special, "and")) if column.special else None,
    ]
    return FormField(name, column.type, (), example, Markup("<br>").join(filter(None, hints)))


def _example(column: Column) -> str:
    notation = column.notation
    if column.type in ("date", "datetime"):
        return DATES[notation.date_order] + " 14:05" * (column.type == "datetime")
    digits = ("2" if notation.unit else "1234") + f"{notation.decimal or '.'}5" * (column.type == "number")
    return Words.with_unit(digits, notation.unit)


def _codes(column: Column, field: FormField) -> dict[Value, int]:
    """The number that the page knows each key by."""
    return column.keys if field.kind == "choice" else {key: code for code, key in enumerate(field.values)}


def _column(column: Column, field: FormField) -> dict[str, Any]:
    """How a typed cell is read."""
    if field.kind == "choice":
        return {"kind": "choice"}
    cell, notation = Cell.of(column), column.notation
    described = {
        "kind": field.kind,
        "type": cell.type,
        "zoned": cell.zoned,
        "folds": cell.folds,
        "decimal": notation.decimal,
        "unit": notation.unit,
        "currency": notation.currency,
        "order": notation.date_order,
        "lastYear": notation.last_year,
        "missingTexts": [text for text in cell.missing_texts if cell.type == "text" or text not in MARKERS],
        "missingValues": [_scalar(column, value) for value in cell.missing_values],
    }
    if field.kind == "text":
        categories = column.categories or ()
        described["keys"] = [key if isinstance(key, str) else _scalar(column, key) for key in field.values]
        shown = dict.fromkeys(categories[column.keys[key]] for key in field.values)
        described["suggested"] = [format_value(category) for category in shown][:MOST_CHOICES]
    return {key: value for key, value in described.items() if value or value == []}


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
