"""C4.5's collapse, and its error-based pruning with subtree raising."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from rulekit.tree.counts import MISSING, SPECIAL
from rulekit.tree.criteria import SLACK, estimated_errors
from rulekit.tree.features import Encoded
from rulekit.tree.jit import inner, kernel, record
from rulekit.tree.nodes import LEAF, NO_BRANCH, Kind, Nodes, Origin, branch_of, offsets

COLLAPSE_SLACK = 1e-3  # both as in C4.5
PRUNE_SLACK = 0.1

FULL = -1  # in place of a result: the stack is too small
# In place of a node.
NEW_LEAF = -1  # for rows whose value has no branch yet
UNVISITED = -2
NO_PARENT = -1  # in place of a frame

# A node with the rows that reach it.
FRAME = record(
    node="i8",
    start="i8",  # its rows are `stack.rows[start:end]`
    end="i8",
    top="i8",  # the stack's rows from here on are free while it is worked on
    parent="i8",  # a frame
    heaviest="i8",  # its heaviest child, or UNVISITED until its rows have been sent down
    below="f8",  # the estimated errors of the children that are done
)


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


class _Tree(NamedTuple):
    """The tree as pruning changes it."""

    split_of: np.ndarray
    splits: np.ndarray
    routes: np.ndarray
    weights: np.ndarray  # per node and class
    estimates: np.ndarray  # per node: the errors of its subtree


class _Stack(NamedTuple):
    """The nodes that are being worked on, in place of recursion, and their rows."""

    frames: np.ndarray
    rows: np.ndarray
    weights: np.ndarray  # of those rows


class _Tally(NamedTuple):
    """Room to send one node's rows down its split."""

    branches: np.ndarray  # per row
    new_branches: np.ndarray  # per code, for values that have no branch; 0 between uses
    cursors: np.ndarray  # per branch
    known: np.ndarray  # per branch: its weight without fractional rows


class _Estimator(NamedTuple):
    """What it takes to estimate a leaf's errors."""

    classes: np.ndarray  # per row of the table
    leaf: np.ndarray  # per class: the weights of the leaf last estimated
    confidence: float
    z: float


class _Work(NamedTuple):
    tree: _Tree
    stack: _Stack
    tally: _Tally
    estimator: _Estimator
    codes: np.ndarray  # per feature and row of the table
    fractional: bool
    additive: bool  # no row is spread and every value has a branch, so rows can be added to a leaf's own


