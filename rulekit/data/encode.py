"""A pandas column as a Vector. The values decide its type, whichever dtype holds them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data.values import EXACT_FLOATS
from rulekit.errors import DataError
from rulekit.model.columns import Column, Value, ValueType, Vector, format_value
from rulekit.model.notation import Notation, as_printed

OLD_PANDAS = [int(part) for part in pd.__version__.split(".")[:2]] < [3, 1]
_SAMPLE = 2000
_UNTESTABLE = (bytes, complex, timedelta, np.timedelta64, tuple, frozenset)


class UnsupportedType(DataError):
    def __init__(self, column: str, kind: str) -> None:
        super().__init__(
            f"Column {column!r} holds values of type {kind}, which rules cannot test. "
            "Convert it to numbers or text."
        )
        self.kind = kind


def encode_series(name: str, series: pd.Series) -> Vector:
    """Categories come in no particular order, except those that a Categorical declares."""
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        labels = encode_series(name, pd.Series(dtype.categories))
        column = replace(labels.column, ordered=bool(dtype.ordered), declared=True)
        return coded(column, series.cat.codes.to_numpy(), values_of(labels))
    if dtype.kind in "iuf":
        return _numbers(name, series)
    if dtype.kind == "M":
        return _times(name, series)
    if dtype.kind in "mc":
        raise UnsupportedType(name, str(dtype))
    try:
        codes, distinct = _factorized(series)
    except (TypeError, NotImplementedError):  # lists, dicts and the like have no hash
        nested = (type(value).__name__ for value in series if not pd.api.types.is_scalar(value))
        raise UnsupportedType(name, next(nested, str(dtype))) from None
    return _objects(name, codes, distinct.tolist())


def _factorized(series: pd.Series) -> tuple[np.ndarray, Any]:
    if series.dtype == object or getattr(series.dtype, "storage", None) == "python":
        return _factorize_objects(np.asarray(series.array))
    return series.array.factorize()


def _factorize_objects(objects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position among the distinct values (-1 if missing), and those in order of appearance."""
    rows: np.ndarray | slice = slice(None)
    if len(objects) > _SAMPLE and len(set(map(id, objects[:_SAMPLE]))) < _SAMPLE / 2:
        # Rows share a few objects, as after read_csv. Their addresses are far quicker to hash.
        rows, addresses = pd.factorize(np.frombuffer(objects.tobytes(), np.intp))
        holders = np.empty(len(addresses), np.intp)
        holders[rows] = np.arange(len(objects))
        objects = objects[holders]
    # Given nothing but strings, older pandas compares them only up to a NUL character.
    codes, distinct = pd.factorize(np.append(objects, np.array([None])) if OLD_PANDAS else objects)
    return codes[: len(objects)][rows], distinct


def coded(column: Column, codes: np.ndarray, values: Sequence[Value]) -> Vector:
    """A vector of categories, from each row's position in `values` (-1 if missing). Equal values merge."""
    categories = tuple(dict.fromkeys(values))
    vector = Vector(replace(column, categories=categories), codes, mask(codes < 0))
    if len(categories) == len(values):
        return vector
    return vector._replace(values=recode(codes, [vector.column.codes[value] for value in values]))


def recode(codes: np.ndarray, new: Sequence[int]) -> np.ndarray:
    """`new[code]` for each row; -1 stays -1."""
    return np.array([*new, -1], np.int32).take(codes)


def mask(missing: np.ndarray) -> np.ndarray | None:
    return missing if missing.any() else None


def as_categories(vector: Vector) -> Vector:
    """Each distinct number or date as a category."""
    column, values, missing = vector
    if column.categories is not None:
        return vector
    known = slice(None) if missing is None else ~missing
    codes = np.full(len(values), -1, np.int32)
    codes[known], distinct = pd.factorize(values[known])
    return coded(column, codes, [column.from_scalar(scalar) for scalar in distinct.tolist()])


def values_of(vector: Vector) -> list[Value]:
    """The rows as Python values. No row may be missing."""
    column, scalars = vector.column, vector.values.tolist()
    if column.categories is None:
        return [column.from_scalar(scalar) for scalar in scalars]
    return [column.categories[code] for code in scalars]


