"""A list under local search. Every move lowers its loss plus the price of its conditions."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple, TypeVar

import numpy as np

from rulekit.learning.search.rates.objective import EMPTY, FLAGGED, NOWHERE, REST, ROWS, SLACK, Objective
from rulekit.learning.search.rates.pool import Pool, Tests
from rulekit.learning.search.rates.problem import Problem
from rulekit.learning.search.rates.scan import Listing, Work, scan, tally, trace

T = TypeVar("T")

GAIN_SLACK = 1e-6  # a move must save more than this
MAX_RULES = 200
GROWN = 2  # of the candidates for a new rule, the best few are grown test by test
LIVE_PATHS = 6  # of the tree's paths, the best few are weighed again after each insertion
PATIENCE = 0.5  # a growing rule may be this many prices worse than its best so far
OLD_COST = 0.1  # times its conditions: a rule to start from stays unless it adds next to nothing
CHANGE_COST = 2.5  # in conditions, on any other rule when there are some to start from


class Offer(NamedTuple):
    """A rule to put into a list."""

    total: float  # the list's loss then, plus the price of this rule
    position: int
    rule: Tests


class Search:
    def __init__(self, problem: Problem, objective: Objective, old: Collection[Tests] = ()) -> None:
        """It starts with no rules. The `old` ones are favoured."""
        self.problem, self.pool, self.objective, self.old = problem, problem.pool, objective, old
        self.max_rules = MAX_RULES if problem.controls.max_rules is None else problem.controls.max_rules
        self._names = np.array([axis.feature.column.name for axis in problem.axes], object)
        self._anywhere = np.ones(len(problem.axes), bool)
        self._work: dict[int, Work] = {}
        self.adopt([])

    # The list and its worth

    def listing_of(self, rules: Sequence[Tests]) -> tuple[Listing, float]:
        """How these rules divide the rows, and their loss."""
        level_of, n_levels = levels_of(self.pool, rules), len(rules) + 1
        if self.objective.is_policy:
            level_of, n_levels = np.where(level_of < len(rules), FLAGGED, REST).astype(np.int32), 2
        listing = Listing.of(self.problem.sums, level_of, n_levels)
        return listing, tally(self.objective, listing)

    def adopt(self, rules: Sequence[Tests]) -> None:
        self.rules = list(rules)
        self.listing, self.loss = self.listing_of(rules)
        if not self.objective.is_policy and (idle := self.listing.totals[:-1, ROWS] < EMPTY).any():
            self.adopt([rule for rule, is_idle in zip(rules, idle.tolist(), strict=True) if not is_idle])

    def aim_at(self, objective: Objective) -> None:
        self.objective = objective
        self.adopt(self.rules)

    def price(self, rule: Tests) -> float:
        cost = sum(self.pool[test].cost for test in rule)
        if self.old:
            cost = OLD_COST * cost if rule in self.old else cost + CHANGE_COST
        return self.objective.price * cost

    @property
    def total(self) -> float:
        return self.loss + sum(map(self.price, self.rules))

    # Offers

    def as_it_is(self, rule: Tests, listing: Listing) -> list[Offer]:
        """The rule at its best position, if it has one."""
        if not rule or self._lacks_required(rule):
            return []
        rows, loss = self.pool.rows(rule), np.empty(1)
        position = trace(self.objective, listing, rows, np.array([len(rows)]), loss)
        return [] if position == NOWHERE else [Offer(round(loss[0] + self.price(rule), 7), position, rule)]

    def with_best_test(self, stem: Tests, listing: Listing) -> list[Offer]:
        """The stem with one test more, if any is allowed."""
        problem, n_levels = self.problem, len(listing.totals)
        if problem.grid is None or len(stem) >= problem.controls.max_tests:
            return []
        if n_levels not in self._work:
            self._work = {n: work for n, work in self._work.items() if abs(n - n_levels) == 1}
            self._work[n_levels] = Work.of(problem.grid, n_levels)
        rows, work = self.pool.rows(stem), self._work[n_levels]
        if self.objective.is_policy:
            rows = rows[listing.level_of[rows] == REST]
        loss, position, number = scan(self.objective, listing, problem.grid, rows, self._allowed(stem), work)
        if position == NOWHERE:
            return []
        axis = problem.axes[number]
        rule = tuple(sorted({*stem, self.pool.of_bins(axis, work.chosen[: axis.size])}))
        return [Offer(round(loss + self.price(rule), 7), position, rule)]

    def _lacks_required(self, rule: Tests) -> bool:
        required = self.problem.controls.required
        return required is not None and all(self.pool[test].predicate.column != required for test in rule)

    def _allowed(self, stem: Tests) -> np.ndarray:
        if self._lacks_required(stem):
            return self._names == self.problem.controls.required
        allowed = self._anywhere
        for test in stem:
            if (name := self.pool[test].predicate.column) in self.problem.sample.source.one_sided:
                allowed = allowed & (self._names != name)
        return allowed

    def _grown(self, offer: Offer, listing: Listing) -> Offer:
        """The best rule on the way from this one, as each step adds the best test."""
        best = offer
        while longer := self.with_best_test(offer.rule, listing):
            if (
                len(longer[0].rule) == len(offer.rule)
                or longer[0].total > best.total + PATIENCE * self.objective.price
            ):
                break
            offer = longer[0]
            best = min(best, offer)
        return best

    def _paths(self, listing: Listing, candidates: Sequence[Tests]) -> list[Offer]:
        return sorted(offer for rule in candidates for offer in self.as_it_is(rule, listing))

    def _new_rules(self, listing: Listing, seeds: list[Offer]) -> list[Offer]:
        return [self._grown(seed, listing) for seed in sorted(set(seeds))[:GROWN]]

    # Moves

    def put(self, offer: Offer, others: Sequence[Tests]) -> None:
        self.adopt([*others[: offer.position], offer.rule, *others[offer.position :]])

    def insert(self, thorough: bool) -> bool:
        """Add rules while any pays. They grow from single tests, from paths, and from parts of the list's own."""
        live = [offer.rule for offer in self._paths(self.listing, self.problem.candidates)[:LIVE_PATHS]]
        inserted = False
        while len(self.rules) < self.max_rules:
            seeds = self.with_best_test((), self.listing) + self._paths(self.listing, [*live, *self.old])
            best = min(self._new_rules(self.listing, seeds), default=None)
            if thorough and (best is None or best.total > self.loss - GAIN_SLACK):
                stems = dict.fromkeys(stem for rule in self.rules if len(rule) > 1 for stem in _stems(rule))
                seeds = [offer for stem in stems for offer in self.with_best_test(stem, self.listing)]
                best = min(self._new_rules(self.listing, seeds), default=None)
            if best is None or best.total > self.loss - GAIN_SLACK:
                break
            self.put(best, self.rules)
            inserted = True
        return inserted

    def revise(self, rule: Tests) -> bool:
        """Drop a rule, move it, or drop, exchange or add one test. In a full list, also replace it."""
        others = [other for other in self.rules if other != rule]
        listing, loss_without = self.listing_of(others)
        offers = []
        for stem in (rule, *_stems(rule)):
            offers += self.as_it_is(stem, listing) + self.with_best_test(stem, listing)
        if self.objective.is_policy or len(self.rules) >= self.max_rules:
            seeds = self.with_best_test((), listing) + self._paths(listing, self.problem.candidates)
            offers += self._new_rules(listing, seeds)
        best, now = min(offers, default=Offer(inf, NOWHERE, ())), self.loss + self.price(rule)
        if loss_without < inf and loss_without <= min(best.total, now) + GAIN_SLACK:
            self.adopt(others)
        elif best.total < now - GAIN_SLACK:
            self.put(best, others)
        else:
            return False
        return True

    def improve(self, sweeps: int, thorough: bool = False) -> None:
        """Revise each rule and then insert, at most this many times over."""
        for _ in range(sweeps):
            revised = self.revise_all()
            if not self.insert(thorough) and not revised:
                break

    def revise_all(self) -> bool:
        return sum(self.revise(rule) for rule in list(self.rules) if rule in self.rules) > 0


