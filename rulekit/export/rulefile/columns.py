"""A rule file's columns, and its values and tests read by their column's type."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, date, time
from functools import partial
from math import isinf
from typing import Any, cast, get_args

from rulekit.data.dates import on_clock, read_iso
from rulekit.data.numbers import split_number
from rulekit.data.values import EXACT_FLOATS, as_category, suggest_category
from rulekit.errors import suggest
from rulekit.export.rulefile.syntax import (
    Fields,
    Items,
    as_fields,
    as_flag,
    as_number,
    as_plain,
    as_text,
    each,
)
from rulekit.model.columns import Column, Value, ValueType, format_value
from rulekit.model.notation import DateOrder, DecimalMark, Notation, Precision
from rulekit.model.rare import Rare

COLUMN_KEYS = (
    "type",
    "categories",
    "ordered",
    "declared",
    "special",
    "spellings",
    "zoned",
    "notation",
    "rare",
    "above",
)
FORMAT_1_LAST_YEAR = 2068
_DATE_LIKE = re.compile(r"\w+([-/. ])\w+,?\1\d")  # also those that are then refused for not being ISO


def column_fields(column: Column) -> dict[str, Any]:
    """A column's entry, without what goes without saying."""
    plain, rare = asdict(Notation()), column.rare
    entry = {
        "type": column.type,
        "categories": column.categories,
        "ordered": column.ordered,
        "declared": column.declared,
        "special": column.special or None,
        "spellings": list(column.spellings.items()) or None,
        "zoned": column.zoned,
        "notation": {key: value for key, value in asdict(column.notation).items() if value != plain[key]}
        or None,
        "rare": rare
        and {"count": rare.count} | ({"marks": " ".join(sorted(rare.marks))} if rare.marks else {}),
        "above": column.above,
    }
    return {key: value for key, value in entry.items() if value is not None and value is not False}


def notation_fields(column: Column) -> dict[str, Any]:
    """What format 2 added that decides which of the learning rows pass a test. Marks and units do not."""
    notation = column.notation
    fields = {
        "missing": sorted(notation.missing),
        "exact": notation.exact,
        "single": notation.precision == "single",
    }
    above = {} if column.above is None else {"above": float(column.above)}
    return {key: value for key, value in fields.items() if value} | above


def as_value(column: Column, node: Any) -> Value:
    """Quotes make no difference: the column's type says what a scalar is."""
    if column.type == "text":
        return as_text(node)
    if column.type == "boolean":
        return as_flag(node)
    if column.type in ("date", "datetime"):
        return _as_moment(column, as_text(node))
    number = as_number(node)
    if column.type == "integer" and isinf(number):
        raise ValueError(f"{column.name!r} holds whole numbers, so give a finite one.")
    return float(number) if column.type == "number" and abs(number) > EXACT_FLOATS else number


def _as_moment(column: Column, text: str) -> date:
    """Stricter than a cell: a rule that was typed with too much detail must not lose it in silence."""
    moment = read_iso(text)
    if moment and column.type == "date" and moment.timetz() == time():
        return moment.date()
    if moment and column.type == "datetime":
        if moment.tzinfo and not column.zoned:
            raise ValueError(f"{text!r} has a time zone and {column.name!r} has none. Leave the zone out.")
        with suppress(OverflowError):
            return on_clock(moment, zoned=True).astimezone(UTC) if column.zoned else moment
    example = "2024-01-31" if column.type == "date" else "2024-01-31T18:30:00"
    raise ValueError(f"{text!r} is not a {column.type}. Write it like {example}.")


def as_member(column: Column, node: Any) -> Value:
    """A value that must be one of the column's categories, if it has any."""
    value = as_value(column, node)
    if (category := as_category(column, value)) is None:
        raise ValueError(
            f"{column.name!r} has no value {format_value(value)!r}. {suggest_category(column, value)} "
            "If it is new, add it at the end of that column's categories."
        )
    return category


class Usage:
    """The values that a file's rules give one column. They stand in for what it does not declare."""

    def __init__(self) -> None:
        self.members: list[str] = []
        self.thresholds: list[str] = []

    def add(self, fields: Fields, member_keys: Sequence[str], threshold_keys: Sequence[str] = ()) -> None:
        for keys, found in ((member_keys, self.members), (threshold_keys, self.thresholds)):
            for node in map(fields.get, keys):
                found.extend(n for n in (node if isinstance(node, Items) else [node]) if isinstance(n, str))

    def type(self) -> ValueType:
        if any(map(_DATE_LIKE.match, self.thresholds)):
            return "datetime" if any(":" in text for text in self.thresholds) else "date"
        if self.thresholds:
            return "number"
        kinds = {type(as_plain(node)) for node in self.members}
        if kinds == {bool}:
            return "boolean"
        if kinds and kinds <= {int, float}:
            return "integer" if kinds == {int} else "number"
        return "text"


