"""Ranked lists and policies: from the search's rules on a sample to rules that hold on all the rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from math import inf
from typing import NamedTuple

import numpy as np

from rulekit.errors import OptionError
from rulekit.learning import estimates
from rulekit.learning.changes import changes, successors
from rulekit.learning.controls import controls_of, directions
from rulekit.learning.finishing import by_gain, with_figures, with_outcomes, without_dead_values
from rulekit.learning.given import countable, given_rules
from rulekit.learning.search.rates.citing import Citations
from rulekit.learning.search.rates.moves import falling, levels_of
from rulekit.learning.search.rates.objective import POSITIVE, WEIGHT
from rulekit.learning.search.rates.policy import best_policy, by_precision, spend_less
from rulekit.learning.search.rates.pool import Tests
from rulekit.learning.search.rates.problem import Problem, problem_of
from rulekit.learning.search.rates.ranked import ranked_list
from rulekit.learning.search.rates.sample import sample_of
from rulekit.learning.search.sampling import class_design_effect
from rulekit.learning.source import Source
from rulekit.model.columns import Value
from rulekit.model.counts import RuleCounts
from rulekit.model.figures import Line
from rulekit.model.merge import merge
from rulekit.model.ruleset import DEFAULT_ID, Condition, Rule
from rulekit.model.scoring import decide
from rulekit.notices import Notice
from rulekit.options import Options
from rulekit.tree.nodes import Nodes
from rulekit.tree.outline import labels_of

NEARBY_BUDGETS = (0.5, 1.5, 2)  # times the budget
PRECISION_MARGIN = 0.002
ATTEMPTS = 8  # at a policy that holds on all the rows, before its weakest rules are dropped


class Rated(NamedTuple):
    rules: list[Rule]  # the default last; their conditions cite no splits yet
    splits: dict[tuple, int]  # by a condition's key, the row of the tree's splits that it cites
    trade_off: tuple[Line, ...]
    notices: list[Notice]


class RatedLearner:
    def __init__(self, source: Source, tree: Nodes, positive: int, options: Options) -> None:
        self.source, self.tree, self.positive, self.options = source, tree, positive, options
        self.classes = source.target.categories or ()
        self.columns = {column.name: column for column in source.columns}
        self.controls = controls_of(options, source.columns)
        self.is_policy = options.budget is not None or options.min_precision is not None
        self.kept = given_rules("keep", options.keep, source)
        self._check_directions()
        self._counts: dict[tuple, RuleCounts] = {}
        self._rules: dict[Tests, Rule] = {}

    def learn(self, brief: bool) -> Rated:
        """`brief` is as for `induce`."""
        if self.options.budget is not None and not brief:
            self._check_budget()
        nearby = [] if brief else self._nearby_lines()
        listed = self._policy(self.options.budget) if self.is_policy else self._ranked()
        shares = estimates.rounded(self._estimates(listed))
        rules = with_outcomes(
            [*self._named(listed), Rule(DEFAULT_ID, (), self.classes[0])], self._outcomes(shares)
        )
        *rules, default = rules
        counts = self._count(listed)
        if brief:
            return Rated(with_figures([*rules, default], counts, self.source, shares), {}, (), [])

        notices = (
            changes(self.started, rules[len(self.kept) :], self.kept, self._rows_by_rule)
            if self.started
            else []
        )
        same = {rule.conditions for rule in (*self.kept, *self.started)}
        fixed = {rule.id for rule in rules if rule.conditions in same}
        if not self.is_policy:  # a policy's rules must each stand alone
            rules = without_dead_values(rules, fixed)
        known = by_gain(
            [countable(rule, self.columns) for rule in rules], self.source, self.controls.required, fixed
        )
        rules = [own if own.id in fixed else rule for own, rule in zip(rules, known, strict=True)]
        finished = with_figures([*rules, default], self.source.count_rules(known), self.source, shares)
        if self.is_policy and not listed and self.problem is not None and self.problem.axes:
            notices.append(self._nothing_fits())
        trade_off = (
            tuple(sorted([*nearby, self._line(self.options.budget or 0.0, listed)])) if self._trades else ()
        )
        return Rated(finished, self._citations(rules), trade_off, notices)

    # The problem

    @cached_property
    def started(self) -> list[Rule]:
        """The rules of `start` that could be in this list."""
        kept = {frozenset(c.key for c in rule.conditions) for rule in self.kept}
        rules = given_rules("start", self.options.start, self.source)
        return [rule for rule in rules if frozenset(c.key for c in rule.conditions) not in kept]

    @cached_property
    def problem(self) -> Problem | None:
        """None if the rows that the kept rules leave are all on one side."""
        kept, rows = [countable(rule, self.columns) for rule in self.kept], self.source.rows
        reaching = decide(kept, self.source.vectors, len(rows)) == len(kept)
        if not 0 < np.count_nonzero(rows.classes[reaching] == self.positive) < np.count_nonzero(reaching):
            return None
        tested = [condition.column for rule in self.started for condition in rule.conditions]
        return problem_of(sample_of(self.source, self.positive, reaching), self.tree, self.controls, tested)

    @cached_property
    def old(self) -> dict[Tests, Rule]:
        """The rules of `start` that obey the controls, as the search knows them."""
        old: dict[Tests, Rule] = {}
        for rule in self.started if self.problem else ():
            assert self.problem is not None
            flags = rule.outcome == self.classes[self.positive]
            if False in directions(rule, self.controls, self.columns) or (self.is_policy and not flags):
                continue
            tests = map(self.problem.pool.given, countable(rule, self.columns).conditions)
            old.setdefault(tuple(sorted(set(tests))), rule)
        return old

    def _check_directions(self) -> None:
        for rule in self.kept:
            flags = rule.outcome == self.classes[self.positive]
            if (not flags) in directions(rule, self.controls, self.columns):
                names = dict.fromkeys(c.column for c in rule.conditions if c.column in self.controls.orders)
                raise OptionError(
                    f"The kept rule {rule.id!r} goes against monotone in its test of {' or '.join(map(repr, names))}. "
                    "Change the rule, or leave the column out of monotone."
                )

    def _check_budget(self) -> None:
        budget, rows = self.options.budget or 0.0, sum(self.source.totals)
        flagged = self._line(budget, []).flagged
        if flagged > budget + 1e-12:
            raise OptionError(
                f"The kept rules alone flag {flagged:.2%}, which is over the budget of {100 * budget:g}%. "
                "Raise budget, or keep fewer rules."
            )
        if budget * rows < self.controls.min_rows and self.options.weights is None:
            raise OptionError(
                f"A budget of {100 * budget:g}% is {budget * rows:.3g} of the {rows:,} rows, and a rule needs "
                f"{self.controls.min_rows:g} (min_cases). Raise budget."
            )

    # Rules and their counts on all the rows

    def _rule(self, tests: Tests) -> Rule:
        assert self.problem is not None
        if tests in self.old:
            return self.old[tests]
        if tests not in self._rules:
            predicates = (self.problem.pool[test].predicate for test in tests)
            conditions = merge(Condition(*test.key, limit=test.limit) for test in predicates)
            self._rules[tests] = Rule("", conditions, self.classes[self.positive])
        return self._rules[tests]

    def _named(self, listed: Sequence[Tests]) -> list[Rule]:
        """The kept rules and then these. One that takes the place of an old rule has its id, name and action."""
        rules = [self._rule(tests) for tests in listed]
        if self.problem is not None and self.old:
            rules = successors(self.old, dict(zip(listed, rules, strict=True)), self.problem.pool)
        kept = {rule.id for rule in self.kept}
        taken = kept | {rule.id for rule in self.started}
        free = (name for number in count(1) if (name := f"R{number}") not in taken)
        named = [rule if rule.id and rule.id not in kept else replace(rule, id=next(free)) for rule in rules]
        return [*self.kept, *named]

    def _count(self, listed: Sequence[Tests]) -> RuleCounts:
        if tuple(listed) not in self._counts:
            rules = [countable(rule, self.columns) for rule in (*self.kept, *map(self._rule, listed))]
            self._counts[tuple(listed)] = self.source.count_rules(rules, detail=False)
        return self._counts[tuple(listed)]

    def _weights(self, listed: Sequence[Tests]) -> np.ndarray:
        counts = self._count(listed)
        return counts.rows if counts.weights is None else counts.weights

    def _rows_by_rule(self, rules: Sequence[Rule]) -> np.ndarray:
        return self.source.count_rules([countable(rule, self.columns) for rule in rules], detail=False).rows

    # Ranked lists

    def _ranked(self) -> list[Tests]:
        if self.problem is None:
            return []

        def rates(listed: Sequence[Tests]) -> list[float | None]:
            rows, weights = self._count(listed).rows.sum(1), self._weights(listed)
            enough = rows >= np.append(np.full(len(rows) - 1, self.controls.min_rows), 1)
            own = zip(
                weights[:, self.positive].tolist(), weights.sum(1).tolist(), enough.tolist(), strict=True
            )
            return [hits / total if total and ok else None for hits, total, ok in own][len(self.kept) :]

        return falling(ranked_list(self.problem, list(self.old)), rates)

    # Policies

    def _policy(self, budget: float | None) -> list[Tests]:
        """The search sees a sample, so it aims lower until its rules keep their promises on all the rows."""
        problem = self.problem
        if problem is None:
            return []
        weights = self._weights([])
        scale = weights.sum() * problem.sample.weights.sum() / weights[-1].sum()
        room = inf if budget is None else budget - self._line(budget, []).flagged
        if room <= 0:
            return []
        found = self._attempts(room * scale, scale, budget, list(self.old))
        if self.old and not any(found):  # the old rules may have led the search away from all that fit
            found = self._attempts(room * scale, scale, budget, [])
        return max(reversed(found), key=lambda listed: self._line(0.0, listed).caught)

    def _attempts(
        self, room: float, scale: float, budget: float | None, old: list[Tests]
    ) -> list[list[Tests]]:
        """Policies that keep their promises. `room` is in the sample's weights, which add up to `scale`."""
        assert self.problem is not None
        precision, found = self.options.min_precision or 0.0, []
        search = best_policy(self.problem, room, precision, old)
        for attempt in range(ATTEMPTS):
            excess, shortfall = self._misses(by_precision(search), budget)
            if shortfall:
                # Its stronger rules alone may catch more than those of a stricter search.
                found.append(self._trimmed(by_precision(search), budget))
                precision += shortfall + PRECISION_MARGIN * 2**attempt
                search = best_policy(self.problem, search.objective.budget, precision, old)
            elif excess:
                spend_less(search, excess * scale * 1.5**attempt)
            else:
                break
        return [*found, self._trimmed(by_precision(search), budget)]

    def _trimmed(self, listed: list[Tests], budget: float | None) -> list[Tests]:
        """Without the rules that are too small, and then the weakest, until the rest keep their promises."""
        while listed:
            rows = self._count(listed).rows[len(self.kept) : -1].sum(1)
            if rows.min() < self.controls.min_rows:
                del listed[int(rows.argmin())]
            elif any(self._misses(listed, budget)):
                del listed[-1]
            else:
                break
        return listed

    def _misses(self, listed: Sequence[Tests], budget: float | None) -> tuple[float, float]:
        """By how much these rules pass the budget, and by how much the weakest falls short of the precision."""
        excess = 0.0 if budget is None else self._line(budget, listed).flagged - budget
        rates = estimates.rounded(self._estimates(listed))[len(self.kept) : -1, self.positive]
        shortfall = (self.options.min_precision or 0.0) - rates.min(initial=1.0)
        return (excess if excess > 1e-12 else 0.0), max(float(shortfall), 0.0)

    def _line(self, budget: float, listed: Sequence[Tests]) -> Line:
        rules, weights = [*self.kept, *map(self._rule, listed)], self._weights(listed)
        flagging = [at for at, rule in enumerate(rules) if rule.outcome == self.classes[self.positive]]
        flagged, caught = float(weights[flagging].sum()), float(weights[flagging, self.positive].sum())
        return Line(
            budget,
            flagged / float(weights.sum()),
            caught / float(weights[:, self.positive].sum() or 1),
            caught / (flagged or 1),
            len(rules),
            sum(len(rule.conditions) for rule in rules),
        )

    @property
    def _trades(self) -> bool:
        return self.options.budget is not None and self.problem is not None and bool(self.problem.axes)

    def _nearby_lines(self) -> list[Line]:
        """A search breaks ties by its pool's order. So each starts from the unused pool, as it would if asked for."""
        lines = []
        for factor in NEARBY_BUDGETS if self._trades else ():
            assert self.problem is not None and self.options.budget is not None
            budget = round(factor * self.options.budget, 10)
            if self._line(budget, []).flagged <= budget < 1:
                other = RatedLearner(self.source, self.tree, self.positive, self.options)
                other.problem = replace(self.problem, pool=self.problem.pool.copy())
                other._counts[()] = self._count([])
                lines.append(other._line(budget, other._policy(budget)))
        return lines

    def _nothing_fits(self) -> Notice:
        if self.options.min_precision is not None:
            return Notice("too_precise", None, {"precision": self.options.min_precision})
        return Notice("no_budget", None, {"budget": self.options.budget or 0.0})

    # What to expect

    def _estimates(self, listed: Sequence[Tests]) -> np.ndarray:
        """Each class's share among new rows, for each rule and the default."""
        problem, counts, first = self.problem, self._count(listed), len(self.kept)
        shares = estimates.with_prior(estimates.plain_shares(counts), counts)
        if problem is None or not listed:
            return shares
        rates, rows = estimates.plain_shares(counts)[first:, self.positive], counts.rows[first:].sum(1)
        axes = (problem.pool[test].axis for tests in listed for test in tests)
        if any(axis is not None and axis.scored for axis in axes):
            # Only in the sample were rows sorted into these categories' groups without their own class.
            level_of = levels_of(problem.pool, listed)
            hits, sizes = (
                np.bincount(level_of, problem.sums[:, at], len(rates)) for at in (POSITIVE, WEIGHT)
            )
            rates = np.where(sizes > 0, hits / np.maximum(sizes, 1e-9), rates)
        conditions = sum(len(tests) for tests in listed)
        design_effect = class_design_effect(self.source.rows)
        expected = estimates.ranked_rates(
            rates, self._weights(listed)[first:].sum(1), rows, conditions, design_effect
        )
        return estimates.with_rates(shares, self.positive, np.append(shares[:first, self.positive], expected))

    def _outcomes(self, shares: np.ndarray) -> list[Value]:
        if not self.is_policy:
            return [self.classes[label] for label in labels_of(shares, self.source.steering.losses)]
        others = np.where(np.arange(len(self.classes)) == self.positive, -1, shares[-1])
        return [self.classes[self.positive]] * (len(shares) - 1) + [self.classes[int(others.argmax())]]

    def _citations(self, rules: Sequence[Rule]) -> dict[tuple, int]:
        if self.problem is None:
            return {}
        citations, splits = Citations(self.problem, self.tree), {}
        for rule in rules[len(self.kept) :]:
            for own, known in zip(rule.conditions, countable(rule, self.columns).conditions, strict=True):
                if own.key not in splits and (split := citations.split_for(known)) is not None:
                    splits[own.key] = split
        return splits
