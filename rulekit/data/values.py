"""One cell as one value, for files, options and rule files alike. It needs no pandas."""

from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np

from rulekit.data.dates import on_clock, read_moment
from rulekit.data.numbers import read_number
from rulekit.data.unreadable import Unreadable
from rulekit.errors import suggest
from rulekit.model.columns import Column, Value, ValueType, format_value
from rulekit.model.notation import MARKERS, Notation, as_printed, fold

EXACT_FLOATS = 2**53  # up to here a float64 holds every whole number

TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)


def read_cell(column: Column, cell: Any) -> Value | None:
    """What a cell means in a column, as `rulekit.model.notation` specifies it. None is a missing value.

    Text gives the category that it spells, or itself if it is new. `conform` does the same for whole columns.
    """
    if cell is None or type(cell).__name__ == "NAType" or cell != cell:  # pandas' NA cannot be compared
        return None
    if isinstance(cell, str) and is_missing(column, cell):
        return None
    if column.type == "text":
        text = cell if isinstance(cell, str) else format_value(cell)
        code = column.keys.get(column.key(text))
        return None if is_missing(column, text) else text if code is None else (column.categories or ())[code]
    value = _in_type(column, _read_text(column, cell) if isinstance(cell, str) else cell)
    if value in missing_values(column):
        return None
    return value if column.above is None or isinstance(value, bool) else value > column.above


def _read_text(column: Column, text: str) -> Value:
    if column.type in ("date", "datetime"):
        return read_moment(text, column.notation)
    if column.type != "boolean" or column.above is not None:
        return read_number(text, column.notation)
    if (truth := read_truth(text)) is None:
        raise Unreadable(text, "is not true or false")
    return truth


def _in_type(column: Column, value: Any) -> Any:
    if column.type in ("date", "datetime"):
        if not isinstance(value, date):
            raise Unreadable(str(value), "is not a date")
        moment = on_clock(
            value if isinstance(value, datetime) else datetime.combine(value, time()), column.zoned
        )
        return moment.date() if column.type == "date" else moment
    if not isinstance(value, int | float | Decimal | np.number | np.bool_):
        raise Unreadable(str(value), "is not a number")
    precision = column.notation.precision
    if precision == "single" or (precision == "double" and isinstance(value, np.float32)):
        with np.errstate(over="ignore"):
            return as_printed(np.array([value], np.float32)).item()
    return (
        float(value)
        if isinstance(value, Decimal)
        else value.item()
        if isinstance(value, np.generic)
        else value
    )


def is_marker(text: str) -> bool:
    return text.strip().lower() in MARKERS


def is_missing(column: Column, text: str) -> bool:
    """Whether text stands for a missing value as it is written."""
    if column.type != "text":
        return is_marker(text) or fold(text) in _folded(column.notation.missing)
    folded = fold(text)
    return folded in _folded(column.notation.missing) if folded else not column.blank_is_category


@lru_cache(maxsize=256)
def _folded(codes: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(fold, codes))


def missing_values(column: Column) -> tuple[Value, ...]:
    """The column's codes for missing that are numbers or dates of its type, such as -999."""
    if not column.notation.missing or column.type == "text":
        return ()
    if column.type == "boolean" and column.above is None:
        return ()
    return _code_values(column.type if column.above is None else "number", column.zoned, column.notation)


@lru_cache(maxsize=256)
def _code_values(kind: ValueType, zoned: bool, notation: Notation) -> tuple[Value, ...]:
    column = Column("", kind, zoned=zoned, notation=notation)
    values = []
    for code in column.notation.missing:
        # A code is often bare where the other cells have a unit, or has a point where they have a comma.
        bare = Column("", kind, notation=Notation(notation.decimal))
        for reader in (column, bare, Column("", kind)):
            with suppress(Unreadable):
                values.append(_in_type(column, _read_text(reader, code)))
                break
    return tuple(dict.fromkeys(values))


def read_truth(text: str) -> bool | None:
    return TRUTHS.get(text.strip().lower())


def as_category(column: Column, value: Value) -> Value | None:
    """The category that a value spells, or None. In a column with no categories, every value stands."""
    if column.categories is None:
        return value
    code = column.keys.get(column.key(value) if isinstance(value, str) else value)
    return None if code is None else column.categories[code]


def is_category(column: Column, text: str) -> bool:
    return column.key(text) in column.keys


def suggest_category(column: Column, value: Value) -> str:
    return suggest(format_value(value), map(format_value, column.categories or ()))
