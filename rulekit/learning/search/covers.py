"""Candidate rules with the rows that each covers, kept sparsely."""

from typing import NamedTuple

import numpy as np

from rulekit.learning.search.bits import intersect
from rulekit.learning.search.pool import Pool
from rulekit.tree.jit import kernel

MAX_WORDS = 1 << 23  # of all the candidates' covers; later candidates, from deeper nodes, are left out


class Cover(NamedTuple):
    """A set of rows as its words that are not empty: `bits[i]` is word number `words[i]`."""

    words: np.ndarray
    bits: np.ndarray


class Candidates(NamedTuple):
    """Rules, and their covers end to end. That of rule c lies from `bounds[c]` to `bounds[c + 1]`."""

    rules: np.ndarray  # RULE
    bounds: np.ndarray
    words: np.ndarray
    bits: np.ndarray

    @classmethod
    def of(cls, rules: np.ndarray, pool: Pool, everyone: np.ndarray) -> "Candidates":
        room = min(len(rules) * len(everyone), MAX_WORDS)
        bounds = np.zeros(len(rules) + 1, np.int64)
        candidates = cls(rules, bounds, np.empty(room, np.uint32), np.empty(room, np.uint64))
        fitted = _fill_covers(candidates, pool.passes, everyone, np.empty_like(everyone))
        return candidates._replace(rules=rules[:fitted])


@kernel
def _fill_covers(candidates: Candidates, passes: np.ndarray, everyone: np.ndarray, dense: np.ndarray) -> int:
    """Returns how many rules there was room for."""
    end = 0
    for c in range(len(candidates.rules)):
        if end + len(dense) > len(candidates.words):
            return c
        rule = candidates.rules[c]
        intersect(passes, rule.tests[: rule.length], everyone, dense)
        for w in range(len(dense)):
            # An empty word is overwritten by the next. That, and an unsigned index, spare the loop any jump.
            candidates.words[np.uint64(end)] = w
            candidates.bits[np.uint64(end)] = dense[w]
            end += dense[w] != 0
        candidates.bounds[c + 1] = end
    return len(candidates.rules)
