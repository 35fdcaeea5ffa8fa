"""Growing a tree a level at a time, from count lists that come from memory or from a database."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from rulekit.errors import OptionError
from rulekit.tree.choose import MAX_RIVALS, NO_FEATURE, RIVAL, Choice, Verdicts, choose
from rulekit.tree.counts import Block
from rulekit.tree.criteria import SLACK, n_lg_n_table
from rulekit.tree.divide import Division, divide
from rulekit.tree.features import Encoded, Feature
from rulekit.tree.lookahead import Lookahead, Planned
from rulekit.tree.nodes import (
    LEAF,
    NO_BRANCH,
    NO_TRACE,
    SPLIT,
    TRACE,
    TRACE_POINTS,
    Kind,
    Nodes,
    Origin,
    offsets,
)
from rulekit.tree.replay import Replay
from rulekit.tree.scores import COMMONEST, SCORE, Search, Treatment
from rulekit.tree.search import Routes, Weights, score_lists
from rulekit.tree.trace import trace_cuts

MANY_VALUES = 0.3  # C4.5 leaves out of the average gain a column with this many values per row
LONG_TAIL = 32  # a column of more categories than this is grouped with care for its rare ones
MINOR_SPLIT = 0.001  # a split of less than this share of the weight keeps no trace of its cuts

_NO_ROUTES = np.empty((0, 2), np.int32)
_UNWANTED = Routes(_NO_ROUTES, np.empty(0, np.int64))


@dataclass(frozen=True)
class Growth:
    search: Search
    choice: Choice
    grouped: bool  # categories split in two groups rather than a branch each
    max_depth: int
    first_split: str | None = None
    negligible: float = 0.0  # a node with no more errors than this is not worth splitting


class Step(NamedTuple):
    """A frontier's splits, with nodes, children and routes numbered from 0."""

    splits: np.ndarray
    routes: np.ndarray
    lists: Block  # for each split, the count list of its own feature
    branches: np.ndarray  # the branch of each of those entries
    sizes: np.ndarray  # per child: how many of them it takes whole
    shares: np.ndarray  # per child: its part of a fractional row
    weights: np.ndarray  # per child and class
    growing: np.ndarray  # the children that may split in turn


class Whole(NamedTuple):
    """What count lists do not tell of a table."""

    sample: Encoded  # its rows, or some of them
    class_rows: np.ndarray  # per class: the real rows that have weight


class Frontier(Protocol):
    """The data at some nodes of one depth."""

    @property
    def whole(self) -> Whole:
        """Asked of the root alone."""

    def count(self, visit: Callable[[Block], None]) -> Sequence[Block]:
        """The count lists of every feature, in order. They share one array of weights."""

    def below(self, step: Step) -> Iterator[tuple[np.ndarray, "Frontier"]]:
        """The growing children in batches, each with its frontier. A child left out stays a leaf."""


class _Batch(NamedTuple):
    frontier: Frontier
    nodes: np.ndarray
    weights: np.ndarray
    guides: np.ndarray  # when replaying, the split that each node must repeat
    depth: int


def grow(
    root: Frontier,
    features: Sequence[Feature],
    class_weights: np.ndarray,
    growth: Growth,
    guide: Nodes | None = None,
) -> Nodes:
    """Grow a tree. With a `guide`, repeat it instead, and measure its raised splits on their new rows."""
    return _Grower(features, class_weights, growth, guide, root.whole).run(root)


