"""The column `time` as a few periods, and which of them to learn from and to score."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

import numpy as np

from rulekit.errors import OptionError
from rulekit.model.columns import Column, format_value

MAX_PERIODS = 36
MIN_PERIODS = 3  # with fewer months, say, the rows are shown by week
RANGES = 12  # for a column of numbers that has too many values to show each
UNDATED = "missing"
HOUR = 3_600_000_000  # in microseconds

# Text that sorts as time does, if it is all of one length: 2024-03, 2024Q1, 2024-W07, 2024-03-05 14:00.
PERIOD_TEXT = re.compile(r"\d{4}[-/ ._]?[HQMWP]?\d[-/\d: T.]*", re.IGNORECASE)


class Periods(NamedTuple):
    """Period p has the rows from `starts[p]` up to the next start. Rows with no time are numbered after the last."""

    column: str
    labels: tuple[str, ...]
    starts: np.ndarray  # on the scale of the column's Vector
    rows: np.ndarray

    @property
    def undated(self) -> int:
        return len(self.labels)

    def cuts(self, shares: list[float]) -> list[int]:
        """For each of these rising shares, the period before which about that share of the rows lie. All differ."""
        if len(shares) >= len(self.labels):
            raise OptionError(
                f"time needs at least {len(shares) + 1} periods to validate on the latest, and {self.column!r} "
                f"has {len(self.labels)}. "
                + ("Ask for fewer folds." if len(self.labels) > 1 else "Leave time out.")
            )
        before = (np.cumsum(self.rows) - self.rows) / self.rows.sum()
        cuts: list[int] = []
        for later, share in zip(reversed(range(len(shares))), shares, strict=True):
            first, stop = cuts[-1] + 1 if cuts else 1, len(self.labels) - later
            cuts.append(first + int(np.abs(before[first:stop] - share).argmin()))
        return cuts


class _Unit(NamedTuple):
    floor: Callable[[np.ndarray], np.ndarray]  # of datetime64 values: the start of each one's period
    label: Callable[[datetime], str]


def _months(size: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda times: (times.astype("M8[M]").astype(np.int64) // size * size).astype("M8[M]")


def _mondays(times: np.ndarray) -> np.ndarray:
    days = times.astype("M8[D]")
    return days - (days.astype(np.int64) + 3) % 7 * np.timedelta64(1, "D")  # day 0 was a Thursday


_MONTH = _Unit(_months(1), lambda on: f"{on.year:04}-{on.month:02}")
_LONGER = (
    _Unit(_months(3), lambda on: f"{on.year:04}-Q{on.month // 3 + 1}"),
    _Unit(_months(12), lambda on: f"{on.year:04}"),
)
_SHORTER = (
    _Unit(_mondays, lambda on: "{:04}-W{:02}".format(*on.isocalendar())),
    _Unit(lambda times: times.astype("M8[D]"), lambda on: on.date().isoformat()),
    _Unit(lambda times: times.astype("M8[h]"), lambda on: on.isoformat(" ", "minutes")),
)


def periods_of(column: Column, values: np.ndarray, rows: np.ndarray) -> Periods:
    """`values` ascend, on the scale of a Vector, and each has so many `rows`. Times may be taken an hour at a time."""
    _check_order(column)
    if column.categories is None and column.type in ("date", "datetime"):
        firsts, labels = _calendar(values.astype("M8[D]" if column.type == "date" else "M8[us]"), rows)
    else:
        shown = np.arange(len(values))
        if len(values) > MAX_PERIODS:
            before = (np.cumsum(rows) - rows) * RANGES // rows.sum()
            shown = np.unique(before, return_index=True)[1]
        named = (column.categories[value] if column.categories else value for value in values[shown].tolist())
        prefix = "from " if len(shown) < len(values) else ""
        firsts, labels = shown, [prefix + format_value(value) for value in named]
    return Periods(column.name, tuple(labels), values[firsts], np.add.reduceat(rows, firsts))


def _calendar(times: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Where each period starts among the times, and its label. Periods are months, unless too many or too few."""
    unit = _MONTH
    for longer in _LONGER:
        if len(np.unique(unit.floor(times))) > MAX_PERIODS:
            unit = longer
    if unit is _MONTH:
        for shorter in _SHORTER:
            starts = unit.floor(times)
            too_few = len(np.unique(starts)) < min(MIN_PERIODS, len(times))
            # Validation needs most of the rows to lie before the last period.
            top_heavy = rows[starts == starts[-1]].sum() > rows.sum() / 2
            if too_few or (
                top_heavy
                and np.ptp(times[starts == starts[-1]])
                and len(np.unique(shorter.floor(times))) <= MAX_PERIODS
            ):
                unit = shorter
    starts, firsts = np.unique(unit.floor(times), return_index=True)
    return firsts, [unit.label(start) for start in starts.astype("M8[us]").tolist()]


def _check_order(column: Column) -> None:
    if column.ordered or column.type not in ("text", "boolean"):
        return
    texts = [format_value(value) for value in column.categories or ()]
    odd = next(
        (text for text in texts if not PERIOD_TEXT.fullmatch(text) or len(text) != len(texts[0])), None
    )
    if odd is not None:
        raise OptionError(
            f"time needs values that are in order, but {column.name!r} holds text such as {odd!r}. "
            "Convert it to dates or numbers, or list its values in ordered."
        )
