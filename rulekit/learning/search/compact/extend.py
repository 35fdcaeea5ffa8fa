"""Two moves that bring a candidate into a list: insert it, or let it replace a rule."""

from typing import Any, NamedTuple

import numpy as np

from rulekit.learning.search.bits import ONE, lowest, popcount
from rulekit.learning.search.compact.state import State, drop_rule, refresh, update_cover
from rulekit.learning.search.covers import Candidates, Cover
from rulekit.learning.search.lists import NOWHERE, copy_rule
from rulekit.learning.search.objective import Errors, cost_of, loss_of
from rulekit.learning.search.pool import Pool
from rulekit.tree.criteria import SLACK
from rulekit.tree.jit import inner, kernel


class Entry(NamedTuple):
    """The best way for a candidate to enter the list."""

    saved: float  # 0 if none pays
    position: int
    replaced: int  # the position of the rule that goes, at or below the candidate's; or NOWHERE


@kernel
def extend(
    objective: Errors, pool: Pool, state: State, candidates: Candidates, max_rules: int, may_replace: bool
) -> int:
    """Bring in candidates, best first, while any pays. Returns how many.

    Savings mostly shrink as the list grows, so each is worked out again only when it looks the best.
    """
    queue, hopes = np.empty(len(candidates.rules), np.int64), np.empty(len(candidates.rules))
    waiting = 0
    for c in range(len(candidates.rules)):
        entry = best_entry(objective, pool, state, candidates, c, max_rules, may_replace)
        if entry.saved > SLACK:
            queue[waiting], hopes[waiting] = c, entry.saved
            waiting += 1

    entered = 0
    while waiting:
        top, runner_up = _leader(hopes[:waiting])
        entry = best_entry(objective, pool, state, candidates, queue[top], max_rules, may_replace)
        if SLACK < entry.saved < runner_up:
            hopes[top] = entry.saved
            continue
        if entry.saved > SLACK:
            if entry.replaced != NOWHERE:
                drop_rule(state, entry.replaced)
            insert_rule(pool, state, candidates.rules[queue[top]], entry.position)
            refresh(objective, state)
            entered += 1
        waiting -= 1
        queue[top], hopes[top] = queue[waiting], hopes[waiting]
    return entered


@inner
def _leader(hopes: np.ndarray) -> tuple[int, float]:
    """Where the greatest hope is, and the second greatest."""
    top, runner_up = 0, 0.0
    for other in range(1, len(hopes)):
        if hopes[other] > hopes[top]:
            top, runner_up = other, hopes[top]
        elif hopes[other] > runner_up:
            runner_up = hopes[other]
    return top, runner_up


@inner
def insert_rule(pool: Pool, state: State, rule: Any, position: int) -> None:
    state.listed.count += 1
    number = state.order[state.listed.count]
    for at in range(state.listed.count, position, -1):
        state.order[at] = state.order[at - 1]
    state.order[position] = number
    copy_rule(rule, state.rules[number], NOWHERE)
    update_cover(pool, state, number)


@inner
def best_entry(
    objective: Errors,
    pool: Pool,
    state: State,
    candidates: Candidates,
    c: int,
    max_rules: int,
    may_replace: bool,
) -> Entry:
    """At a position, a candidate takes the rows that it covers from every rule at or below it.

    So what it saves is summed by the rule that has each row now, and then from the default upwards.
    """
    outcome, start, end = candidates.rules[c].outcome, candidates.bounds[c], candidates.bounds[c + 1]
    cover = Cover(candidates.words[start:end], candidates.bits[start:end])
    charge = objective.price * cost_of(pool, candidates.rules[c])
    most, best_position, best_replaced = 0.0, NOWHERE, NOWHERE
    if may_replace or _most_saved(objective, state, cover, outcome) > charge:
        could_pay = _credit_rules(objective, state, cover, outcome, charge, may_replace)
        saved, replaced = -charge, NOWHERE
        # What the best rule to replace adds to the saving. A full list has to lose one.
        bonus = 0.0 if state.listed.count < max_rules else -np.inf
        for position in range(state.listed.count, -1, -1):
            figures = state.figures[state.order[position]]
            saved += figures.saved
            if may_replace and position < state.listed.count:
                freed = objective.price * figures.cost - figures.worth + figures.rescued
                if freed > bonus + SLACK:
                    bonus, replaced = freed, position
            if could_pay and saved + bonus > most + SLACK:
                most, best_position, best_replaced = saved + bonus, position, replaced
            figures.saved, figures.rescued = 0.0, 0.0
    return Entry(most, best_position, best_replaced)


@inner
def _most_saved(objective: Errors, state: State, cover: Cover, outcome: int) -> float:
    """A quick bound. At any position it takes the default's rows, and at best it mends every mistake in its class."""
    predicted, hits = state.predicted[outcome], state.actual[outcome]
    mended = broken = 0
    for i in range(len(cover.words)):
        w = cover.words[i]
        changed = cover.bits[i] & ~predicted[w]
        mended += popcount(changed & hits[w])
        broken += popcount(changed & state.safe[w])
    return mended * objective.most - broken * objective.least


@inner
def _credit_rules(
    objective: Errors, state: State, cover: Cover, outcome: int, charge: float, may_replace: bool
) -> bool:
    """Fill in each rule's `saved` and `rescued`. Returns False as soon as it is plain that no insertion pays."""
    predicted, hits = state.predicted[outcome], state.actual[outcome]
    hope, lowest_paying = np.inf, state.listed.count
    for own_class in (True, False):
        for i in range(len(cover.words)):
            w = cover.words[i]
            word = cover.bits[i] & (hits[w] if own_class else ~hits[w])
            # A row that has this outcome already matters only if its rule may go.
            word &= (~predicted[w] | state.critical[w]) if may_replace else ~predicted[w]
            while word:
                row = state.rows[64 * w + lowest(word)]
                figures = state.figures[row.rule]
                saved = row.loss - loss_of(objective, row.weight, row.actual, outcome)
                figures.saved += saved
                figures.rescued += row.fallback - row.loss
                hope += saved * (figures.position >= lowest_paying)
                word &= word - ONE
            if hope <= 0:
                return False
        if own_class and not may_replace:
            # Those rows show how low in the list it could pay, and it has to take every row from there down.
            hope = -charge
            for position in range(state.listed.count, -1, -1):
                if hope <= 0:
                    lowest_paying = position
                hope += state.figures[state.order[position]].saved
    return hope > 0
