"""A frame and the options that describe its columns, as a Table to learn from."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from rulekit.data.conform import as_frame, convert, named_columns
from rulekit.data.encode import UnsupportedType, as_categories, encode_series, plain, recode
from rulekit.data.screen import screen
from rulekit.data.spellings import PADDING, fold, merge_spellings, with_padding
from rulekit.data.values import as_category, suggest_category
from rulekit.errors import DataError, OptionError, suggest
from rulekit.model.columns import Column, Table, Value, Vector, format_value
from rulekit.notices import Notice

MAX_CLASSES = 1000
FEW_CLASSES = 20  # up to here, any values can be classes
MAX_NUMBERED_CLASSES = 100  # more whole numbers than this are a quantity


def make_table(
    frame: Any,
    target: Any,
    *,
    exclude: Any = (),
    include: Any = (),
    categorical: Any = (),
    ordered: Mapping[Any, Iterable[Any]] | None = None,
    special: Mapping[Any, Any] | None = None,
    weights: Any = None,
    keep_spellings: bool = False,
) -> Table:
    """Type and encode every column, leaving out rows with no class and columns that only name a row."""
    frame = as_frame(frame)
    columns = named_columns(frame)
    if not len(frame):
        raise DataError("The table has no rows. Give a table with a header and at least one row.")
    if not pd.api.types.is_scalar(target):
        raise OptionError(f"target must be the name of one column, not a {type(target).__name__}.")
    [target] = _names("target", [target], columns)
    excluded = set(_names("exclude", exclude, columns))
    as_codes = set(_names("categorical", categorical, columns))
    orders, codes = _per_column("ordered", ordered, columns), _per_column("special", special, columns)
    wanted = set(_names("include", include, columns))
    if both := excluded & (wanted | {target}):
        role = "the target" if target in both else "in include"
        raise OptionError(
            f"{target if target in both else min(both)!r} is {role}, so exclude cannot name it."
        )
    wanted |= {*as_codes, *orders, *codes}

    classes = _classes(target, columns[target], declared=target in as_codes)
    rows = slice(None) if classes.missing is None else ~classes.missing
    notices = []
    if classes.missing is not None:
        notices.append(Notice("no_class", target, {"rows": int(classes.missing.sum())}))
    if weights is not None and pd.api.types.is_scalar(weights):
        [name] = _names("weights", [weights], columns)
        excluded.add(name)
        weights = columns[name]
    padding = json.loads(frame.attrs.get(PADDING, "{}"))

    def finish(vector: Vector) -> Vector:
        name = vector.column.name
        if name in as_codes or name in orders:
            vector = as_categories(vector)
        if vector.column.type == "text" and not keep_spellings:
            vector = merge_spellings(vector)
            if vector.column.spellings:
                notices.append(Notice("spellings", name, {"count": len(vector.column.spellings)}))
        if padding.get(name) and vector.column.type == "text":
            vector = with_padding(vector, padding[name])
        vector = _in_order(vector, orders[name]) if name in orders else _sorted(vector)
        return _with_special(vector, codes[name]) if name in codes else vector

    classes = finish(Vector(classes.column, classes.values[rows], None))
    features = []
    for name, series in columns.items():
        if name == target or name in excluded:
            continue
        try:
            vector = encode_series(name, series if isinstance(rows, slice) else series[rows])
        except UnsupportedType as error:
            if name in wanted:
                raise
            notices.append(Notice("unsupported", name, {"type": error.kind}))
            continue
        if name not in wanted and (reason := screen(vector)):
            notices.append(Notice(reason, name))
        else:
            features.append(finish(vector))
    row_weights = None if weights is None else _weights(weights, frame.index, rows)
    return Table(tuple(features), classes, row_weights, tuple(notices))


def parse_value(column: Column, value: Any) -> Value:
    """An option's value, perhaps typed as text, as a value of this column: a category, if it has them."""
    value = _typed(column, value)
    if (category := as_category(column, value)) is None:
        raise OptionError(
            f"{format_value(value)!r} is not a value of {column.name!r}. {suggest_category(column, value)}"
        )
    return category


def _typed(column: Column, value: Any) -> Value:
    """A value in the column's type, and in its own spelling if it has one."""
    if column.type == "text":
        text = format_value(plain(value))
        alike = (known for known in column.categories or () if fold(str(known)) == fold(text))
        return text if text in column.codes else next(alike, text)
    try:
        [typed] = convert(column, [plain(value)])
    except DataError:
        typed = None
    if typed is None:
        raise OptionError(f"{value!r} cannot be a value of {column.name!r}, whose type is {column.type}.")
    return typed


def _listed(given: Any) -> list[Any]:
    return [] if given is None else [given] if pd.api.types.is_scalar(given) else list(given)


