"""The pool of tests that a search chooses from: the branches of a tree, each with the rows that pass it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rulekit.learning.search.bits import ONE
from rulekit.tree.counts import MISSING, SPECIAL
from rulekit.tree.features import Encoded
from rulekit.tree.jit import inner, kernel, record
from rulekit.tree.nodes import CODE, Kind, Nodes, branch_of

NO_TEST = -1
NO_PARENT = -1
BELOW, ABOVE = range(2)  # the branches of a cut; any third has the special codes

DOUBT_BITS = 6.0  # a split that gains this many bits has a doubt of a half
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # SplitMix64's increment, which spreads small numbers over a hash
MIXER = np.uint64(0xBF58476D1CE4E5B9)  # its first multiplier
GATHER = np.uint64(0x0102040810204080)  # a product with this has the low bits of eight bytes in its top byte

TEST = record(
    split="i8",  # its row of the tree's splits
    branch="i8",
    slot="i8",  # tests in one slot merge into one condition: a feature, and for a number a direction
    support="f8",  # the weight of the rows that its split was measured on
    column_bits="f8",  # the most that any split of its column gained, or opened the way to
    key="u8",  # a hash of its slot and its rows
    required="?",  # it tests the column that every rule must test
)


class Pool(NamedTuple):
    """Distinct tests, best founded first. A rule names a test by its position in these arrays."""

    tests: np.ndarray  # TEST
    doubts: np.ndarray  # per test, from 0 to 1: how well chance could explain its split
    passes: np.ndarray  # per test, the rows that pass it


class PoolTerms(NamedTuple):
    root_required: bool = False  # every rule tests the root's column
    # These columns get one threshold, so that no rules make a range of them.
    one_sided: frozenset[str] = frozenset()
    # Per feature: how many times groups of rows overstate its evidence.
    design_effects: np.ndarray | None = None


class Paths(NamedTuple):
    """The nodes below the root, parents first."""

    nodes: np.ndarray
    tests: np.ndarray  # the test that leads to each, or NO_TEST if the pool leaves it out
    parents: np.ndarray  # a position in these arrays, or NO_PARENT


def pool_of(tree: Nodes, data: Encoded, terms: PoolTerms) -> tuple[Pool, Paths]:
    """Branches that pass the same rows are one test, which cites the split that gained most."""
    reached = np.concatenate(tree.levels())
    nodes = tree.children_of(reached)
    owners = np.repeat(reached, tree.splits["children"][reached]).astype(np.int64)
    splits = tree.splits[owners]
    branches = nodes - splits["first_child"]
    numeric = np.array([feature.levels is not None for feature in data.features])[splits["feature"]]
    upward = numeric & (splits["kind"] == Kind.CUT) & (branches == ABOVE)
    slots = 2 * splits["feature"].astype(np.int64) + upward
    support = tree.weights[splits["node"]].sum(1)
    effects = 1.0 if terms.design_effects is None else terms.design_effects[splits["feature"]]
    bits = np.round((splits["gain"] / effects - splits["penalty"]) * support, 6).clip(0)

    order = np.argsort(-bits, kind="stable")
    order = order[_allowed(splits[order], owners[order], data, terms)]
    passes, keys = _rows_of_branches(tree, owners[order], branches[order], data)
    keys += slots[order].astype(np.uint64) * GOLDEN
    _, firsts, alike = np.unique(keys, return_index=True, return_inverse=True)
    distinct = np.sort(firsts)
    test_of = np.full(len(nodes), NO_TEST, np.int64)
    test_of[order] = np.searchsorted(distinct, firsts)[alike]

    kept = order[distinct]
    tests = np.zeros(len(kept), TEST)
    tests["split"] = owners[kept]
    tests["branch"] = branches[kept]
    tests["slot"] = slots[kept]
    tests["support"] = (support / effects)[kept]
    tests["column_bits"] = _column_bits(splits, nodes, bits, len(tree.split_of))[splits["feature"][kept]]
    tests["key"] = keys[distinct]
    if terms.root_required:
        tests["required"] = splits["feature"][kept] == splits["feature"][0]
    pool = Pool(tests, 1 / (1 + bits[kept] / DOUBT_BITS), passes[distinct])

    position = np.full(len(tree.split_of), NO_PARENT)
    position[nodes] = np.arange(len(nodes))
    return pool, Paths(nodes, test_of, position[splits["node"]])


def _column_bits(splits: np.ndarray, nodes: np.ndarray, bits: np.ndarray, n_nodes: int) -> np.ndarray:
    """Per feature. The arguments are per branch: its split, the node that it leads to, and its split's bits.

    A split was the best at its node. So if a child's gains far more, the two columns act together, as in XOR.
    """
    at_node = np.zeros(n_nodes)
    at_node[splits["node"]] = bits
    most = np.zeros(splits["feature"].max() + 1)
    np.maximum.at(most, splits["feature"], np.maximum(bits, at_node[nodes] / 2))
    return most


def _allowed(splits: np.ndarray, numbers: np.ndarray, data: Encoded, terms: PoolTerms) -> np.ndarray:
    """Which of these splits, best founded first, may give tests: on a one-sided column, the cuts at one place."""
    allowed = np.ones(len(splits), bool)
    for f, feature in enumerate(data.features):
        if feature.column.name in terms.one_sided and not (feature.is_ordered or feature.of_special):
            # Any list of periods is closed on both sides.
            allowed &= (splits["feature"] != f) | (splits["kind"] == Kind.PRESENCE)
        elif feature.column.name in terms.one_sided:
            cuts = (splits["feature"] == f) & (splits["kind"] == Kind.CUT)
            is_root = cuts & (numbers == 0) & terms.root_required
            chosen = (is_root if is_root.any() else cuts).argmax()
            allowed &= ~cuts | (splits["cut"] == splits["cut"][chosen])
    return allowed


def rows_passing(tree: Nodes, pool: Pool, tests: Sequence[int], data: Encoded) -> dict[int, np.ndarray]:
    """The rows that pass each of these tests, in other data than the pool was made from."""
    passes, _ = _rows_of_branches(tree, pool.tests["split"][tests], pool.tests["branch"][tests], data)
    return dict(zip(tests, passes, strict=True))


def _rows_of_branches(
    tree: Nodes, splits: np.ndarray, branches: np.ndarray, data: Encoded
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that take each of these branches, and a hash of each set."""
    n_words = -(-len(data) // 64)
    passes, keys = np.empty((len(splits), n_words), np.uint64), np.empty(len(splits), np.uint64)
    _find_rows(tree.splits[splits], branches, tree.routes, data.codes, passes, keys)
    return passes, keys


@kernel
def _find_rows(
    splits: np.ndarray,
    branches: np.ndarray,
    routes: np.ndarray,
    codes: np.ndarray,
    passes: np.ndarray,
    keys: np.ndarray,
) -> None:
    n_rows = codes.shape[1]
    flags, lookup = np.empty(64 * passes.shape[1], np.uint8), np.empty(n_rows + 1, np.uint8)
    for padding in range(n_rows, len(flags)):
        flags[padding] = 0
    eights = flags.view(np.uint64)
    for t in range(len(passes)):
        split = splits[t]
        if split.kind == Kind.CUT:
            _flag_range(split, branches[t], codes[split.feature], flags)
        else:
            _flag_routed(split, branches[t], routes, codes[split.feature], lookup, flags)
        keys[t] = _pack_and_hash(eights, passes[t])


@inner
def _flag_range(split: Any, branch: int, codes: np.ndarray, flags: np.ndarray) -> None:
    """Flag the rows that take a branch of a cut. The loop has no jumps, so that it is vectorised."""
    if branch == BELOW:
        low, high = np.int32(0), np.int32(split.cut)
    elif branch == ABOVE:
        low, high = np.int32(split.cut + 1), np.int32(SPECIAL - 1)
    else:
        low, high = np.int32(SPECIAL), np.int32(SPECIAL)
    also = np.int32(MISSING) if split.missing == branch else low
    for row in range(len(codes)):
        flags[row] = ((codes[row] >= low) & (codes[row] <= high)) | (codes[row] == also)


@inner
def _flag_routed(
    split: Any, branch: int, routes: np.ndarray, codes: np.ndarray, lookup: np.ndarray, flags: np.ndarray
) -> None:
    """Flag the rows that take a branch of any other split. Each code is routed once, unless rows are fewer."""
    unrouted = 0  # this code and all above it have no route
    if split.routes:
        unrouted = routes[split.first_route + split.routes - 1, CODE] + 1
    if unrouted >= len(codes):
        for row in range(len(codes)):
            flags[row] = branch_of(split, routes, codes[row]) == branch
        return
    for code in range(unrouted + 1):
        lookup[code] = branch_of(split, routes, code) == branch
    takes_missing = split.missing == branch
    for row in range(len(codes)):
        code = codes[row]
        flags[row] = takes_missing if code == MISSING else lookup[np.uint32(min(code, unrouted))]


@inner
def _pack_and_hash(eights: np.ndarray, words: np.ndarray) -> np.uint64:
    """Turn flags of a byte each, read eight at a time, into a set of rows. Returns its hash."""
    key = ONE
    for w in range(len(words)):
        word = np.uint64(0)
        for part in range(8):
            byte = (eights[8 * w + part] * GATHER) >> np.uint64(56)
            word |= byte << np.uint64(8 * part)
        words[w] = word
        key = (key ^ word ^ (word >> np.uint64(32))) * MIXER + ONE
        key ^= key >> np.uint64(29)
    return key
