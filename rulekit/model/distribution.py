"""What a tested column looked like in learning, so that later rows can be compared with it."""

from collections.abc import Iterable, Mapping
from math import floor, log10
from typing import NamedTuple

import numpy as np

from rulekit.model.columns import Column, Value, Vector

TAIL = 0.01  # the share of the rows that each outer edge may leave beyond it
COMMON_ROWS = 20  # a category with fewer rows is not named
MAX_CATEGORIES = 20
SLACK, SLACK_ROWS = 0.02, 5  # how far an edge may move from its decile to be round: the larger of the two


class Distribution(NamedTuple):
    """Rows per bin, without those that have no value. It holds no value that few rows share.

    For numbers and dates, `edges` are ascending round thresholds, and bin i holds the rows above edge i - 1
    and at most edge i. For categories, they are the common ones. The last bin holds all the rest.
    """

    column: str
    edges: tuple[Value, ...]
    counts: tuple[int, ...]  # one more than the edges
    missing: int

    @property
    def rows(self) -> int:
        return sum(self.counts) + self.missing


def distributions_of(
    columns: Iterable[Column], vectors: Mapping[str, Vector], frequencies: np.ndarray | None = None
) -> tuple[Distribution, ...]:
    """Of the learning rows, for the columns that the rules test."""
    found = []
    for column in columns:
        vector = vectors[column.name]
        edges = (_deciles if column.categories is None else _common_categories)(vector, frequencies)
        *counts, missing = map(int, np.bincount(bins_of(vector, edges), frequencies, len(edges) + 2))
        found.append(Distribution(column.name, edges, tuple(counts), missing))
    return tuple(found)


def bins_of(vector: Vector, edges: tuple[Value, ...]) -> np.ndarray:
    """Each row's bin. Rows with no value get the one after the last."""
    column, values, missing = vector
    if column.categories is None:
        bins = np.zeros(len(values), np.min_scalar_type(len(edges) + 1))
        for edge in edges:  # with so few edges, this is quicker than a binary search
            bins += values > column.to_scalar(edge)
    else:
        by_code = np.full(len(column.categories) + 1, len(edges))
        for at, category in enumerate(edges):
            if category in column.codes:
                by_code[column.codes[category]] = at
        bins = by_code[values]
    if missing is not None:
        bins[missing] = len(edges) + 1
    return bins


def _common_categories(vector: Vector, frequencies: np.ndarray | None) -> tuple[Value, ...]:
    categories = vector.column.categories or ()
    rows = np.bincount(vector.values.astype(np.intp) + 1, frequencies, len(categories) + 1)[1:]
    common = np.flatnonzero(rows >= max(COMMON_ROWS, TAIL * rows.sum())).tolist()
    common.sort(key=lambda code: (-rows[code], str(categories[code])))
    return tuple(categories[code] for code in common[:MAX_CATEGORIES])


def _deciles(vector: Vector, frequencies: np.ndarray | None) -> tuple[Value, ...]:
    """Round numbers near the deciles, and one beyond each end of the usual range."""
    column, values, missing = vector
    known = np.isfinite(values) if missing is None else np.isfinite(values) & ~missing
    if frequencies is None:
        ordered, ends = np.sort(values[known]), None
    else:
        order = np.argsort(values[known])
        ordered, ends = values[known][order], np.cumsum(frequencies[known][order])
    if not len(ordered):
        return ()
    rows = len(ordered) if ends is None else int(ends[-1])

    def quantile(share: float) -> float:
        rank = min(int(share * rows), rows - 1)
        return ordered[rank if ends is None else np.searchsorted(ends, rank, "right")].item()

    whole, slack = column.type != "number", max(SLACK, SLACK_ROWS / max(rows, 1))
    low, high = quantile(TAIL), quantile(1 - TAIL)
    below, above = (_margin(end, high / 2 - low / 2, whole) for end in (low, high))
    edges = {
        _roundest(low - below, low - (1 if whole else below / 100), whole),
        _roundest(high, high + above, whole),
    }
    for decile in range(1, 10):
        if slack <= decile / 10 <= 1 - slack:
            edges.add(_roundest(quantile(decile / 10 - slack), quantile(decile / 10 + slack), whole))
    return tuple(column.from_scalar(edge) for edge in sorted(edges) if _fits(column, edge))


def _margin(end: float, half_range: float, whole: bool) -> float:
    """How far past an end of the range its edge may lie: a tenth of the range, and never across zero."""
    margin = min((room for room in (half_range / 5, abs(end) / 4) if room), default=1.0)
    return max(int(margin), 1) if whole else margin


def _roundest(low: float, high: float, whole: bool) -> float:
    """A number with the fewest digits from `low` to `high`."""
    if not np.isfinite([float(low), float(high)]).all():
        return np.inf
    if low <= 0 <= high:
        return 0 if whole else 0.0
    largest = floor(log10(max(abs(low), abs(high))))
    middle = low + ((high - low) // 2 if whole else (high - low) / 2)
    for digits in range(-largest, 17 - largest):
        if low <= (rounded := round(middle, digits)) <= high:
            return rounded
    return low


def _fits(column: Column, edge: float) -> bool:
    """An edge past 9999-12-31, or past the largest number, cannot be written."""
    try:
        column.from_scalar(edge)
    except OverflowError:
        return False
    return abs(edge) < (np.inf if column.type == "number" else 2**63)
