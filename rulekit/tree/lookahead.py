"""Finding a split that gains nothing alone, and much together with another: an exclusive or, or a = b.

A greedy tree cannot see such a pattern. So at a large node where no column gains more than chance would, every
pair of some coarse tests is tried on a sample of the rows. If the best pair gains far more than the best of so many
would by chance, one of its columns splits the node, and the ordinary search finds the other below it.
"""

from collections.abc import Iterator
from functools import cached_property
from math import log2
from typing import Any, NamedTuple

import numpy as np

from rulekit.tree.counts import SPECIAL
from rulekit.tree.criteria import measure
from rulekit.tree.features import Encoded
from rulekit.tree.jit import kernel
from rulekit.tree.nodes import branch_of

SAMPLE_ROWS = 4096
LEAST_SHARE = 0.05  # of the table's weight: smaller nodes are not looked into
LEAST_ERRORS = 5  # nor are those with fewer rows outside their commonest class
LEAST_SIDE = 0.08  # of a node's rows, on each side of a coarse test
MAX_TESTS = 600
MAX_CLASSES = 3  # the commonest are each tried against the rest
# In bits: beyond naming it, a pattern must gain this, which chance does once in some hundred tries.
MARGIN = 8.0


class Planned(NamedTuple):
    feature: int
    cut: int  # of an ordered feature: the last code on the lower side
    routes: np.ndarray  # of any other: (code, branch) pairs
    missing: int  # the heavier branch


class _Tests(NamedTuple):
    features: np.ndarray  # per test
    passes: np.ndarray  # per test and row of the sample: 1 or 0


class _Turn(NamedTuple):
    """How a node is reached."""

    parent: int
    split: np.ndarray  # of length 1
    routes: np.ndarray
    branch: int


