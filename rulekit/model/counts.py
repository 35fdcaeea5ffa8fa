"""Everything that is counted of a list of rules on some rows."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import fsum
from typing import NamedTuple

import numpy as np

from rulekit.model.columns import Vector
from rulekit.model.figures import Amount, Coverage, Division, Effect
from rulekit.model.ruleset import Rule
from rulekit.model.scoring import decide, holds, pack


class Labelled(NamedTuple):
    """Rows in memory, each with a known class."""

    vectors: Mapping[str, Vector]  # of the tested columns, at least
    target: Vector
    weights: np.ndarray | None = None
    frequency: np.ndarray | None = None  # how many real rows each stands for, as whole numbers
    amounts: Sequence[Vector] = ()


class RuleCounts(NamedTuple):
    """In the order of the rules. `rows`, `weights` and `amounts` end with the default's.

    The last three are the detail, and are empty if it was not asked for.
    """

    rows: np.ndarray  # real rows, per rule and class
    weights: np.ndarray | None  # the sums of the rows' own weights, likewise
    amounts: list[tuple[Amount, ...]]
    coverages: list[Coverage]
    divisions: list[list[Division]]  # per rule and condition, in the conditions' order
    effects: list[list[Effect]]


def count_rules(rules: Sequence[Rule], rows: Labelled, detail: bool = True) -> RuleCounts:
    """Without `detail` the time does not grow with the square of the rules, so it suits a tree's leaves."""
    n_classes, size = len(rows.target.column.categories or ()), len(rows.target.values)
    shape = (len(rules) + 1, n_classes)
    cells = decide(rules, rows.vectors, size).astype(np.intp) * n_classes + rows.target.values

    def counted(among: np.ndarray | slice) -> np.ndarray:
        times = None if rows.frequency is None else rows.frequency[among]
        return np.bincount(cells[among], times, shape[0] * shape[1]).astype(np.int64).reshape(shape)

    def summed(values: np.ndarray, among: np.ndarray | slice) -> np.ndarray:
        values = values[among].astype(np.float64) * (1 if rows.frequency is None else rows.frequency[among])
        return _exact_sums(values, cells[among], shape[0] * shape[1]).reshape(shape)

    everyone = slice(None)
    amounts = []
    for column, values, missing in rows.amounts:
        known = np.isfinite(values) if missing is None else np.isfinite(values) & ~missing
        amounts.append((column.name, summed(values, known), counted(known)))
    weights = None if rows.weights is None else summed(rows.weights, everyone)
    counts = RuleCounts(counted(everyone), weights, amounts_of(amounts, shape[0]), [], [], [])
    return _with_detail(counts, rules, rows) if detail else counts


def _exact_sums(values: np.ndarray, cells: np.ndarray, n_cells: int) -> np.ndarray:
    """The sum in each cell, rounded once, so that the order of the rows cannot change its last digit."""
    ordered = values[np.argsort(cells.astype(np.min_scalar_type(n_cells)), kind="stable")]
    bounds = [0, *np.cumsum(np.bincount(cells, minlength=n_cells)).tolist()]
    return np.array([fsum(ordered[start:end].data) for start, end in pairwise(bounds)])


def amounts_of(columns: Sequence[tuple[str, np.ndarray, np.ndarray]], size: int) -> list[tuple[Amount, ...]]:
    """For each of `size` rules. A column is its name, and its sums and counts per rule and class."""
    return [
        tuple(Amount(name, tuple(sums[at].tolist()), tuple(n[at].tolist())) for name, sums, n in columns)
        for at in range(size)
    ]


class RowSets:
    """Counts the real rows in bit sets of a table's rows."""

    def __init__(self, classes: np.ndarray, n_classes: int, frequency: np.ndarray | None) -> None:
        self.everyone = pack(np.ones(len(classes), bool))
        self.of_class = np.array([pack(classes == c) for c in range(n_classes)])
        # A frequency is counted one binary digit at a time, so that all the work stays on bit sets.
        self.digits = [self.everyone]
        if frequency is not None:
            whole = frequency.astype(np.int64)
            self.digits = [
                pack(whole >> place & 1 > 0) for place in range(int(whole.max(initial=1)).bit_length())
            ]

    def sizes(self, sets: np.ndarray) -> np.ndarray:
        """Of each of several sets."""
        parts = (np.bitwise_count(sets & digit).sum(1, dtype=np.int64) for digit in self.digits)
        return np.sum([part << place for place, part in enumerate(parts)], axis=0)

    def by_class(self, rows: np.ndarray) -> np.ndarray:
        return self.sizes(self.of_class & rows)


def _with_detail(counts: RuleCounts, rules: Sequence[Rule], rows: Labelled) -> RuleCounts:
    target = rows.target.column
    sets = RowSets(rows.target.values, counts.rows.shape[1], rows.frequency)
    undecided, matches, divisions, effects = sets.everyone, [], [], []
    for rule, decided in zip(rules, counts.rows, strict=False):
        passes = [pack(holds(test, rows.vectors[test.column])) for test in rule.conditions]
        before = np.bitwise_and.accumulate([undecided, *passes])
        after = np.bitwise_and.accumulate([undecided, *passes[::-1]])[::-1]
        divisions.append(divisions_of([sets.by_class(passing) for passing in before]))
        outcome, without = target.codes[rule.outcome], before[:-1] & after[1:]
        hits = sets.sizes(without & sets.of_class[outcome])
        effects.append(effects_of(decided, outcome, sets.sizes(without), hits))
        matches.append(np.bitwise_and.reduce([sets.everyone, *passes]))
        undecided = undecided & ~matches[-1]
    return counts._replace(coverages=coverages_of(rules, matches, sets), divisions=divisions, effects=effects)


def divisions_of(passing: Sequence[np.ndarray]) -> list[Division]:
    """From the rows per class that reach a rule, then those that also pass each condition in turn."""
    return [
        Division(tuple(now.tolist()), tuple((before - now).tolist())) for before, now in pairwise(passing)
    ]


def effects_of(decided: np.ndarray, outcome: int, rows: np.ndarray, hits: np.ndarray) -> list[Effect]:
    """From a rule's rows per class, and for each condition the rows and the hits that it would have without it."""
    total = int(decided.sum())
    errors = total - int(decided[outcome])
    return [
        Effect(total, errors, n, n - right) for n, right in zip(rows.tolist(), hits.tolist(), strict=True)
    ]


def coverages_of(rules: Sequence[Rule], matches: Sequence[np.ndarray], sets: RowSets) -> list[Coverage]:
    """`matches` holds the set of rows that each rule matches. A rule's overlaps come in the list's order."""
    once, twice = np.zeros_like(sets.everyone), np.zeros_like(sets.everyone)
    for match in matches:
        twice |= once & match
        once |= match
    stacked, shared = np.array(matches), np.zeros((len(rules), len(rules)), np.int64)
    for at, match in enumerate(matches):
        shared[at, at + 1 :] = shared[at + 1 :, at] = sets.sizes(stacked[at + 1 :] & match)
    return [
        Coverage(
            alone=tuple(sets.by_class(match).tolist()),
            only=tuple(sets.by_class(match & ~twice).tolist()),
            overlaps=tuple((rule.id, n) for rule, n in zip(rules, own, strict=True) if n),
        )
        for match, own in zip(matches, shared.tolist(), strict=True)
    ]
