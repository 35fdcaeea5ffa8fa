"""The best split that one column offers at one node, found from its count list."""

from math import log2
from typing import Any, NamedTuple

import numpy as np

from rulekit.tree.counts import (
    CLASS_MASK,
    CODE_SHIFT,
    INDEX_BITS,
    MISSING,
    SPECIAL,
    class_of,
    code_of,
    weight_of,
)
from rulekit.tree.criteria import SLACK, n_lg_n
from rulekit.tree.jit import inner, kernel, record

# Kinds of split.
CUT, GROUPS, VALUES, PRESENCE, UNSCORED = range(5)
# Treatments of missing values.
LEARNED, FRACTIONAL, MODE = range(3)
# Where missing values go, when not down a numbered branch.
OWN_BRANCH, HEAVIEST, COMMONEST = -1, -2, -3

MAX_MIN_SPLIT = 25  # Release 8 asks a tenth of a class's mean weight on each side of a cut, up to this

SCORE = record(
    gain="f8",
    penalty="f8",
    split_info="f8",  # 0 if the column offers no split
    kind="i4",
    cut="i4",  # the last code on the lower side
    missing="i4",
    commonest="i4",
    values="i4",  # distinct codes at the node, for GROUPS and VALUES
)


class Search(NamedTuple):
    min_cases: float
    missing: int
    cut_by_ratio: bool
    release_8: bool  # cuts and groupings pay a penalty, and a cut leaves a larger minimum on each side


# Rows of the scratch space, each a weight per class.
KNOWN, ABSENT, CODES, LEFT, TOTAL, TERMS = range(6)


@inner
def weighted_entropy(weights: np.ndarray, table: np.ndarray) -> tuple[float, float]:
    """The total weight, and that times its entropy."""
    total = parts = 0.0
    for weight in weights:
        total += weight
        parts += n_lg_n(weight, table)
    return total, n_lg_n(total, table) - parts


@inner
def min_cut_side(search: Search, known: float, n_classes: int) -> float:
    return max(search.min_cases, min(0.1 * known / n_classes, MAX_MIN_SPLIT) if search.release_8 else 0.0)


@inner
def _scan(
    entries: np.ndarray,
    weights: np.ndarray,
    work: np.ndarray,
    table: np.ndarray,
    min_side: float,
    before: float,
    outcomes: float,
    scale: float,
) -> tuple[float, float, float, int, int]:
    """The best place to cut a count list in two, with work[LEFT] of work[TOTAL] already on the lower side.

    Gain in bits is `before` less the sides' bits; split information is `outcomes` less their n lg n. A cut is
    judged by gain / scale, or by gain ratio if scale is 0. Returns that merit, both figures in bits, the last
    position on the lower side, and the number of cuts allowed.
    """
    left, total, terms = work[LEFT], work[TOTAL], work[TERMS]
    parts = lower = whole = 0.0
    for c in range(len(total)):
        terms[c] = n_lg_n(left[c], table) + n_lg_n(total[c] - left[c], table)
        parts += terms[c]
        lower += left[c]
        whole += total[c]
    least, most = min_side - SLACK, whole - min_side + SLACK
    best, best_gain, best_split, best_at, tried = -1.0, 0.0, 0.0, -1, 0
    last = len(entries) - 1
    counted = lower
    previous = 0
    for i in range(last):
        entry, following = entries[np.uint64(i)], entries[np.uint64(i + 1)]
        weight = weight_of(entry, weights)
        lower += weight
        change = (entry ^ following) >> INDEX_BITS
        alone, previous = previous > CLASS_MASK, change
        if change == 0:
            continue
        allowed = change > CLASS_MASK and least <= lower <= most
        tried += allowed
        # Fayyad and Irani: gain peaks where the class changes, or at the first or last cut allowed.
        if (
            change & CLASS_MASK == 0
            and alone
            and scale > 0
            and least <= lower - weight
            and lower + weight_of(following, weights) <= most
            and i + 1 < last
            and code_of(following) != code_of(entries[np.uint64(i + 2)])
        ):
            continue
        c = class_of(entry)
        left[c] = own = left[c] + (lower - counted)
        counted = lower
        term = n_lg_n(own, table) + n_lg_n(total[c] - own, table)
        parts += term - terms[c]
        terms[c] = term
        if allowed:
            sides = n_lg_n(lower, table) + n_lg_n(whole - lower, table)
            gain = before - sides + parts
            divisor = scale if scale > 0 else outcomes - sides
            if gain > (best + SLACK) * divisor:
                best, best_gain, best_split, best_at = gain / divisor, gain, outcomes - sides, i
    return best, best_gain, best_split, best_at, tried


