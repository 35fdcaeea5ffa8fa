"""A tested column in new rows, beside what it was in learning."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rulekit.analysis.chance import Rate, deviation, differ, psi
from rulekit.model.columns import Column, Value, format_value
from rulekit.model.distribution import TAIL, Distribution
from rulekit.model.ruleset import RuleSet
from rulekit.notices import Notice

FEWEST_ROWS = 5  # fewer odd rows than this say nothing about a column
NOTICE_DEVIATIONS = 4.0  # chance passes this about 3 times in 100,000
NOTICE_GAPS = 0.1
FAR_OUTSIDE = 0.25  # the rise in the share of a column's values that lie past one end of its range


class Excess(NamedTuple):
    """The values past one end of a column's usual range."""

    side: Literal["below", "above"]
    edge: Value
    before: Rate
    now: Rate


@dataclass(frozen=True)
class ColumnCheck:
    column: Column
    now: Distribution
    learned: Distribution | None  # with the same edges; None for rules written by hand or saved in format 1
    unseen_rows: int = 0  # they hold a category that learning never saw

    @property
    def gaps(self) -> float:
        """The share of the rows that have no value."""
        return _gaps(self.now).share

    @property
    def learned_gaps(self) -> float | None:
        return None if self.learned is None else _gaps(self.learned).share

    @property
    def psi(self) -> float | None:
        """The drift of the values that are there."""
        if self.learned is None or not any(self.learned.counts) or not any(self.now.counts):
            return None
        return psi(self.learned.counts, self.now.counts)

    def drift_past(self, limit: float, deviations: float) -> float | None:
        """The PSI, if it is clearly above a limit.

        One value that most rows share, such as 0, hides what happens to the other numbers, so they get a PSI too.
        """
        if self.learned is None:
            return None
        before, now = list(self.learned.counts), list(self.now.counts)
        pairs = [(before, now)]
        if self.column.categories is None and max(before) > sum(before) / 2:
            at = before.index(max(before))
            pairs.append((before[:at] + before[at + 1 :], now[:at] + now[at + 1 :]))
        for old, new in pairs:
            if any(old) and any(new) and psi(old, new) > limit and differ(old, new, deviations):
                return psi(old, new)
        return None

    def has_gone_blank(self, deviations: float) -> bool:
        if any(self.now.counts) or self.now.missing < FEWEST_ROWS:
            return False
        return self.learned is None or deviation(_gaps(self.learned), _gaps(self.now)) > deviations

    def has_more_gaps(self, rise: float, deviations: float) -> bool:
        """A column that was mostly empty cannot rise by much, so losing most of its values counts too."""
        if self.learned is None:
            return False
        before, now = _gaps(self.learned), _gaps(self.now)
        large = now.share - before.share > rise or now.rest.share < before.rest.share * min(0.5, 1 - rise)
        return large and deviation(before, now) > deviations

    def far_outside(self, deviations: float) -> Excess | None:
        learned, now = self.learned, self.now
        if learned is None or self.column.categories is not None or not learned.edges:
            return None
        for at in (0, -1):
            before, after = (Rate.of(each.counts[at], sum(each.counts)) for each in (learned, now))
            is_an_end = before.share <= 2 * TAIL  # a recount may have left an edge inside the range
            large = after.share - before.share > FAR_OUTSIDE and now.counts[at] >= FEWEST_ROWS
            if is_an_end and large and deviation(before, after) > deviations:
                return Excess("above" if at else "below", learned.edges[at], before, after)
        return None

    def notices(self) -> Iterator[Notice]:
        """What someone who only scores rows should be told."""
        name = self.column.name
        if self.has_gone_blank(NOTICE_DEVIATIONS):
            yield Notice("blank_column", name, {"rows": self.now.rows})
        elif self.now.missing >= FEWEST_ROWS and self.has_more_gaps(NOTICE_GAPS, NOTICE_DEVIATIONS):
            yield Notice("more_gaps", name, {"share": self.gaps, "learned": self.learned_gaps or 0.0})
        if excess := self.far_outside(NOTICE_DEVIATIONS):
            dated = self.column.type in ("date", "datetime")
            sides = ("after", "on or before") if dated else ("above", "at most")
            details: dict[str, str | int | float] = {
                "side": sides[excess.side == "below"],
                "edge": format_value(excess.edge),
                "share": excess.now.share,
                "learned": excess.before.share,
                "advice": "A rule on a date ages: learn again." if dated else "Check its unit.",
            }
            yield Notice("out_of_range", name, details)


def _gaps(distribution: Distribution) -> Rate:
    return Rate.of(distribution.missing, distribution.rows)


def learned_distributions(ruleset: RuleSet) -> dict[str, Distribution]:
    return {distribution.column: distribution for distribution in ruleset.distributions}
