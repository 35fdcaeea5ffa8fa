"""Features as a few bins each. A test of the search is a set of one axis's bins."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from math import log2
from typing import Any, NamedTuple

import numpy as np

from rulekit.learning.search.rates.sample import Sample
from rulekit.learning.search.rounding import DAY
from rulekit.model.information import entropy
from rulekit.tree.counts import MISSING, SPECIAL
from rulekit.tree.features import Feature
from rulekit.tree.jit import inner, record
from rulekit.tree.nodes import BRANCH, CODE, SPECIAL_BRANCH, Kind, Nodes

QUANTILES = np.array([0.015, 0.03, *np.arange(1, 16) / 16, 0.97, 0.985])  # rare classes live in the tails
TREE_CUTS = 10  # the strongest of the tree's cuts of a number are edges too, since they may be sharp
MANY_CATEGORIES = 64
FOLDS = 5
RARE_ROWS, RARE_SHARE = 10, 0.25
RARE_BITS = 8.0  # a rare category whose rate is this much of a surprise still has a bin of its own
ODDS_RATIOS = 1.5 ** np.arange(10)  # edges for their rates, so that a few high ones can stand apart
# The last two bins of every axis. The first holds special codes or rare categories.
SPECIAL_BIN, MISSING_BIN = -2, -1


class Order(IntEnum):
    """Which sets of an axis's bins are tests."""

    NONE = 0  # any
    BOTH = 1  # the bins up to one, or those from one on
    UP = 2  # only those from one on, so the rate cannot fall as the value rises
    DOWN = 3


@dataclass(frozen=True, eq=False)
class Axis:
    number: int  # of its feature
    feature: Feature
    order: Order
    bins: np.ndarray  # per row of the sample
    size: int  # its number of bins
    edges: np.ndarray | None = None  # of a number: bin i holds the values above edge i - 1 and at most edge i
    codes: np.ndarray | None = None  # of a number: the greatest code in each ordinary bin
    bin_of: np.ndarray | None = None  # of categories: the bin of each
    stepped: bool = False  # its edges are the only thresholds allowed
    scored: bool = False  # its categories share bins, by their rate if they are too many for a bin each

    @cached_property
    def has_missing(self) -> bool:
        return bool(self.bins.max() == self.size + MISSING_BIN)

    @cached_property
    def has_rare(self) -> bool:
        return self.bin_of is not None and bool((self.bin_of == self.size + SPECIAL_BIN).any())

    def branches(self, tree: Nodes, splits: np.ndarray) -> np.ndarray:
        """The branch that each of these splits of its feature gives to each bin."""
        own = tree.splits[splits]
        table = np.zeros((len(own), self.size), np.int32)
        cuts = own["kind"] == Kind.CUT
        if not self.scored:
            codes = np.arange(self.size + SPECIAL_BIN) if self.codes is None else self.codes
            table[cuts, :SPECIAL_BIN] = codes > own["cut"][cuts, None]
            for at in np.flatnonzero(~cuts & (own["kind"] != Kind.PRESENCE)).tolist():
                routes = tree.routes[own["first_route"][at] :][: own["routes"][at]]
                table[at] = own["other"][at]
                table[at, routes[:, CODE]] = routes[:, BRANCH]
        table[cuts, SPECIAL_BIN] = SPECIAL_BRANCH
        table[:, MISSING_BIN] = own["missing"]
        return table


AXIS = record(first="i8", n_bins="i8", order="i8")


class Grid(NamedTuple):
    """Axes as kernels see them. Their bins are numbered on from one axis to the next."""

    axes: np.ndarray  # AXIS
    cells: np.ndarray  # per row and axis, its bin

    @classmethod
    def of(cls, axes: Sequence[Axis]) -> "Grid":
        records = np.zeros(len(axes), AXIS)
        records["n_bins"], records["order"] = [a.size for a in axes], [a.order for a in axes]
        records["first"] = records["n_bins"].cumsum() - records["n_bins"]
        cells = np.array([axis.bins for axis in axes], np.uint32)
        cells += records["first"].astype(np.uint32)[:, None]
        return cls(records, np.ascontiguousarray(cells.T))

    @property
    def n_bins(self) -> int:
        return int(self.axes["n_bins"].sum())


