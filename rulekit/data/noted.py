"""The notations that `read_table` settled, kept with its frame so that learning can save them."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data.dates import YEARS_AHEAD
from rulekit.data.encode import UnsupportedType, encode_series, mask, recode
from rulekit.data.renames import former_names
from rulekit.data.values import is_missing, missing_values
from rulekit.model.columns import Column, Vector
from rulekit.model.notation import Notation

NOTATIONS = "rulekit.notations"  # keys of the frame's attrs
GUESSES = "rulekit.guesses"
HEADER = "rulekit.header"


def note(
    frame: pd.DataFrame, notations: Mapping[str, Notation], guessed: Mapping[str, list[str]] | None = None
) -> None:
    """`guessed` names the parts of each notation that the column's own cells did not prove."""
    if guesses := {name: parts for name, parts in (guessed or {}).items() if parts}:
        frame.attrs[GUESSES] = json.dumps(guesses)
    plain = asdict(Notation())
    noted = {
        name: {key: value for key, value in asdict(notation).items() if value != plain[key]}
        for name, notation in notations.items()
        if notation != Notation()
    }
    if noted:
        frame.attrs[NOTATIONS] = json.dumps(noted)  # as text, because pandas copies attrs at every step
        frame.attrs[HEADER] = json.dumps([str(name) for name in frame.columns])


def note_codes(frame: pd.DataFrame, codes: tuple[str, ...]) -> None:
    """Add codes for missing to the notation of every column."""
    known = noted(frame)
    before = {str(name): known.get(str(name), Notation()) for name in frame.columns}
    after = {
        name: replace(notation, missing=tuple(dict.fromkeys([*notation.missing, *codes])))
        for name, notation in before.items()
    }
    note(frame, after, noted_under(GUESSES, frame))


def noted(frame: pd.DataFrame) -> dict[str, Notation]:
    return {name: _notation(fields) for name, fields in noted_under(NOTATIONS, frame).items()}


def noted_under(key: str, frame: pd.DataFrame) -> dict[str, Any]:
    """What the attrs say of each column, also where it has been renamed since."""
    said = json.loads(frame.attrs.get(key, "{}"))
    return said and said | {name: said[old] for name, old in _renamed(frame).items() if old in said}


def _notation(fields: dict[str, Any]) -> Notation:
    return replace(Notation(**fields), missing=tuple(fields.get("missing", ())))


def _renamed(frame: pd.DataFrame) -> dict[str, str]:
    """Each renamed column's name in the file."""
    names = [str(name) for name in frame.columns]
    former = former_names(json.loads(frame.attrs.get(HEADER, "[]")), names)
    notations = json.loads(frame.attrs.get(NOTATIONS, "{}")) if former else {}

    def holds_a_code(name: str) -> bool:
        values, codes = frame.iloc[:, names.index(name)], _notation(notations.get(former[name], {})).missing
        return bool(codes) and masked(name, values, codes).count() < values.count()

    # Reading left no code for missing, so a column that holds one was computed, and only took the other's place.
    return {name: old for name, old in former.items() if not holds_a_code(name)}


def masked(name: str, values: pd.Series, codes: tuple[str, ...]) -> pd.Series:
    """A column that has a type of its own, missing where it holds one of the user's codes."""
    if not codes:
        return values
    try:
        missing = with_notation(encode_series(name, values), Notation(missing=codes)).missing
    except UnsupportedType:
        return values
    if missing is None:
        return values
    return (values.convert_dtypes() if values.dtype.kind in "iu" else values).mask(missing)


def with_notation(vector: Vector, notation: Notation, exact: bool = False) -> Vector:
    """A frame's column with as much of a notation as suits its type, and its blanks and codes missing."""
    column = vector.column
    suited = replace(column.notation, missing=notation.missing, exact=exact and column.type == "text")
    if column.type in ("integer", "number"):
        suited = replace(
            suited,
            decimal=notation.decimal,
            unit=notation.unit,
            currency=notation.currency,
            grouped=notation.grouped,
        )
    elif column.type in ("date", "datetime"):
        last_year = notation.last_year or _year_ahead(vector)
        suited = replace(suited, date_order=notation.date_order, last_year=last_year)
    column = replace(column, notation=suited)
    if column.categories is None:
        return without_codes(vector._replace(column=column))
    return _without_missing_categories(vector._replace(column=column))


def _year_ahead(vector: Vector) -> int | None:
    """Dates that run into later years must still do so when a file writes those with two digits."""
    column, values, missing = vector
    if column.categories is not None:
        return None
    known = values if missing is None else values[~missing]
    unit = "datetime64[D]" if column.type == "date" else "datetime64[us]"
    now = date.today().year
    # Dates that are further off stand for "never", as 9999-12-31 does.
    near = known[known.view(unit) < np.datetime64(str(now + 50))].view(unit)
    latest = int(near.max().astype("datetime64[Y]").astype(int)) + 1970 if len(near) else now
    return latest + YEARS_AHEAD if latest > now else None


def without_codes(vector: Vector) -> Vector:
    """Numbers or dates, missing where they equal one of their column's codes for missing."""
    column, values, missing = vector
    if not (codes := missing_values(column)):
        return vector
    coded = np.isin(values, [column.to_scalar(code) for code in codes])
    return Vector(column, values, mask(coded if missing is None else coded | missing))


def _without_missing_categories(vector: Vector) -> Vector:
    column = vector.column
    categories = column.categories or ()
    if column.type == "text":
        reader = (
            column if column.notation.exact else Column(column.name, "text", (), notation=column.notation)
        )
        # Most columns have no codes, and then only blanks need a closer look.
        suspects = (text for text in map(str, categories) if column.notation.missing or not text.strip())
        gone: set[object] = {text for text in suspects if is_missing(reader, text)}
    else:
        gone = {code for code in missing_values(column) if code in categories}
    if not gone:
        return vector
    kept = replace(column, categories=tuple(value for value in categories if value not in gone))
    if not kept.categories:
        rows = len(vector.values)
        return Vector(Column(column.name, "integer"), np.zeros(rows, np.int64), np.ones(rows, bool))
    codes = recode(vector.values, [kept.codes.get(value, -1) for value in categories])
    return Vector(kept, codes, mask(codes < 0))
