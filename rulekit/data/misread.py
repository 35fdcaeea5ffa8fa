"""Refuses a frame that `read_table` read without its rules, and so otherwise than they would have."""

from collections.abc import Mapping, Sequence

import pandas as pd

from rulekit.data.doubts import lacks_notation, refuse_shrunk
from rulekit.data.noted import GUESSES, NOTATIONS, noted, noted_under
from rulekit.data.numbers import split_number
from rulekit.data.unreadable import Unreadable
from rulekit.data.values import is_marker
from rulekit.errors import DataError
from rulekit.model.columns import Column
from rulekit.model.distribution import Distribution
from rulekit.model.notation import UNKNOWN, Notation


def refuse_other_readings(
    frame: pd.DataFrame, columns: Sequence[Column], present: Mapping[str, pd.Series]
) -> None:
    """`present` has the frame's columns by name."""
    if NOTATIONS not in frame.attrs:
        return
    notations, guesses = noted(frame), noted_under(GUESSES, frame)
    for column in columns:
        if (read := notations.get(column.name)) is None:
            continue
        values = present[column.name]
        if column.type == "text":
            problem = _lost_category(column, read, values)
        elif difference := _difference(column.notation, read, guesses.get(column.name, ()), values):
            problem = f"with another {difference} than the rules were learned with"
        else:
            problem = None
        if problem:
            raise DataError(
                f"read_table read {column.name!r} {problem}. Read the file with read_table(..., rules=rules) "
                "or, if you have converted the column since, clear the frame's attrs."
            )


def refuse_unlikely_guesses(
    frame: pd.DataFrame, columns: Sequence[Column], learned: Mapping[str, Distribution]
) -> None:
    """Where the rules have no notation to hold a guessed decimal point against, their range must do."""
    if GUESSES not in frame.attrs:
        return
    notations, guesses = noted(frame), noted_under(GUESSES, frame)
    for column in columns:
        name = column.name
        is_guessed = "decimal" in guesses.get(name, ()) and notations.get(name, Notation()).decimal == "."
        if is_guessed and lacks_notation(column, learned.get(name)) and frame[name].dtype.kind == "f":
            fractions = frame[name][frame[name] % 1 > 0].unique()
            try:
                refuse_shrunk(column, learned[name], [f"{value:.3f}" for value in fractions])
            except Unreadable as error:
                raise DataError(
                    f"read_table guessed that {name!r} has a decimal point, but {error.text!r} {error.problem}. "
                    "Read the file with decimal='.' or decimal=','."
                ) from None


def _difference(learned: Notation, read: Notation, guessed: Sequence[str], values: pd.Series) -> str | None:
    if "decimal" in guessed and learned.decimal not in (None, read.decimal):
        return "decimal mark"
    if "date_order" in guessed and learned.date_order not in (None, read.date_order):
        return "order of day and month"
    if "last_year" in guessed and learned.last_year and values.dtype.kind == "M":
        years = values.dropna().dt.year
        return None if years.between(learned.last_year - 99, learned.last_year).all() else "century"
    both_written = all(each.decimal or each.unit or each.currency for each in (learned, read))
    if both_written and (read.unit != learned.unit or read.currency not in (None, learned.currency)):
        return "unit or currency"
    return None


def _lost_category(column: Column, read: Notation, values: pd.Series) -> str | None:
    """What became of a category that the frame can no longer tell from a blank, or from another category."""
    if UNKNOWN in read.missing and UNKNOWN in column.codes and values.hasnans:
        return f"with {UNKNOWN!r} as missing, but the rules have that as a category"
    if values.dtype.kind not in "ifbM" or not values.count():
        return None
    categories = [str(category) for category in column.categories or ()]
    if values.hasnans and (markers := [text for text in categories if text.strip() and is_marker(text)]):
        return f"with {markers[0]!r} as missing, but the rules have that as a category"
    if values.dtype.kind == "f":
        mark, first = read.decimal or ".", dict[float, str]()
        for text in categories:
            if (written := split_number(text)) and written.fits(mark):
                number = written.value(mark)
                if first.setdefault(number, text) != text and (values == number).any():
                    return f"as numbers, but the rules tell {first[number]!r} from {text!r}"
    return None