@inner
def _take_tail(entries: np.ndarray, end: int, code: int, weights: np.ndarray, into: np.ndarray) -> int:
    """Sum by class the entries with this code that come just before `end`, and return where they start."""
    for c in range(len(into)):
        into[c] = 0.0
    while end > 0 and code_of(entries[end - 1]) == code:
        end -= 1
        into[class_of(entries[end])] += weight_of(entries[end], weights)
    return end


@inner
def _fill(entries: np.ndarray, known: int, weights: np.ndarray, filled: np.ndarray) -> int:
    """Copy a count list with its missing values set to the commonest value, and return that value's code."""
    best, best_end, run = 0.0, 0, 0.0
    for i in range(known):
        run += weight_of(entries[i], weights)
        if i + 1 == known or code_of(entries[i]) != code_of(entries[i + 1]):
            if run > best + SLACK:
                best, best_end = run, i + 1
            run = 0.0
    commonest, absent = code_of(entries[best_end - 1]), len(entries) - known
    for i in range(known):
        filled[i if i < best_end else i + absent] = entries[i]
    for i in range(absent):
        filled[best_end + i] = entries[known + i] - ((MISSING - commonest) << CODE_SHIFT)
    return commonest


@inner
def _score_cut(
    entries: np.ndarray,
    weights: np.ndarray,
    work: np.ndarray,
    table: np.ndarray,
    search: Search,
    whole: float,
    unknown: float,
    score: Any,
) -> None:
    """Special codes take a third branch. Missing values still in the list try each side, and one alone."""
    known, before = weighted_entropy(work[KNOWN], table)
    present = _take_tail(entries, len(entries), MISSING, weights, work[ABSENT])
    ordinary = _take_tail(entries, present, SPECIAL, weights, work[CODES])
    special, special_bits = weighted_entropy(work[CODES], table)
    outcomes = n_lg_n(whole, table) - n_lg_n(unknown, table) - n_lg_n(special, table)
    min_side = min_cut_side(search, known, work.shape[1])
    scale = 0.0 if search.cut_by_ratio else whole
    has_missing = present < len(entries)
    best, tried = -1.0, 0
    for side in range(1 + has_missing):
        for c in range(work.shape[1]):
            work[TOTAL, c] = work[KNOWN, c] - work[CODES, c]
            work[LEFT, c] = work[ABSENT, c] if side == 0 else 0.0
        merit, gain, split, at, cuts = _scan(
            entries[:ordinary], weights, work, table, min_side, before - special_bits, outcomes, scale
        )
        tried += cuts
        if merit > best + SLACK:
            best, score.gain, score.split_info, score.cut = merit, gain, split, code_of(entries[at])
            if has_missing:
                score.missing = side
    if has_missing:
        for c in range(work.shape[1]):
            work[TOTAL, c] = work[KNOWN, c] - work[ABSENT, c]
        absent, absent_bits = weighted_entropy(work[ABSENT], table)
        rest, rest_bits = weighted_entropy(work[TOTAL], table)
        if min(absent, rest) >= search.min_cases - SLACK:
            tried += 1
            gain = before - absent_bits - rest_bits
            split = n_lg_n(whole, table) - n_lg_n(absent, table) - n_lg_n(rest, table)
            if gain / (scale if scale > 0 else split) > best - SLACK:
                score.gain, score.split_info, score.kind, score.missing = gain, split, PRESENCE, 1
    if search.release_8 and not search.cut_by_ratio and tried:
        score.penalty = log2(tried)


