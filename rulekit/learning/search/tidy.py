"""Moves that shorten a list: drop a rule or a test. Like all moves, they lower loss + price * cost."""

import numpy as np

from rulekit.learning.search.bits import ONE, lowest, near_misses, popcount
from rulekit.learning.search.branches import Tests, copy_without, may_drop
from rulekit.learning.search.state import COVER, DEFAULT, NEAR, SCOPE, State, recover, refresh, remove, touch
from rulekit.tree.criteria import SLACK
from rulekit.tree.jit import inner, kernel

URGENT = 1e9


@inner
def _best_drop(tests: Tests, state: State, number: int, price: float) -> tuple[float, int]:
    """What dropping one of a rule's tests would save at best, and which."""
    picked, outcome = state.rules.tests[number, : state.rules.lengths[number]], state.rules.outcomes[number]
    others, near, hits = state.sets[SCOPE], state.sets[NEAR], state.class_rows[outcome]
    everyone, predicted = state.covers[DEFAULT], state.predicted[outcome]
    for w in range(len(near)):
        others[w] = everyone[w] & ~predicted[w]
    near_misses(tests.passes, picked, others, state.sets[COVER], near)
    best, best_test, position = 0.0, -1, state.figures[number].position
    for i in range(len(picked) if len(picked) > 1 else 0):
        if not may_drop(tests, picked, i):
            continue
        sharing = mendable = 0
        for test in picked:
            sharing += tests.slots[test] == tests.slots[picked[i]]
        saved, passes = price * (tests.doubts[picked[i]] + (sharing == 1)), tests.passes[picked[i]]
        for w in range(len(near)):
            mendable += popcount(near[w] & ~passes[w] & hits[w])
        for w in range(len(near)):
            word = near[w] & ~passes[w]
            if word and saved + mendable * state.most <= best:
                break
            mendable -= popcount(word & hits[w])
            while word:
                row = state.rows[64 * w + lowest(word)]
                change = row.loss - row.weight * state.losses[row.actual, outcome]
                saved += change * (state.figures[row.rule].position > position)
                word &= word - ONE
        if saved > best + SLACK:
            best, best_test = saved, i
    return best, best_test


@inner
def _relabel(state: State, number: int) -> bool:
    """Give a rule the outcome that is best for the rows that it decides."""
    old = best = state.rules.outcomes[number]
    tally, least = state.tallies[number], -SLACK
    for outcome in range(len(tally)):
        change = 0.0
        for c in range(len(tally) if tally[outcome] > SLACK or len(tally) < 8 else 0):
            change += tally[c] * (state.losses[c, outcome] - state.losses[c, old])
        if change < least:
            best, least = outcome, change - SLACK
    state.rules.outcomes[number] = best
    return best != old


@kernel
def tidy(
    tests: Tests, state: State, price: float, max_rules: int, min_rows: int, relabel: bool, start: bool
) -> None:
    """Drop the rules and tests that do not pay, and any rules past the limit or with too few rows."""
    for position in range(state.size[0] + 1 if start else 0):
        recover(tests, state, state.order[position], start)
    position, quiet, changed = 0, 0, True
    while changed or quiet <= state.size[0]:
        most, worst = -np.inf, -1
        if changed:
            refresh(state)
            quiet = 0
            for at in range(state.size[0]):
                rule = state.figures[state.order[at]]
                saved = price * rule.cost - rule.worth + (URGENT if rule.rows < min_rows else 0.0)
                if saved > most + SLACK:
                    worst, most = at, saved
        excess = state.size[0] > max_rules
        failing = most > -SLACK or excess
        if not failing:
            position, quiet = (position + 1) % (state.size[0] + 1), quiet + 1
        number = state.order[worst if failing else position]
        changed = True
        if not failing and relabel and _relabel(state, number):
            touch(state, state.covers[number])
            continue
        saved, test = _best_drop(tests, state, number, price)
        if test >= 0 and not excess and (saved > most or most > URGENT / 2 or not failing):
            state.rules.lengths[number] = copy_without(
                state.rules.tests[number, : state.rules.lengths[number]], test, state.rules.tests[number]
            )
            recover(tests, state, number, not changed)
        elif failing:
            remove(state, worst)
        else:
            changed = False