def prune(
    tree: Nodes, data: Encoded, confidence: float, fractional: bool, keep_root: bool
) -> tuple[Nodes, bool]:
    """The pruned tree, and whether any subtree was raised. If so, its figures must be measured again."""
    used = np.unique(tree.splits["feature"])
    highest = max((data.codes[f].max() for f in used), default=0)
    has_special = any(data.features[f].column.special for f in used)
    additive = not (
        (fractional and highest == MISSING) or has_special or (tree.splits["kind"] == Kind.VALUES).any()
    )
    n_branches = max((data.features[f].n_values for f in used), default=0) + 4
    tally = _Tally(
        branches=np.empty(len(data), np.int32),
        new_branches=np.zeros(n_branches, np.int32),
        cursors=np.empty(n_branches, np.int64),
        known=np.empty(n_branches),
    )
    z = NormalDist().inv_cdf(1 - confidence)
    estimator = _Estimator(data.classes, np.empty(data.n_classes), float(confidence), z)
    room = 4 * len(data) + 64
    while True:
        pruned = _Tree(
            split_of=tree.split_of.copy(),
            splits=tree.splits,
            routes=tree.routes,
            weights=np.zeros_like(tree.weights),
            estimates=np.zeros(len(tree.weights)),
        )
        stack = _Stack(np.empty(room // 4 + n_branches, FRAME), np.empty(room, np.int32), np.empty(room))
        stack.rows[: len(data)] = np.arange(len(data))
        stack.weights[: len(data)] = 1.0 if data.weights is None else data.weights
        work = _Work(pruned, stack, tally, estimator, data.codes, fractional, additive)
        if (n_raised := _prune(work, len(data), keep_root)) != FULL:
            return _mark_raised(tree._replace(split_of=pruned.split_of)), n_raised > 0
        tally.new_branches.fill(0)
        room *= 4


def _mark_raised(tree: Nodes) -> Nodes:
    """Mark each split that left its node, and those below it."""
    moved = (tree.split_of != LEAF) & (tree.splits["node"][tree.split_of] != np.arange(len(tree.split_of)))
    tree.splits["origin"][tree.split_of[moved]] = Origin.RAISED
    for splits in tree.levels():
        below = tree.split_of[tree.children_of(splits[tree.splits["origin"][splits] == Origin.RAISED])]
        tree.splits["origin"][below[below != LEAF]] = Origin.RAISED
    return tree


@inner
def _leaf_estimate(estimator: _Estimator, stack: _Stack, frame: Any) -> float:
    """The estimated errors of a leaf with the weights in `estimator.leaf`, once the frame's rows are added."""
    leaf, total, most = estimator.leaf, 0.0, 0.0
    for i in range(frame.start, frame.end):
        leaf[estimator.classes[stack.rows[i]]] += stack.weights[i]
    for weight in leaf:
        total, most = total + weight, max(most, weight)
    return estimated_errors(total, total - most, estimator.confidence, estimator.z)


@inner
def _place(stack: _Stack, cursors: np.ndarray, branch: Any, row: int, weight: float) -> None:
    at = np.uint64(cursors[branch])  # an unsigned index spares Numba's check for a negative one
    stack.rows[at], stack.weights[at] = row, weight
    cursors[branch] += 1


@inner
def _distribute(work: _Work, owner: int, depth: int) -> int:
    """Send the rows of frame `owner` down its split, and push a frame for each branch, from `depth` on.

    The first may take the owner's place. Returns the number of branches, or FULL.
    """
    tree, stack = work.tree, work.stack
    branches, new_branches, cursors, known = work.tally
    frame = stack.frames[owner]
    split, start, top = tree.splits[tree.split_of[frame.node]], frame.start, frame.top
    codes, rows, weights = (
        work.codes[split.feature],
        stack.rows[start : frame.end],
        stack.weights[start : frame.end],
    )

    # Find each row's branch, and each branch's size.
    n_branches, n_unknown, total = split.children, 0, 0.0
    for branch in range(n_branches):
        cursors[branch], known[branch] = 0, 0.0
    for i in range(len(rows)):
        code = np.int64(codes[rows[i]])
        if code == MISSING and work.fractional:
            branches[i] = NO_BRANCH
            n_unknown += 1
            continue
        branch = branch_of(split, tree.routes, code)
        if branch == NO_BRANCH:
            key = 0 if code == SPECIAL else code
            if not new_branches[key]:
                new_branches[key], cursors[n_branches], known[n_branches] = n_branches, 0, 0.0
                n_branches += 1
            branch = new_branches[key]
        branches[i] = branch
        cursors[branch] += 1
        known[branch] += weights[i]
        total += weights[i]

    # Lay the branches out in the free rows. Without fractional rows they then move to where the owner's were.
    size = len(rows) + n_unknown * (n_branches - 1)
    if top + size > len(stack.rows) or depth + n_branches > len(stack.frames):
        return FULL
    shift = 0 if n_unknown else start - top
    at = top
    for branch in range(n_branches):
        child = stack.frames[depth + branch]
        child.node = split.first_child + branch if branch < split.children else NEW_LEAF
        child.start, child.top = at + shift, top + size if n_unknown else top
        cursors[branch], at = at, at + cursors[branch] + n_unknown
        child.end, child.parent, child.heaviest = at + shift, owner, UNVISITED
    for i in range(len(rows)):
        if branches[i] == NO_BRANCH:
            for branch in range(n_branches):
                _place(stack, cursors, branch, rows[i], weights[i] * known[branch] / total)
        else:
            _place(stack, cursors, np.int64(branches[i]), rows[i], weights[i])
        if branches[i] >= split.children:
            new_branches[0 if codes[rows[i]] == SPECIAL else codes[rows[i]]] = 0
    if not n_unknown:
        laid_rows, laid_weights = stack.rows[top:], stack.weights[top:]
        for i in range(len(rows)):
            rows[i], weights[i] = laid_rows[i], laid_weights[i]
    return n_branches


@inner
def _raised_estimate(work: _Work, depth: int, ceiling: float) -> float:
    """The estimated errors if all the rows of the frame below `depth` went down its heaviest branch, or FULL.

    It stops once they pass the ceiling.
    """
    tree, stack, leaf = work.tree, work.stack, work.estimator.leaf
    owner = stack.frames[depth - 1]
    split, at = tree.splits[tree.split_of[owner.node]], owner.top
    if at + owner.end - owner.start > len(stack.rows) or depth == len(stack.frames):
        return FULL
    # If rows can be added to a leaf's own, only those of the other branches need to go down.
    for i in range(owner.start, owner.end):
        code = np.int64(work.codes[split.feature, stack.rows[i]])
        if not work.additive or split.first_child + branch_of(split, tree.routes, code) != owner.heaviest:
            stack.rows[at], stack.weights[at] = stack.rows[i], stack.weights[i]
            at += 1
    frame = stack.frames[depth]
    frame.node, frame.start, frame.end, frame.top = owner.heaviest, owner.top, at, at
    estimate = tree.estimates[owner.heaviest] if work.additive else 0.0
    floor = depth
    depth += 1
    while depth > floor and estimate <= ceiling:
        depth -= 1
        frame = stack.frames[depth]
        if frame.start == frame.end:
            continue
        if frame.node != NEW_LEAF and tree.split_of[frame.node] != LEAF:
            pushed = _distribute(work, depth, depth)
            if pushed == FULL:
                return FULL
            depth += pushed
        else:
            for c in range(len(leaf)):
                leaf[c] = tree.weights[frame.node, c] if work.additive else 0.0
            estimate += _leaf_estimate(work.estimator, stack, frame)
            estimate -= tree.estimates[frame.node] if work.additive else 0.0
    return estimate


@kernel
def _prune(work: _Work, n_rows: int, keep_root: bool) -> int:
    """Prune children before parents. Returns the number of raisings, or FULL."""
    split_of, node_weights, estimates = work.tree.split_of, work.tree.weights, work.tree.estimates
    frames, known, leaf = work.stack.frames, work.tally.known, work.estimator.leaf
    frame = frames[0]
    frame.node, frame.start, frame.end, frame.top = 0, 0, n_rows, n_rows
    frame.parent, frame.heaviest = NO_PARENT, UNVISITED
    depth, n_raised = 1, 0
    while depth:
        frame = frames[depth - 1]
        node = frame.node
        is_leaf = node == NEW_LEAF or split_of[node] == LEAF
        if not is_leaf and frame.heaviest == UNVISITED:
            # On the way down: push the children.
            pushed = _distribute(work, depth - 1, depth)
            if pushed == FULL:
                return FULL
            most, frame.below = 0.0, 0.0
            for branch in range(pushed):
                if known[branch] >= most - SLACK:
                    most, frame.heaviest = known[branch], frames[depth + branch].node
            depth += pushed
            continue

        # On the way up: the node becomes a leaf, gives way to its heaviest child, or stays as it is.
        for c in range(len(leaf)):
            leaf[c] = 0.0
        estimate = as_leaf = _leaf_estimate(work.estimator, work.stack, frame)
        if node != NEW_LEAF:
            for c in range(len(leaf)):
                node_weights[node, c] = leaf[c]
        if not is_leaf and (node or not keep_root):
            as_subtree, as_raised = frame.below, as_leaf
            if frame.heaviest != NEW_LEAF and split_of[frame.heaviest] != LEAF:
                as_raised = _raised_estimate(work, depth, as_subtree + PRUNE_SLACK + SLACK)
                if as_raised == FULL:
                    return FULL
            if as_leaf <= min(as_subtree, as_raised) + PRUNE_SLACK + SLACK:
                split_of[node] = LEAF
            elif as_raised <= as_subtree + PRUNE_SLACK + SLACK:
                split_of[node], frame.heaviest = split_of[frame.heaviest], UNVISITED  # to be pruned again
                n_raised += 1
                continue
            else:
                estimate = as_subtree
        if node != NEW_LEAF:
            estimates[node] = estimate
        if frame.parent != NO_PARENT:
            frames[frame.parent].below += estimate
        depth -= 1
    return n_raised
