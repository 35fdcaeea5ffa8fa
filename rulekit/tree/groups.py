"""The best way to put a column's categories in two groups."""

from math import lgamma, log, log2
from typing import Any, NamedTuple

import numpy as np

from rulekit.tree.counts import CODE_SHIFT, INDEX_BITS, MISSING, CountList, class_of, code_of, weight_of
from rulekit.tree.criteria import SLACK, before_split, with_branch
from rulekit.tree.jit import inner
from rulekit.tree.nodes import BRANCH, CODE
from rulekit.tree.scan import Contest, Sides, best_cut

MAX_ORDERS = 12  # a long tail is ordered by so many classes at most, none of them lighter than the average
# With more, parting one from the rest gains too little to notice, so they are halved first.
MANY_CLASSES = 128
TIED = 1e-12  # shares this close differ only by the order of their sums


class Grouping(NamedTuple):
    """Room to group the values of one count list. A cell is all the entries of one value and class."""

    cells: np.ndarray  # per cell: its first entry
    weights: np.ndarray  # per cell
    firsts: np.ndarray  # per value: its first cell
    shares: np.ndarray  # per value: the share of its weight that has the class being tried
    order: np.ndarray  # the values, by that share
    ranked: np.ndarray  # the cells as a count list in that order, with ranks for codes
    row_weights: np.ndarray  # per class: the mean weight of a real row


@inner
def _sort(order: np.ndarray, keys: np.ndarray) -> None:
    """Shell sort of positions by key, then by position. It compiles far sooner than np.argsort."""
    gap = len(order)
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for i in range(gap, len(order)):
            item, j = order[i], i
            while j >= gap:
                other = order[j - gap]
                if keys[other] < keys[item] or (keys[other] == keys[item] and other < item):
                    break
                order[j] = other
                j -= gap
            order[j] = item


@inner
def _stands_out(mine: float, rows: float, usual: float, n_values: int) -> bool:
    """Whether a value's share of a class is further from the usual share than chance would put any value's."""
    bits = 0.0
    if mine > SLACK:
        bits += mine * log2(mine / (rows * usual))
    if rows - mine > SLACK:
        bits += (rows - mine) * log2((rows - mine) / (rows * (1 - usual)))
    return bits >= log2(n_values)


@inner
def _real_gain(lower: CountList, row_weights: np.ndarray, sides: Sides, table: np.ndarray) -> float:
    """The bits that a cut gains among real rows, whatever the classes weigh. `lower` holds its lower side."""
    below, rest = sides.lower, sides.terms
    for c in range(len(rest)):
        below[c], rest[c] = 0.0, sides.both[c] / row_weights[c]
    bits, _ = before_split(rest, 0.0, table)
    for entry in lower.entries:
        rows = weight_of(entry, lower.weights) / row_weights[class_of(entry)]
        below[class_of(entry)] += rows
        rest[class_of(entry)] -= rows
    bits, _ = with_branch(bits, below, table)
    bits, _ = with_branch(bits, rest, table)
    return bits.gain


