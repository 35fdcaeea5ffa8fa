"""The notations that `read_table` settled, kept with its frame so that learning can save them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import date

import numpy as np
import pandas as pd

from rulekit.data.dates import YEARS_AHEAD
from rulekit.data.encode import mask, recode
from rulekit.data.values import is_missing, missing_values
from rulekit.errors import DataError
from rulekit.model.columns import Column, Vector
from rulekit.model.notation import Notation

NOTATIONS = "rulekit.notations"  # keys of the frame's attrs
GUESSES = "rulekit.guesses"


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


def noted(frame: pd.DataFrame) -> dict[str, Notation]:
    return {
        name: Notation(**fields | {"missing": tuple(fields.get("missing", ()))})
        for name, fields in json.loads(frame.attrs.get(NOTATIONS, "{}")).items()
    }


def refuse_other_readings(frame: pd.DataFrame, columns: Sequence[Column]) -> None:
    """`read_table` may have read a file to score without its rules, and so otherwise than they would."""
    if NOTATIONS not in frame.attrs:
        return
    notations, guesses = noted(frame), json.loads(frame.attrs.get(GUESSES, "{}"))
    for column in columns:
        if column.name not in notations or column.type == "text":
            continue
        read, guessed = notations[column.name], guesses.get(column.name, ())
        if difference := _difference(column.notation, read, guessed, frame[column.name]):
            raise DataError(
                f"read_table read {column.name!r} with another {difference} than the rules were learned with. "
                "Read the file with read_table(..., rules=rules) or, if you have converted the column since, "
                "clear the frame's attrs."
            )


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