class Lookahead:
    def __init__(self, rows: Encoded, total: float, min_cases: float, max_depth: int) -> None:
        self.rows, self.total, self.min_cases, self.max_depth = rows, total, min_cases, max_depth
        self.open = {0}  # large nodes with no node above them that was looked into in vain
        self.turns: dict[int, _Turn] = {}

    def open_nodes(self, nodes: np.ndarray, depth: int) -> Iterator[tuple[int, int]]:
        """Positions in `nodes`, with the nodes there."""
        if self.open and depth + 2 <= self.max_depth:
            yield from ((at, node) for at, node in enumerate(nodes.tolist()) if node in self.open)

    def follow(
        self, nodes: np.ndarray, splits: np.ndarray, routes: np.ndarray, first_node: int, weights: np.ndarray
    ) -> None:
        """Take note of a batch's splits. Their children have these class weights, and numbers from `first_node`."""
        if not self.open:
            return
        totals = weights.sum(1)
        large = (totals >= LEAST_SHARE * self.total) & (totals - weights.max(1) >= LEAST_ERRORS)
        firsts = splits["first_child"]
        for child in np.flatnonzero(large).tolist():
            at = int(firsts.searchsorted(child, "right")) - 1
            if (parent := int(nodes[splits["node"][at]])) in self.open:
                self.open.add(first_node + child)
                self.turns[first_node + child] = _Turn(
                    parent, splits[at : at + 1], routes, child - firsts[at]
                )
        self.open.difference_update(nodes.tolist())

    def plan(self, node: int, weights: np.ndarray, best: Any) -> Planned | None:
        """`best` is the score of the split that won at the node, if any did."""
        alone = 0.0 if best is None else (best.gain - best.penalty) * weights.sum() / self._inflation
        if alone > log2(len(self.rows.features)) + MARGIN:
            return None
        rows = self._reaching(node)
        classes = self._sample.classes[rows]
        sizes = np.bincount(classes, minlength=self.rows.n_classes)
        tried = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes) - 1, MAX_CLASSES)]
        for c in tried.tolist() if len(rows) - sizes.max() >= LEAST_ERRORS else ():
            pair = self._best_pair(rows, classes == c, alone)
            if pair and (plan := self._refined(*pair, rows, classes == c, weights.sum())):
                return plan
        self.open.remove(node)
        return None

    @cached_property
    def _inflation(self) -> float:
        weights = self.rows.weights
        return 1.0 if weights is None else float(np.mean(weights**2) / np.mean(weights) ** 2)

    @cached_property
    def _sample(self) -> Encoded:
        if len(self.rows) <= SAMPLE_ROWS:
            return self.rows
        return self.rows.take(self.rows.shuffled()[np.arange(SAMPLE_ROWS) * len(self.rows) // SAMPLE_ROWS])

    @cached_property
    def _tests(self) -> _Tests:
        """Each common category against the rest, and each number's median and, if there is room, its thirds."""
        sample, features, passes = self._sample, [], []
        sixths = (3, 2, 4) if 3 * len(sample.features) <= MAX_TESTS else (3,)
        for f, (feature, codes) in enumerate(zip(sample.features, sample.codes, strict=True)):
            known = codes[codes < SPECIAL]
            if not len(known):
                continue
            if feature.is_ordered:
                known.sort()
                cuts = {min(known.item(len(known) * sixth // 6), known.item(-1) - 1) for sixth in sixths}
                own = [codes <= cut for cut in sorted(cuts)]
            else:
                common = np.flatnonzero(np.bincount(known) >= LEAST_SIDE * len(codes))
                own = [codes == code for code in common[: 1 if feature.n_values == 2 else None].tolist()]
            features += [f] * len(own)
            passes += own
        return _Tests(np.array(features, np.intp), np.array(passes, bool).reshape(-1, len(sample)))

    def _reaching(self, node: int) -> np.ndarray:
        turns = []
        while node:
            turns.append(self.turns[node])
            node = turns[-1].parent
        rows = np.arange(len(self._sample))
        for _, split, routes, branch in reversed(turns):
            branches = self._sample.codes[split["feature"][0]][rows]
            _to_branches(split, routes, branches)
            rows = rows[branches == branch]
        return rows

    def _best_pair(self, rows: np.ndarray, chosen: np.ndarray, alone: float) -> tuple[int, np.ndarray] | None:
        """A feature, and which rows pass the test that it interacts with. `chosen` marks the rows of one class."""
        passes = self._tests.passes[:, rows]
        shares = passes.mean(1)
        even = np.flatnonzero(np.minimum(shares, 1 - shares) >= LEAST_SIDE)
        even = np.sort(even[np.argsort(np.abs(shares[even] - 0.5), kind="stable")[:MAX_TESTS]])
        features, passes, shares = self._tests.features[even], passes[even], shares[even]
        if not len(even) or features[0] == features[-1]:
            return None

        # The covariance of the class with the product of two centred tests, over its spread under chance.
        # Only whole numbers are summed, so the order of the rows cannot matter.
        mine, others = passes[:, chosen].astype(np.float32), passes[:, ~chosen].astype(np.float32)
        rate = chosen.mean()
        both = (1 - rate) * (mine @ mine.T).astype(np.float64) - rate * (others @ others.T).astype(np.float64)
        single = np.outer(both.diagonal(), shares)
        spread = shares * (1 - shares)
        strength = (both - single - single.T) ** 2 / np.outer(spread, spread)
        strength[features[:, None] >= features] = -1
        first, second = np.unravel_index(strength.argmax(), strength.shape)

        cells = np.bincount(passes[first] * 4 + passes[second] * 2 + chosen, minlength=8).reshape(4, 2)
        gain = measure(cells.astype(np.float64), np.zeros(1, np.intp), np.zeros(1)).gain[0] * len(rows)
        if gain - log2(len(even) ** 2 / 2) - MARGIN <= max(alone, 0):
            return None
        return int(features[first]), passes[second]

    def _refined(
        self, f: int, partner: np.ndarray, rows: np.ndarray, chosen: np.ndarray, weight: float
    ) -> Planned | None:
        """The split of a feature that gains most together with its partner."""
        feature, codes = self._sample.features[f], self._sample.codes[f][rows]
        known = codes < SPECIAL
        values, places = np.unique(codes[known], return_inverse=True)
        cells = np.bincount(places * 4 + partner[known] * 2 + chosen[known], minlength=4 * len(values))
        cells = cells.reshape(-1, 4).astype(np.float64)  # per value: by partner, then by class
        if not feature.is_ordered:
            product = np.outer(np.arange(2) - partner.mean(), np.arange(2) - chosen.mean()).ravel()
            order = np.argsort((cells @ product / cells.sum(1)).round(9), kind="stable")
            values, cells = values[order], cells[order]
        lower = cells.cumsum(0)[:-1]
        upper = cells.sum(0) - lower
        cuts = np.flatnonzero(np.minimum(lower.sum(1), upper.sum(1)) * weight / len(rows) >= self.min_cases)
        if not len(cuts):
            return None
        quarters = np.hstack([lower[cuts], upper[cuts]]).reshape(-1, 2)
        last = cuts[measure(quarters, 4 * np.arange(len(cuts)), np.zeros(len(cuts))).gain.round(9).argmax()]
        heavier = int(upper[last].sum() > lower[last].sum())
        if feature.is_ordered:
            return Planned(f, int(values[last]), np.empty((0, 2), np.int32), heavier)
        branches = np.full(feature.n_values, heavier, np.int32)
        branches[values] = np.arange(len(values)) > last
        return Planned(
            f, 0, np.column_stack([np.arange(feature.n_values, dtype=np.int32), branches]), heavier
        )


@kernel
def _to_branches(split: np.ndarray, routes: np.ndarray, codes: np.ndarray) -> None:
    for row in range(len(codes)):
        codes[row] = branch_of(split[0], routes, np.int64(codes[row]))
