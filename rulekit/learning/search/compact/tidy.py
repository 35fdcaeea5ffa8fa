"""Three moves that need no candidate: drop a rule, drop a test, and relabel a rule."""

from typing import NamedTuple

import numpy as np

from rulekit.learning.search.bits import ONE, lowest, near_misses, popcount
from rulekit.learning.search.compact.state import DEFAULT, State, drop_rule, refresh, update_cover
from rulekit.learning.search.lists import NOWHERE, copy_rule, may_drop
from rulekit.learning.search.objective import Errors, cost_of_test, loss_of
from rulekit.learning.search.pool import Pool
from rulekit.tree.criteria import SLACK
from rulekit.tree.jit import inner, kernel

URGENT = 1e9  # added to what a rule with too few rows saves by going, so that such rules go first
MANY_CLASSES = 8  # from here, a rule is relabelled only to a class that it has rows of


class Terms(NamedTuple):
    max_rules: int
    min_rows: int  # that a rule decides
    may_relabel: bool


class Drop(NamedTuple):
    saved: float
    at: int  # a position in the list, or among a rule's tests; or NOWHERE


@kernel
def tidy(objective: Errors, pool: Pool, state: State, terms: Terms, is_new: bool) -> None:
    """Make these moves while any pays, or any rule breaks the terms. A new state has its rules applied first."""
    if is_new:
        for position in range(state.listed.count):
            update_cover(pool, state, state.order[position])
    position, moved = 0, True
    while moved:
        refresh(objective, state)
        weakest = weakest_rule(objective, state, terms.min_rows)
        if state.listed.count > terms.max_rules:
            drop_rule(state, weakest.at)
        elif weakest.saved > -SLACK:
            # It cannot stay as it is, but it may do better by losing a test.
            number = state.order[weakest.at]
            test = weakest_test(objective, pool, state, number)
            too_small = state.figures[number].rows < terms.min_rows
            if test.at != NOWHERE and (test.saved > weakest.saved or too_small):
                drop_test(pool, state, number, test.at)
            else:
                drop_rule(state, weakest.at)
        else:
            # Every rule pays. Go round the list, from where the last round stopped, until one can be bettered.
            moved = False
            for _ in range(state.listed.count + 1):
                position = (position + 1) % (state.listed.count + 1)
                number = state.order[position]
                if terms.may_relabel and relabel(objective, state, number):
                    moved = True
                    break
                test = weakest_test(objective, pool, state, number)
                if test.at != NOWHERE:
                    drop_test(pool, state, number, test.at)
                    moved = True
                    break


@inner
def weakest_rule(objective: Errors, state: State, min_rows: int) -> Drop:
    """The rule whose going would save most, or lose least."""
    most, weakest = -np.inf, NOWHERE
    for position in range(state.listed.count):
        figures = state.figures[state.order[position]]
        saved = objective.price * figures.cost - figures.worth
        if figures.rows < min_rows:
            saved += URGENT
        if saved > most + SLACK:
            most, weakest = saved, position
    return Drop(most, weakest)


@inner
def weakest_test(objective: Errors, pool: Pool, state: State, number: int) -> Drop:
    """The test of a rule whose going would save most, if any would save."""
    rule, position = state.rules[number], state.figures[number].position
    # The rows that one test alone keeps out, and that have another outcome now.
    near, predicted, hits = state.scratch.near, state.predicted[rule.outcome], state.actual[rule.outcome]
    near_misses(pool.passes, rule.tests[: rule.length], state.covers[DEFAULT], state.scratch.cover, near)
    for w in range(len(near)):
        near[w] &= ~predicted[w]

    most, weakest = 0.0, NOWHERE
    for at in range(rule.length):
        if rule.length == 1 or not may_drop(pool, rule, at):
            continue
        saved, passing = objective.price * cost_of_test(pool, rule, at), pool.passes[rule.tests[at]]
        mendable = 0
        for w in range(len(near)):
            mendable += popcount(near[w] & ~passing[w] & hits[w])
        for w in range(len(near)):
            word = near[w] & ~passing[w]
            if word and saved + mendable * objective.most <= most:
                break
            mendable -= popcount(word & hits[w])
            while word:
                row = state.rows[64 * w + lowest(word)]
                is_taken = state.figures[row.rule].position > position
                saved += is_taken * (row.loss - loss_of(objective, row.weight, row.actual, rule.outcome))
                word &= word - ONE
        if saved > most + SLACK:
            most, weakest = saved, at
    return Drop(most, weakest)


@inner
def drop_test(pool: Pool, state: State, number: int, at: int) -> None:
    copy_rule(state.rules[number], state.rules[number], at)
    update_cover(pool, state, number)


@inner
def relabel(objective: Errors, state: State, number: int) -> bool:
    """Give a rule the outcome that is best for the rows that it decides. Returns whether that is a new one."""
    rule, tally = state.rules[number], state.tallies[number]
    best, most = rule.outcome, 0.0
    for outcome in range(len(tally)):
        if len(tally) >= MANY_CLASSES and tally[outcome] <= SLACK:
            continue
        saved = 0.0
        for c in range(len(tally)):
            saved += loss_of(objective, tally[c], c, rule.outcome) - loss_of(objective, tally[c], c, outcome)
        if saved > most + SLACK:
            best, most = outcome, saved
    if best == rule.outcome:
        return False
    rule.outcome = best
    for w in range(len(state.changed)):
        state.changed[w] |= state.covers[number, w]
    return True
