"""Rows to score, encoded as the columns that were learned from. `rulekit.model.notation` has the meaning."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data.cells import Cells
from rulekit.data.dates import looks_like_date
from rulekit.data.encode import as_categories, encode_series, has_zone, mask, recode
from rulekit.data.misread import refuse_other_readings
from rulekit.data.noted import without_codes
from rulekit.data.numbers import looks_numeric
from rulekit.data.parse import Clues, parse_as
from rulekit.data.roles import exceeding
from rulekit.data.unreadable import Unreadable
from rulekit.data.values import is_missing, missing_values, read_truth
from rulekit.errors import DataError, suggest
from rulekit.model.columns import Column, Value, Vector, format_value
from rulekit.model.notation import as_printed, fold
from rulekit.notices import Notice

_DAY = 86_400_000_000  # microseconds
_FAMILY = {"integer": "number", "boolean": "number", "datetime": "date"}
_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")
_SHOWN = 5  # new categories named in a notice


def as_frame(data: Any) -> pd.DataFrame:
    """A pandas, Polars or Arrow table, an array or records; a Series or a dict of values is one row."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.astype(object).to_frame().T
    if isinstance(data, Mapping) and not any(map(pd.api.types.is_list_like, data.values())):
        return pd.DataFrame([dict(data)], dtype=object)
    library = type(data).__module__.partition(".")[0]
    if library == "polars" and hasattr(data, "lazy"):
        return pd.DataFrame({column.name: _from_polars(column) for column in data.lazy().collect()})
    if library == "pyarrow" and hasattr(data, "schema"):
        # Arrow's own types keep whole numbers exact beside nulls.
        return data.to_pandas(
            types_mapper=lambda kind: None if hasattr(kind, "ordered") else pd.ArrowDtype(kind)
        )
    if isinstance(data, Mapping | list | tuple | np.ndarray):
        try:
            return pd.DataFrame(data)
        except ValueError as error:
            raise DataError(f"The data is not a table: {error}.") from None
    raise DataError(
        f"Expected a table such as a pandas DataFrame, not a {type(data).__name__}. "
        "rulekit.read_table reads one from a file."
    )


def _from_polars(column: Any) -> Any:
    """Without `to_pandas`, which needs pyarrow and rounds large whole numbers beside nulls."""
    if column.dtype.is_integer():
        return pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
    if (order := getattr(column.dtype, "categories", None)) is not None and hasattr(order, "to_list"):
        return pd.Categorical(column.to_numpy(), order.to_list(), ordered=True)
    if zone := getattr(column.dtype, "time_zone", None):
        return pd.Series(column.to_numpy()).dt.tz_localize("UTC").dt.tz_convert(zone)
    return column.to_list() if column.dtype.is_nested() else column.to_numpy()


def refuse_duplicates(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"Duplicate column names: {', '.join(map(repr, repeated))}. Give each its own name.")


def named_columns(frame: pd.DataFrame) -> dict[str, pd.Series]:
    refuse_duplicates(map(str, frame.columns))
    return {str(name): series for name, series in frame.items()}


def absent(name: str, present: Iterable[str]) -> DataError:
    return DataError(f"The rules need the column {name!r}, which the data lacks. {suggest(name, present)}")


def conform(frame: pd.DataFrame, columns: Sequence[Column]) -> dict[str, Vector]:
    """A vector for each of `columns`. The frame may hold others, in any order."""
    present = named_columns(frame)
    for column in columns:
        if column.name not in present:
            raise absent(column.name, present)
    refuse_other_readings(frame, columns, present)
    return {column.name: conform_series(column, present[column.name]) for column in columns}


def conform_series(column: Column, series: pd.Series) -> Vector:
    if column.notation.precision == "stored" and series.dtype.kind == "f":
        series = pd.Series(series.to_numpy(np.float64, na_value=np.nan), copy=False)
    vector = encode_series(column.name, series)
    if column.above is not None and vector.column.type != "boolean":
        numbers = conform_series(Column(column.name, "number", notation=column.notation), series)
        return exceeding(numbers, column.above)._replace(column=column)
    if vector.column.zoned and not column.zoned:  # the rules speak of the clock on the wall
        if has_zone(series):
            series = series.dt.tz_localize(None)
        else:
            series = series.astype(object).map(lambda time: time.replace(tzinfo=None), na_action="ignore")
        vector = encode_series(column.name, series)
    if column.categories is not None:
        found = as_categories(vector)
        values = _comparable(column, found.column)
        codes = [-1 if value is None else column.keys.get(value, len(column.categories)) for value in values]
        rows = recode(found.values, codes)
        return Vector(column, rows, mask(rows < 0) if -1 in codes else found.missing)
    if vector.column.categories is not None:
        labels = _scalars(column, vector.column)
        missing = np.append(_gaps(labels), True)[vector.values]  # the last entry serves code -1
        return Vector(column, np.append(labels.values, 0)[vector.values], mask(missing))
    return without_codes(_rescaled(column, vector))


