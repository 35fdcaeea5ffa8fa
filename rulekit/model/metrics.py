"""Rates, their intervals, and the scores of a confusion matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import sqrt
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from rulekit.model.ranking import Ranking

Z_95 = 1.959964  # the normal quantile that leaves 2.5% in each tail

Confusion = tuple[tuple[int, ...], ...]  # rows, by [actual][predicted] class


def wilson_interval(hits: float, rows: float, z: float = Z_95) -> tuple[float, float]:
    if not rows:
        return 0.0, 1.0
    centre = hits + z * z / 2
    spread = z * sqrt(hits * (rows - hits) / rows + z * z / 4)
    return max(0.0, (centre - spread) / (rows + z * z)), min(1.0, (centre + spread) / (rows + z * z))


def confusion_matrix(counts: ArrayLike, outcomes: Sequence[int]) -> Confusion:
    """`counts` has the rows that each rule decides, by [rule][class]; `outcomes` has each rule's class."""
    decided = np.asarray(counts, np.int64)
    classes = decided.shape[1]
    by_prediction = np.zeros((classes, classes), np.int64)
    np.add.at(by_prediction, list(outcomes), decided)
    return tuple(map(tuple, by_prediction.T.tolist()))


@dataclass(frozen=True)
class Scores:
    """Per-class figures are in class order, and None where no row defines them."""

    confusion: Confusion
    baseline_hits: int  # rows that always answering the learning rows' commonest class gets right
    # One per fold, and none without a positive class.
    rankings: tuple[Ranking, ...] = field(default=(), kw_only=True)

    @property
    def totals(self) -> tuple[int, ...]:
        """The rows of each class."""
        return tuple(map(sum, self.confusion))

    @property
    def rows(self) -> int:
        return sum(self.totals)

    @property
    def hits(self) -> int:
        return sum(row[c] for c, row in enumerate(self.confusion))

    @property
    def accuracy(self) -> float:
        return self.hits / self.rows

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.hits, self.rows)

    @property
    def baseline(self) -> float:
        return self.baseline_hits / self.rows

    @property
    def recall(self) -> tuple[float | None, ...]:
        return tuple(row[c] / sum(row) if any(row) else None for c, row in enumerate(self.confusion))

    @property
    def precision(self) -> tuple[float | None, ...]:
        predicted = zip(*self.confusion, strict=True)
        return tuple(col[c] / sum(col) if any(col) else None for c, col in enumerate(predicted))

    @property
    def balanced_accuracy(self) -> float:
        recalls = [recall for recall in self.recall if recall is not None]
        return sum(recalls) / len(recalls)

    @property
    def auc(self) -> float | None:
        """The area under the ROC curve. Folds have rules of their own, so it is the mean of theirs."""
        return _mean([ranking.auc for ranking in self.rankings])

    @property
    def gini(self) -> float | None:
        return None if self.auc is None else 2 * self.auc - 1

    @property
    def ks(self) -> float | None:
        return _mean([ranking.ks for ranking in self.rankings])


def _mean(figures: Sequence[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return sum(known) / len(known) if known else None


@dataclass(frozen=True)
class Validation(Scores):
    """Scores on rows that were not learned from.

    `cv` and `split` score the whole procedure, run again without those rows. `holdout` and `test` score
    these very rules, so each rule has figures too.
    """

    method: Literal["cv", "split", "holdout", "test", "time"]
    folds: int = 1
    together: str | None = None  # the column whose rows stayed in one fold
    # Of the rows that the rules or a fold's rules flag, the share that both do.
    agreement: float | None = None
    # Rows that belong together tell as much as this many times fewer independent ones.
    design_effect: float = 1.0

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.hits / self.design_effect, self.rows / self.design_effect)
