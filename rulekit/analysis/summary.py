"""What a rule set does on some rows, as shares: on new rows, or as learning leads us to expect."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from rulekit.analysis.chance import Rate
from rulekit.model.ranking import Ranking
from rulekit.model.ruleset import RuleSet


@dataclass(frozen=True, eq=False)
class Summary:
    """`mass` is rows or weight, by [rule][class], with a last column for no class. A rule without figures has 0.

    A rate carries the rows that it rests on, which unequal weights make fewer than the real ones.
    """

    ruleset: RuleSet
    mass: np.ndarray
    rows: np.ndarray  # likewise
    total: float  # the mass of all rows
    total_rows: float

    def share(self, rules: int | np.ndarray) -> Rate:
        """Of all rows, those that some rules decide."""
        return Rate.of(self.mass[rules].sum(), self.total, self.total_rows)

    def rate(self, rules: int | np.ndarray | slice, code: int) -> Rate:
        """One class's share of the rows that some rules decide, where they have a class."""
        return Rate.of(self.mass[rules, code].sum(), self.mass[rules, :-1].sum(), self.rows[rules, :-1].sum())

    @cached_property
    def _outcomes(self) -> np.ndarray:
        return np.array([self.ruleset.target.codes[rule.outcome] for rule in self.ruleset.all_rules])

    @property
    def _positive(self) -> int:
        """Without a positive class, no rule flags a row."""
        positive = self.ruleset.positive
        return -1 if positive is None else self.ruleset.target.codes[positive]

    @property
    def flagged(self) -> Rate:
        return self.share(self._outcomes == self._positive)

    @property
    def precision(self) -> Rate:
        return self.rate(self._outcomes == self._positive, self._positive)

    @property
    def positive_rate(self) -> Rate:
        return self.rate(slice(None), self._positive)

    @property
    def caught(self) -> Rate:
        positives = self.mass[:, self._positive]
        flagged = positives[self._outcomes == self._positive]
        return Rate.of(flagged.sum(), positives.sum(), self.rows[:, self._positive].sum())

    @property
    def accuracy(self) -> Rate:
        hits = self.mass[np.arange(len(self.mass)), self._outcomes].sum()
        return Rate.of(hits, self.mass[:, :-1].sum(), self.rows[:, :-1].sum())

    @property
    def balanced_accuracy(self) -> float:
        totals = self.mass[:, :-1].sum(0)
        hits = np.bincount(self._outcomes, self.mass[np.arange(len(self.mass)), self._outcomes], len(totals))
        return float(np.mean(hits[totals > 0] / totals[totals > 0]))

    @cached_property
    def ranking(self) -> Ranking | None:
        """Ranking counts whole rows, so the mass is cut into parts too small to matter."""
        labelled = self.mass[:, :-1]
        return self.ruleset.ranking(np.rint(labelled * (2**40 / (labelled.sum() or 1))).tolist())

    @property
    def auc(self) -> float | None:
        return self.ranking and self.ranking.auc  # type: ignore[return-value]

    def auc_error(self, auc: float) -> float:
        """Hanley and McNeil's standard error of such an AUC on these rows."""
        positives = self.rows[:, self._positive].sum()
        negatives = self.rows[:, :-1].sum() - positives
        spread = auc * (1 - auc) + max(positives - 1, 0) * (auc / (2 - auc) - auc**2)
        spread += max(negatives - 1, 0) * (2 * auc**2 / (1 + auc) - auc**2)
        return sqrt(max(spread, 0) / (positives * negatives)) if positives and negatives else np.inf


def learned_with_weights(ruleset: RuleSet) -> bool:
    return any(rule.figures and rule.figures.weights is not None for rule in ruleset.all_rules)


def expected(ruleset: RuleSet, weighted: bool, worth: float = 1.0) -> Summary:
    """What new rows should look like: the learning rows' shares, and each rule's estimate where it has one.

    `worth` is how much of a row each row counts as.
    """
    rows = np.zeros((len(ruleset.all_rules), len(ruleset.classes) + 1))
    mass = rows.copy()
    for at, rule in enumerate(ruleset.all_rules):
        if (figures := rule.figures) is not None:
            rows[at, :-1] = figures.counts
            mass[at, :-1] = figures.weights if weighted and figures.weights else figures.counts
            # An estimate is of the weighted population, so it says nothing of real rows that have weights.
            if figures.estimate is not None and (weighted or figures.weights is None):
                mass[at, :-1] = mass[at].sum() * np.array(figures.estimate)
    total_rows = sum(ruleset.totals)
    # Rules that lost their figures are taken to have had rows of average weight.
    total = mass.sum() * total_rows / (rows.sum() or 1)
    return Summary(ruleset, mass, rows * worth, total, total_rows * worth)
