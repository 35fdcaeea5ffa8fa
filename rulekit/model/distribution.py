"""What a tested column looked like in learning, so that later rows can be compared with it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from math import floor, isfinite, log10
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
    vectors_in_order = (vectors[column.name] for column in columns)
    return tuple(
        (_of_numbers if vector.column.categories is None else _of_categories)(vector, frequencies)
        for vector in vectors_in_order
    )


def _of_categories(vector: Vector, frequencies: np.ndarray | None) -> Distribution:
    edges = _common_categories(vector, frequencies)
    *counts, missing = map(int, np.bincount(bins_of(vector, edges), frequencies, len(edges) + 2))
    return Distribution(vector.column.name, edges, tuple(counts), missing)


def _of_numbers(vector: Vector, frequencies: np.ndarray | None) -> Distribution:
    column, values, missing = vector
    known = slice(None) if missing is None else ~missing
    if frequencies is None:
        distinct, rows = np.unique(values[known], return_counts=True)
    else:
        distinct, places = np.unique(values[known], return_inverse=True)
        rows = np.bincount(places, frequencies[known])
    finite = slice(
        np.count_nonzero(distinct[:1] == -np.inf), len(distinct) - np.count_nonzero(distinct[-1:] == np.inf)
    )
    edges = _cuts(column, distinct[finite], rows[finite])
    ends = [int(distinct.searchsorted(column.to_scalar(edge), "right")) for edge in edges]
    counts = tuple(int(part.sum()) for part in np.split(rows, ends))
    total = len(values) if frequencies is None else int(frequencies.sum())
    return Distribution(column.name, edges, counts, total - sum(counts))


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


def _cuts(column: Column, distinct: np.ndarray, rows: np.ndarray) -> tuple[Value, ...]:
    """Round numbers near the deciles, and one beyond each end of the usual range."""
    if not len(distinct):
        return ()
    whole, everyone = column.type != "number", _Quantiles(distinct, np.cumsum(rows))
    low, high = everyone.at(TAIL), everyone.at(1 - TAIL)
    below, above = (_margin(end, high / 2 - low / 2, whole) for end in (low, high))
    edges = {
        _roundest(low - below, low - (1 if whole else below / 100), whole),
        _roundest(high, high + above, whole),
        *everyone.round_cuts(10, whole),
    }
    # Where most rows are 0, say, the deciles tell nothing of the others.
    if len(distinct) > 1 and rows.max() > rows.sum() / 2:
        others = rows < rows.max()
        edges |= _Quantiles(distinct[others], np.cumsum(rows[others])).round_cuts(4, whole)
    return tuple(column.from_scalar(edge) for edge in sorted(edges) if _fits(column, edge))


class _Quantiles(NamedTuple):
    values: np.ndarray  # distinct and ascending
    rows: np.ndarray  # how many rows have each value or a lower one

    def at(self, share: float) -> float:
        # In the rows' own type, or NumPy would convert them all.
        place = self.rows.searchsorted(self.rows.dtype.type(share * self.rows[-1]), "right")
        return self.values[min(place, len(self.values) - 1)].item()

    def round_cuts(self, parts: int, whole: bool) -> set[float]:
        slack = max(SLACK, SLACK_ROWS / self.rows[-1])
        shares = (part / parts for part in range(1, parts) if slack <= part / parts <= 1 - slack)
        return {_roundest(self.at(share - slack), self.at(share + slack), whole) for share in shares}


def _margin(end: float, half_range: float, whole: bool) -> float:
    """How far past an end of the range its edge may lie: a tenth of the range, and never across zero."""
    margin = min((room for room in (half_range / 5, abs(end) / 4) if room), default=1.0)
    return max(int(margin), 1) if whole else margin


def _roundest(low: float, high: float, whole: bool) -> float:
    """A number with the fewest digits from `low` to `high`."""
    if not (isfinite(low) and isfinite(high)):
        return np.inf
    if low <= 0 <= high:
        return 0 if whole else 0.0
    largest = floor(log10(max(abs(low), abs(high))))
    middle = low + ((high - low) // 2 if whole else (high - low) / 2)
    for digits in range(-largest, 17 - largest):
        with suppress(OverflowError):  # rounded up past the largest number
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