SWEEPS = 4  # of an ordered axis: from below and from above, each without the missing values and with them


@inner
def sweep(axis: Any, number: int, has_missing: bool, keys: np.ndarray, bins: np.ndarray) -> int:
    """Put into `bins` the order in which a test takes up an axis's bins, and return how many it may take.

    An axis with no order has one sweep, from the highest of its `keys` down. Other numbers give 0.
    """
    if axis.order == Order.NONE:
        if number > 0:
            return 0
        for item in range(axis.n_bins):
            at = item
            while at > 0 and keys[bins[at - 1]] < keys[item]:
                bins[at] = bins[at - 1]
                at -= 1
            bins[at] = item
        return axis.n_bins
    from_above, with_missing = number % 2 == 1, number // 2
    if axis.order == (Order.DOWN if from_above else Order.UP) or (with_missing and not has_missing):
        return 0
    ordinary = axis.n_bins + SPECIAL_BIN
    bins[0] = axis.n_bins + MISSING_BIN
    for at in range(ordinary):
        bins[with_missing + at] = ordinary - 1 - at if from_above else at
    return with_missing + ordinary


def axis_of(sample: Sample, tree: Nodes, number: int, splits: np.ndarray, order: Order, step: Any) -> Axis:
    """`splits` are the tree's splits of the feature, strongest first. `order` applies if its values have one."""
    feature = sample.source.rows.features[number]
    if feature.levels is not None:
        own = tree.splits[splits]
        return _numbers(sample, number, own["cut"][own["kind"] == Kind.CUT][:TREE_CUTS], order, step)
    if feature.column.name in sample.source.one_sided and not (feature.is_ordered or feature.of_special):
        return _presence(sample, number)  # any list of periods is closed on both sides
    if feature.n_values > MANY_CATEGORIES and not feature.is_ordered:
        return _scored(sample, number)
    size, bin_of = feature.n_values + 2, np.arange(feature.n_values)
    codes = np.minimum(sample.codes(number), feature.n_values)
    if not feature.is_ordered:
        if feature.column.type != "boolean" or order == Order.BOTH:
            order = Order.NONE
        elif feature.column.categories == (True, False):
            order = Order.DOWN if order == Order.UP else Order.UP
    if order == Order.NONE and feature.n_values > 2 and not feature.of_special and not sample.is_small:
        bin_of[_rare(sample, codes, feature.n_values)] = size + SPECIAL_BIN
    return Axis(number, feature, order, np.append(bin_of, size + MISSING_BIN)[codes], size, bin_of=bin_of)


def _presence(sample: Sample, number: int) -> Axis:
    """All categories in one bin, so that a test can only ask whether there is a value."""
    feature, size = sample.source.rows.features[number], 3
    bins = np.where(sample.codes(number) == MISSING, size + MISSING_BIN, 0)
    bin_of = np.zeros(feature.n_values, np.intp)
    return Axis(number, feature, Order.BOTH, bins, size, bin_of=bin_of, scored=True)


def _rare(sample: Sample, codes: np.ndarray, n_values: int) -> np.ndarray:
    """The categories that share one bin, since their own few rows say too little. Most rows must have others."""
    rows = np.bincount(codes, minlength=n_values)[:n_values]
    rare = (rows > 0) & (rows < RARE_ROWS)
    if not rare.any() or rows[rare].sum() > RARE_SHARE * len(codes):
        return np.zeros(n_values, bool)
    hits = np.bincount(codes, sample.positive, n_values)[:n_values]
    share = np.count_nonzero(sample.positive) / len(codes)
    for code in np.flatnonzero(rare).tolist():
        sides = (hits[code], rows[code] - hits[code])
        bits = -sides[0] * log2(share) - sides[1] * log2(1 - share) - rows[code] * entropy(sides)
        rare[code] = bits < log2(n_values) + RARE_BITS
    return rare


