"""Telling a change from chance."""

from collections.abc import Sequence
from math import copysign, log, sqrt
from statistics import NormalDist
from typing import NamedTuple

YATES = 0.5  # rows taken off a change, because counts come in whole rows
EMPTY_CELL_ROWS = 0.5  # stands for no rows in the PSI, whose logarithm needs some


class Rate(NamedTuple):
    """A share, and the number of rows that it was measured on."""

    share: float
    rows: float

    @classmethod
    def of(cls, part: float, whole: float, rows: float | None = None) -> "Rate":
        """`rows` is for parts that are weights."""
        return cls(float(part / whole), float(whole if rows is None else rows)) if whole else cls(0.0, 0.0)

    @property
    def rest(self) -> "Rate":
        return Rate(1 - self.share, self.rows)


def deviation(before: Rate, now: Rate, correction: float = YATES) -> float:
    """By how many standard deviations a share has changed: the root of the G statistic.

    Unlike the usual z test, it stays true for shares near 0 and for a handful of rows.
    """
    if not before.rows or not now.rows:
        return 0.0
    pooled = (before.share * before.rows + now.share * now.rows) / (before.rows + now.rows)
    excess = (now.share - pooled) * now.rows
    if abs(excess) <= max(correction, 1e-9):
        return 0.0
    excess -= copysign(correction, excess)
    g = 0.0
    for rows, extra in ((now.rows, excess), (before.rows, -excess)):
        for expected, more in ((pooled * rows, extra), ((1 - pooled) * rows, -extra)):
            if expected > 0 and (observed := expected + more) > 0:
                g += 2 * observed * log(observed / expected)
    return sqrt(max(g, 0.0))


def bar(risk: float) -> float:
    """The deviation that chance passes, in one direction, with this probability."""
    return -NormalDist().inv_cdf(risk)


def chi_square_bar(degrees: int, deviations: float) -> float:
    """The chi-square that is as rare as so many standard deviations, by Wilson and Hilferty's cube root."""
    variance = 2 / (9 * degrees)
    return degrees * (1 - variance + deviations * sqrt(variance)) ** 3


def psi(before: Sequence[float], after: Sequence[float]) -> float:
    """The population stability index of two sets of counts: (q - p) ln(q / p), summed over their shares."""
    rows_before, rows_after = sum(before), sum(after)
    index = 0.0
    for old, new in zip(before, after, strict=True):
        if old or new:
            p, q = old / rows_before, new / rows_after
            # A rule too small to expect any rows has not drifted by getting none.
            p, q = p or min(q, EMPTY_CELL_ROWS / rows_before), q or min(p, EMPTY_CELL_ROWS / rows_after)
            index += (q - p) * log(q / p)
    return index


def differ(before: Sequence[float], after: Sequence[float], deviations: float) -> bool:
    """Whether two sets of counts differ in their shares by more than chance, by the G test."""
    rows = sum(before) + sum(after)
    sizes = [old + new for old, new in zip(before, after, strict=True)]
    degrees = sum(map(bool, sizes)) - 1
    g = 0.0
    for counts in (before, after):
        share = sum(counts) / rows
        g += sum(2 * n * log(n / (size * share)) for n, size in zip(counts, sizes, strict=True) if n)
    return degrees > 0 and g > chi_square_bar(degrees, deviations)