@inner
def _score_values(
    entries: np.ndarray,
    weights: np.ndarray,
    work: np.ndarray,
    table: np.ndarray,
    search: Search,
    outcomes: float,
    score: Any,
) -> None:
    gain = weighted_entropy(work[KNOWN], table)[1]
    end, large = len(entries), 0
    while end > 0:
        end = _take_tail(entries, end, code_of(entries[end - 1]), weights, work[LEFT])
        weight, bits = weighted_entropy(work[LEFT], table)
        gain -= bits
        outcomes -= n_lg_n(weight, table)
        large += weight >= search.min_cases - SLACK
        score.values += 1
    if large >= 2:
        score.gain, score.split_info = gain, outcomes
    if code_of(entries[len(entries) - 1]) == MISSING:
        score.missing = OWN_BRANCH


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
def _score_groups(
    entries: np.ndarray,
    weights: np.ndarray,
    work: np.ndarray,
    table: np.ndarray,
    search: Search,
    whole: float,
    outcomes: float,
    ints: np.ndarray,
    floats: np.ndarray,
    routes: np.ndarray,
    score: Any,
) -> None:
    """Order the values by their share of a class and cut that order in two: exact for two classes."""
    cells, firsts, order, ranked = ints[1], ints[2], ints[3], ints[4]
    cell_weights, shares = floats[0], floats[1]
    n_cells = n_values = 0
    previous, run = -1, 0.0
    for entry in entries:
        if entry >> INDEX_BITS != previous:
            if code_of(entry) != code_of(previous << INDEX_BITS):
                firsts[n_values] = n_cells
                n_values += 1
            previous, run = entry >> INDEX_BITS, 0.0
            cells[n_cells] = entry
            n_cells += 1
        run += weight_of(entry, weights)
        cell_weights[n_cells - 1] = run
    firsts[n_values] = n_cells
    score.values = n_values
    if n_values < 2:
        return

    before = weighted_entropy(work[KNOWN], table)[1]
    n_classes = 0
    for weight in work[KNOWN]:
        n_classes += weight > SLACK
    best = -1.0
    for c in range(work.shape[1]):
        if work[KNOWN, c] <= SLACK:
            continue
        for v in range(n_values):
            mine = everyone = 0.0
            for cell in range(firsts[v], firsts[v + 1]):
                everyone += cell_weights[cell]
                mine += cell_weights[cell] if class_of(cells[cell]) == c else 0.0
            order[v], shares[v] = v, mine / everyone
        _sort(order[:n_values], shares)
        at = 0
        for rank in range(n_values):
            for cell in range(firsts[order[rank]], firsts[order[rank] + 1]):
                ranked[at] = rank << CODE_SHIFT | class_of(cells[cell]) << INDEX_BITS | cell
                at += 1
        for other in range(work.shape[1]):
            work[LEFT, other], work[TOTAL, other] = 0.0, work[KNOWN, other]
        merit, gain, split, at, _ = _scan(
            ranked[:n_cells], cell_weights, work, table, search.min_cases, before, outcomes, whole
        )
        if merit > best + SLACK:
            best, score.gain, score.split_info = merit, gain, split
            for rank in range(min(n_values, len(routes))):
                v = order[rank]
                routes[v, 0], routes[v, 1] = code_of(cells[firsts[v]]), rank > code_of(ranked[at])
        if n_classes <= 2 or n_values == 2:
            break
    if code_of(entries[len(entries) - 1]) == MISSING and len(routes):
        score.missing = routes[n_values - 1, 1]
    score.penalty = n_values - 1 + log2(1 - 0.5 ** float(n_values - 1))


@kernel
def score_lists(
    entries: np.ndarray,
    bounds: np.ndarray,
    weights: np.ndarray,
    node_weights: np.ndarray,
    search: Search,
    table: np.ndarray,
    scores: np.ndarray,
    routes: np.ndarray,
    route_bounds: np.ndarray,
) -> None:
    """Fill in `scores[feature, node]`, whose kinds are set, from a block's count lists.

    If `routes` is not empty, a grouping at node n also writes (code, branch) pairs from `route_bounds[n]` on.
    """
    longest = 0
    for f in range(scores.shape[0]):
        for node in range(scores.shape[1]):
            if scores[f, node].kind == GROUPS or search.missing == MODE:
                longest = max(longest, bounds[f, node + 1] - bounds[f, node])
    ints, floats = np.empty((5, longest + 1), np.int64), np.empty((2, longest + 1))
    work = np.empty((6, node_weights.shape[1]))
    for f in range(scores.shape[0]):
        for node in range(scores.shape[1]):
            values, score = entries[bounds[f, node] : bounds[f, node + 1]], scores[f, node]
            if score.kind == UNSCORED or len(values) == 0 or code_of(values[0]) == code_of(values[-1]):
                continue
            score.missing = HEAVIEST
            known = len(values)
            if search.missing != LEARNED:
                known = _take_tail(values, known, MISSING, weights, work[ABSENT])
            if search.missing == MODE and known < len(values):
                score.missing, score.commonest = COMMONEST, _fill(values, known, weights, ints[0])
                known = len(values)
                values = ints[0, :known]
            whole = unknown = 0.0
            for c in range(work.shape[1]):
                spread = work[ABSENT, c] if search.missing == FRACTIONAL else 0.0
                work[KNOWN, c] = node_weights[node, c] - spread
                whole += node_weights[node, c]
                unknown += spread
            values = values[:known]
            outcomes = n_lg_n(whole, table) - n_lg_n(unknown, table)
            if score.kind == VALUES:
                _score_values(values, weights, work, table, search, outcomes, score)
            elif score.kind == GROUPS:
                mine = routes[route_bounds[node] : route_bounds[node + 1]] if len(routes) else routes
                _score_groups(
                    values, weights, work, table, search, whole, outcomes, ints, floats, mine, score
                )
            else:
                _score_cut(values, weights, work, table, search, whole, unknown, score)
            score.gain = max(score.gain, 0.0) / whole
            score.penalty /= whole
            score.split_info /= whole