class _Grower:
    def __init__(
        self,
        features: Sequence[Feature],
        class_weights: np.ndarray,
        growth: Growth,
        guide: Nodes | None,
        whole: Whole,
    ) -> None:
        self.features, self.growth, self.guide = features, growth, guide
        self.fractional = growth.search.missing == Treatment.FRACTIONAL
        self.total = class_weights.sum()
        self.table = n_lg_n_table(self.total)
        nominal = Kind.GROUPS if growth.grouped else Kind.VALUES
        self.kinds = np.array([Kind.CUT if feature.is_ordered else nominal for feature in features], np.int32)
        many = np.array([feature.n_values >= MANY_VALUES * self.total - SLACK for feature in features], bool)
        many &= (self.kinds == Kind.VALUES) & growth.choice.needs_gain
        self.averaged = ~many | many.all()
        self.long_tailed = np.array([feature.n_values > LONG_TAIL for feature in features], bool)
        self.row_weights = np.where(class_weights > 0, class_weights / np.maximum(whole.class_rows, 1), 1.0)
        self.lookahead = None
        if growth.grouped and guide is None and len(features) > 1:
            self.lookahead = Lookahead(whole.sample, self.total, growth.search.min_cases, growth.max_depth)
        n_classes = len(class_weights)
        root = Nodes(
            split_of=np.empty(0, np.int32),
            weights=class_weights[None],
            measured=class_weights[None],
            splits=np.empty(0, SPLIT),
            routes=_NO_ROUTES,
            absent=np.empty((0, n_classes)),
            rivals=np.empty((0, max(min(MAX_RIVALS, len(features) - 1), 0)), RIVAL),
            traces=np.empty((0, TRACE_POINTS), TRACE),
        )
        self.parts = [root]
        self.replay = None if guide is None else Replay(guide)
        self.planned: dict[int, Planned] = {}  # for the batch at hand, by split
        self.n_nodes, self.n_routes, self.n_traces = 1, 0, 0

    def run(self, root: Frontier) -> Nodes:
        weights = self.parts[0].weights
        guides = np.zeros(1, np.int32) if self.guide is None else self.guide.split_of[:1]
        pending: list[Iterator[_Batch]] = []
        if self.features and self._may_split(weights, guides, 0)[0]:
            pending.append(iter([_Batch(root, np.zeros(1, np.intp), weights, guides, 0)]))
        while pending:
            if (batch := next(pending[-1], None)) is None:
                pending.pop()
            else:
                pending.append(self._split(batch))
        if self.replay is not None:
            self._keep(*self.replay.rest(self.n_nodes))
        tree = Nodes(*map(_concatenate, zip(*self.parts, strict=True)))
        split_of = np.full(self.n_nodes, LEAF, np.int32)
        split_of[tree.splits["node"]] = np.arange(len(tree.splits))
        return tree._replace(split_of=split_of)

    def _may_split(self, weights: np.ndarray, guides: np.ndarray, depth: int) -> np.ndarray:
        if self.replay is not None:
            return self.replay.repeats(guides)
        total = weights.sum(1)
        negligible = self.growth.negligible if depth else 0.0
        impure = total - weights.max(1) > negligible + SLACK
        return impure & (total >= 2 * self.growth.search.min_cases - SLACK) & (depth < self.growth.max_depth)

    def _score(
        self, block: Block, weights: np.ndarray, scores: np.ndarray, routes: Routes = _UNWANTED
    ) -> None:
        score_lists(block, Weights(weights, self.row_weights), self.growth.search, self.table, scores, routes)

    def _choose(self, batch: _Batch, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The batch's splits, not yet divided, with their scores and rivals."""
        n = len(batch.nodes)
        imposed = np.full(n, NO_FEATURE, np.int32)
        if self.guide is not None:
            imposed[:] = self.guide.splits["feature"][batch.guides]
        elif batch.depth == 0 and self.growth.first_split is not None:
            imposed[0] = self._first_feature(scores[:, 0])
        winners, averages = np.empty(n, np.int32), np.empty(n)
        rivals = np.zeros((n, self.parts[0].rivals.shape[1]), RIVAL)
        choose(scores, self.averaged, self.growth.choice, imposed, Verdicts(winners, averages, rivals))
        planned = self._look_ahead(batch, scores, winners, imposed)
        if planned:
            imposed[list(planned)] = [plan.feature for plan in planned.values()]
            choose(scores, self.averaged, self.growth.choice, imposed, Verdicts(winners, averages, rivals))
        chosen = np.where(imposed != NO_FEATURE, imposed, winners)
        nodes = (chosen != NO_FEATURE).nonzero()[0]
        won = scores[chosen[nodes], nodes]
        if self.guide is None:
            splits = np.zeros(len(nodes), SPLIT)
            for name in ("kind", "cut", "missing", "commonest"):
                splits[name] = won[name]
            splits["feature"], splits["children"], splits["other"] = chosen[nodes], 2, NO_BRANCH
            splits["origin"][(chosen != winners)[nodes]] = Origin.FORCED
        else:
            splits = self.guide.splits[batch.guides]
            unmoved = splits["origin"] != Origin.RAISED
            rivals[unmoved], averages[unmoved] = (
                self.guide.rivals[batch.guides[unmoved]],
                splits["average"][unmoved],
            )
        splits["node"], splits["average"] = nodes, averages[nodes]
        splits["gain"], splits["penalty"] = won["gain"], won["penalty"]
        self.planned = {int(np.searchsorted(nodes, node)): plan for node, plan in planned.items()}
        for at, plan in self.planned.items():
            split = splits[at]
            split.origin, split.kind, split.cut = Origin.LOOKAHEAD, self.kinds[plan.feature], plan.cut
            split.missing = COMMONEST if split.missing == COMMONEST else plan.missing
        if planned or self.guide is not None:  # its own gain did not choose it, so that pays nothing
            splits["penalty"][splits["origin"] == Origin.LOOKAHEAD.value] = 0.0
        return splits, won, rivals[nodes]

    def _look_ahead(
        self, batch: _Batch, scores: np.ndarray, winners: np.ndarray, imposed: np.ndarray
    ) -> dict[int, Planned]:
        """By position in the batch."""
        if self.lookahead is None:
            return {}
        planned = {}
        for at, node in self.lookahead.open_nodes(batch.nodes, batch.depth):
            if imposed[at] == NO_FEATURE:
                best = None if winners[at] == NO_FEATURE else scores[winners[at], at]
                if plan := self.lookahead.plan(node, batch.weights[at], best):
                    planned[at] = plan
        return planned

    def _first_feature(self, scores: np.ndarray) -> int:
        name = self.growth.first_split
        usable = [
            f for f, it in enumerate(self.features) if it.column.name == name and scores[f]["split_info"] > 0
        ]
        if not usable:
            raise OptionError(
                f"first_split: {name!r} cannot divide the rows into branches of min_cases. Name another column."
            )
        return max(usable, key=lambda f: scores[f]["gain"])

    def _split(self, batch: _Batch) -> Iterator[_Batch]:
        """Split a batch's nodes, and return the batches of their children."""
        scores = np.zeros((len(self.features), len(batch.nodes)), SCORE)
        scores["kind"], scores["long_tailed"] = self.kinds[:, None], self.long_tailed[:, None]
        if self.guide is not None:
            old = self.guide.splits[batch.guides]
            rivals_stand = (old["origin"] != Origin.RAISED) & (
                np.arange(len(scores))[:, None] != old["feature"]
            )
            scores["kind"][rivals_stand] = Kind.UNSCORED
        blocks = batch.frontier.count(
            lambda block: self._score(
                block, batch.weights, scores[block.first : block.first + len(block.bounds)]
            )
        )
        splits, won, rivals = self._choose(batch, scores)
        if not len(splits):
            return iter(())
        lists = _own_lists(blocks, splits)
        weights = batch.weights[splits["node"]]
        division = self._divide(lists, weights, splits, won)
        traces = self._trace(lists, weights, splits, division)
        branches, routes, measured, absent, sizes = division

        parents = np.arange(len(splits)).repeat(splits["children"])
        known = measured.sum(1)
        shares = known / np.add.reduceat(known, splits["first_child"])[parents]
        below = measured + shares[:, None] * absent[parents] if self.fractional else measured
        guides = self._guides_below(batch, splits, parents)
        growing = self._may_split(below, guides, batch.depth + 1).nonzero()[0]

        first_node = self.n_nodes
        if self.replay is not None:
            self.replay.note(guides, first_node)
        self._keep(
            batch.nodes,
            Nodes(self.parts[0].split_of, below, measured, splits.copy(), routes, absent, rivals, traces),
        )
        if self.lookahead is not None:
            self.lookahead.follow(batch.nodes, splits, routes, first_node, below)
        step = Step(splits, routes, lists, branches, sizes, shares, below, growing)
        depth = batch.depth + 1
        return (
            _Batch(frontier, first_node + children, below[children], guides[children], depth)
            for children, frontier in (batch.frontier.below(step) if len(growing) else ())
        )

    def _divide(self, lists: Block, weights: np.ndarray, splits: np.ndarray, won: np.ndarray) -> Division:
        given = self._given_routes(lists, weights, splits, won)
        # A cut has three children at most, and one route.
        most_children = int(won["values"][splits["kind"] == Kind.VALUES].sum()) + 3 * len(splits)
        most_routes = int(won["values"].sum()) + len(splits)
        room = Division(
            branches=np.empty(len(lists.entries), np.int32),
            routes=np.empty((most_routes, 2), np.int32),
            measured=np.zeros((most_children, weights.shape[1])),
            absent=np.zeros(weights.shape),
            sizes=np.zeros(most_children, np.int64),
        )
        n_children, n_routes = divide(lists, splits, given, self.fractional, room)
        measured = room.measured[:n_children].copy()
        return Division(room.branches, room.routes[:n_routes], measured, room.absent, room.sizes[:n_children])

    def _trace(self, lists: Block, weights: np.ndarray, splits: np.ndarray, division: Division) -> np.ndarray:
        traced = (splits["kind"] == Kind.CUT) & (weights.sum(1) >= MINOR_SPLIT * self.total)
        splits["trace_row"] = np.where(traced, offsets(traced)[:-1], NO_TRACE)
        traces = np.zeros((np.count_nonzero(traced), TRACE_POINTS), TRACE)
        trace_cuts(lists, splits, division, self.growth.search, self.table, traces)
        return traces

    def _given_routes(
        self, lists: Block, weights: np.ndarray, splits: np.ndarray, won: np.ndarray
    ) -> np.ndarray:
        """The routes that are settled before dividing: a guide's, or the groups found by searching again."""
        if self.guide is not None:
            return self.guide.routes
        grouped = splits["kind"] == Kind.GROUPS
        if not grouped.any():
            return _NO_ROUTES
        bounds = offsets(won["values"])
        routes = np.empty((bounds[-1], 2), np.int32)
        again = np.zeros((1, len(splits)), SCORE)
        again["kind"] = np.where(grouped, splits["kind"], Kind.UNSCORED)
        again["long_tailed"] = self.long_tailed[splits["feature"]]
        self._score(lists, weights, again, Routes(routes, bounds))
        splits["first_route"], splits["routes"] = bounds[:-1], won["values"]
        for at, plan in self.planned.items():
            if grouped[at]:
                grouped[at] = False  # its missing values take the heavier side
                splits["first_route"][at], splits["routes"][at] = len(routes), len(plan.routes)
                routes = np.concatenate([routes, plan.routes])
        splits["missing"][grouped] = again["missing"][0, grouped]
        return routes

    def _guides_below(self, batch: _Batch, splits: np.ndarray, parents: np.ndarray) -> np.ndarray:
        guides = np.full(len(parents), LEAF, np.int32)
        if self.guide is not None:
            branch = np.arange(len(parents)) - splits["first_child"][parents]
            old = self.guide.splits[batch.guides][parents]
            kept = branch < old["children"]
            guides[kept] = self.guide.split_of[(old["first_child"] + branch)[kept]]
        return guides

    def _keep(self, nodes: np.ndarray, part: Nodes) -> None:
        """Add the splits of these nodes, and their children, to the tree under their final numbers."""
        splits = part.splits
        splits["node"] = nodes[splits["node"]]
        splits["first_child"] += self.n_nodes
        splits["first_route"] += self.n_routes
        splits["trace_row"][splits["trace_row"] != NO_TRACE] += self.n_traces
        self.n_nodes += len(part.weights)
        self.n_routes += len(part.routes)
        self.n_traces += len(part.traces)
        self.parts.append(part)


def _own_lists(blocks: Sequence[Block], splits: np.ndarray) -> Block:
    """Each split's count list of the feature that it tests."""
    features, nodes = splits["feature"], splits["node"]
    all_bounds = np.concatenate([block.bounds for block in blocks])
    starts, ends = all_bounds[features, nodes], all_bounds[features, nodes + 1]
    holders = [block.entries for block in blocks for _ in range(len(block.bounds))]  # per feature
    own = zip(features.tolist(), starts.tolist(), ends.tolist(), strict=True)
    entries = np.concatenate([holders[f][start:end] for f, start, end in own])
    return Block(0, entries, offsets(ends - starts)[None], blocks[0].weights)


def _concatenate(arrays: tuple[np.ndarray, ...]) -> np.ndarray:
    """As bytes, because NumPy checks and copies records a field at a time."""
    first = arrays[0]
    joined = np.frombuffer(bytearray().join(array.tobytes() for array in arrays), first.dtype)
    return joined.reshape(sum(map(len, arrays)), *first.shape[1:])
