"""The best split that one column offers at one node, found from its count list."""

from math import log2
from typing import Any, NamedTuple

import numpy as np

from rulekit.model.information import Bits
from rulekit.tree.counts import CODE_SHIFT, MISSING, SPECIAL, Block, CountList, class_of, code_of, weight_of
from rulekit.tree.criteria import SLACK, before_split, with_branch
from rulekit.tree.groups import Grouping, score_groups
from rulekit.tree.jit import inner, kernel
from rulekit.tree.nodes import Kind
from rulekit.tree.scan import BY_RATIO, NO_MERIT, Contest, Sides, best_cut
from rulekit.tree.scores import COMMONEST, HEAVIEST, OWN_BRANCH, Search, Treatment, min_cut_side


class Routes(NamedTuple):
    """Where groupings write their (code, branch) pairs: those of node n go from `bounds[n]` on."""

    pairs: np.ndarray  # empty if they are not wanted
    bounds: np.ndarray


class Weights(NamedTuple):
    of_nodes: np.ndarray  # per node and class
    of_a_row: np.ndarray  # per class: the mean weight of a real row


class _Classes(NamedTuple):
    """The weight of each class among some of a node's entries."""

    known: np.ndarray  # all but the fractional rows
    absent: np.ndarray  # the missing values
    branch: np.ndarray  # the branch that is being counted in


class _Node(NamedTuple):
    whole: float  # its weight
    known: float  # that less the fractional rows
    start: Bits  # with no branch counted in


@inner
def _take_tail(values: CountList, end: int, code: int, into: np.ndarray) -> int:
    """Sum by class the entries with this code that come just before `end`, and return where they start."""
    entries, weights = values
    for c in range(len(into)):
        into[c] = 0.0
    while end > 0 and code_of(entries[end - 1]) == code:
        end -= 1
        into[class_of(entries[end])] += weight_of(entries[end], weights)
    return end


@inner
def _fill(values: CountList, n_known: int, filled: np.ndarray) -> int:
    """Copy a count list with its missing values set to the commonest value, and return that value's code."""
    entries, weights = values
    best, best_end, run = 0.0, 0, 0.0
    for i in range(n_known):
        run += weight_of(entries[i], weights)
        if i + 1 == n_known or code_of(entries[i]) != code_of(entries[i + 1]):
            if run > best + SLACK:
                best, best_end = run, i + 1
            run = 0.0
    commonest, n_absent = code_of(entries[best_end - 1]), len(entries) - n_known
    for i in range(n_known):
        filled[i if i < best_end else i + n_absent] = entries[i]
    for i in range(n_absent):
        filled[best_end + i] = entries[n_known + i] - ((MISSING - commonest) << CODE_SHIFT)
    return commonest


@inner
def _score_cut(
    values: CountList,
    node: _Node,
    classes: _Classes,
    sides: Sides,
    search: Search,
    table: np.ndarray,
    score: Any,
) -> None:
    """Special codes take a third branch. Missing values still in the list try each side, and one alone."""
    entries, n_classes = values.entries, len(classes.known)
    n_present = _take_tail(values, len(entries), MISSING, classes.absent)
    n_ordinary = _take_tail(values, n_present, SPECIAL, classes.branch)
    has_missing = n_present < len(entries)
    ordinary = CountList(entries[:n_ordinary], values.weights)
    start, _ = with_branch(node.start, classes.branch, table)
    scale = BY_RATIO if search.cut_by_ratio else node.whole
    contest = Contest(start, min_cut_side(search, node.known, n_classes), scale)
    best, tried = NO_MERIT, 0
    for missing_side in range(1 + has_missing):
        for c in range(n_classes):
            sides.both[c] = classes.known[c] - classes.branch[c]
            sides.lower[c] = classes.absent[c] if missing_side == 0 else 0.0
        found = best_cut(ordinary, sides, contest, table)
        tried += found.tried
        if found.merit > best + SLACK:
            best, score.cut = found.merit, code_of(entries[found.last])
            score.gain, score.split_info = found.bits
            if has_missing:
                score.missing = missing_side
    if has_missing:
        for c in range(n_classes):
            classes.branch[c] = classes.known[c] - classes.absent[c]
        bits, absent = with_branch(node.start, classes.absent, table)
        bits, present = with_branch(bits, classes.branch, table)
        if min(absent, present) >= search.min_cases - SLACK:
            tried += 1
            if bits.gain / (bits.split_info if search.cut_by_ratio else node.whole) > best - SLACK:
                score.gain, score.split_info = bits
                score.kind, score.missing = Kind.PRESENCE, 1
    if search.release_8 and not search.cut_by_ratio and tried:
        score.penalty = log2(tried)


