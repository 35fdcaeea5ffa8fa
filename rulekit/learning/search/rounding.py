"""Round thresholds: of those that are about as good, the one that a person would have chosen."""

from collections.abc import Collection, Iterator
from datetime import date, timedelta
from math import floor, isinf, log10

import numpy as np

from rulekit.model.columns import Column, Value
from rulekit.tree.thresholds import between

DAY = 86_400_000_000  # in microseconds, as are the units below
CLOCK_UNITS = (DAY, 3_600_000_000, 60_000_000, 1_000_000, 1000, 1)
CALENDAR_MONTHS = (120, 12, 3, 1)  # a date is round if it ends a decade, a year, a quarter or a month
DIGITS = 17  # that a float can tell apart
LARGEST = 10**308
EPOCH = date(1970, 1, 1)

Scalar = int | float


def round_threshold(
    column: Column, values: np.ndarray, losses: np.ndarray, tolerance: float, used: Collection[Scalar] = ()
) -> Value:
    """The roundest threshold whose loss is within `tolerance` of the least, with none worse on the way to it.

    `values` are distinct and ascending, on the scale of a Vector. `losses[i]` is the loss of a threshold from
    `values[i]` up to `values[i + 1]`, and is infinite where none may lie. A threshold that is in `used` wins
    over a rounder one, so that a list does not cut one column at both 88 and 90.
    """
    least = losses.min()
    tied = np.flatnonzero(losses <= least + 1e-9)
    best = int(tied[len(tied) // 2])
    worse = np.flatnonzero(losses > least + tolerance + 1e-9)
    first = int(worse[worse < best].max(initial=-1)) + 1
    end = int(worse[worse > best].min(initial=len(losses)))
    low, high = values[first].item(), values[end].item()
    aim = between(values[best].item(), values[best + 1].item(), column.type, "short")

    if familiar := [threshold for threshold in used if low <= threshold < high]:
        return column.from_scalar(min(familiar, key=lambda threshold: (abs(threshold - aim), threshold)))
    if isinf(low) or isinf(high):
        return column.from_scalar(aim)
    # In one wide gap the lower value is no better than any other, and leaves new rows no margin.
    margin = end - first == 1
    for candidates in _ever_less_round(column, aim, low, high):
        inside = [c for c in candidates if low < c < high]
        if low in candidates and (not margin or (high in candidates and not inside)):
            inside.append(low)
        if inside:
            return column.from_scalar(min(inside, key=lambda c: (abs(c - aim), c)))
    return column.from_scalar(aim)


def _ever_less_round(column: Column, aim: Scalar, low: Scalar, high: Scalar) -> Iterator[list[Scalar]]:
    """For each unit from the largest down, its multiples on either side of `aim`."""
    if column.type == "date":
        yield from (_month_ends(int(aim), months) for months in CALENDAR_MONTHS)
        yield [aim]
    elif column.type == "datetime":
        for months in CALENDAR_MONTHS:
            yield [(day + 1) * DAY for day in _month_ends(int(aim) // DAY, months)]
        yield from ([aim // unit * unit, (aim // unit + 1) * unit] for unit in CLOCK_UNITS)
    else:
        whole = column.type == "integer"
        top = floor(log10(max(abs(low), abs(high))))
        # In whole numbers, since floats would give 0.30000000000000004.
        numerator, denominator = aim.as_integer_ratio()
        for power in range(top + 1, -1 if whole else top - DIGITS, -1):
            for parts in (1,) if whole and power == 0 else (1, 2):
                up, down = 10 ** max(power, 0), 10 ** max(-power, 0) * parts
                below = numerator * down // (denominator * up)
                tops = [count * up for count in (below, below + 1) if abs(count) * up < LARGEST * down]
                yield [multiple // down if whole else multiple / down for multiple in tops]


def _month_ends(day: int, months: int) -> list[Scalar]:
    """The last days of the period of this many months that holds a day, and of the period before."""
    on = EPOCH + timedelta(days=day)
    start = (on.year * 12 + on.month - 1) // months * months
    firsts = [date(at // 12, at % 12 + 1, 1) for at in (start, start + months) if 12 < at < 120_000]
    return [(first - EPOCH).days - 1 for first in firsts]
