"""The gain of a chosen cut's feature at other thresholds, for the report's chart."""

import numpy as np

from rulekit.tree.counts import SPECIAL, Block, class_of, code_of, weight_of
from rulekit.tree.criteria import SLACK, before_split, with_branch
from rulekit.tree.divide import Division
from rulekit.tree.jit import kernel
from rulekit.tree.nodes import NO_TRACE, SPECIAL_BRANCH
from rulekit.tree.scores import Search, Treatment, min_cut_side


@kernel
def trace_cuts(
    lists: Block,
    splits: np.ndarray,
    division: Division,
    search: Search,
    table: np.ndarray,
    traces: np.ndarray,
) -> None:
    """Gain and gain ratio at the chosen cut and at others, evenly spaced by weight if there are many."""
    _, all_entries, bounds, weights = lists
    measured, absent = division.measured, division.absent
    fractional = search.missing == Treatment.FRACTIONAL
    n_classes = measured.shape[1]
    known, below = np.empty(n_classes), np.empty(n_classes)  # `below` has no missing values
    lower, upper = np.empty(n_classes), np.empty(n_classes)
    for s in range(len(splits)):
        split = splits[s]
        if split.trace_row == NO_TRACE:
            continue
        entries, points = all_entries[bounds[0, s] : bounds[0, s + 1]], traces[split.trace_row]
        first = split.first_child
        unknown = 0.0
        for c in range(n_classes):
            below[c], known[c] = 0.0, 0.0
            for child in range(first, first + split.children):
                known[c] += measured[child, c]
            unknown += absent[s, c] if fractional else 0.0
        start, weight = before_split(known, unknown, table)
        if split.children > SPECIAL_BRANCH:
            start, _ = with_branch(start, measured[first + SPECIAL_BRANCH], table)
        min_side = min_cut_side(search, weight, n_classes) - SLACK

        n_gaps = 0
        for i in range(len(entries) - 1):
            n_gaps += code_of(entries[i]) != code_of(entries[i + 1])
        step = weight / (len(points) - 1) if n_gaps > len(points) else 0.0
        passed, due, n_points = 0.0, 0.0, 0
        for i in range(len(entries) - 1):
            low, high = code_of(entries[i]), code_of(entries[i + 1])
            below[class_of(entries[i])] += weight_of(entries[i], weights)
            passed += weight_of(entries[i], weights)
            if low == high or high >= SPECIAL or (passed < due and low != split.low):
                continue
            missing_below = split.commonest <= low if search.missing == Treatment.MODE else split.missing == 0
            for c in range(n_classes):
                lower[c] = below[c] + (absent[s, c] if missing_below and not fractional else 0.0)
                upper[c] = measured[first, c] + measured[first + 1, c] - lower[c]
            bits, lower_weight = with_branch(start, lower, table)
            bits, upper_weight = with_branch(bits, upper, table)
            has_room = n_points + (low < split.low) < len(points)  # one point is kept for the chosen cut
            if low == split.low or (min(lower_weight, upper_weight) >= min_side and has_room):
                point, gain = points[n_points], max(bits.gain, 0.0)
                point.low, point.high = low, high
                point.gain, point.gain_ratio = gain / (weight + unknown), gain / bits.split_info
                due, n_points = passed + step, n_points + 1
