"""How a rule set does on new rows, beside how it did on the rows that it was learned from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from rulekit.analysis.chance import psi
from rulekit.analysis.columns import ColumnCheck, learned_distributions
from rulekit.analysis.findings import Finding, verdict
from rulekit.analysis.groups import NO_VALUE
from rulekit.analysis.limits import Limits
from rulekit.analysis.recount import recounted
from rulekit.analysis.request import Request
from rulekit.analysis.summary import Summary, expected, learned_with_weights
from rulekit.analysis.tally import ROWS, SQUARED_WEIGHTS, WEIGHTS, Sum, Tally
from rulekit.errors import DataError
from rulekit.model.columns import Value, format_value
from rulekit.model.counts import RuleCounts
from rulekit.model.distribution import Distribution
from rulekit.model.figures import Amount, Figures
from rulekit.model.metrics import Scores, confusion_matrix
from rulekit.model.regions import never_firing
from rulekit.model.ruleset import Rule, RuleSet

if TYPE_CHECKING:
    import pandas as pd

BEGUN_SHARE = 0.5  # of the rows of the period before


@dataclass(frozen=True)
class RuleCheck:
    """One rule on the new rows. Its learning figures are `rule.figures`."""

    rule: Rule
    rows: int
    share: float  # of all the new rows
    learned_share: float | None
    figures: Figures | None  # of its rows that have a class; None if the data has no classes
    amounts: tuple[Amount, ...] = ()  # of all its rows: each has a last entry for those with no class

    @property
    def labelled_rows(self) -> int:
        return self.figures.rows if self.figures else 0

    @property
    def confidence(self) -> float | None:
        return self.figures.confidence if self.figures and self.figures.rows else None

    @property
    def shift(self) -> int:
        """-1 or 1 if the confidence's interval lies wholly below or above that of learning."""
        if self.figures is None or self.rule.figures is None:
            return 0
        (low, high), (learned_low, learned_high) = self.figures.interval, self.rule.figures.interval
        return (low > learned_high) - (high < learned_low)


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Rows of a class that the rules do not know are errors. If there are any, counts per class have one more
    entry for them, at the end. Counts and `scores` are real rows; `summary` is by weight, if there are weights.
    """

    ruleset: RuleSet
    rows: int
    rules: tuple[RuleCheck, ...]  # the default last
    scores: Scores | None  # of the rows that have a class
    psi: float | None  # None if an edit has left a rule without learning figures
    unseen: Mapping[str, Mapping[Value, int]]  # column -> category that learning never saw -> rows
    # rule -> those above that cover it; none if it contradicts itself
    never_fire: Mapping[str, tuple[str, ...]]
    columns: tuple[ColumnCheck, ...]  # the tested ones
    request: Request = field(compare=False)  # which columns gave groups, weights, frequencies and amounts
    summary: Summary = field(compare=False)
    unweighted: Summary = field(compare=False)
    # By label, in order. They list no `unseen`.
    groups: Mapping[str, "Evaluation"] = field(default_factory=dict)
    periods: bool = False  # the groups are months or the like
    count_conditions: Callable[[], RuleCounts] | None = field(default=None, compare=False)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """The verdict: what has clearly changed since learning, worst first, and then what is only of note."""
        return verdict(self)

    @property
    def alarms(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "alarm")

    def alarms_beyond(self, whole: "Evaluation") -> tuple[Finding, ...]:
        """A group's alarms that all the rows together do not raise."""
        known = {finding.subject for finding in whole.alarms}
        return tuple(finding for finding in self.alarms if finding.subject not in known)

    def findings_of(self, rule_id: str) -> tuple[Finding, ...]:
        """One rule's status: empty if there is nothing to say."""
        return self._by_rule.get(rule_id, ())

    @cached_property
    def _by_rule(self) -> dict[str | None, tuple[Finding, ...]]:
        found: dict[str | None, tuple[Finding, ...]] = {}
        for finding in self.findings:
            found[finding.rule] = (*found.get(finding.rule, ()), finding)
        return found

    @property
    def flagged(self) -> float | None:
        """The share of the rows that get the positive class, if there is one."""
        return None if self.ruleset.positive is None else self.summary.flagged.share

    @property
    def auc(self) -> float | None:
        return self.summary.auc

    @property
    def latest_period(self) -> "tuple[str, Evaluation] | None":
        """The last of the groups, if they are several periods.

        One that has only just begun, and shows nothing, gives way to the one before: it must not hide a bad month.
        """
        named = [pair for pair in self.groups.items() if pair[0] != NO_VALUE]
        if not self.periods or len(named) < 2:
            return None
        (_, previous), (_, last) = named[-2:]
        has_just_begun = last.rows < BEGUN_SHARE * previous.rows
        if has_just_begun and not last.alarms_beyond(self) and previous.alarms_beyond(self):
            return named[-2]
        return named[-1]

    @property
    def other_class_rows(self) -> int:
        return sum(self.scores.totals[len(self.ruleset.classes) :]) if self.scores else 0

    @property
    def weighted_by(self) -> str | None:
        """The column of weights, or of frequencies if some are fractions, which count as weights."""
        return None if self.summary is self.unweighted else self.request.weights or self.request.frequency

    @cached_property
    def pairs(self) -> list[tuple[Summary, Summary]]:
        """What is expected and what came. A change counts only if every pair shows it.

        Where only one side has weights, they may stand for rows that sampling left out, or for money that the
        other side knows nothing of. So the sides are compared both with the weights and without.
        """
        weighted = [learned_with_weights(self.ruleset), self.summary is not self.unweighted]
        worth = self.summary.total_rows / self.rows if all(weighted) else 1.0
        pairs = [(expected(self.ruleset, True, worth), self.summary)]
        if sum(weighted) == 1:
            pairs.insert(weighted[1], (expected(self.ruleset, False), self.unweighted))
        return pairs

    def promised(self, name: str, learned: float) -> float:
        """The accuracy, precision or auc to expect: the learning figure, or that of validation if it is lower."""
        ruleset, validation = self.ruleset, self.ruleset.validation
        if validation is None or any(notice.code == "refreshed" for notice in ruleset.notices):
            return learned
        figure = getattr(validation, name)
        if name == "precision" and ruleset.positive is not None:
            figure = figure[ruleset.target.codes[ruleset.positive]]
        return learned if figure is None else min(learned, figure)

    def failures(self, **limits: Any) -> list[str]:
        """A sentence for each limit that is passed. The names are the fields of `Limits`."""
        from rulekit.export.monitoring import finding_text

        held_to = Limits.of(limits)
        held_to.require(self)
        changes = held_to.changes(self)
        sentences = [finding_text(self, finding) for finding in changes]
        if self.latest_period:  # a change in the last month would be lost among the months before it
            (label, latest), known = self.latest_period, {finding.subject for finding in changes}
            lately = (finding for finding in held_to.changes(latest) if finding.subject not in known)
            sentences += [f"In {label}: {finding_text(latest, finding)}" for finding in lately]
        return [*sentences, *held_to.bounds(self)]

    def refreshed(self) -> RuleSet:
        """The same rules with these rows' counts as their figures."""
        return recounted(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `rulekit check --json` prints them."""
        from rulekit.export.monitoring import evaluation_dict

        return evaluation_dict(self)

    def to_frame(self, of: str = "rules") -> "pd.DataFrame":
        """A row for each of the rules (the default last), columns, groups or findings."""
        from rulekit.export.monitoring import evaluation_frame

        return evaluation_frame(self, of)

    def __repr__(self) -> str:
        from rulekit.export.monitoring import evaluation_text

        return evaluation_text(self)


def evaluation_of(tally: Tally, count_conditions: Callable[[], RuleCounts] | None = None) -> Evaluation:
    tally.settle_weights()
    ruleset, sums = tally.ruleset, tally.of()
    if ROWS not in sums or not sums[ROWS].any():
        raise DataError("The data has no rows to check the rules on.")
    if WEIGHTS in sums and not sums[WEIGHTS].any():
        raise DataError(f"Every weight in {tally.request.weights!r} is 0. Give some rows a weight.")
    whole = _evaluation(tally, sums)
    if whole.scores and whole.other_class_rows == whole.scores.rows:
        raise DataError(
            f"{ruleset.target.name!r} holds none of the rules' classes, "
            f"{', '.join(repr(format_value(label)) for label in ruleset.classes[:10])}. "
            "Spell them so, or leave the column out."
        )
    labels, periods = tally.groups.settle() if tally.groups else ({}, False)
    grouped = {label: tally.of(keys) for label, keys in labels.items()}
    idle = [at for at, check in enumerate(whole.rules[:-1]) if not check.rows and not check.rule.rows]
    return replace(
        whole,
        unseen=tally.new_values.commonest_first(),
        never_fire=never_firing(ruleset, idle),
        groups={label: _evaluation(tally, own) for label, own in grouped.items() if own[ROWS].any()},
        periods=periods,
        count_conditions=count_conditions,
    )


def _evaluation(tally: Tally, sums: Mapping[Sum, np.ndarray]) -> Evaluation:
    ruleset, counts = tally.ruleset, np.rint(sums[ROWS]).astype(np.int64).reshape(tally.shape)
    sizes, rows = counts.sum(1).tolist(), int(counts.sum())
    width = len(ruleset.classes) + bool(counts[:, -2].any())
    labelled, totals = counts[:, :width].tolist(), counts[:, :width].sum(0).tolist()
    weights = np.where(counts > 0, sums[WEIGHTS].reshape(tally.shape), 0) if WEIGHTS in sums else None

    def amounts(at: int, places: list[int]) -> tuple[Amount, ...]:
        return tuple(
            Amount(
                name,
                tuple(sums[Sum("sum", name)].reshape(tally.shape)[at, places].tolist()),
                tuple(map(round, sums[Sum("count", name)].reshape(tally.shape)[at, places])),
            )
            for name in tally.request.amounts or ()
        )

    checks, classes, learned_rows = [], list(range(width)), sum(ruleset.totals)
    for at, rule in enumerate(ruleset.all_rules):
        figures = None
        if any(totals):
            own = None if weights is None else weights[at, :width].tolist()
            outcome = ruleset.target.codes[rule.outcome]
            figures = Figures.of(labelled[at], outcome, totals, weights=own, amounts=amounts(at, classes))
        learned_share = None if rule.figures is None else rule.figures.rows / learned_rows
        checks.append(
            RuleCheck(rule, sizes[at], sizes[at] / rows, learned_share, figures, amounts(at, [*classes, -1]))
        )

    summary = unweighted = Summary(ruleset, counts, counts, rows, rows)
    if weights is not None:
        # Kish's effective sample size: unequal weights make a share less sure.
        effective = weights.sum() ** 2 / (sums[SQUARED_WEIGHTS].sum() or 1)
        summary = Summary(ruleset, weights, counts * (effective / rows), weights.sum(), effective)
    learned = [rule.rows for rule in ruleset.all_rules if rule.rows is not None]
    return Evaluation(
        ruleset,
        rows,
        tuple(checks),
        _scores(ruleset, labelled, totals) if any(totals) else None,
        psi(learned, sizes) if len(learned) == len(sizes) else None,
        {},
        {},
        _column_checks(tally, sums),
        tally.request,
        summary,
        unweighted,
    )


def _column_checks(tally: Tally, sums: Mapping[Sum, np.ndarray]) -> tuple[ColumnCheck, ...]:
    learned, checks = learned_distributions(tally.ruleset), []
    for column in tally.ruleset.used_columns:
        name = column.name
        *counts, missing = map(round, sums[Sum("bins", name)])
        now = Distribution(name, tally.edges[name], tuple(counts), missing)
        unseen = sums.get(Sum("unseen", name), [0])
        checks.append(ColumnCheck(column, now, learned.get(name), round(unseen[0])))
    return tuple(checks)


def _scores(ruleset: RuleSet, counts: Sequence[Sequence[int]], totals: Sequence[int]) -> Scores:
    outcomes = [ruleset.target.codes[rule.outcome] for rule in ruleset.all_rules]
    # Rules written by hand have no learning rows, so their baseline is the commonest class here.
    commonest = np.argmax(ruleset.totals if any(ruleset.totals) else totals)
    ranking = ruleset.ranking(counts)
    rankings = () if ranking is None else (ranking,)
    return Scores(confusion_matrix(counts, outcomes), totals[int(commonest)], rankings=rankings)
