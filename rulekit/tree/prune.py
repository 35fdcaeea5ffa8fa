"""C4.5's collapse, and its error-based pruning with subtree raising."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from rulekit.tree.counts import MISSING, SPECIAL
from rulekit.tree.criteria import SLACK, estimated_errors
from rulekit.tree.features import Encoded
from rulekit.tree.jit import inner, kernel, record
from rulekit.tree.nodes import LEAF, NO_BRANCH, RAISED, Nodes, branch_of, offsets
from rulekit.tree.search import VALUES

COLLAPSE_SLACK = 1e-3  # both as in C4.5
PRUNE_SLACK = 0.1

NEW_LEAF = -1  # in place of a node: rows whose value has no branch yet
FULL = -1

# A frame is a node with its rows, `rows[start:end]`. Rows from `top` on are free while it is worked on.
FRAME = record(node="i8", start="i8", end="i8", top="i8", parent="i8", heaviest="i8", below="f8")
UNVISITED = -2


def collapse(tree: Nodes, keep_root: bool) -> Nodes:
    """Make a leaf of each subtree that has no fewer training errors than its root would alone."""
    as_leaf = tree.weights.sum(1) - tree.weights.max(1)
    errors, split_of = as_leaf.copy(), tree.split_of.copy()
    for splits in reversed(tree.levels()[keep_root:]):
        nodes = tree.splits["node"][splits]
        firsts = offsets(tree.splits["children"][splits])[:-1]
        errors[nodes] = np.add.reduceat(errors[tree.children_of(splits)], firsts)
        split_of[nodes[errors[nodes] >= as_leaf[nodes] - COLLAPSE_SLACK]] = LEAF
    return tree._replace(split_of=split_of)


class _Work(NamedTuple):
    split_of: np.ndarray
    node_weights: np.ndarray
    estimates: np.ndarray  # per node, of its subtree
    splits: np.ndarray
    routes: np.ndarray
    codes: np.ndarray
    classes: np.ndarray
    rows: np.ndarray
    weights: np.ndarray
    branches: np.ndarray  # of the rows being distributed
    new_branches: np.ndarray  # by code, for values that have no branch; 0 between uses
    cursors: np.ndarray
    known: np.ndarray
    leaf: np.ndarray
    frames: np.ndarray
    fractional: bool
    additive: bool  # no row is spread and every value has a branch, so rows can be added to a leaf's own
    confidence: float
    z: float


def prune(
    tree: Nodes, data: Encoded, confidence: float, fractional: bool, keep_root: bool
) -> tuple[Nodes, bool]:
    """The pruned tree, and whether any subtree was raised. If so, its figures must be measured again."""
    used = np.unique(tree.splits["feature"])
    highest = max((data.codes[f].max() for f in used), default=0)
    has_special = any(data.features[f].column.special for f in used)
    additive = not (
        (fractional and highest == MISSING) or has_special or (tree.splits["kind"] == VALUES).any()
    )
    n_branches = max((data.features[f].n_values for f in used), default=0) + 4
    room = 4 * len(data) + 64
    while True:
        rows, weights = np.empty(room, np.int32), np.empty(room)
        rows[: len(data)] = np.arange(len(data))
        weights[: len(data)] = 1.0 if data.weights is None else data.weights
        work = _Work(
            tree.split_of.copy(),
            np.zeros_like(tree.weights),
            np.zeros(len(tree.weights)),
            tree.splits,
            tree.routes,
            data.codes,
            data.classes,
            rows,
            weights,
            np.empty(len(data), np.int32),
            np.zeros(n_branches, np.int32),
            np.empty(n_branches, np.int64),
            np.empty(n_branches),
            np.empty(data.n_classes),
            np.empty(room // 4 + n_branches, FRAME),
            fractional,
            additive,
            float(confidence),
            NormalDist().inv_cdf(1 - confidence),
        )
        if (raised := _prune(work, len(data), keep_root)) != FULL:
            return _mark_raised(tree._replace(split_of=work.split_of)), raised > 0
        room *= 4


def _mark_raised(tree: Nodes) -> Nodes:
    """Mark each split that left its node, and those below it."""
    moved = (tree.split_of != LEAF) & (tree.splits["node"][tree.split_of] != np.arange(len(tree.split_of)))
    tree.splits["origin"][tree.split_of[moved]] = RAISED
    for splits in tree.levels():
        below = tree.split_of[tree.children_of(splits[tree.splits["origin"][splits] == RAISED])]
        tree.splits["origin"][below[below != LEAF]] = RAISED
    return tree


@inner
def _leaf_estimate(work: _Work, start: int, end: int, base: int) -> float:
    """The estimated errors of a leaf with these rows, and with those of node `base` unless that is negative."""
    leaf, total, most = work.leaf, 0.0, 0.0
    for c in range(len(leaf)):
        leaf[c] = work.node_weights[base, c] if base >= 0 else 0.0
    for i in range(start, end):
        leaf[work.classes[work.rows[i]]] += work.weights[i]
    for weight in leaf:
        total, most = total + weight, max(most, weight)
    return estimated_errors(total, total - most, work.confidence, work.z)


@inner
def _distribute(work: _Work, node: int, start: int, end: int, top: int, depth: int, parent: int) -> int:
    """Send rows down a node's split, and push a frame for each branch. Returns the number of branches."""
    split = work.splits[work.split_of[node]]
    codes, rows, weights = work.codes[split.feature], work.rows[start:end], work.weights[start:end]
    cursors, known, branches = work.cursors, work.known, work.branches
    n_branches, n_unknown, total = split.children, 0, 0.0
    for branch in range(n_branches):
        cursors[branch], known[branch] = 0, 0.0
    for i in range(len(rows)):
        code = codes[rows[i]]
        if code == MISSING and work.fractional:
            branches[i] = NO_BRANCH
            n_unknown += 1
            continue
        branch = branch_of(split, work.routes, code)
        if branch == NO_BRANCH:
            key = 0 if code == SPECIAL else code
            if not work.new_branches[key]:
                work.new_branches[key], cursors[n_branches], known[n_branches] = n_branches, 0, 0.0
                n_branches += 1
            branch = work.new_branches[key]
        branches[i] = branch
        cursors[branch] += 1
        known[branch] += weights[i]
        total += weights[i]

    size = len(rows) + n_unknown * (n_branches - 1)
    if top + size > len(work.rows) or depth + n_branches > len(work.frames):
        return FULL
    # Without fractional rows the branches fit where their parent's rows were.
    shift = 0 if n_unknown else start - top
    at = top
    for branch in range(n_branches):
        frame = work.frames[depth + branch]
        frame.node = split.first_child + branch if branch < split.children else NEW_LEAF
        frame.start, frame.top = at + shift, top + size if n_unknown else top
        cursors[branch], at = at, at + cursors[branch] + n_unknown
        frame.end, frame.parent, frame.heaviest = at + shift, parent, UNVISITED
    for i in range(len(rows)):
        spread = branches[i] == NO_BRANCH
        for branch in range(0 if spread else branches[i], n_branches if spread else branches[i] + 1):
            work.rows[cursors[branch]] = rows[i]
            work.weights[cursors[branch]] = weights[i] * known[branch] / total if spread else weights[i]
            cursors[branch] += 1
        if branches[i] >= split.children:
            work.new_branches[0 if codes[rows[i]] == SPECIAL else codes[rows[i]]] = 0
    for i in range(0 if n_unknown else len(rows)):
        rows[i], weights[i] = work.rows[top + i], work.weights[top + i]
    return n_branches


