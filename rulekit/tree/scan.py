"""The best place to cut a count list in two. Learning a tree spends most of its time here."""

from typing import NamedTuple

import numpy as np

from rulekit.model.information import Bits, with_branches
from rulekit.tree.counts import CLASS_MASK, INDEX_BITS, CountList, class_of, code_of, weight_of
from rulekit.tree.criteria import SLACK, n_lg_n
from rulekit.tree.jit import inner

BY_RATIO = 0.0  # in place of a scale
NO_MERIT = -1.0  # below that of any split


class Sides(NamedTuple):
    """The two sides of a cut as it moves up a list, with a figure for each class."""

    lower: np.ndarray  # the weight on the lower side
    both: np.ndarray  # the weight on the two sides together
    terms: np.ndarray  # n lg n of the weight on the lower side, plus that of the upper


class Contest(NamedTuple):
    """The terms on which cuts compete."""

    start: Bits  # of the node, with every branch counted in but the two sides
    min_side: float
    scale: float  # a cut's merit is its gain in bits over this, or its gain ratio if this is BY_RATIO


class Found(NamedTuple):
    merit: float
    bits: Bits
    last: int  # the last position on the lower side
    tried: int  # the number of cuts allowed


@inner
def best_cut(values: CountList, sides: Sides, contest: Contest, table: np.ndarray) -> Found:
    """The caller sets `sides.both`, and `sides.lower` to the weight that is below every cut."""
    entries, weights = values
    cells = lower = whole = 0.0
    for c in range(len(sides.both)):
        sides.terms[c] = n_lg_n(sides.lower[c], table) + n_lg_n(sides.both[c] - sides.lower[c], table)
        cells += sides.terms[c]
        lower += sides.lower[c]
        whole += sides.both[c]
    least, most = contest.min_side - SLACK, whole - contest.min_side + SLACK
    by_gain = contest.scale > BY_RATIO
    best, best_bits, best_at, tried = NO_MERIT, Bits(0.0, 0.0), -1, 0
    last = len(entries) - 1
    counted = lower  # the part of `lower` that `sides` knows of
    new_value = False
    for i in range(last):
        # An unsigned index spares Numba's check for a negative one.
        entry, following = entries[np.uint64(i)], entries[np.uint64(i + 1)]
        weight = weight_of(entry, weights)
        lower += weight
        change = (entry ^ following) >> INDEX_BITS
        first_of_value = new_value
        new_value = change > CLASS_MASK
        if change == 0:
            continue
        allowed = new_value and least <= lower <= most
        tried += allowed
        # Fayyad and Irani: gain peaks where the class changes, or at the first or last cut allowed.
        if (
            change & CLASS_MASK == 0
            and first_of_value
            and by_gain
            and least <= lower - weight
            and lower + weight_of(following, weights) <= most
            and i + 1 < last
            and code_of(following) != code_of(entries[np.uint64(i + 2)])
        ):
            continue
        c = class_of(entry)
        sides.lower[c] = own = sides.lower[c] + (lower - counted)
        counted = lower
        term = n_lg_n(own, table) + n_lg_n(sides.both[c] - own, table)
        cells += term - sides.terms[c]
        sides.terms[c] = term
        if allowed:
            bits = with_branches(contest.start, n_lg_n(lower, table) + n_lg_n(whole - lower, table), cells)
            divisor = contest.scale if by_gain else bits.split_info
            if bits.gain > (best + SLACK) * divisor:
                best, best_bits, best_at = bits.gain / divisor, bits, i
    return Found(best, best_bits, best_at, tried)
