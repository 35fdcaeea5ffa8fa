"""Moving each threshold of a compact list to the roundest value that is about as good."""

from collections import defaultdict
from dataclasses import replace
from math import sqrt

import numpy as np

from rulekit.learning.search.objective import Errors, loss_of, weights_of
from rulekit.learning.search.rounding import Scalar, round_threshold
from rulekit.learning.source import Source
from rulekit.model.columns import Vector
from rulekit.model.ruleset import Condition, Rule
from rulekit.model.scoring import decide, holds, pack, unpack

MOVED_SHARE = 0.02  # of a rule's rows: the most that one threshold may let in or keep out by moving
TOLERANCE_Z = 0.75  # standard errors of the errors near a threshold, that a rounder one may add
FEW_VALUES = 20  # whole numbers that span no more than this are round already


def with_round_thresholds(rules: list[Rule], default: int, source: Source, min_rows: int) -> list[Rule]:
    """Where moving rows would leave a rule with too few, the thresholds only move within their gaps."""
    names = {test.column for rule in rules for test in rule.conditions if test.threshold is not None}
    columns = {name for name in names if not _is_round(source.vectors[name])}
    if not columns:
        return rules
    rounded = _Rounder(source, columns, MOVED_SHARE).run(rules, default)
    sizes = np.bincount(decide(rounded, source.vectors, len(source.rows)), minlength=len(rules) + 1)
    if sizes[:-1].min() >= min_rows:
        return rounded
    return _Rounder(source, columns, 0.0).run(rules, default)


def _is_round(vector: Vector) -> bool:
    known = vector.values if vector.missing is None else vector.values[~vector.missing]
    return vector.column.type == "integer" and int(known.max()) - int(known.min()) <= FEW_VALUES


class _Rounder:
    """Works up the list, since a row that a threshold keeps out gets its outcome from the rules below."""

    def __init__(self, source: Source, columns: set[str], moved_share: float) -> None:
        self.vectors, self.rows, self.codes = source.vectors, source.rows, source.target.codes
        self.columns, self.moved_share = columns, moved_share
        self.weights = weights_of(self.rows)
        self.objective = Errors.of(source.steering.losses, self.weights)
        self.used: dict[str, set[Scalar]] = defaultdict(set)
        self.passes: dict[tuple, np.ndarray] = {}

    def run(self, rules: list[Rule], default: int) -> list[Rule]:
        reaching = [pack(np.ones(len(self.rows), bool))]
        for rule in rules[:-1]:
            reaching.append(reaching[-1] & ~self._passing(reaching[-1], list(rule.conditions)))
        rounded, below = [], np.full(len(self.rows), default)
        for rule, reach in zip(reversed(rules), reversed(reaching), strict=True):
            tests, outcome = list(rule.conditions), self.codes[rule.outcome]
            for at, test in enumerate(tests):
                if test.threshold is not None and test.column in self.columns:
                    at_stake = self._listed(self._passing(reach, tests[:at] + tests[at + 1 :]))
                    tests[at] = self._rounded(test, at_stake, outcome, below)
            below[self._listed(self._passing(reaching[0], tests))] = outcome
            rounded.append(replace(rule, conditions=tuple(tests)))
        return rounded[::-1]

    def _passing(self, within: np.ndarray, tests: list[Condition]) -> np.ndarray:
        for test in tests:
            if test.key not in self.passes:
                self.passes[test.key] = pack(holds(test, self.vectors[test.column]))
            within = within & self.passes[test.key]
        return within

    def _listed(self, rows: np.ndarray) -> np.ndarray:
        return np.flatnonzero(unpack(rows))

    def _rounded(self, test: Condition, rows: np.ndarray, outcome: int, below: np.ndarray) -> Condition:
        """`rows` are those whose rule hangs on this test alone, and `below` has the outcome that each falls to."""
        assert test.threshold is not None
        column, values, missing = self.vectors[test.column].take(rows)
        ordinary = ~np.isin(values, column.special) if column.special else np.ones(len(rows), bool)
        if missing is not None:
            ordinary &= ~missing
        rows, values = rows[ordinary], values[ordinary]
        is_low = values <= column.to_scalar(test.threshold)
        lower, upper = values[is_low], values[~is_low]
        if not len(lower) or not len(upper):
            return test

        # The nearest rows on each side. The last of them bounds the threshold, and stays on its side.
        moved = int(self.moved_share * len(lower if test.op == "<=" else upper))
        first, last = max(len(lower) - 1 - moved, 0), min(moved, len(upper) - 1)
        near = (values >= np.partition(lower, first)[first]) & (values <= np.partition(upper, last)[last])
        rows = rows[near]
        distinct, numbers = np.unique(values[near], return_inverse=True)
        weights, actual = self.weights[rows], self.rows.classes[rows]
        by_taking = loss_of(self.objective, weights, actual, outcome)
        by_taking -= loss_of(self.objective, weights, actual, below[rows])
        by_being_low = by_taking if test.op == "<=" else -by_taking
        # The errors among these rows, beyond those that neither outcome could mend.
        losses = np.bincount(numbers, by_being_low).cumsum()[:-1] - by_being_low.clip(max=0).sum()
        losses = losses.round(9).clip(0)

        tolerance = TOLERANCE_Z * sqrt(losses.min())
        threshold = round_threshold(column, distinct, losses, tolerance, self.used[column.name])
        self.used[column.name].add(column.to_scalar(threshold))
        return test if threshold == test.threshold else replace(test, threshold=threshold, origin="moved")
