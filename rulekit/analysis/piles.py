"""Watching for one number that piles up far outside a column's range, as a new code for missing does."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from rulekit.analysis.chance import Rate, deviation
from rulekit.analysis.columns import FAR_OUTSIDE, FEWEST_ROWS, NOTICE_DEVIATIONS, learned_distributions
from rulekit.model.columns import Column, Vector, format_value
from rulekit.model.distribution import Distribution
from rulekit.model.ruleset import RuleSet
from rulekit.notices import Notice

FAR = 0.25  # of the usual range's width, past its end
MIN_SHARE = 0.01  # of the rows with a value, on top of twice what learning had past that end
KEPT_VALUES = 1000  # the commonest past each end, so that memory is bounded


class Piles:
    """Takes rows batch by batch."""

    def __init__(self, ruleset: RuleSet) -> None:
        learned = learned_distributions(ruleset)
        self._ends = [
            _End(column, learned[column.name], upper)
            for column in ruleset.used_columns
            if column.type in ("integer", "number") and column.categories is None
            if column.name in learned and learned[column.name].edges
            for upper in (False, True)
        ]

    def add(self, vectors: Mapping[str, Vector]) -> None:
        for end in self._ends:
            end.add(vectors[end.column.name])

    def notices(self) -> Iterator[Notice]:
        return filter(None, (end.notice() for end in self._ends))


class _End:
    """The values past one end of a column's usual range."""

    def __init__(self, column: Column, learned: Distribution, upper: bool) -> None:
        self.column, self.upper = column, upper
        self.low, self.high = column.to_scalar(learned.edges[0]), column.to_scalar(learned.edges[-1])
        self.learned = Rate.of(learned.counts[-1 if upper else 0], sum(learned.counts))
        self.known = self.past = 0
        self.rows: Counter[float] = Counter()

    def add(self, vector: Vector) -> None:
        _, values, missing = vector
        past = values > self.high if self.upper else values <= self.low
        self.known += len(values) - (0 if missing is None else int(np.count_nonzero(missing)))
        values = values[past if missing is None else past & ~missing]
        self.past += len(values)
        if len(values):
            distinct, rows = np.unique(values[~np.isin(values, self.column.special)], return_counts=True)
            most = np.argsort(-rows, kind="stable")[:KEPT_VALUES]
            self.rows.update(dict(zip(distinct[most].tolist(), rows[most].tolist(), strict=True)))
            self.rows = Counter(dict(self.rows.most_common(KEPT_VALUES)))

    def notice(self) -> Notice | None:
        # With so many rows outside, the column already has the notice that it is out of range.
        if not self.rows or self.past / self.known - self.learned.share > FAR_OUTSIDE:
            return None
        [(value, rows)] = self.rows.most_common(1)
        now = Rate.of(rows, self.known)
        # Outliers differ from each other, so none of them has a good part of the rows out there.
        is_pile = rows >= max(FEWEST_ROWS, self.past / 3) and now.share >= MIN_SHARE + 2 * self.learned.share
        if not (is_pile and self._is_far(value) and deviation(self.learned, now) > NOTICE_DEVIATIONS):
            return None
        return Notice("pile", self.column.name, {"value": format_value(value), "share": now.share})

    def _is_far(self, value: float) -> bool:
        """Zero or less is far from any range of positive numbers."""
        margin = FAR * (self.high - self.low)
        return (
            value > self.high + margin if self.upper else value < self.low - margin or value <= 0 < self.low
        )
