"""Two moves that vary a list's own rules with a test from anywhere in the tree: add it, or exchange one for it.

They only propose candidates, on a quick estimate. `extend` has the last word on what pays.
"""

from typing import Any, NamedTuple

import numpy as np

from rulekit.learning.search.bits import ONE, lowest, near_misses, popcount
from rulekit.learning.search.compact.state import DEFAULT, State
from rulekit.learning.search.lists import MAX_TESTS, NOWHERE, RULE, append_test, copy_rule, may_drop
from rulekit.learning.search.objective import Errors, loss_of
from rulekit.learning.search.pool import NO_TEST, Pool
from rulekit.tree.criteria import SLACK
from rulekit.tree.jit import inner, kernel

VARIED_TESTS = 512  # the best founded tests, which a rule may take up


class Bench(NamedTuple):
    """The tests that a rule may take up, and room to weigh them. It serves one search at a time."""

    by_word: np.ndarray  # their rows, transposed so that one word meets every test in a vectorised loop

    # Sets of rows.
    reaching: np.ndarray  # those that no earlier rule decides
    stake: np.ndarray  # those whose outcome hangs on the new test

    # Per test.
    helped: np.ndarray  # how many rows at stake pass it, and gain by the rule
    harmed: np.ndarray
    added: np.ndarray  # its merit as a further test
    exchanged: np.ndarray  # its merit in place of a test

    @classmethod
    def of(cls, pool: Pool) -> "Bench":
        by_word = np.ascontiguousarray(pool.passes[:VARIED_TESTS].T)
        n_words, n_tests = by_word.shape
        return cls(
            by_word,
            reaching=np.empty(n_words, np.uint64),
            stake=np.empty(n_words, np.uint64),
            helped=np.empty(n_tests, np.int64),
            harmed=np.empty(n_tests, np.int64),
            added=np.empty(n_tests),
            exchanged=np.empty(n_tests),
        )


def variations(objective: Errors, pool: Pool, state: State, bench: Bench, max_tests: int) -> np.ndarray:
    """Each rule with its best further test, and with the best exchange for each test, as RULE records."""
    found = np.empty(state.listed.count * (MAX_TESTS + 1), RULE)
    return found[: _vary(objective, pool, state, bench, max_tests, found)]


@kernel
def _vary(
    objective: Errors, pool: Pool, state: State, bench: Bench, max_tests: int, found: np.ndarray
) -> int:
    """Fill `found`, and return how many there are."""
    cover, near, n_found = state.scratch.cover, state.scratch.near, 0
    for w in range(len(cover)):
        bench.reaching[w] = state.covers[DEFAULT, w]
    for number in state.order[: state.listed.count]:
        rule = state.rules[number]
        near_misses(pool.passes, rule.tests[: rule.length], bench.reaching, cover, near)
        for w in range(len(cover)):
            bench.reaching[w] &= ~cover[w]

        # Any new test decides which of the rule's own rows stay.
        for w in range(len(cover)):
            bench.stake[w] = cover[w] & state.critical[w]
        for t in range(len(bench.added)):
            bench.added[t] = -objective.price * pool.doubts[t]
        _add_merits(objective, state.rows, number, rule.outcome, bench, bench.added)
        if rule.length < max_tests and add_test(rule, bench.added, found[n_found]):
            n_found += 1

        # In place of another, it also decides which rows come in of those that the other alone kept out.
        predicted = state.predicted[rule.outcome]
        for at in range(rule.length):
            if not may_drop(pool, rule, at):
                continue
            passing = pool.passes[rule.tests[at]]
            for w in range(len(near)):
                bench.stake[w] = near[w] & ~passing[w] & ~predicted[w]
            for t in range(len(bench.added)):
                bench.exchanged[t] = bench.added[t]
            _add_merits(objective, state.rows, number, rule.outcome, bench, bench.exchanged)
            if exchange_test(rule, at, bench.exchanged, found[n_found]):
                n_found += 1
    return n_found


@inner
def add_test(rule: Any, merits: np.ndarray, into: Any) -> bool:
    """Write the rule with the test of most merit added, if any has merit."""
    test = _best_test(merits)
    if test == NO_TEST:
        return False
    copy_rule(rule, into, NOWHERE)
    append_test(into, test)
    return True


@inner
def exchange_test(rule: Any, at: int, merits: np.ndarray, into: Any) -> bool:
    """Write the rule with the test of most merit in place of the one at `at`, if that is another."""
    test = _best_test(merits)
    if test == NO_TEST or test == rule.tests[at]:
        return False
    copy_rule(rule, into, at)
    append_test(into, test)
    return True


@inner
def _best_test(merits: np.ndarray) -> int:
    best, most = NO_TEST, 0.0
    for test in range(len(merits)):
        if merits[test] > most + SLACK:
            best, most = test, merits[test]
    return best


@inner
def _add_merits(
    objective: Errors, rows: np.ndarray, number: int, outcome: int, bench: Bench, merits: np.ndarray
) -> None:
    """Add to each test's merit what a rule saves on the rows at stake that pass the test.

    Rows that it helps count at their mean, and so do rows that it harms.
    """
    helped, harmed = bench.helped, bench.harmed
    for t in range(len(merits)):
        helped[t], harmed[t] = 0, 0
    gained = lost = 0.0
    n_gaining = n_losing = 0
    for w in range(len(bench.stake)):
        word, gaining, losing = bench.stake[w], np.uint64(0), np.uint64(0)
        while word:
            bit, row = word & ~(word - ONE), rows[64 * w + lowest(word)]
            otherwise = row.fallback if row.rule == number else row.loss
            saved = otherwise - loss_of(objective, row.weight, row.actual, outcome)
            gaining |= bit * np.uint64(saved > 0)
            losing |= bit * np.uint64(saved < 0)
            gained += max(saved, 0.0)
            lost -= min(saved, 0.0)
            word ^= bit
        if gaining | losing:
            n_gaining += popcount(gaining)
            n_losing += popcount(losing)
            passing = bench.by_word[w]
            for t in range(len(passing)):
                helped[t] += popcount(passing[t] & gaining)
                harmed[t] += popcount(passing[t] & losing)
    mean_gain, mean_loss = gained / max(n_gaining, 1), lost / max(n_losing, 1)
    for t in range(len(merits)):
        merits[t] += helped[t] * mean_gain - harmed[t] * mean_loss