@inner
def score_groups(
    values: CountList,
    room: Grouping,
    sides: Sides,
    contest: Contest,
    table: np.ndarray,
    score: Any,
    routes: np.ndarray,
) -> None:
    """Order the values by their share of a class and cut that order in two: exact for two classes.

    A grouping pays a penalty of the bits that it takes to name it. In a long-tailed column, a few values cost
    less to name than half of them, and a second order is tried in which the values that do not stand out stay
    together. So rare values are placed by their own few rows only if that pays, as it does in a look-up table.

    The caller sets `sides.both`. Unless `routes` is empty, it receives each value's code and branch.
    """
    cells, weights, firsts, shares, order, ranked, row_weights = room

    # Merge the entries into cells.
    n_cells = n_values = 0
    previous, run = -1, 0.0
    for entry in values.entries:
        if entry >> INDEX_BITS != previous:
            if code_of(entry) != code_of(previous << INDEX_BITS):
                firsts[n_values] = n_cells
                n_values += 1
            previous, run = entry >> INDEX_BITS, 0.0
            cells[n_cells] = entry
            n_cells += 1
        run += weight_of(entry, values.weights)
        weights[n_cells - 1] = run
    firsts[n_values] = n_cells
    score.values = n_values
    if n_values < 2:
        return

    n_classes, whole, rows = 0, 0.0, 0.0
    for c in range(len(sides.both)):
        n_classes += sides.both[c] > SLACK
        whole += sides.both[c]
        rows += sides.both[c] / row_weights[c]
    any_grouping = n_values - 1 + log2(1 - 0.5 ** float(n_values - 1))  # lg of the number of groupings
    score.penalty = any_grouping
    best, n_tried, passed = -np.inf, 0, 0.0
    sparing = score.long_tailed and n_classes > MAX_ORDERS
    halving = score.long_tailed and n_classes > MANY_CLASSES
    for c in range(len(sides.both)):
        passed += sides.both[c]
        if sides.both[c] <= SLACK:
            continue
        if halving:
            if n_tried or passed + sides.both[c] < whole / 2:
                continue
        elif sparing and (n_tried == MAX_ORDERS or sides.both[c] < whole / n_classes - SLACK):
            continue
        n_tried += 1
        # The values are ordered by their share of the classes from `first` to `c`.
        first, weight, usual = 0 if halving else c, 0.0, 0.0
        for other in range(first, c + 1):
            weight += sides.both[other]
            usual += sides.both[other] / row_weights[other] / rows
        for pooled in range(1 + score.long_tailed):
            for v in range(n_values):
                mine = everyone = my_rows = own_rows = 0.0
                for cell in range(firsts[v], firsts[v + 1]):
                    actual = class_of(cells[cell])
                    everyone += weights[cell]
                    own_rows += weights[cell] / row_weights[actual]
                    if first <= actual <= c:
                        mine += weights[cell]
                        my_rows += weights[cell] / row_weights[actual]
                order[v], shares[v] = v, mine / everyone
                if pooled and not _stands_out(my_rows, own_rows, usual, n_values):
                    shares[v] = weight / whole
            _sort(order[:n_values], shares)

            at = code = 0
            for rank in range(n_values):
                # No cut may part the values of a long tail that have one share.
                if rank and not (score.long_tailed and shares[order[rank]] - shares[order[rank - 1]] < TIED):
                    code = rank
                for cell in range(firsts[order[rank]], firsts[order[rank] + 1]):
                    ranked[at] = code << CODE_SHIFT | class_of(cells[cell]) << INDEX_BITS | cell
                    at += 1
            for other in range(len(sides.lower)):
                sides.lower[other] = 0.0
            found = best_cut(CountList(ranked[:n_cells], weights), sides, contest, table)
            if found.last < 0:
                continue

            n_lower, penalty, merit = code_of(ranked[found.last + 1]), any_grouping, found.merit
            if score.long_tailed:
                subsets = lgamma(n_values + 1.0) - lgamma(n_lower + 1.0) - lgamma(n_values - n_lower + 1.0)
                penalty = min(any_grouping, subsets / log(2.0) + log2(n_values))
                # Weights magnify what chance gains, so it is the real rows that must pay the penalty.
                real = _real_gain(CountList(ranked[: found.last + 1], weights), row_weights, sides, table)
                merit = (real - penalty) / contest.scale
                if merit <= 0:
                    penalty *= max(found.bits.gain / max(real, SLACK), 1.0)
            if merit > best + SLACK:
                best, score.penalty = merit, penalty
                score.gain, score.split_info = found.bits
                for rank in range(min(n_values, len(routes))):
                    v = order[rank]
                    routes[v, CODE], routes[v, BRANCH] = code_of(cells[firsts[v]]), rank >= n_lower
        if n_classes <= 2 or n_values == 2:  # any other class gives the same order, reversed
            break
    if code_of(cells[n_cells - 1]) == MISSING and len(routes):
        score.missing = routes[n_values - 1, BRANCH]
