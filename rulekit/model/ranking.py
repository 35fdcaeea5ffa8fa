"""How well scores put the positive class first."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple


class Ranking(NamedTuple):
    """The rows at each distinct score, from the highest down: the steps of the ROC curve.

    Its figures are None unless there are rows of both kinds.
    """

    positives: tuple[int, ...]
    negatives: tuple[int, ...]

    @classmethod
    def of(cls, scores: Iterable[float], counts: Iterable[Sequence[int]], positive: int) -> Ranking:
        """From each rule's score and its rows per class."""
        levels: dict[float, list[int]] = defaultdict(lambda: [0, 0])
        for score, own in zip(scores, counts, strict=True):
            levels[score][0] += int(own[positive])
            levels[score][1] += int(sum(own) - own[positive])
        falling = [levels[score] for score in sorted(levels, reverse=True)]
        return cls(tuple(level[0] for level in falling), tuple(level[1] for level in falling))

    @property
    def rows(self) -> int:
        return sum(self.positives) + sum(self.negatives)

    @property
    def auc(self) -> float | None:
        """The chance that a positive row scores above a negative one. A tie counts half."""
        pairs = sum(self.positives) * sum(self.negatives)
        if not pairs:
            return None
        steps = zip(accumulate(self.positives), self.positives, self.negatives, strict=True)
        return sum((caught - tied / 2) * negatives for caught, tied, negatives in steps) / pairs

    @property
    def ks(self) -> float | None:
        """Kolmogorov-Smirnov: the most by which the positives' share above a line passes the negatives'."""
        positives, negatives = sum(self.positives), sum(self.negatives)
        if not positives or not negatives:
            return None
        steps = zip(accumulate(self.positives), accumulate(self.negatives), strict=True)
        return max(caught / positives - passed / negatives for caught, passed in steps)

    def caught(self, share: float) -> float | None:
        """The share of the positives in this top share of the rows. Ties are taken in proportion."""
        if not any(self.positives):
            return None
        room, caught = share * self.rows, 0.0
        for positives, negatives in zip(self.positives, self.negatives, strict=True):
            if taken := min(room, positives + negatives):
                caught += positives * taken / (positives + negatives)
                room -= taken
        return caught / sum(self.positives)