def _numbers(name: str, series: pd.Series) -> Vector:
    if isinstance(series.dtype, np.dtype):
        values, missing = series.to_numpy(), None
    else:
        storage = {"i": np.int64, "u": np.uint64, "f": np.float64}[series.dtype.kind]
        values, missing = series.to_numpy(storage, na_value=0), mask(series.isna().to_numpy())
    if values.dtype.kind == "i" or (values.dtype.kind == "u" and values.max(initial=0) < 2**63):
        return Vector(Column(name, "integer"), values.astype(np.int64, copy=False), missing)
    single = getattr(series.dtype, "numpy_dtype", series.dtype) == np.float32
    values = values.astype(np.float64, copy=False)
    missing = mask(np.isnan(values) if missing is None else np.isnan(values) | missing)
    if _whole(values[:64]) and _whole(values):  # the first few rows settle most columns
        filled = values if missing is None else np.where(missing, 0, values)
        return Vector(Column(name, "integer"), filled.astype(np.int64), missing)
    if single:
        column = Column(name, "number", notation=Notation(precision="single"))
        return Vector(column, as_printed(values.astype(np.float32)), missing)
    return Vector(Column(name, "number"), values, missing)


def _whole(values: np.ndarray) -> bool:
    """NaN fails both comparisons, and so does not count."""
    return not ((np.floor(values) < values).any() or (np.abs(values) > EXACT_FLOATS).any())


def has_zone(series: pd.Series) -> bool:
    return getattr(getattr(series.dtype, "pyarrow_dtype", series.dtype), "tz", None) is not None


def _times(name: str, series: pd.Series) -> Vector:
    zoned = has_zone(series)
    if zoned:
        series = series.dt.tz_convert(None)
    if not isinstance(series.dtype, np.dtype):  # only Arrow's timestamps convert with their nulls
        dates = str(series.dtype).startswith("date")
        series = (series.astype("timestamp[s][pyarrow]") if dates else series).astype("datetime64[us]")
    times = series.to_numpy()
    missing = np.isnat(times)
    days = times.astype("datetime64[D]")
    if not zoned and ((days == times) | missing).all():
        return Vector(Column(name, "date"), days.view(np.int64), mask(missing))
    micros = times.astype("datetime64[us]", copy=False).view(np.int64)
    return Vector(Column(name, "datetime", zoned=zoned), micros, mask(missing))


def _objects(name: str, codes: np.ndarray, values: list[Any]) -> Vector:
    """Rows of Python objects, given as positions among their distinct values."""
    kinds = set(map(type, values))

    def all_are(*types: type) -> bool:
        return all(issubclass(kind, types) for kind in kinds)

    def categories(value_type: ValueType, labels: Sequence[Value]) -> Vector:
        return coded(Column(name, value_type), codes, labels)

    if not values:
        return Vector(Column(name, "integer"), np.zeros(len(codes), np.int64), mask(codes < 0))
    if kinds == {str}:
        return Vector(Column(name, "text", tuple(values)), codes, mask(codes < 0))
    if all_are(bool, np.bool_):
        return categories("boolean", [bool(value) for value in values])
    if untestable := sorted(kind.__name__ for kind in kinds if issubclass(kind, _UNTESTABLE)):
        raise UnsupportedType(name, untestable[0])
    if all_are(Real, Decimal):
        exact = all(abs(value) < 2**63 and value == int(value) for value in values)
        numbers = [int(value) if exact else float(value) for value in values]
        typed = _numbers(
            name, pd.Series(numbers, dtype=np.float32 if kinds == {np.float32} and not exact else None)
        )
    elif all_are(date, np.datetime64):
        zones = {isinstance(value, datetime) and value.tzinfo is not None for value in values}
        if len(zones) > 1:
            raise DataError(f"Column {name!r} mixes times with and without a time zone. Give each a zone.")
        dtype = "datetime64[us, UTC]" if True in zones else "datetime64[us]"
        typed = _times(name, pd.Series(values, dtype=dtype))
    else:
        return categories("text", [format_value(plain(value)) for value in values])
    return Vector(typed.column, typed.values[codes], mask(codes < 0))


def plain(value: Any) -> Any:
    """A NumPy or pandas scalar as the built-in value that it stands for."""
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return pd.Timestamp(value).to_pydatetime(warn=False)
    return value.item() if isinstance(value, np.generic) else value
