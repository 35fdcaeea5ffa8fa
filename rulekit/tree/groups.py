"""The best way to put a column's categories in two groups."""

from math import log2
from typing import Any, NamedTuple

import numpy as np

from rulekit.tree.counts import CODE_SHIFT, INDEX_BITS, MISSING, CountList, class_of, code_of, weight_of
from rulekit.tree.criteria import SLACK
from rulekit.tree.jit import inner
from rulekit.tree.nodes import BRANCH, CODE
from rulekit.tree.scan import NO_MERIT, Contest, Sides, best_cut


class Grouping(NamedTuple):
    """Room to group the values of one count list. A cell is all the entries of one value and class."""

    cells: np.ndarray  # per cell: its first entry
    weights: np.ndarray  # per cell
    firsts: np.ndarray  # per value: its first cell
    shares: np.ndarray  # per value: the share of its weight that has the class being tried
    order: np.ndarray  # the values, by that share
    ranked: np.ndarray  # the cells as a count list in that order, with ranks for codes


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

    The caller sets `sides.both`. Unless `routes` is empty, it receives each value's code and branch.
    """
    cells, weights, firsts, shares, order, ranked = room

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

    n_classes = 0
    for weight in sides.both:
        n_classes += weight > SLACK
    best = NO_MERIT
    for c in range(len(sides.both)):
        if sides.both[c] <= SLACK:
            continue
        for v in range(n_values):
            mine = everyone = 0.0
            for cell in range(firsts[v], firsts[v + 1]):
                everyone += weights[cell]
                mine += weights[cell] if class_of(cells[cell]) == c else 0.0
            order[v], shares[v] = v, mine / everyone
        _sort(order[:n_values], shares)
        at = 0
        for rank in range(n_values):
            for cell in range(firsts[order[rank]], firsts[order[rank] + 1]):
                ranked[at] = rank << CODE_SHIFT | class_of(cells[cell]) << INDEX_BITS | cell
                at += 1
        for other in range(len(sides.lower)):
            sides.lower[other] = 0.0
        found = best_cut(CountList(ranked[:n_cells], weights), sides, contest, table)
        if found.merit > best + SLACK:
            best = found.merit
            score.gain, score.split_info = found.bits
            for rank in range(min(n_values, len(routes))):
                v = order[rank]
                routes[v, CODE] = code_of(cells[firsts[v]])
                routes[v, BRANCH] = rank > code_of(ranked[found.last])
        if n_classes <= 2 or n_values == 2:  # any other class gives the same order, reversed
            break
    if code_of(cells[n_cells - 1]) == MISSING and len(routes):
        score.missing = routes[n_values - 1, BRANCH]
    score.penalty = n_values - 1 + log2(1 - 0.5 ** float(n_values - 1))  # lg of the number of groupings
