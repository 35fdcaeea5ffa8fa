"""The branches of a tree as tests that any rule may use, each with its rows and its cost."""

from typing import NamedTuple

import numpy as np

from rulekit.learning.search.bits import ONE
from rulekit.tree.counts import INDEX_BITS, INDEX_MASK, MISSING, SPECIAL
from rulekit.tree.features import Encoded
from rulekit.tree.jit import inner, kernel
from rulekit.tree.nodes import LEAF, Nodes, branch_of
from rulekit.tree.search import CUT

NO_TEST = -1

# A test costs 1, and up to 1 more if chance could explain its split: half of that at this many bits of gain.
DOUBT_BITS = 6.0


class Tests(NamedTuple):
    """Distinct tests, best founded first. Branches that pass the same rows are one test."""

    splits: np.ndarray  # rows of the tree's splits
    branches: np.ndarray
    slots: np.ndarray  # tests in one slot merge into one condition: a feature, and for a number a direction
    doubts: np.ndarray
    support: np.ndarray  # the weight of the rows that its split was measured on
    passes: np.ndarray  # per test, its rows
    keys: np.ndarray  # a hash of each
    locked: int  # the feature that every rule must test, or -1


class Paths(NamedTuple):
    """The nodes below the root, parents first."""

    nodes: np.ndarray
    tests: np.ndarray
    parents: np.ndarray  # a position in these arrays, or NO_TEST


def tests_of(tree: Nodes, data: Encoded, locked: bool) -> tuple[Tests, Paths]:
    splits = np.concatenate(tree.levels())
    nodes = tree.children_of(splits)
    owners = np.repeat(splits, tree.splits["children"][splits]).astype(np.int64)
    records = tree.splits[owners]
    branches = nodes - records["first_child"]
    numeric = np.array([feature.levels is not None for feature in data.features])[records["feature"]]
    slots = 2 * records["feature"].astype(np.int64) + (numeric & (records["kind"] == CUT) & (branches == 1))
    bits = np.round((records["gain"] - records["penalty"]) * tree.weights[records["node"]].sum(1), 6).clip(0)

    order = np.argsort(-bits, kind="stable")
    passes, keys = rows_of(tree, owners[order], branches[order], data)
    keys += slots[order].astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    _, firsts, alike = np.unique(keys, return_index=True, return_inverse=True)
    distinct = np.sort(firsts)
    test_of = np.empty(len(nodes), np.int64)
    test_of[order] = np.searchsorted(distinct, firsts)[alike]
    kept = order[distinct]
    tests = Tests(
        owners[kept],
        branches[kept],
        slots[kept],
        1 / (1 + bits[kept] / DOUBT_BITS),
        tree.weights[records["node"][kept]].sum(1),
        passes[distinct],
        keys[distinct],
        int(records["feature"][0]) if locked else -1,
    )
    position = np.full(len(tree.split_of), NO_TEST)
    position[nodes] = np.arange(len(nodes))
    return tests, Paths(nodes, test_of, position[records["node"]])


def rows_of(
    tree: Nodes, splits: np.ndarray, branches: np.ndarray, data: Encoded
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that take each of these branches, and a hash of each set."""
    passes, keys = np.empty((len(splits), -(-len(data) // 64)), np.uint64), np.empty(len(splits), np.uint64)
    _find_rows(splits, branches, tree.splits, tree.routes, data.codes, passes, keys)
    return passes, keys


@kernel
def _find_rows(
    owners: np.ndarray,
    branches: np.ndarray,
    splits: np.ndarray,
    routes: np.ndarray,
    codes: np.ndarray,
    passes: np.ndarray,
    keys: np.ndarray,
) -> None:
    n_rows = codes.shape[1]
    flags, lookup = np.empty(64 * passes.shape[1], np.uint8), np.empty(n_rows + 1, np.uint8)
    for row in range(n_rows, len(flags)):
        flags[row] = 0
    eights = flags.view(np.uint64)
    for t in range(len(passes)):
        split, branch = splits[owners[t]], branches[t]
        values, missing = codes[split.feature], split.missing == branch
        if split.kind == CUT:
            low = np.int32(0 if branch == 0 else split.cut + 1 if branch == 1 else SPECIAL)
            high = np.int32(split.cut if branch == 0 else SPECIAL - 1 if branch == 1 else SPECIAL)
            also = np.int32(MISSING if missing else -1)
            for row in range(n_rows):
                flags[row] = ((values[row] >= low) & (values[row] <= high)) | (values[row] == also)
        else:
            # Codes up to the last that has a route are looked up once each, unless they outnumber the rows.
            known = min(routes[split.first_route + split.routes - 1, 0] + 1 if split.routes else 0, n_rows)
            for code in range(known + 1):
                lookup[code] = branch_of(split, routes, code) == branch
            for row in range(n_rows):
                code = values[row]
                flags[row] = missing if code == MISSING else lookup[np.uint32(min(code, known))]
            for row in range(n_rows if known == n_rows else 0):
                flags[row] = branch_of(split, routes, values[row]) == branch
        key = ONE
        for w in range(passes.shape[1]):
            word = np.uint64(0)
            for part in range(8):  # the product gathers the low bits of eight bytes in its top byte
                word |= (
                    (eights[8 * w + part] * np.uint64(0x0102040810204080))
                    >> np.uint64(56)
                    << np.uint64(8 * part)
                )
            passes[t, w] = word
            key = (key ^ word ^ (word >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9) + ONE
            key ^= key >> np.uint64(29)
        keys[t] = key


def in_tree_order(tree: Nodes, data: Encoded) -> np.ndarray:
    turns = np.empty(len(data), np.int64)
    _find_turns(tree.split_of, tree.splits, tree.routes, data.codes, turns)
    return np.sort(turns << INDEX_BITS | np.arange(len(data))) & INDEX_MASK


@kernel
def _find_turns(
    split_of: np.ndarray, splits: np.ndarray, routes: np.ndarray, codes: np.ndarray, turns: np.ndarray
) -> None:
    """Each row's first turns down the tree, a bit each."""
    for row in range(len(turns)):
        node = path = 0
        for level in range(62 - INDEX_BITS, -1, -1):
            if split_of[node] == LEAF:
                break
            split = splits[split_of[node]]
            branch = max(branch_of(split, routes, codes[split.feature, row]), 0)
            node, path = split.first_child + branch, path | (branch & 1) << level
        turns[row] = path


@inner
def cost_of(tests: Tests, picked: np.ndarray) -> float:
    """The number of conditions that these tests merge into, plus their doubts."""
    cost = 0.0
    for i in range(len(picked)):
        repeated = False
        for j in range(i):
            repeated |= tests.slots[picked[i]] == tests.slots[picked[j]]
        cost += tests.doubts[picked[i]] + (not repeated)
    return cost


@inner
def may_drop(tests: Tests, picked: np.ndarray, at: int) -> bool:
    locking = 0
    for test in picked:
        locking += tests.slots[test] >> 1 == tests.locked
    return locking > 1 or tests.slots[picked[at]] >> 1 != tests.locked


@inner
def copy_without(picked: np.ndarray, at: int, into: np.ndarray) -> int:
    """Copy the tests but the one at `at`, if that is among them, and return their number. It works in place."""
    length = 0
    for i in range(len(picked)):
        if i != at:
            into[length] = picked[i]
            length += 1
    return length