def is_complete(fields: Fields) -> bool:
    """Whether an entry under `columns` can be read without a look at the rules."""
    return "categories" in fields or fields.get("type") in ("integer", "number", "date", "datetime")


def read_column(name: str, fields: Fields, usage: Usage, *, version: int, is_target: bool = False) -> Column:
    if "categories" in fields:
        usage = Usage()
        usage.add(fields, ["categories"])
    kind = fields.optional("type", _as_type) or usage.type()
    column = Column(
        name,
        kind,
        ordered=fields.optional("ordered", as_flag, False),
        declared=fields.optional("declared", as_flag, False),
        special=fields.optional("special", each(as_number), ()),
        zoned=fields.optional("zoned", as_flag, False),
        notation=fields.optional("notation", _as_notation)
        or (_format_1_notation(kind) if version == 1 else Notation()),
        rare=fields.optional("rare", _as_rare),
        above=fields.optional("above", as_number),
    )
    if column.above is not None and not (is_target and kind == "boolean"):
        raise fields.problem("above", "only classes of type boolean can have above. Remove it.")
    categories = fields.optional("categories", each(partial(as_value, column)))
    if categories is None and (is_target or kind in ("text", "boolean")):
        categories = (False, True) if kind == "boolean" else _readable(column, usage.members)
    if categories is not None and len(set(categories)) < len(categories):
        twice = next(value for value, count in Counter(categories).items() if count > 1)
        raise fields.problem("categories", f"{format_value(twice)!r} is listed twice. Keep one.")
    if column.special and (categories is not None or kind not in ("integer", "number")):
        raise fields.problem(
            "special", f"{name!r} is not a column of numbers, so it can have no special codes."
        )
    column = replace(column, categories=categories)
    return replace(
        column, spellings=dict(fields.optional("spellings", each(partial(_as_spelling, column)), ()))
    )


def _format_1_notation(kind: ValueType) -> Notation:
    """How cells were read when format 1 was learned."""
    if kind == "number":
        return Notation(precision="stored")
    return Notation(last_year=FORMAT_1_LAST_YEAR if kind in ("date", "datetime") else None)


def _as_notation(node: Any) -> Notation:
    readers: dict[str, Callable[[Any], Any]] = {
        "decimal": partial(_as_one_of, DecimalMark),
        "unit": _as_unit,
        "currency": _as_currency,
        "grouped": as_flag,
        "date_order": partial(_as_one_of, DateOrder),
        "last_year": _as_year,
        "missing": each(as_text),
        "exact": as_flag,
        "precision": partial(_as_one_of, Precision),
    }
    fields = as_fields(node).allow(readers)
    return Notation(**{key: fields.read(key, readers[key]) for key in fields})


def _as_one_of(choices: Any, node: Any) -> str:
    if (text := as_text(node)) not in get_args(choices):
        raise ValueError(f"expected {' or '.join(map(repr, get_args(choices)))} but found {text!r}.")
    return text


def _as_unit(node: Any) -> str:
    written = split_number(f"1 {as_text(node)}")
    if written is None or (written.unit or "") != as_text(node):
        raise ValueError("give % or letters, such as kg. A sign such as $ or EUR goes under currency.")
    return as_text(node)


def _as_currency(node: Any) -> str:
    written = split_number(f"1 {as_text(node)}")
    if written is None or (written.currency or "") != as_text(node):
        raise ValueError("give a sign or code such as $ or EUR. Other letters after a number go under unit.")
    return as_text(node)


def _as_year(node: Any) -> int:
    if (year := as_number(node)) not in range(1000, 10_000):
        raise ValueError("give a year of four digits.")
    return int(year)


def _as_rare(node: Any) -> Rare:
    fields = as_fields(node).allow(("count", "marks"))
    if not isinstance(count := fields.read("count", as_number), int) or count < 0:
        raise fields.problem("count", "count must be a whole number, 0 or more.")
    return Rare(count, frozenset(fields.optional("marks", as_text, "").split()))


def _readable(column: Column, nodes: Sequence[str]) -> tuple[Value, ...]:
    """The distinct values. One of the wrong type is reported later, where it stands."""
    values: dict[Value, None] = {}
    for node in nodes:
        with suppress(ValueError):
            values[as_value(column, node)] = None
    return tuple(values)


def _as_type(node: Any) -> ValueType:
    if (name := as_text(node)) not in get_args(ValueType):
        raise ValueError(f"{name!r} is not a type. {suggest(name, get_args(ValueType))}")
    return cast(ValueType, name)


def _as_spelling(column: Column, node: Any) -> tuple[str, str]:
    pair = each(as_text)(node)
    if len(pair) != 2 or pair[0] in column.codes or pair[1] not in column.codes:
        raise ValueError(f"write each spelling as [another spelling, a category of {column.name!r}].")
    return pair[0], pair[1]