@inner
def _score_values(
    values: CountList, bits: Bits, branch: np.ndarray, min_cases: float, table: np.ndarray, score: Any
) -> None:
    """A branch for each value, of which two must have `min_cases`. `branch` is room for one's class weights."""
    entries = values.entries
    end, n_large = len(entries), 0
    while end > 0:
        end = _take_tail(values, end, code_of(entries[end - 1]), branch)
        bits, weight = with_branch(bits, branch, table)
        n_large += weight >= min_cases - SLACK
        score.values += 1
    if n_large >= 2:
        score.gain, score.split_info = bits
    if code_of(entries[len(entries) - 1]) == MISSING:
        score.missing = OWN_BRANCH


@kernel
def score_lists(
    block: Block,
    scale: Weights,
    search: Search,
    table: np.ndarray,
    scores: np.ndarray,
    routes: Routes,
) -> None:
    """Fill in `scores[feature, node]`, whose kinds are set, from a block's count lists."""
    _, all_entries, bounds, weights = block
    n_features, n_nodes = scores.shape
    node_weights, n_classes = scale.of_nodes, len(scale.of_a_row)
    size = 1  # one more than the longest list that needs room
    for f in range(n_features):
        for n in range(n_nodes):
            if scores[f, n].kind == Kind.GROUPS or search.missing == Treatment.MODE:
                size = max(size, bounds[f, n + 1] - bounds[f, n] + 1)
    filled = np.empty(size, np.int64)
    grouping = Grouping(
        cells=np.empty(size, np.int64),
        weights=np.empty(size),
        firsts=np.empty(size, np.int64),
        shares=np.empty(size),
        order=np.empty(size, np.int64),
        ranked=np.empty(size, np.int64),
        row_weights=scale.of_a_row,
    )
    classes = _Classes(known=np.empty(n_classes), absent=np.empty(n_classes), branch=np.empty(n_classes))
    sides = Sides(lower=np.empty(n_classes), both=np.empty(n_classes), terms=np.empty(n_classes))

    for f in range(n_features):
        for n in range(n_nodes):
            entries, score = all_entries[bounds[f, n] : bounds[f, n + 1]], scores[f, n]
            if (
                score.kind == Kind.UNSCORED
                or len(entries) == 0
                or code_of(entries[0]) == code_of(entries[-1])
            ):
                continue

            # Missing values stay in the list, leave it, or become the commonest value.
            score.missing = HEAVIEST
            end = len(entries)
            if search.missing != Treatment.LEARNED:
                end = _take_tail(CountList(entries, weights), end, MISSING, classes.absent)
            if search.missing == Treatment.MODE and end < len(entries):
                score.missing, score.commonest = COMMONEST, _fill(CountList(entries, weights), end, filled)
                entries, end = filled, len(entries)
            values = CountList(entries[:end], weights)
            whole = unknown = 0.0
            for c in range(n_classes):
                spread = classes.absent[c] if search.missing == Treatment.FRACTIONAL else 0.0
                classes.known[c] = sides.both[c] = node_weights[n, c] - spread
                whole += node_weights[n, c]
                unknown += spread
            start, known = before_split(classes.known, unknown, table)

            if score.kind == Kind.VALUES:
                _score_values(values, start, classes.branch, search.min_cases, table, score)
            elif score.kind == Kind.GROUPS:
                pairs = routes.pairs
                if len(pairs):
                    pairs = pairs[routes.bounds[n] : routes.bounds[n + 1]]
                contest = Contest(start, search.min_cases, whole)
                score_groups(values, grouping, sides, contest, table, score, pairs)
            else:
                _score_cut(values, _Node(whole, known, start), classes, sides, search, table, score)
            # So far the figures are in bits for the whole node.
            score.gain = max(score.gain, 0.0) / whole
            score.penalty /= whole
            score.split_info /= whole