@inner
def _raised_estimate(work: _Work, depth: int, ceiling: float) -> float:
    """The estimated errors if all the rows of the frame below `depth` went down its heaviest branch."""
    owner = work.frames[depth - 1]
    split, at = work.splits[work.split_of[owner.node]], owner.top
    if at + owner.end - owner.start > len(work.rows) or depth == len(work.frames):
        return FULL
    for i in range(owner.start, owner.end):
        code = work.codes[split.feature, work.rows[i]]
        if not work.additive or split.first_child + branch_of(split, work.routes, code) != owner.heaviest:
            work.rows[at], work.weights[at] = work.rows[i], work.weights[i]
            at += 1
    frame = work.frames[depth]
    frame.node, frame.start, frame.end, frame.top = owner.heaviest, owner.top, at, at
    estimate, floor = work.estimates[owner.heaviest] if work.additive else 0.0, depth
    depth += 1
    while depth > floor and estimate <= ceiling:
        depth -= 1
        frame = work.frames[depth]
        if frame.start == frame.end:
            continue
        if frame.node != NEW_LEAF and work.split_of[frame.node] != LEAF:
            pushed = _distribute(work, frame.node, frame.start, frame.end, frame.top, depth, depth)
            if pushed == FULL:
                return FULL
            depth += pushed
        else:
            estimate += _leaf_estimate(
                work, frame.start, frame.end, frame.node if work.additive else NEW_LEAF
            )
            estimate -= work.estimates[frame.node] if work.additive else 0.0
    return estimate


@kernel
def _prune(work: _Work, n_rows: int, keep_root: bool) -> int:
    """Prune children before parents. Returns the number of raisings, or FULL if the work space is too small."""
    frame = work.frames[0]
    frame.node, frame.start, frame.end, frame.top = 0, 0, n_rows, n_rows
    frame.parent, frame.heaviest = -1, UNVISITED
    depth, raised = 1, 0
    while depth:
        frame = work.frames[depth - 1]
        node = frame.node
        is_leaf = node == NEW_LEAF or work.split_of[node] == LEAF
        if not is_leaf and frame.heaviest == UNVISITED:
            pushed = _distribute(work, node, frame.start, frame.end, frame.top, depth, depth - 1)
            if pushed == FULL:
                return FULL
            most, frame.below = 0.0, 0.0
            for branch in range(pushed):
                if work.known[branch] >= most - SLACK:
                    most, frame.heaviest = work.known[branch], work.frames[depth + branch].node
            depth += pushed
            continue

        estimate = _leaf_estimate(work, frame.start, frame.end, node - len(work.split_of))
        for c in range(len(work.leaf) if node != NEW_LEAF else 0):
            work.node_weights[node, c] = work.leaf[c]
        if not is_leaf and (node or not keep_root):
            lifted = estimate
            if frame.heaviest != NEW_LEAF and work.split_of[frame.heaviest] != LEAF:
                lifted = _raised_estimate(work, depth, frame.below + PRUNE_SLACK + SLACK)
                if lifted == FULL:
                    return FULL
            if estimate <= min(frame.below, lifted) + PRUNE_SLACK + SLACK:
                work.split_of[node] = LEAF
            elif lifted <= frame.below + PRUNE_SLACK + SLACK:
                work.split_of[node], frame.heaviest = work.split_of[frame.heaviest], UNVISITED
                raised += 1
                continue
            else:
                estimate = frame.below
        if node != NEW_LEAF:
            work.estimates[node] = estimate
        if frame.parent >= 0:
            work.frames[frame.parent].below += estimate
        depth -= 1
    return raised
