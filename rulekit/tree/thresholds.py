"""Where a threshold lies in the gap between two neighbouring values. Always low <= threshold < high."""

from math import floor, inf, isinf, log10, nextafter

import numpy as np

from rulekit.model.columns import Column, Value
from rulekit.tree.features import Feature
from rulekit.tree.jit import each
from rulekit.tree.nodes import Kind, Nodes

MIDPOINT_SLACK = 1e-5  # of the gap: a value at the midpoint counts as below it, whatever the rounding

_POWERS_OF_TEN = [10**power for power in range(18, 0, -1)]
_CLOCK_UNITS = [86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000, 1000]


def _short_whole(low: int, high: int, units: list[int]) -> int:
    for unit in units:
        nearest = (low + high + unit - 1) // (2 * unit) * unit
        if low < nearest < high:
            return nearest
    return (low + high) // 2


def _short_number(low: float, high: float) -> float:
    if isinf(low) or isinf(high):
        if low != -inf:
            return low
        return 0.0 if high > 0 else min(float(floor(high) - 1), nextafter(high, -inf))
    middle = low / 2 + high / 2
    half = high / 2 - low / 2
    digits = -floor(log10(half)) - 2 if 0 < half < 1e306 else 0
    for places in range(digits, digits + 4):
        if low < (rounded := round(middle, places)) < high:
            return rounded + 0.0  # never -0.0
    return middle if low <= middle < high else low


def between(low: float, high: float, value_type: str, method: str) -> float:
    """The midpoint, or the shortest decimal inside the gap, which is whole for a whole-number column."""
    middle = low / 2 + high / 2
    if (
        method == "midpoint"
        and value_type in ("number", "integer")
        and low <= middle < high
        and abs(middle) < 2**52
    ):
        return int(middle) if value_type == "integer" and middle.is_integer() else middle
    if value_type == "number":
        return _short_number(low, high)
    units = {"integer": _POWERS_OF_TEN, "datetime": _CLOCK_UNITS}.get(value_type, [])
    return _short_whole(int(low), int(high), units)


def threshold(column: Column, low: float, last: float, high: float, method: str) -> Value:
    """The value to print for a cut in the gap from `low` to `high`. `last` is the table's last value below it."""
    if method in ("short", "midpoint") or last == -inf:
        last = between(low, high, column.type, method)
    return column.from_scalar(last)


def _midpoint_codes(feature: Feature, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each gap, the code of the greatest value in the whole table that is at most its midpoint."""
    if feature.levels is None or feature.binned:
        return (low + high - 1) // 2
    levels = feature.levels()
    lower, upper = levels[low], levels[high]
    if levels.dtype.kind == "i":
        middle = (lower >> 1) + (upper >> 1) + (lower & upper & 1)
    else:
        middle = np.where(np.isinf(lower), lower, lower + (upper / 2 - lower / 2) * (1 + 2 * MIDPOINT_SLACK))
    return np.minimum(levels.searchsorted(middle, "right"), high) - 1


def centre_cuts(tree: Nodes, features: tuple[Feature, ...]) -> None:
    """Move each cut to the middle of its gap, which decides where the rows of other nodes would go."""
    splits = tree.splits
    wide = np.flatnonzero((splits["kind"] == Kind.CUT) & (splits["high"] - splits["low"] > 1))
    tested, low, high = splits["feature"][wide], splits["low"][wide], splits["high"][wide]

    @np.errstate(all="ignore")
    def centre(f: int) -> None:
        mine = tested == f
        splits["cut"][wide[mine]] = _midpoint_codes(features[f], low[mine], high[mine])

    used = set(tested.tolist())
    each(centre, used, len(used) * int(tree.weights[0].sum()))
