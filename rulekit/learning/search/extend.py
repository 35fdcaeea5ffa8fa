"""Moves that insert a candidate into a list, perhaps in place of a rule."""

from typing import NamedTuple

import numpy as np

from rulekit.learning.search.bits import ONE, intersect, lowest, popcount
from rulekit.learning.search.branches import Tests, copy_without, cost_of
from rulekit.learning.search.candidates import Candidates
from rulekit.learning.search.state import CRITICAL, DEFAULT, SAFE, State, insert, recover, refresh, remove
from rulekit.tree.criteria import SLACK
from rulekit.tree.jit import inner, kernel

NO_RULE = -1
MAX_WORDS = 1 << 23  # of all the candidates' covers; later candidates, from deeper nodes, are left out


class Covered(NamedTuple):
    """Candidates with their rows, as the words that are not empty: `bits[i]` is word `words[i]`."""

    rules: Candidates
    bounds: np.ndarray
    words: np.ndarray
    bits: np.ndarray

    @classmethod
    def of(cls, rules: Candidates, tests: Tests, everyone: np.ndarray) -> "Covered":
        size = len(rules.lengths)
        room = min(size * len(everyone), MAX_WORDS)
        arrays = (
            np.zeros(size + 1, np.int64),
            np.empty(room, np.uint32),
            np.empty(room, np.uint64),
        )
        size = _cover(tests, cls(rules, *arrays), everyone, np.empty_like(everyone))
        return cls(rules if size == len(rules.lengths) else rules.first(size), *arrays)


@kernel
def _cover(tests: Tests, covered: Covered, everyone: np.ndarray, cover: np.ndarray) -> int:
    rules, end = covered.rules, 0
    for c in range(len(rules.lengths)):
        if end + len(cover) > len(covered.words):
            return c
        picked = rules.tests[c, : rules.lengths[c]]
        intersect(tests.passes, picked, everyone, cover)
        for w in range(len(cover)):
            covered.words[np.uint64(end)], covered.bits[np.uint64(end)] = w, cover[w]
            end += cover[w] != 0
        covered.bounds[c + 1] = end
    return len(rules.lengths)


@inner
def _best_place(
    tests: Tests, state: State, covered: Covered, c: int, price: float, may_grow: bool, may_swap: bool
) -> tuple[float, int, int]:
    """What a candidate would save at best, its position then, and the rule at or below it that it replaces."""
    start, end, outcome = covered.bounds[c], covered.bounds[c + 1], covered.rules.outcomes[c]
    words, bits, cost = (
        covered.words[start:end],
        covered.bits[start:end],
        price * cost_of(tests, covered.rules.tests[c, : covered.rules.lengths[c]]),
    )
    predicted, hits = state.predicted[outcome], state.class_rows[outcome]
    critical, safe, figures, size = state.sets[CRITICAL], state.sets[SAFE], state.figures, state.size[0]
    if not may_swap:
        # At any position it takes the default's rows, and at best it mends every mistake in its class.
        mended = broken = 0
        for i in range(len(words)):
            changed = bits[i] & ~predicted[words[i]]
            mended += popcount(changed & hits[words[i]])
            broken += popcount(changed & safe[words[i]])
        if mended * state.most - broken * state.least <= cost:
            return 0.0, 0, NO_RULE

    # The rows of its class first. They show how low in the list it could pay, and it takes every row from there.
    hope, lowest_paying = np.inf, size
    for others in range(2):
        for i in range(len(words)):
            w = words[i]
            word = bits[i] & (~hits[w] if others else hits[w])
            word &= ~predicted[w] | critical[w] if may_swap else ~predicted[w]
            while word:
                row = state.rows[64 * w + lowest(word)]
                rule, change = figures[row.rule], row.loss - row.weight * state.losses[row.actual, outcome]
                rule.saved += change
                rule.rescued += row.fallback - row.loss
                hope += change * (rule.position >= lowest_paying)
                word &= word - ONE
            if hope <= 0:
                break
        if not (others or may_swap):
            hope = -cost
            for position in range(size, -1, -1):
                lowest_paying = position if hope <= 0 else lowest_paying
                hope += figures[state.order[position]].saved

    best, best_position, best_replaced = 0.0, 0, NO_RULE
    total, bonus, replaced = -cost if hope > 0 else -np.inf, 0.0 if may_grow else -np.inf, NO_RULE
    for position in range(size, -1, -1):
        rule = figures[state.order[position]]
        total += rule.saved
        freed = price * rule.cost - rule.worth + rule.rescued
        if may_swap and position < size and freed > bonus + SLACK:
            bonus, replaced = freed, position
        if total + bonus > best + SLACK:
            best, best_position, best_replaced = total + bonus, position, replaced
        rule.saved, rule.rescued = 0.0, 0.0
    return best, best_position, best_replaced


@kernel
def extend(tests: Tests, state: State, covered: Covered, price: float, max_rules: int, may_swap: bool) -> int:
    """Insert candidates, best first, while any pays. Returns how many.

    Savings mostly shrink as the list grows, so each is worked out again only when it looks the best.
    """
    rules = covered.rules
    queue, hopes = np.empty(len(rules.lengths), np.int64), np.empty(len(rules.lengths))
    waiting, fresh, inserted = 0, 0, 0
    while fresh < len(queue) or waiting:
        top, runner_up = 0, 0.0
        if fresh < len(queue):
            top, runner_up, queue[waiting] = waiting, np.inf, fresh
            fresh, waiting = fresh + 1, waiting + 1
        else:
            for other in range(1, waiting):
                if hopes[other] > runner_up:
                    runner_up = min(hopes[other], hopes[top])
                    top = other if hopes[other] > hopes[top] else top
        c = queue[top]
        hopes[top], position, replaced = _best_place(
            tests, state, covered, c, price, state.size[0] < max_rules, may_swap
        )
        if hopes[top] > SLACK and hopes[top] >= runner_up:
            if replaced != NO_RULE:
                remove(state, replaced)
            number = insert(state, position)
            length = copy_without(rules.tests[c, : rules.lengths[c]], -1, state.rules.tests[number])
            state.rules.lengths[number], state.rules.outcomes[number] = length, rules.outcomes[c]
            recover(tests, state, number, number != DEFAULT)
            refresh(state)
            hopes[top], inserted = 0.0, inserted + 1
        if hopes[top] <= SLACK:
            waiting -= 1
            queue[top], hopes[top] = queue[waiting], hopes[waiting]
    return inserted
