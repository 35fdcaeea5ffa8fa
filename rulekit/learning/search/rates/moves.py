"""A list under local search. Every move lowers its loss plus the price of its conditions."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from math import inf
from typing import NamedTuple, TypeVar

import numpy as np

from rulekit.learning.search.rates.objective import EMPTY, FLAGGED, NOWHERE, REST, ROWS, Objective
from rulekit.learning.search.rates.pool import Pool, Tests
from rulekit.learning.search.rates.problem import Problem
from rulekit.learning.search.rates.scan import Listing, Work, scan, tally, trace

T = TypeVar("T")

GAIN_SLACK = 1e-6  # a move must save more than this
RATE_DIGITS = 9
MAX_RULES = 200
GROWN = 2  # of the candidates for a new rule, the best few are grown test by test
LIVE_PATHS = 6  # of the tree's paths, the best few are weighed again after each insertion
PATIENCE = 0.5  # a growing rule may be this many prices worse than its best so far
STALE = 0.2  # a rule whose worth has changed by this part is scanned again
OLD_COST = 0.1  # times its conditions: a rule to start from stays unless it adds next to nothing
CHANGE_COST = 1.5  # in conditions, on any other rule when there are some to start from
CACHED_UNIONS = 64  # a policy's search comes back to the same few sets of rules


class Offer(NamedTuple):
    """A rule to put into a list."""

    total: float  # the list's loss then, plus the price of this rule
    position: int
    rule: Tests


NO_OFFER = Offer(inf, NOWHERE, ())


class Search:
    def __init__(self, problem: Problem, objective: Objective, old: Collection[Tests] = ()) -> None:
        """It starts with no rules. The `old` ones are favoured."""
        self.problem, self.pool, self.objective, self.old = problem, problem.pool, objective, old
        self.max_rules = MAX_RULES if problem.controls.max_rules is None else problem.controls.max_rules
        self._names = np.array([axis.feature.column.name for axis in problem.axes], object)
        self._anywhere = np.ones(len(problem.axes), bool)
        self._work: dict[int, Work] = {}
        self._variants_of: dict[Tests, tuple[float, list[Tests]]] = {}
        self._sibling_of: dict[Tests, Tests] = {}
        self._live: list[Tests] = []
        self._unions = lru_cache(CACHED_UNIONS)(self._union)
        self.adopt([])

    # The list and its worth

    def listing_of(self, rules: Sequence[Tests]) -> tuple[Listing, float]:
        """How these rules divide the rows, and their loss."""
        if self.objective.is_policy:
            listing = self._unions(frozenset(rules))
        else:
            listing = Listing.of(self.problem.sums, levels_of(self.pool, rules), len(rules) + 1)
        return listing, float(tally(self.objective, listing))

    def _union(self, rules: frozenset[Tests]) -> Listing:
        level_of = np.full(len(self.pool.sample), REST, np.int32)
        for rule in rules:
            level_of[self.pool.rows(rule)] = FLAGGED
        return Listing.of(self.problem.sums, level_of, 2)

    def adopt(self, rules: Sequence[Tests]) -> None:
        self.rules = list(rules)
        self.listing, self.loss = self.listing_of(rules)
        if not self.objective.is_policy and (idle := self.listing.totals[:-1, ROWS] < EMPTY).any():
            self.adopt([rule for rule, is_idle in zip(rules, idle.tolist(), strict=True) if not is_idle])

    def aim_at(self, objective: Objective) -> None:
        self.objective = objective
        self.adopt(self.rules)

    def price(self, rule: Tests) -> float:
        cost = self.pool.cost(rule)
        if self.old:
            cost = OLD_COST * cost if rule in self.old else cost + CHANGE_COST
        return self.objective.price * cost

    @property
    def total(self) -> float:
        return self.loss + sum(map(self.price, self.rules))

    # Offers

    def as_it_is(self, rule: Tests, listing: Listing) -> list[Offer]:
        """The rule at its best position, if it has one."""
        if not rule or self._lacks_required(rule) or self._closes_time(rule):
            return []
        rows, loss = self.pool.rows(rule), np.empty(1)
        position = trace(self.objective, listing, rows, np.array([len(rows)]), loss)
        return (
            [] if position == NOWHERE else [Offer(round(loss.item() + self.price(rule), 7), position, rule)]
        )

    def with_best_test(self, stem: Tests, listing: Listing) -> list[Offer]:
        """The stem with one test more, if any is allowed."""
        problem, n_levels = self.problem, 1 if self.objective.is_policy else len(listing.totals)
        if problem.grid is None or self._closes_time(stem) or len(stem) >= problem.controls.max_tests:
            return []
        if n_levels not in self._work:
            self._work = {n: work for n, work in self._work.items() if abs(n - n_levels) == 1}
            self._work[n_levels] = Work.of(problem.grid, n_levels)
        rows, work = self.pool.rows(stem), self._work[n_levels]
        if self.objective.is_policy:
            work.histogram[:] = problem.histogram(stem)
        loss, position, number = scan(self.objective, listing, problem.grid, rows, self._allowed(stem), work)
        if position == NOWHERE:
            return []
        axis = problem.axes[number]
        rule = tuple(sorted({*stem, self.pool.of_bins(axis, work.chosen[: axis.size])}))
        return [Offer(round(loss + self.price(rule), 7), position, rule)]

    def _lacks_required(self, rule: Tests) -> bool:
        required = self.problem.controls.required
        return required is not None and all(self.pool[test].predicate.column != required for test in rule)

    def _closes_time(self, rule: Tests) -> bool:
        """Whether it tests twice a column that may be tested on one side only."""
        one_sided = self.problem.sample.source.one_sided
        if not one_sided or rule in self.old:
            return False
        names = [name for test in rule if (name := self.pool[test].predicate.column) in one_sided]
        return len(set(names)) < len(names)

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

    def _placed(self, rules: Sequence[Tests], listing: Listing) -> list[Offer]:
        return sorted(offer for rule in rules for offer in self.as_it_is(rule, listing))

    def _new_rules(self, seeds: list[Offer], listing: Listing) -> list[Offer]:
        return [self._grown(seed, listing) for seed in sorted(set(seeds))[:GROWN]]

    def totalled(self, offer: Offer, others: Sequence[Tests]) -> tuple[float, list[Tests]]:
        """The list that an offer makes of the others, after its total."""
        rules = [*others[: offer.position], offer.rule, *others[offer.position :]]
        return round(offer.total + sum(map(self.price, others)), 6), rules

    def shortened(self) -> Iterator[tuple[float, list[Tests]]]:
        """Each list with one rule or one test fewer, after its total."""
        for rule in self.rules:
            others = [other for other in self.rules if other != rule]
            listing, loss = self.listing_of(others)
            yield round(loss + sum(map(self.price, others)), 6), others
            for offer in self._placed(list(_stems(rule)), listing):
                yield self.totalled(offer, others)

    # Moves

    def put(self, offer: Offer, others: Sequence[Tests]) -> None:
        self.adopt([*others[: offer.position], offer.rule, *others[offer.position :]])

    def insert(self, thorough: bool) -> bool:
        """Add rules while any pays. They grow from single tests, from paths, and from parts of the list's own."""
        if not self._live:
            best_paths = self._placed(self.problem.candidates, self.listing)[:LIVE_PATHS]
            self._live = [offer.rule for offer in best_paths]
        inserted = False
        while len(self.rules) < self.max_rules:
            seeds = self.with_best_test((), self.listing) + self._placed(
                [*self._live, *self.old], self.listing
            )
            best = min(self._new_rules(seeds, self.listing), default=NO_OFFER)
            if thorough and best.total > self.loss - GAIN_SLACK:
                best = min(self._new_rules(self._siblings(), self.listing), default=NO_OFFER)
            if best.total > self.loss - GAIN_SLACK:
                break
            self.put(best, self.rules)
            inserted = True
        return inserted

    def _siblings(self) -> list[Offer]:
        """Rules that differ by one test from a rule of the list. Each stem is scanned once."""
        stems = dict.fromkeys(stem for rule in self.rules if len(rule) > 1 for stem in _stems(rule))
        for stem in stems:
            if stem not in self._sibling_of or self._sibling_of[stem] in self.rules:
                offers = self.with_best_test(stem, self.listing)
                self._sibling_of[stem] = offers[0].rule if offers else ()
        return self._placed([self._sibling_of[stem] for stem in stems], self.listing)

    def revise(self, rule: Tests) -> bool:
        """Drop a rule, move it, or drop, exchange or add one test. In a full list, also replace it."""
        others = [other for other in self.rules if other != rule]
        listing, loss_without = self.listing_of(others)
        offers = self._placed([rule, *_stems(rule)], listing) + self._variants(rule, listing, loss_without)
        if self.objective.is_policy or len(self.rules) >= self.max_rules:
            seeds = self.with_best_test((), listing) + self._placed(self._live, listing)
            offers += self._new_rules(seeds, listing)
        best, now = min(offers, default=NO_OFFER), self.loss + self.price(rule)
        if loss_without < inf and loss_without <= min(best.total, now) + GAIN_SLACK:
            self.adopt(others)
        elif best.total < now - GAIN_SLACK:
            self.put(best, others)
        else:
            return False
        return True

    def _variants(self, rule: Tests, listing: Listing, loss_without: float) -> list[Offer]:
        """The rule with one test more or exchanged. It is scanned again only if its worth to the list has changed."""
        worth, known = loss_without - self.loss, self._variants_of.get(rule)
        if known and not self.objective.is_policy and abs(worth - known[0]) <= STALE * known[0] < inf:
            return self._placed(known[1], listing)
        offers = [offer for stem in (rule, *_stems(rule)) for offer in self.with_best_test(stem, listing)]
        self._variants_of[rule] = worth, [offer.rule for offer in offers if offer.rule != rule]
        return offers

    def improve(self, sweeps: int, thorough: bool = False) -> None:
        """Revise each rule and then insert, at most this many times over."""
        self._live, self._sibling_of = [], {}
        for sweep in range(sweeps):
            revised = self.revise_all()
            if sweep and not revised:  # the last insertion already stopped at this very list
                break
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
    listed: list[T] = list(rules)
    tried: list[list[T]] = []
    while listed:
        found = list(rates_of(listed))
        if None in found:
            del listed[min(found.index(None), len(listed) - 1)]
            continue
        rates = [round(rate or 0.0, RATE_DIGITS) for rate in found]
        rises = [at for at, (high, low) in enumerate(pairwise(rates)) if high < low]
        if not rises:
            break
        tried.append(listed)
        ordered = [listed[at] for at in sorted(range(len(listed)), key=lambda at: -rates[at])]
        # A rule that moves up takes rows from those that it passes, so sorting may never come to rest.
        listed = ordered if ordered not in tried else listed[: rises[-1]] + listed[rises[-1] + 1 :]
    return listed
