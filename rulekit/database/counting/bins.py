"""A column's values as numbered slots, which the engine can group by, and the codes that they stand for."""

from dataclasses import dataclass, replace
from math import inf, nextafter
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data.conform import conform_series
from rulekit.database.counting.fields import Field
from rulekit.export.sql import Operand
from rulekit.model.columns import Column, Vector
from rulekit.model.notation import Notation
from rulekit.tree.counts import MISSING, SPECIAL
from rulekit.tree.features import Feature
from rulekit.tree.thresholds import between


@dataclass(frozen=True)
class Slots:
    """A slot for each spelling of a category, or for each level and special code; the last is for missing."""

    column: Column
    sql: str
    features: tuple[Feature, ...]
    codes: np.ndarray  # per feature and slot
    operand: Operand  # for the SQL of any test of the column
    scalar: str | None = None  # the SQL of a number whose slot is simply how many of `cuts` lie below it
    cuts: np.ndarray | None = None

    def __len__(self) -> int:
        return self.codes.shape[1]

    def encode(self, vector: Vector) -> np.ndarray:
        """The codes of rows in memory, per feature."""
        levels = self.features[0].levels
        if levels is None:
            codes = (
                vector.values if vector.missing is None else np.where(vector.missing, MISSING, vector.values)
            )
            return codes[None].astype(np.int32)
        slots = np.searchsorted(levels()[:-1], vector.values)
        for slot, code in enumerate(self.column.special, len(levels())):
            slots[vector.values == code] = slot
        return self.codes[:, slots if vector.missing is None else np.where(vector.missing, -1, slots)]


def category_slots(field: Field, column: Column, cells: pd.Series) -> Slots:
    """`cells` holds every value that the column has in the table, as it was fetched."""
    if column.type == "text" and field.stored.type == "text":
        return _text_slots(field, column, cells.dropna().unique().tolist())
    values: list[Any] = sorted(column.codes)
    if not values or field.stored.type == "text":  # it has no value in any row
        sql = "NULL"
    else:
        scalars = np.array([column.to_scalar(value) for value in values])
        sql = _bucket(field, column, scalars.astype(np.float64 if column.type == "number" else np.int64))
    codes = np.array([[*(column.codes[value] for value in values), MISSING]], np.int32)
    operand = _operand(field, column)
    return Slots(column, f"COALESCE({sql}, {len(values)})", (Feature(column),), codes, operand)


def _text_slots(field: Field, column: Column, texts: list[str]) -> Slots:
    """Each spelling in the table is read here, once, so that no query has to trim or fold."""
    texts, categories = sorted(texts), column.categories or ()
    read = dict(
        zip(texts, conform_series(column, pd.Series(texts, dtype=object)).values.tolist(), strict=True)
    )
    known = {text: code for text, code in read.items() if code >= 0}
    value = field.alias
    if gaps := ", ".join(field.engine.literal(text) for text in texts if text not in known):
        value = f"CASE WHEN {value} NOT IN ({gaps}) THEN {value} END"
    spellings = {text: str(categories[code]) for text, code in known.items() if text != categories[code]}
    spelled = replace(column, spellings=spellings, notation=Notation(exact=True))
    sql = f"COALESCE({field.engine.position(field.alias, list(known)) if known else 'NULL'}, {len(known)})"
    codes = np.array([[*known.values(), MISSING]], np.int32)
    return Slots(
        column, sql, (Feature(column),), codes, Operand(spelled, value, field.engine.dialect, is_read=True)
    )


def _operand(field: Field, column: Column) -> Operand:
    """Of a column that is not text. Its field has already made NULL of what is missing."""
    plain = replace(column, notation=Notation(precision=column.notation.precision))
    value = field.alias
    if column.type == "date" and field.stored.type == "datetime":
        value = f"CAST({value} AS DATE)"
    elif field.stored.type == "text":  # it has no value in any row
        value = "CAST(NULL AS BIGINT)"
    return Operand(plain, value, field.engine.dialect, is_read=True)


def number_slots(field: Field, vector: Vector, cut_points: int) -> Slots:
    """`vector` is a sample that holds every value of the column, unless there are too many to cut between."""
    column, values = vector.column, vector.values
    values = values if vector.missing is None else values[~vector.missing]
    levels, counts = np.unique(values[~np.isin(values, column.special)], return_counts=True)
    binned = len(levels) > cut_points + 1
    if binned:
        levels = np.append(quantile_cuts(levels, counts, column.type, cut_points), levels[-1])
    feature, n, special = Feature(column, lambda: levels, binned=binned), len(levels), len(column.special)

    sql = _bucket(field, column, levels) if n else "NULL"
    codes = [[*range(n), *[SPECIAL] * special, MISSING]]
    features: tuple[Feature, ...] = (feature,)
    if special:
        arms = (
            f"WHEN {field.engine.literal(field.as_stored(code))} THEN {at}"
            for at, code in enumerate(column.special, n)
        )
        sql = f"CASE {field.scalar(column)} {' '.join(arms)} ELSE {sql} END"
        codes.append([*[special] * n, *range(special), MISSING])
        features += (replace(feature, levels=None, of_special=True, binned=False),)
    slots = Slots(
        column,
        f"COALESCE({sql}, {n + special})",
        features,
        np.array(codes, np.int32),
        _operand(field, column),
    )
    return (
        slots
        if special or n < 2
        else replace(slots, scalar=field.scalar(column), cuts=field.bounds(levels[:-1]))
    )


def _bucket(field: Field, column: Column, levels: np.ndarray) -> str:
    if len(levels) == 1:
        return f"CASE WHEN {field.alias} IS NOT NULL THEN 0 END"
    return field.engine.bucket(field.scalar(column), field.bounds(levels[:-1]))


def quantile_cuts(values: np.ndarray, counts: np.ndarray, value_type: str, most: int) -> np.ndarray:
    """Up to `most` cuts among distinct values: the shortest decimal within each equal share of the rows.

    A value that fills two shares or more, such as 0, is cut off on both sides, and the others share the rest.
    """
    heavy = counts * most >= 2 * counts.sum()
    gaps = [(at, at + 1) for at in np.flatnonzero(heavy[:-1] | heavy[1:]).tolist()]
    cuts = [_shortest(values, low, high, value_type) for low, high in gaps]
    ranks = np.cumsum(np.where(heavy, 0, counts))
    step, rank = ranks[-1] / max(most - len(cuts), 1), 0.0
    for share in range(most - len(cuts)):
        # Half a share from the cut before, so that no bin is a sliver.
        low, high = np.searchsorted(ranks, [max(share * step, rank + step / 2), (share + 1) * step]).tolist()
        if low < len(values) - 1:
            cuts.append(_shortest(values, low, min(max(high, low + 1), len(values) - 1), value_type))
            rank = ranks[np.searchsorted(values, cuts[-1], "right") - 1]
    ascending = np.unique(np.array(cuts, values.dtype))
    return ascending[np.unique(np.searchsorted(values, ascending, "right"), return_index=True)[1]]


def _shortest(values: np.ndarray, low: int, high: int, value_type: str) -> float:
    """From values[low], which is often the roundest number near, to just below values[high]."""
    least = values.item(low)
    before = nextafter(least, -inf) if value_type == "number" else least - 1
    return max(between(before, values.item(high), value_type, "short"), least)
