"""A frame and the options that describe its columns, as a Table to learn from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from rulekit.data.conform import as_frame, convert, named_columns
from rulekit.data.encode import UnsupportedType, as_categories, encode_series, plain, recode
from rulekit.data.noted import noted, noted_under, with_notation
from rulekit.data.roles import check_amount, check_filled, exceeding, per_row
from rulekit.data.screen import is_key, screen, screen_categories
from rulekit.data.spellings import PADDING, likeness, merge_spellings, with_padding
from rulekit.data.values import as_category, suggest_category
from rulekit.errors import DataError, OptionError, suggest
from rulekit.model.columns import Carried, Column, Table, Value, Vector, format_value
from rulekit.model.notation import Notation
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
    frequency: Any = None,
    amounts: Any = (),
    above: float | None = None,
    group: Any = None,
    time: Any = None,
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

    roles = _roles(columns, weights=weights, frequency=frequency, group=group, time=time)
    summed = list(dict.fromkeys(_names("amounts", amounts, columns) + [target] * (above is not None)))
    roles = dict.fromkeys(summed, "amounts") | roles
    for name, role in roles.items():
        if name == target and role != "weights" and (role != "amounts" or above is None):
            raise OptionError(f"{name!r} is the target, so {role} cannot name it.")
        if name in wanted and name != target and role in ("amounts", "frequency"):
            raise OptionError(f"{name!r} is in {role}, so rules never test it. Copy the column to do both.")

    notations = noted(frame)

    def encoded(name: str, rows: np.ndarray | slice) -> Vector:
        vector = encode_series(name, columns[name] if isinstance(rows, slice) else columns[name][rows])
        return with_notation(vector, notations.get(name, Notation()), keep_spellings)

    classes = _classes(encoded(target, slice(None)), columns[target], above)
    kept = np.ones(len(frame), bool) if classes.missing is None else ~classes.missing
    notices = []

    def each_row(option: str, given: Any) -> np.ndarray | None:
        if given is None:
            return None
        return per_row(
            option, columns[str(given)] if pd.api.types.is_scalar(given) else given, frame.index, kept
        )

    counts = each_row("frequency", frequency)
    if classes.missing is not None:
        lost = classes.missing.sum() if counts is None else counts[classes.missing].sum()
        notices.append(Notice("no_class", target, {"rows": round(float(lost))}))
    if counts is not None:
        kept &= counts > 0
        counts = counts[kept]
    row_weights = each_row("weights", weights)
    rows = slice(None) if kept.all() else kept
    if counts is not None and above is None:  # a class may have had only rows that stand for none
        classes = _classes(encoded(target, rows), columns[target], above)
    else:
        classes = classes.take(rows)
    check_classes(
        classes.column, int(kept.sum() if counts is None else np.ceil(counts).sum()), target in as_codes
    )
    padding = noted_under(PADDING, frame)

    def finish(vector: Vector, notices: list[Notice]) -> Vector:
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

    def carry(name: str) -> Vector:
        try:
            return finish(encoded(name, rows), [])
        except UnsupportedType:  # an excluded column may hold anything
            if name in roles:
                raise
            return encode_series(name, pd.Series(np.full(int(kept.sum()), np.nan)))

    classes = finish(classes._replace(missing=None), notices)
    features, makers = [], dict[str, Callable[[], Vector]]()
    for name in columns:
        if name in excluded or name in roles:
            makers[name] = partial(carry, name)
        if name == target or name in makers:
            continue
        try:
            vector = encoded(name, rows)
        except UnsupportedType as error:
            if name in wanted:
                raise
            notices.append(Notice("unsupported", name, {"type": error.kind}))
            continue
        if name not in wanted and (reason := _screen(vector, counts)):
            notices.append(Notice(reason, name))
            makers[name] = partial(lambda vector: vector, vector)
        else:
            features.append(finish(vector, notices))
    carried = Carried(makers)
    for name in summed:
        check_amount(carried[name])
    for name, role in roles.items():
        if role in ("group", "time"):
            check_filled(role, carried[name])
    row_weights = None if row_weights is None else row_weights[rows]
    return Table(tuple(features), classes, row_weights, tuple(notices), carried, tuple(summed), counts)


def _roles(columns: Mapping[str, pd.Series], **options: Any) -> dict[str, str]:
    """The columns that these options name, each with its option. Weights and frequencies may be arrays."""
    roles = {}
    for option, given in options.items():
        if given is not None and pd.api.types.is_scalar(given):
            roles[_names(option, given, columns)[0]] = option
        elif given is not None and option in ("group", "time"):
            raise OptionError(f"{option} must be the name of one column, not a {type(given).__name__}.")
    return roles


def _screen(vector: Vector, frequency: np.ndarray | None) -> str | None:
    """As `screen` would judge the rows written out."""
    reason = screen(vector)
    if frequency is None or reason is None:
        return reason
    known = slice(None) if vector.missing is None else ~vector.missing
    values, copies = vector.values[known], np.ceil(frequency[known])
    if vector.column.categories is not None:
        return screen_categories(vector.column, np.bincount(values, copies))
    span = int(values.max()) - int(values.min()) + 1
    return reason if is_key(vector.column.name, int(copies.sum()), span, lambda: len(set(values))) else None


def parse_value(column: Column, value: Any) -> Value:
    """An option's value, perhaps typed as text, as a value of this column: a category, if it has them."""
    value = typed_value(column, value)
    if (category := as_category(column, value)) is None:
        raise OptionError(
            f"{format_value(value)!r} is not a value of {column.name!r}. {suggest_category(column, value)}"
        )
    return category


def typed_value(column: Column, value: Any) -> Value:
    """A value in the column's type, and in its own spelling if it has one."""
    if column.type == "text":
        text = format_value(plain(value))
        alike = (known for known in column.categories or () if likeness(str(known)) == likeness(text))
        return text if text in column.codes else next(alike, text)
    try:
        [typed] = convert(replace(column, notation=Notation(), above=None), [plain(value)])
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


def _classes(vector: Vector, series: pd.Series, above: float | None) -> Vector:
    name = vector.column.name
    vector = as_categories(vector) if above is None else exceeding(vector, above)
    column = vector.column
    rows = len(vector.values) - (0 if vector.missing is None else int(vector.missing.sum()))
    if not rows:
        raise DataError(f"No row has a value in the target {name!r}. Choose a column that holds the classes.")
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
    cut = "Set above to cut them in two, group" if target.type in ("integer", "number") else "Group"
    raise DataError(
        f"The target {target.name!r} is not a set of classes: it has {count:,} distinct values in {rows:,} "
        f"rows. {cut} them into a few, such as low and high, or {otherwise}."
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
    typed = (typed_value(column, value) for value in order)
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
    special = sorted({cast(float, typed_value(column, code)) for code in codes})
    return vector._replace(column=replace(column, special=tuple(special)))
