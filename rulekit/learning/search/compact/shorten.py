"""The first candidate rules: the path to every node of a tree, and ever shorter versions of each."""

from typing import Any, NamedTuple

import numpy as np

from rulekit.learning.search.bits import ONE, lowest, near_misses, popcount
from rulekit.learning.search.lists import MAX_TESTS, NOWHERE, RULE, append_test, copy_rule, may_drop
from rulekit.learning.search.pool import GOLDEN, NO_PARENT, NO_TEST, Paths, Pool
from rulekit.tree.counts import UNIT_WEIGHTS
from rulekit.tree.criteria import SLACK, estimated_errors
from rulekit.tree.jit import inner, kernel

MAX_CANDIDATES = 200_000
CONFIDENCE, Z = 0.25, 0.6744897501960817  # C4.5's default, and the normal quantile that goes with it


class _Rows(NamedTuple):
    everyone: np.ndarray
    nobody: np.ndarray
    by_class: np.ndarray
    weights: np.ndarray  # per row, or UNIT_WEIGHTS


class _Scratch(NamedTuple):
    paths: np.ndarray  # RULE: per node, its whole path
    rule: Any  # RULE: the one being shortened
    seen: np.ndarray  # a hash table of the rules met so far
    cover: np.ndarray
    near: np.ndarray


def shortened_paths(
    pool: Pool, paths: Paths, labels: np.ndarray, class_rows: np.ndarray, stakes: np.ndarray, reach: float
) -> np.ndarray:
    """Candidate rules, as RULE records. `labels` holds each node's class, and `stakes` how much each row matters.

    Each step drops the test that leaves the lowest estimated error, and a version is kept if that step makes it
    worse. Shortening stops when the error rate has risen `reach` of the way from its lowest to 1.
    """
    everyone = np.bitwise_or.reduce(class_rows)
    weights = UNIT_WEIGHTS if np.ptp(stakes) < SLACK else stakes / stakes.mean()
    rows = _Rows(everyone, np.zeros_like(everyone), class_rows, weights)
    found = np.empty(min(MAX_CANDIDATES, MAX_TESTS * len(labels)), RULE)
    whole_paths = np.zeros(len(labels), RULE)
    whole_paths["outcome"] = labels
    scratch = _Scratch(
        paths=whole_paths,
        rule=np.zeros(1, RULE)[0],
        seen=np.zeros(2 * len(found), np.uint64),
        cover=np.empty_like(everyone),
        near=np.empty_like(everyone),
    )
    return found[: _shorten(pool, paths, rows, reach, scratch, found)]


@kernel
def _shorten(
    pool: Pool, paths: Paths, rows: _Rows, reach: float, scratch: _Scratch, found: np.ndarray
) -> int:
    """Fill `found`, and return how many there are."""
    rule, n_found, n_seen = scratch.rule, 0, 0
    for node in range(len(paths.nodes)):
        path, own = scratch.paths[node], paths.tests[node]
        if paths.parents[node] != NO_PARENT:
            _inherit(pool, scratch.paths[paths.parents[node]], own, path)
        if own == NO_TEST:
            continue
        append_test(path, own)

        copy_rule(path, rule, NOWHERE)
        hits, ceiling = rows.by_class[rule.outcome], np.inf
        while n_seen < len(found) and _is_new(pool, rule, scratch.seen):
            n_seen += 1
            near_misses(pool.passes, rule.tests[: rule.length], rows.everyone, scratch.cover, scratch.near)
            total, right = _weigh(scratch.cover, rows.nobody, hits, rows.weights)
            rate = _error_rate(total, right)
            ceiling = min(ceiling, rate + (1 - rate) * reach)
            if rate > ceiling:
                break

            weakest, shorter_rate = NOWHERE, np.inf
            for at in range(rule.length):
                if rule.length > 1 and may_drop(pool, rule, at):
                    more, more_right = _weigh(scratch.near, pool.passes[rule.tests[at]], hits, rows.weights)
                    # A test that keeps out no row goes first.
                    without = _error_rate(total + more, right + more_right) if more else -1.0
                    if without < shorter_rate:
                        weakest, shorter_rate = at, without
            if shorter_rate > rate:
                copy_rule(rule, found[n_found], NOWHERE)
                n_found += 1
            if weakest == NOWHERE:
                break
            copy_rule(rule, rule, weakest)
    return n_found


@inner
def _inherit(pool: Pool, parent: Any, own: int, path: Any) -> None:
    """Start a path with its parent's tests, less those that its own test makes redundant."""
    for test in parent.tests[: parent.length]:
        same_slot = own != NO_TEST and pool.tests[test].slot == pool.tests[own].slot
        if not (same_slot and _is_subset(pool.passes[own], pool.passes[test])):
            append_test(path, test)
    if path.length == MAX_TESTS:  # the oldest test that may go makes room
        copy_rule(path, path, 0 if may_drop(pool, path, 0) else 1)


@inner
def _is_subset(rows: np.ndarray, others: np.ndarray) -> bool:
    outside = np.uint64(0)
    for w in range(len(rows)):
        outside |= rows[w] & ~others[w]
    return not outside


@inner
def _weigh(
    rows: np.ndarray, without: np.ndarray, hits: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """The weight of `rows` less `without`, and of those among them that are hits."""
    if len(weights) == 0:
        n_all = n_hits = 0
        for w in range(len(rows)):
            word = rows[w] & ~without[w]
            n_all += popcount(word)
            n_hits += popcount(word & hits[w])
        return float(n_all), float(n_hits)
    total = right = 0.0
    for w in range(len(rows)):
        word = rows[w] & ~without[w]
        while word:
            bit = lowest(word)
            total += weights[64 * w + bit]
            right += weights[64 * w + bit] * ((hits[w] >> np.uint64(bit)) & ONE)
            word &= word - ONE
    return total, right


@inner
def _error_rate(total: float, right: float) -> float:
    return estimated_errors(total, max(total - right, 0.0), CONFIDENCE, Z) / total if total > SLACK else 1.0


@inner
def _is_new(pool: Pool, rule: Any, seen: np.ndarray) -> bool:
    """Add a rule to an open-addressed hash table, in which 0 marks a free place."""
    key = np.uint64(rule.outcome + 1) * GOLDEN
    for test in rule.tests[: rule.length]:
        key += pool.tests[test].key
    key |= ONE
    at = (key >> np.uint64(20)) % np.uint64(len(seen))
    while seen[at] and seen[at] != key:
        at = (at + ONE) % np.uint64(len(seen))
    new = seen[at] != key
    seen[at] = key
    return new
