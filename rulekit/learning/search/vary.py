"""Candidates that differ from a list's own rules by one test, taken from anywhere in the tree."""

import numpy as np

from rulekit.learning.search.bits import ONE, lowest, near_misses, popcount
from rulekit.learning.search.branches import NO_TEST, Tests, copy_without, may_drop
from rulekit.learning.search.candidates import Candidates
from rulekit.learning.search.state import COVER, CRITICAL, DEFAULT, NEAR, SCOPE, STAKE, State
from rulekit.tree.criteria import SLACK
from rulekit.tree.jit import inner, kernel


@inner
def _weigh_stake(
    state: State, number: int, by_word: np.ndarray, merits: np.ndarray, sums: np.ndarray
) -> None:
    """Add to each test's merit what the rule saves on the rows in STAKE that pass it.

    Rows that it helps count at their mean, and so do rows that it harms.
    """
    helped, harmed, stake, outcome = sums[0], sums[1], state.sets[STAKE], state.rules.outcomes[number]
    for t in range(len(helped)):
        helped[t], harmed[t] = 0, 0
    gained = lost = 0.0
    n_gained = n_lost = 0
    for w in range(len(stake)):
        word, good, bad = stake[w], np.uint64(0), np.uint64(0)
        while word:
            bit, row = word & ~(word - ONE), state.rows[64 * w + lowest(word)]
            otherwise = row.fallback if row.rule == number else row.loss
            change = otherwise - row.weight * state.losses[row.actual, outcome]
            good |= bit * np.uint64(change > 0)
            bad |= bit * np.uint64(change < 0)
            gained, lost = gained + max(change, 0.0), lost - min(change, 0.0)
            word ^= bit
        if good | bad:
            n_gained, n_lost, words = n_gained + popcount(good), n_lost + popcount(bad), by_word[w]
            for t in range(len(words)):
                helped[t] += popcount(words[t] & good)
                harmed[t] += popcount(words[t] & bad)
    per_gain, per_loss = gained / max(n_gained, 1), lost / max(n_lost, 1)
    for t in range(len(merits)):
        merits[t] += helped[t] * per_gain - harmed[t] * per_loss


@kernel
def vary(
    tests: Tests, by_word: np.ndarray, state: State, price: float, max_tests: int, found: Candidates
) -> int:
    """Fill `found` with each rule plus its best further test, and with the best replacement for each test.

    `by_word` is the rows of the first tests, transposed. `extend` has the last word on what pays.
    """
    sums, both = np.empty((2, by_word.shape[1]), np.int64), np.empty((2, by_word.shape[1]))
    own, merits, rules, size = both[0], both[1], state.rules, 0
    cover, near, reaching, stake = state.sets[COVER], state.sets[NEAR], state.sets[SCOPE], state.sets[STAKE]
    for w in range(len(reaching)):
        reaching[w] = state.covers[DEFAULT, w]
    for number in state.order[: state.size[0]]:
        picked, outcome = rules.tests[number, : rules.lengths[number]], rules.outcomes[number]
        near_misses(tests.passes, picked, reaching, cover, near)
        critical, predicted = state.sets[CRITICAL], state.predicted[outcome]
        for w in range(len(cover)):
            stake[w] = cover[w] & critical[w]
            reaching[w] &= ~cover[w]
        for t in range(len(own)):
            own[t] = -price * tests.doubts[t]
        _weigh_stake(state, number, by_word, own, sums)
        for dropped in range(-1 if len(picked) < max_tests else 0, len(picked)):
            for t in range(len(own)):
                merits[t] = own[t]
            if dropped >= 0:
                if not may_drop(tests, picked, dropped):
                    continue
                passes = tests.passes[picked[dropped]]
                for w in range(len(cover)):
                    stake[w] = near[w] & ~passes[w] & ~predicted[w]
                _weigh_stake(state, number, by_word, merits, sums)
            best, most = NO_TEST, 0.0
            for t in range(len(merits)):
                if merits[t] > most + SLACK:
                    best, most = t, merits[t]
            if best != NO_TEST and (dropped < 0 or best != picked[dropped]):
                length = copy_without(picked, dropped, found.tests[size])
                found.tests[size, length] = best
                found.lengths[size], found.outcomes[size] = length + 1, outcome
                size += 1
    return size