def _numbers(sample: Sample, number: int, cuts: np.ndarray, order: Order, step: Any) -> Axis:
    feature, codes = sample.source.rows.features[number], sample.codes(number)
    values, ordinary = sample.vector(feature.column.name).values, codes < SPECIAL
    # A greater value never has a smaller code, so sorting each alone keeps them in step.
    ascending, ascending_codes = np.sort(values[ordinary]), np.sort(codes[ordinary])
    edges = ascending[:-1][ascending[:-1] != ascending[1:]]
    if len(edges) > len(QUANTILES):
        at_cuts = ascending_codes.searchsorted(cuts, "right") - 1
        places = np.concatenate([(QUANTILES * len(ascending)).astype(np.intp), at_cuts[at_cuts >= 0]])
        edges = np.unique(np.minimum(ascending[places], edges[-1]))
    if step is not None:
        edges = _multiples(edges, step * DAY if feature.column.type == "datetime" else step)
        edges = edges[(edges >= ascending[:1]) & (edges < ascending[-1:])] if len(ascending) else edges
    size = len(edges) + 3
    bins = edges.searchsorted(values)
    bins[~ordinary] = size + np.where(codes[~ordinary] == MISSING, MISSING_BIN, SPECIAL_BIN)
    lasts = np.append(ascending.searchsorted(edges, "right"), len(ascending)) - 1
    tops = ascending_codes[lasts] if len(ascending) else np.zeros(1, np.int32)
    return Axis(number, feature, order, bins, size, edges, tops, stepped=step is not None)


def _multiples(edges: np.ndarray, step: float) -> np.ndarray:
    """The multiples of a step on either side of each edge."""
    counts = np.floor(edges[np.isfinite(edges)] / step)
    multiples = np.unique(np.concatenate([counts, counts + 1])) * step
    if edges.dtype.kind == "i" and step == int(step):
        return multiples.astype(np.int64)
    return np.array([float(f"{multiple:.15g}") for multiple in multiples])  # 0.3, not 0.30000000000000004


def _scored(sample: Sample, number: int) -> Axis:
    """Categories in order of their rate, which is drawn toward the overall one where they have few rows.

    A row is binned by its category's rate in the other folds. So the search sees what a list of categories
    would do for new rows, and a rare category is never judged by its own few.
    """
    rows, everyone = sample.source.rows, sample.everyone
    feature = rows.features[number]
    folds = np.zeros(len(rows), np.intp)
    folds[everyone] = (np.arange(len(everyone)) if rows.groups is None else rows.groups[everyone]) % FOLDS
    codes = np.minimum(rows.codes[number], feature.n_values).astype(np.intp)
    cells = (codes * FOLDS + folds)[everyone]
    weights = np.ones(len(everyone)) if rows.weights is None else rows.weights[everyone]
    positive = rows.classes[everyone] == rows.classes[sample.picks[sample.positive][0]]
    sizes, hits = (
        np.bincount(cells, amounts, (feature.n_values + 1) * FOLDS).reshape(-1, FOLDS)
        for amounts in (weights, weights * positive)
    )
    prior_rows = 1 / min(sample.rate, 1 - sample.rate)

    def rates(hits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return ((hits + prior_rows * sample.rate) / (sizes + prior_rows)).round(9)

    elsewhere = rates(hits.sum(1, keepdims=True) - hits, sizes.sum(1, keepdims=True) - sizes)
    scores = elsewhere[codes[sample.picks], folds[sample.picks]]
    odds = sample.rate / (1 - sample.rate) * ODDS_RATIOS
    edges = np.unique(np.append(np.quantile(scores, QUANTILES, method="lower"), (odds / (1 + odds)).round(9)))
    size = len(edges) + 3
    bins = np.where(codes[sample.picks] == feature.n_values, size + MISSING_BIN, edges.searchsorted(scores))
    share = (FOLDS - 1) / FOLDS  # on the scale of the rates that the edges were drawn from
    bin_of = edges.searchsorted(rates(share * hits.sum(1), share * sizes.sum(1))[:-1])
    return Axis(number, feature, Order.UP, bins, size, bin_of=bin_of, scored=True)