def _names(option: str, given: Any, columns: Mapping[str, pd.Series]) -> list[str]:
    names = [str(name) for name in _listed(given)]
    for name in names:
        if name not in columns:
            raise OptionError(f"There is no column {name!r} for {option}. {suggest(name, columns)}")
    return names


def _per_column(option: str, given: Any, columns: Mapping[str, pd.Series]) -> dict[str, list[Any]]:
    if given is not None and not isinstance(given, Mapping):
        raise OptionError(f"{option} must map each column's name to a list of its values.")
    given = given or {}
    return dict(zip(_names(option, list(given), columns), map(_listed, given.values()), strict=True))


def _classes(name: str, series: pd.Series, declared: bool) -> Vector:
    vector = as_categories(encode_series(name, series))
    column = vector.column
    rows = len(series) - (0 if vector.missing is None else int(vector.missing.sum()))
    if not rows:
        raise DataError(f"No row has a value in the target {name!r}. Choose a column that holds the classes.")
    check_classes(column, rows, declared)
    if column.type == "integer" and series.dtype.kind == "f":  # predictions keep the target's own type
        floats = tuple(float(cast(int, value)) for value in column.categories or ())
        return vector._replace(column=replace(column, type="number", categories=floats))
    return vector


def check_classes(target: Column, rows: int, declared: bool = False) -> None:
    """Refuse a target that is a quantity or an identifier, unless the user declared it categorical."""
    count = len(target.categories or ())
    most = {"text": MAX_CLASSES, "integer": MAX_NUMBERED_CLASSES}.get(target.type, FEW_CLASSES)
    likely = count <= FEW_CLASSES or count <= min(most, rows / 2)
    if count <= MAX_CLASSES and (likely or declared or target.declared):
        return
    otherwise = "name it in categorical if each value is a class"
    if count > MAX_CLASSES:
        otherwise = f"choose another column. The limit is {MAX_CLASSES:,} classes"
    raise DataError(
        f"The target {target.name!r} is not a set of classes: it has {count:,} distinct values in {rows:,} "
        f"rows. Group them into a few, such as low and high, or {otherwise}."
    )


def _sorted(vector: Vector) -> Vector:
    column = vector.column
    if column.categories is None or column.declared:
        return vector
    return _rearranged(vector, replace(column, categories=tuple(sorted(column.categories))))


def _rearranged(vector: Vector, column: Column) -> Vector:
    new = [column.codes.get(value, -1) for value in vector.column.categories or ()]
    return Vector(column, recode(vector.values, new), vector.missing)


def _in_order(vector: Vector, order: list[Any]) -> Vector:
    column = vector.column
    seen = column.categories or ()
    typed = (_typed(column, value) for value in order)
    listed = tuple(seen[column.codes[value]] if value in column.codes else value for value in typed)
    if len(set(listed)) < len(listed):
        twice = next(value for value in listed if listed.count(value) > 1)
        raise OptionError(f"ordered lists {format_value(twice)!r} twice for {column.name!r}. List it once.")
    if unlisted := {seen[code] for code in np.unique(vector.values) if code >= 0} - set(listed):
        shown = ", ".join(sorted(repr(format_value(value)) for value in unlisted)[:10])
        raise OptionError(f"ordered must list every value of {column.name!r}. Add {shown}.")
    spellings = {other: value for other, value in column.spellings.items() if value in listed}
    return _rearranged(vector, replace(column, categories=listed, ordered=True, spellings=spellings))


def _with_special(vector: Vector, codes: list[Any]) -> Vector:
    column = vector.column
    if column.categories is not None or column.type not in ("integer", "number"):
        raise OptionError(
            f"special marks codes among numbers, but {column.name!r} holds "
            f"{'dates' if column.categories is None else 'categories'}. Take it out of special."
        )
    special = sorted({cast(float, _typed(column, code)) for code in codes})
    return vector._replace(column=replace(column, special=tuple(special)))


def _weights(given: Any, index: pd.Index, rows: np.ndarray | slice) -> np.ndarray:
    if isinstance(given, pd.Series) and not given.index.equals(index):
        if not (given.index.is_unique and index.isin(given.index).all()):
            raise OptionError("The index of weights does not match the table's. Pass an array instead.")
        given = given.reindex(index)
    if np.shape(given) != (len(index),):
        raise OptionError(f"weights has shape {np.shape(given)}. Give one for each of {len(index):,} rows.")
    try:
        weights = pd.Series(given).to_numpy(np.float64, na_value=np.nan)[rows]
    except (TypeError, ValueError):
        raise OptionError("weights must be numbers. Give a numeric column or an array.") from None
    bad = ~(np.isfinite(weights) & (weights >= 0))
    if bad.any():
        row = np.arange(len(index))[rows][bad.argmax()] + 1
        raise OptionError(
            f"The weight of row {row:,} is {weights[bad.argmax()]}. Weights must be finite and not negative."
        )
    if not weights.any():
        raise OptionError("All weights are zero. Give at least one row a weight above zero.")
    return weights
