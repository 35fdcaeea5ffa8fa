"""Columns that describe the rows and are never tested: weights, frequencies, amounts and times."""

from typing import Any

import numpy as np
import pandas as pd

from rulekit.errors import OptionError
from rulekit.model.columns import Column, Vector, format_value


def per_row(option: str, given: Any, index: pd.Index, rows: np.ndarray) -> np.ndarray:
    """The weights or frequencies of all rows. Only those in the mask `rows` are checked."""
    if isinstance(given, pd.Series) and not given.index.equals(index):
        if not (given.index.is_unique and index.isin(given.index).all()):
            raise OptionError(f"The index of {option} does not match the table's. Pass an array instead.")
        given = given.reindex(index)
    if np.shape(given) != (len(index),):
        raise OptionError(f"{option} has shape {np.shape(given)}. Give one for each of {len(index):,} rows.")
    try:
        values = pd.Series(given).to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError):
        raise OptionError(f"{option} must be numbers. Give a numeric column or an array.") from None
    one, many = ("weight", "weights") if option == "weights" else ("frequency", "frequencies")
    bad = rows & ~(np.isfinite(values) & (values >= 0))
    if bad.any():
        raise OptionError(
            f"The {one} of row {bad.argmax() + 1:,} is {values[bad.argmax()]}. "
            f"{many.capitalize()} must be finite and not negative."
        )
    if not values[rows].any():
        raise OptionError(f"All {many} are zero. Give at least one row a {one} above zero.")
    return np.where(np.isfinite(values) & (values >= 0), values, 0)


def check_numbers(option: str, vector: Vector) -> Vector:
    column = vector.column
    if column.categories is not None or column.type not in ("integer", "number"):
        held = f"values such as {format_value(column.categories[0])!r}" if column.categories else "dates"
        raise OptionError(f"{option} needs numbers, but {column.name!r} holds {held}. Convert it to numbers.")
    return vector


def check_amount(vector: Vector) -> Vector:
    if np.isinf(check_numbers("amounts", vector).values).any():
        raise OptionError(f"{vector.column.name!r} holds an infinite number, so it has no sum. Correct it.")
    return vector


def check_filled(option: str, vector: Vector) -> Vector:
    if vector.missing is not None and vector.missing.all():
        raise OptionError(
            f"{vector.column.name!r} has no values, so it cannot be the {option}. Choose another."
        )
    return vector


def exceeding(vector: Vector, above: float) -> Vector:
    """Numbers as the classes False and True."""
    column, values, missing = check_numbers("above", vector)
    classes = Column(column.name, "boolean", (False, True), notation=column.notation, above=above)
    codes = (values > above).astype(np.int32)
    return Vector(classes, codes if missing is None else np.where(missing, -1, codes), missing)
