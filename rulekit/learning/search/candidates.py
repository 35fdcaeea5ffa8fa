"""Candidate rules: the path to every node of a tree, and ever shorter versions of each."""

from typing import NamedTuple

import numpy as np

from rulekit.learning.search.bits import ONE, lowest, near_misses, popcount
from rulekit.learning.search.branches import Paths, Tests, copy_without, may_drop
from rulekit.tree.criteria import SLACK, estimated_errors
from rulekit.tree.jit import inner, kernel

MAX_TESTS = 32  # of a longer path, the last tests are kept
CONFIDENCE, Z = 0.25, 0.6744897501960817


class Candidates(NamedTuple):
    tests: np.ndarray  # per candidate, up to MAX_TESTS
    lengths: np.ndarray
    outcomes: np.ndarray

    @classmethod
    def room_for(cls, size: int) -> "Candidates":
        return cls(np.empty((size, MAX_TESTS), np.int32), np.zeros(size, np.int32), np.zeros(size, np.int32))

    def first(self, size: int) -> "Candidates":
        return Candidates(self.tests[:size], self.lengths[:size], self.outcomes[:size])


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
def _is_new(seen: np.ndarray, picked: np.ndarray, keys: np.ndarray, outcome: int) -> bool:
    """Add a rule to an open-addressed set."""
    key = np.uint64(outcome + 1) * np.uint64(0x9E3779B97F4A7C15)
    for test in picked:
        key += keys[test]
    key |= ONE
    at = (key >> np.uint64(20)) % np.uint64(len(seen))
    while seen[at] and seen[at] != key:
        at = (at + ONE) % np.uint64(len(seen))
    new = seen[at] != key
    seen[at] = key
    return new


@kernel
def shorten(
    tests: Tests,
    paths: Paths,
    labels: np.ndarray,
    class_rows: np.ndarray,
    weights: np.ndarray,
    found: Candidates,
    seen: np.ndarray,
    work: np.ndarray,
    reach: float,
) -> int:
    """Fill `found` and return its size. Each step drops the test that leaves the lowest estimated error.

    A version is kept if that step makes it worse. Shortening stops when the error rate has risen `reach` of
    the way from its lowest to 1. `labels` holds each node's class. `seen` is zeros, twice as long as `found`.
    `work` is all rows, no rows, and two scratch sets.
    """
    passes = tests.passes
    everyone, nobody, cover, near = work[0], work[1], work[2], work[3]
    # The last row serves as the root's empty path, and as scratch.
    above = np.empty((len(labels) + 1, MAX_TESTS), np.int32)
    lengths = np.empty(len(labels) + 1, np.int64)
    lengths[len(labels)] = size = n_seen = 0
    for node in range(len(labels)):
        # The parent's path, less the tests that this one makes redundant.
        own, parent, path, length = paths.tests[node], paths.parents[node], above[node], 0
        for test in above[parent, : lengths[parent]]:
            if (
                tests.slots[test] != tests.slots[own]
                or _weigh(passes[own], passes[test], nobody, weights[:0])[0]
            ):
                path[length] = test
                length += 1
        if length == MAX_TESTS:
            length = copy_without(path, 0 if may_drop(tests, path, 0) else 1, path)
        path[length] = own
        lengths[node] = length = length + 1

        hits, ceiling = class_rows[labels[node]], np.inf
        while n_seen < len(found.lengths) and _is_new(seen, path[:length], tests.keys, labels[node]):
            n_seen += 1
            picked = path[:length]
            near_misses(passes, picked, everyone, cover, near)
            total, right = _weigh(cover, nobody, hits, weights)
            rate = _error_rate(total, right)
            ceiling = min(ceiling, rate + (1 - rate) * reach)
            if rate > ceiling:
                break
            best, least = -1, np.inf
            for i in range(length if length > 1 else 0):
                if may_drop(tests, picked, i):
                    more, more_right = _weigh(near, passes[picked[i]], hits, weights)
                    shorter = _error_rate(total + more, right + more_right) if more else -1.0
                    if shorter < least:
                        best, least = i, shorter
            if least > rate:
                found.lengths[size], found.outcomes[size] = (
                    copy_without(picked, -1, found.tests[size]),
                    labels[node],
                )
                size += 1
            if best < 0:
                break
            path = above[len(labels)]
            length = copy_without(picked, best, path)
    return size
