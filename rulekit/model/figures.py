"""What was counted of a rule and of its conditions. Counts are real rows, per class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from rulekit.model.information import split_figures
from rulekit.model.metrics import wilson_interval


class Effect(NamedTuple):
    """What a condition does for its rule, on the rows that the rules above leave undecided."""

    rows: int
    errors: int
    rows_without: int
    errors_without: int


class Division(NamedTuple):
    """How a condition divides the rows that reach its rule and pass the conditions before it."""

    passed: tuple[int, ...]
    failed: tuple[int, ...]

    @property
    def rows(self) -> int:
        return sum(self.passed) + sum(self.failed)

    @property
    def gain(self) -> float:
        return split_figures((self.passed, self.failed)).gain

    @property
    def gain_ratio(self) -> float:
        return split_figures((self.passed, self.failed)).gain_ratio


class Amount(NamedTuple):
    """A numeric column over the rows that a rule decides. Rows with no value in it are left out."""

    column: str
    sums: tuple[float, ...]
    counts: tuple[int, ...]

    @property
    def total(self) -> float:
        return sum(self.sums)

    @property
    def mean(self) -> float | None:
        return self.total / sum(self.counts) if any(self.counts) else None


class Coverage(NamedTuple):
    """What a rule matches, whatever its place in the list."""

    alone: tuple[int, ...]  # the rows that it would decide if it were the only rule
    only: tuple[int, ...]  # those of them that no other rule matches
    overlaps: tuple[tuple[str, int], ...]  # each other rule that matches some of them: its id, and how many


class Figures(NamedTuple):
    """The real rows that a rule decides. With no rows, the rates are those of all rows."""

    counts: tuple[int, ...]
    hits: int
    confidence: float  # the outcome's `estimate` if there is one, and otherwise its share
    lift: float  # the outcome's share of these rows / its share of all rows
    estimate: tuple[float, ...] | None = None  # each class's expected share among new rows
    weights: tuple[float, ...] | None = None  # the sums of the rows' own weights, if they have any
    amounts: tuple[Amount, ...] = ()

    @classmethod
    def of(
        cls,
        counts: Sequence[int],
        outcome: int,
        totals: Sequence[int],
        estimate: Sequence[float] | None = None,
        weights: Sequence[float] | None = None,
        amounts: Sequence[Amount] = (),
    ) -> Figures:
        rows, prior = sum(counts), totals[outcome] / max(sum(totals), 1)
        share = counts[outcome] / rows if rows else prior
        return cls(
            tuple(counts),
            counts[outcome],
            share if estimate is None else estimate[outcome],
            share / prior if prior else 0.0,
            None if estimate is None else tuple(estimate),
            None if weights is None else tuple(weights),
            tuple(amounts),
        )

    @property
    def rows(self) -> int:
        return sum(self.counts)

    @property
    def share(self) -> float:
        """The outcome's share of these very rows."""
        return self.hits / self.rows if self.rows else self.confidence

    @property
    def interval(self) -> tuple[float, float]:
        """95% Wilson interval of the share."""
        return wilson_interval(self.hits, self.rows)


class Group(NamedTuple):
    label: str  # a category, or a period such as 2024-03
    counts: tuple[tuple[int, ...], ...]  # per rule (the default last) and class


class Breakdown(NamedTuple):
    """The rules' counts for each period or category of one column."""

    column: str
    groups: tuple[Group, ...]


class Line(NamedTuple):
    """What the best rules for another budget would do on the learning rows. Shares are by weight, if any."""

    budget: float
    flagged: float  # of all rows
    caught: float  # of the positive rows
    precision: float
    rules: int
    conditions: int