def levels_of(pool: Pool, rules: Sequence[Tests]) -> np.ndarray:
    """The position of the first rule that each row of the sample matches; len(rules) for the default."""
    level_of = np.full(len(pool.sample), len(rules), np.int32)
    for position in reversed(range(len(rules))):
        level_of[pool.rows(rules[position])] = position
    return level_of


def _stems(rule: Tests) -> Iterator[Tests]:
    """The rule without each of its tests."""
    return (rule[:at] + rule[at + 1 :] for at in range(len(rule)))


def falling(rules: Sequence[T], rates_of: Callable[[Sequence[T]], Sequence[float | None]]) -> list[T]:
    """The rules in an order whose rates fall, without any that no order suits.

    `rates_of` gives the rate of each rule and of the default, or None for one that decides too few rows.
    """
    listed, tried = list(rules), []
    while listed:
        rates = list(rates_of(listed))
        if None in rates:
            del listed[min(rates.index(None), len(listed) - 1)]
            continue
        rises = [at for at, (high, low) in enumerate(pairwise(rates)) if high < low - SLACK]  # type: ignore[operator]
        if not rises:
            break
        at = rises[0]
        if at + 1 == len(listed) or listed in tried:
            del listed[at]
        else:
            tried.append(listed.copy())
            listed[at : at + 2] = listed[at + 1], listed[at]
    return listed
