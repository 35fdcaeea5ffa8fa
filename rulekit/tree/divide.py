"""Applying chosen splits to their own count lists: the branches' class weights, and the gain at other cuts."""

import numpy as np

from rulekit.tree.counts import MISSING, SPECIAL, class_of, code_of, weight_of
from rulekit.tree.criteria import SLACK, n_lg_n
from rulekit.tree.jit import kernel
from rulekit.tree.nodes import NO_BRANCH, branch_of
from rulekit.tree.search import (
    COMMONEST,
    CUT,
    FRACTIONAL,
    GROUPS,
    HEAVIEST,
    MODE,
    VALUES,
    Search,
    min_cut_side,
    weighted_entropy,
)

SPREAD = -1  # in place of an entry's branch: a fractional row


@kernel
def gather_lists(
    entries: np.ndarray,
    first: int,
    end: int,
    splits: np.ndarray,
    starts: np.ndarray,
    bounds: np.ndarray,
    gathered: np.ndarray,
) -> None:
    """For each split s of a feature from `first` to `end`, copy the list at `starts[s]` to its `bounds`."""
    for s in range(len(splits)):
        source, target = entries[starts[s] :], gathered[bounds[s] : bounds[s + 1]]
        for i in range(len(target) if first <= splits[s].feature < end else 0):
            target[i] = source[i]


@kernel
def divide(
    entries: np.ndarray,
    bounds: np.ndarray,
    weights: np.ndarray,
    splits: np.ndarray,
    given_routes: np.ndarray,
    fractional: bool,
    branches: np.ndarray,
    routes: np.ndarray,
    measured: np.ndarray,
    absent: np.ndarray,
) -> tuple[int, int]:
    """Send each entry down its split, giving a new branch to any value that has none.

    Completes the splits, whose children and routes are numbered from 0. Returns how many there are of each.
    """
    n_children = n_routes = 0
    for s in range(len(splits)):
        split = splits[s]
        first_route, children = n_routes, 0 if split.kind == VALUES and not split.routes else split.children
        split.low, split.high = -1, SPECIAL
        code = branch = commonest = -1
        for i in range(bounds[s], bounds[s + 1]):
            entry = entries[i]
            if code_of(entry) != code:
                code = code_of(entry)
                branch = branch_of(split, given_routes, code)
                if code == MISSING and fractional:
                    branch = SPREAD
                elif branch == COMMONEST:
                    branch = commonest
                elif branch == NO_BRANCH:
                    branch, children = children, children + 1
                if code == MISSING:
                    split.missing = HEAVIEST if fractional else branch
                elif split.kind in (GROUPS, VALUES) or (split.kind == CUT and code == SPECIAL):
                    routes[n_routes, 0], routes[n_routes, 1] = code, branch
                    n_routes += 1
                elif branch == 0:
                    split.low = code
                else:
                    split.high = min(split.high, code)
                if code == split.commonest:
                    commonest = branch
            branches[i] = branch
            if branch != SPREAD:
                measured[n_children + branch, class_of(entry)] += weight_of(entry, weights)
            if code == MISSING:
                absent[s, class_of(entry)] += weight_of(entry, weights)

        heaviest, most = 0, 0.0
        for branch in range(2 if split.kind == CUT else children):
            weight = 0.0
            for part in measured[n_children + branch]:
                weight += part
            if weight > most + SLACK:
                heaviest, most = branch, weight
        if split.missing == HEAVIEST or fractional:
            split.missing = heaviest
        if split.kind == GROUPS and split.other == NO_BRANCH:
            # Unseen values take the larger side, unless it holds nothing but missing values.
            split.other = routes[first_route, 1]
            for route in range(first_route, n_routes):
                if routes[route, 1] == heaviest:
                    split.other = heaviest
        split.first_child, split.children = n_children, children
        split.first_route, split.routes = first_route, n_routes - first_route
        n_children += children
    return n_children, n_routes


@kernel
def trace_cuts(
    entries: np.ndarray,
    bounds: np.ndarray,
    weights: np.ndarray,
    splits: np.ndarray,
    measured: np.ndarray,
    absent: np.ndarray,
    search: Search,
    table: np.ndarray,
    traces: np.ndarray,
) -> None:
    """Gain and gain ratio at the chosen cut and at others, evenly spaced by weight if there are many."""
    sides = np.empty((4, measured.shape[1]))
    lower, upper, below, known = sides[0], sides[1], sides[2], sides[3]
    for s in range(len(splits)):
        split = splits[s]
        if split.trace_row < 0:
            continue
        values, points, first = entries[bounds[s] : bounds[s + 1]], traces[split.trace_row], split.first_child
        unknown = 0.0
        for c in range(len(known)):
            below[c], known[c] = 0.0, 0.0
            for child in range(first, first + split.children):
                known[c] += measured[child, c]
            unknown += absent[s, c] if search.missing == FRACTIONAL else 0.0
        weight, before = weighted_entropy(known, table)
        special, special_bits = (
            weighted_entropy(measured[first + 2], table) if split.children > 2 else (0.0, 0.0)
        )
        outcomes = n_lg_n(weight + unknown, table) - n_lg_n(unknown, table) - n_lg_n(special, table)
        min_side = min_cut_side(search, weight, len(known)) - SLACK
        gaps = 0
        for i in range(len(values) - 1):
            gaps += code_of(values[i]) != code_of(values[i + 1])
        step = weight / (len(points) - 1) if gaps > len(points) else 0.0
        passed, due, n_points = 0.0, 0.0, 0
        for i in range(len(values) - 1):
            low, high = code_of(values[i]), code_of(values[i + 1])
            below[class_of(values[i])] += weight_of(values[i], weights)
            passed += weight_of(values[i], weights)
            if low == high or high >= SPECIAL or (passed < due and low != split.low):
                continue
            joins = split.commonest <= low if search.missing == MODE else split.missing == 0
            for c in range(len(known)):
                lower[c] = below[c] + (absent[s, c] if joins and search.missing != FRACTIONAL else 0.0)
                upper[c] = measured[first, c] + measured[first + 1, c] - lower[c]
            left, left_bits = weighted_entropy(lower, table)
            right, right_bits = weighted_entropy(upper, table)
            if low == split.low or (
                min(left, right) >= min_side and n_points + (low < split.low) < len(points)
            ):
                gain = max(before - special_bits - left_bits - right_bits, 0.0)
                point = points[n_points]
                point.low, point.high, point.gain = low, high, gain / (weight + unknown)
                point.gain_ratio = gain / (outcomes - n_lg_n(left, table) - n_lg_n(right, table))
                due, n_points = passed + step, n_points + 1