def _scalars(column: Column, found: Column) -> Vector:
    """The categories that a frame holds, as the numbers or dates that the column should hold."""
    labels = np.array(found.categories, object)
    if found.type == "boolean":
        labels = labels.astype(np.int64)
    if found.type != "text":
        return conform_series(column, pd.Series(labels))
    try:
        return conform_series(column, parse_as(column, Cells.of(labels.tolist()), Clues()))
    except Unreadable as error:
        raise refusal(column, error) from None


def refusal(column: Column, error: Unreadable) -> DataError:
    """The message for text in a frame that cannot be read."""
    return DataError(
        f"Column {column.name!r} holds {error.text!r}, which {error.problem}. "
        f"Convert the column to {_FAMILY.get(column.type, column.type)}s."
    )


def _rescaled(column: Column, vector: Vector) -> Vector:
    found, values, missing = vector
    wanted = _FAMILY.get(column.type, column.type)
    if _FAMILY.get(found.type, found.type) != wanted:
        if len(values) and (missing is None or not missing.all()):
            raise DataError(
                f"Column {column.name!r} holds {_FAMILY.get(found.type, found.type)}s, but the rules test it "
                f"as {wanted}s. Convert it."
            )
    elif (found.type, column.type) == ("datetime", "date"):
        values = values // _DAY
    elif (found.type, column.type) == ("date", "datetime"):
        values = values * _DAY
    elif column.notation.precision == "single" and found.notation.precision != "single":
        with np.errstate(over="ignore"):
            values = as_printed(values.astype(np.float32))
    return Vector(
        column, values.astype(np.float64, copy=False) if column.type == "number" else values, missing
    )


def _comparable(column: Column, found: Column) -> Sequence[Value | None]:
    """The categories that a frame holds, as keys of the column's own. None is a missing value."""
    values = found.categories or ()
    if column.type == "text":
        texts = map(str, values if found.type == "text" else _as_text(column, found))
        return [None if is_missing(column, text) else column.key(text) for text in texts]
    if _FAMILY.get(found.type, found.type) == _FAMILY.get(column.type, column.type) != "date":
        codes = missing_values(column)
        return [None if value in codes else value for value in values]
    try:
        return convert(column, values)
    except DataError:
        return [_convert_or_keep(column, value) for value in values]


def _as_text(column: Column, found: Column) -> list[Value]:
    """Another reader took 007 for a number, or yes and no for booleans: find the category that it read."""
    origins: dict[object, list[Value]] = {}
    for category in column.categories or ():
        text = fold(str(category))
        meaning = (
            read_truth(text) if found.type == "boolean" else float(text) if _NUMBER.fullmatch(text) else None
        )
        origins.setdefault(meaning, []).append(category)
    values = found.categories or ()
    return [
        origins[value][0] if len(origins.get(value, ())) == 1 else format_value(value) for value in values
    ]


def _convert_or_keep(column: Column, value: Value) -> Value | None:
    try:
        return convert(column, [value])[0]
    except DataError:
        if looks_numeric(str(value)) or looks_like_date(str(value)):
            raise  # it contradicts the notation, and may well be a known category
        return value


def convert(column: Column, values: Sequence[Any]) -> list[Value | None]:
    """Values of any type, text included, in the type of a column that is not text."""
    scale = replace(column, categories=None, spellings={})
    vector = conform_series(scale, pd.Series(values, dtype=object))
    typed: list[Value | None] = [
        scale.from_scalar(scalar) for scalar in np.where(_gaps(vector), 0, vector.values).tolist()
    ]
    return [None if gap else value for value, gap in zip(typed, _gaps(vector), strict=True)]


def _gaps(vector: Vector) -> np.ndarray:
    return np.zeros(len(vector.values), bool) if vector.missing is None else vector.missing


def new_categories(frame: pd.DataFrame, vectors: Mapping[str, Vector]) -> dict[str, dict[Value, int]]:
    """For each column that has any, the categories never seen in learning and their rows, commonest first."""
    found = {}
    for name, (column, codes, _) in vectors.items():
        if column.categories is not None and codes.max(initial=-1) == len(column.categories):
            new = as_categories(
                encode_series(name, named_columns(frame)[name][codes == len(column.categories)])
            )
            counts = zip(new.column.categories or (), np.bincount(new.values).tolist(), strict=False)
            rare = column.rare or ()
            met = [(value, rows) for value, rows in counts if rows and format_value(value) not in rare]
            if met:
                found[name] = dict(sorted(met, key=lambda pair: (-pair[1], pair[0])))
    return found


def new_category_notices(found: Mapping[str, Mapping[Value, int]]) -> Iterator[Notice]:
    for name, counts in found.items():
        commonest = [value for value, _ in Counter(counts).most_common(_SHOWN)]
        shown = ", ".join(repr(format_value(value)) for value in commonest)
        more = " and others" if len(counts) > _SHOWN else ""
        yield Notice("new_category", name, {"rows": sum(counts.values()), "values": shown + more})
