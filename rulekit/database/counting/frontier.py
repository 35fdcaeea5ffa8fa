"""The count lists of one level of the tree, from one GROUP BY."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rulekit.database.counting.bins import Slots
from rulekit.database.counting.relation import Relation
from rulekit.errors import DatabaseError
from rulekit.export.sql import Operand
from rulekit.model.predicates import Predicate
from rulekit.tree.counts import CLASS_BITS, CODE_SHIFT, INDEX_BITS, MISSING, Block
from rulekit.tree.divide import SPREAD
from rulekit.tree.features import Feature
from rulekit.tree.grow import Step, Whole
from rulekit.tree.nodes import SPECIAL_BRANCH, Kind, offsets

LIST_SHIFT = 63 - INDEX_BITS  # an entry without its index fits below this


def changed() -> DatabaseError:
    return DatabaseError(
        "The rows changed between one query and the next, so the counts do not add up. Learn from a "
        "table that nothing writes to, or from a query that always gives the same rows."
    )


@dataclass(frozen=True, eq=False)
class Node:
    parent: "Node | None" = None
    test: str = ""  # true for its parent's rows that come here
    siblings: int = 0  # itself included
    unknown: str | None = None  # true for its parent's fractional rows, if there are any; they pass `test`
    share: float = 1.0  # of those
    column: int = 0
    # The same test by the column's slots: the part of a row that comes here.
    parts: Sequence[float] | np.ndarray = ()

    def path(self) -> Iterator["Node"]:
        node = self
        while node.parent is not None:
            yield node
            node = node.parent


class LevelCounts(NamedTuple):
    """Rows, or their own weights, by node, slot and class. Slots are numbered across all columns."""

    nodes: np.ndarray
    slots: np.ndarray
    classes: np.ndarray
    amounts: np.ndarray

    def moved(self, nodes: np.ndarray, sign: int = 1) -> "LevelCounts":
        """With node n renumbered as nodes[n], or dropped if that is negative."""
        kept = np.flatnonzero(nodes[self.nodes] >= 0)
        return LevelCounts(
            nodes[self.nodes[kept]], self.slots[kept], self.classes[kept], sign * self.amounts[kept]
        )


class Counter:
    """What all the levels of a tree share."""

    def __init__(
        self, relation: Relation, columns: Sequence[Slots], weight: str | None, scales: np.ndarray
    ) -> None:
        self.relation, self.columns, self.weight, self.scales = relation, columns, weight, scales
        # Per feature: its column, and its code for each slot.
        self.owners = [(at, codes) for at, slots in enumerate(columns) for codes in slots.codes]
        self.features = [feature for slots in columns for feature in slots.features]
        self.starts = offsets(np.array([len(slots) for slots in columns]))
        self.n_slots = int(self.starts[-1])
        self._slots = ", ".join(
            f"{start} + {slots.sql}" for start, slots in zip(self.starts, columns, strict=False)
        )
        # Per slot, the feature and code that it counts for. A second row is for a column's special codes.
        self._features = np.full((2, self.n_slots), -1, np.int64)
        self._codes = np.zeros_like(self._features)
        first = 0
        for start, slots in zip(self.starts, columns, strict=False):
            place = np.s_[: len(slots.features), start : start + len(slots)]
            self._features[place], self._codes[place] = (
                first + np.arange(len(slots.features))[:, None],
                slots.codes,
            )
            first += len(slots.features)

    def cells(self, nodes: Sequence[Node]) -> LevelCounts:
        relation, engine, n_classes = self.relation, self.relation.engine, len(self.scales)
        rows = relation.adding("node", node_sql(nodes)).sql
        amount = relation.n if self.weight is None else f"{relation.n} * {self.weight}"
        slot = engine.explode.format(x=self._slots)
        source = f"SELECT r.*, node AS k, {amount} AS amount FROM ({rows}) r WHERE node >= 0"
        if spread := [(at, node) for at, node in enumerate(nodes) if any(n.unknown for n in node.path())]:
            # A fractional row is paired with every node that it might reach.
            parts = " ".join(f"WHEN {at} THEN {self._part(node)}" for at, node in spread)
            numbers = ", ".join(f"({at})" for at, _ in spread)
            paired = (
                f"SELECT r.*, k, {amount} * CASE k {parts} END AS amount "
                f"FROM ({rows}) r CROSS JOIN (VALUES {numbers}) AS nodes(k) WHERE node = {SPREAD}"
            )
            source += f" UNION ALL SELECT * FROM ({paired}) r WHERE amount > 0"
        total = (
            "SUM(amount)"
            if spread or self.weight
            else "CAST(SUM(amount) AS BIGINT)"
            if relation.counted
            else "COUNT(*)"
        )
        found = engine.frame(
            f"SELECT k, slot, {total} FROM (SELECT k * {n_classes} + y AS k, amount, {slot} AS slot "
            f"FROM ({source}) r) r GROUP BY k, slot",
            3,
        )
        at, classes = np.divmod(found[0].to_numpy(np.int64), n_classes)
        return LevelCounts(at, found[1].to_numpy(np.int64), classes, found[2].to_numpy(np.float64))

    def _part(self, node: Node) -> str:
        """The part of a row that reaches a node."""
        literal, path = self.relation.engine.literal, list(node.path())
        shares = (
            f"CASE WHEN {n.unknown} THEN {literal(n.share)} ELSE {literal(1.0)} END"
            for n in path
            if n.unknown
        )
        return f"CASE WHEN {' AND '.join(n.test for n in path)} THEN {' * '.join(shares)} END"

    def merged(self, parts: Sequence[LevelCounts]) -> LevelCounts:
        nodes, slots, classes, amounts = map(np.concatenate, zip(*parts, strict=True))
        keys, amounts = _summed((nodes * self.n_slots + slots) << CLASS_BITS | classes, amounts)
        nodes, slots = np.divmod(keys >> CLASS_BITS, self.n_slots)
        return LevelCounts(nodes, slots, keys & (1 << CLASS_BITS) - 1, amounts)

    def block(self, cells: LevelCounts, expected: np.ndarray) -> Block:
        """`expected` holds the nodes' class weights."""
        weights = cells.amounts * self.scales[cells.classes]
        found = np.bincount(cells.nodes * expected.shape[1] + cells.classes, weights, expected.size)
        if (weights < 0).any() or not np.allclose(
            found / (len(self.starts) - 1), expected.ravel(), 1e-9, 1e-6
        ):
            raise changed()
        layer, at = np.nonzero(self._features[:, cells.slots] >= 0)
        slots = cells.slots[at]
        lists = self._features[layer, slots] * len(expected) + cells.nodes[at]
        keys, weights = _summed(
            lists << LIST_SHIFT | self._codes[layer, slots] << CLASS_BITS | cells.classes[at], weights[at]
        )
        entries = (keys & (1 << LIST_SHIFT) - 1) << INDEX_BITS | np.arange(len(keys))
        lists = np.arange(len(self.features))[:, None] * len(expected) + np.arange(len(expected) + 1)
        return Block(0, entries, np.searchsorted(keys >> LIST_SHIFT, lists), weights)


def _summed(keys: np.ndarray, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, ascending, and the sum for each, unless it is 0."""
    distinct, at = np.unique(keys, return_inverse=True)
    sums = np.bincount(at, amounts, len(distinct))
    return distinct[sums != 0], sums[sums != 0]


def node_sql(nodes: Sequence[Node]) -> str:
    """A row's position among nodes of one depth; NULL if it is at none, and SPREAD if it is fractional."""
    level = {node: str(at) for at, node in enumerate(nodes)}
    while next(iter(level)).parent is not None:
        families: dict[Any, list[Node]] = defaultdict(list)
        for node in level:
            families[node.parent].append(node)
        above = {}
        for parent, children in families.items():
            arms = [f"WHEN {child.test} THEN {level[child]}" for child in children]
            if len(children) == children[0].siblings > 1:
                arms[-1] = f"ELSE {level[children[-1]]}"
            if children[0].unknown:
                arms.insert(0, f"WHEN {children[0].unknown} THEN {SPREAD}")
            above[parent] = f"CASE {' '.join(arms)} END"
        level = above
    return next(iter(level.values()))


@dataclass
class Level:
    """A frontier in an engine. `admit` picks the children that the growth bounds let split."""

    counter: Counter
    whole: Whole
    operands: dict[str, Operand]
    admit: Callable[[Step, int], np.ndarray]
    nodes: Sequence[Node]
    weights: np.ndarray  # per node and class
    fetch: Callable[[], LevelCounts]
    depth: int = 0

    def count(self, visit: Callable[[Block], None]) -> Sequence[Block]:
        self.cells = self.fetch()
        visit(block := self.counter.block(self.cells, self.weights))
        return [block]

    def below(self, step: Step) -> Iterator[tuple[np.ndarray, "Level"]]:
        if not len(growing := self.admit(step, self.depth + 1)):
            return iter(())
        children = [child for at in range(len(step.splits)) for child in self._children(step, at)]
        nodes = [children[at] for at in growing]
        exact = self.counter.weight is None and not any(n.unknown for node in nodes for n in node.path())
        cells = self._by_difference(step, children, growing) if exact else self.counter.cells(nodes)
        weights = step.weights[growing]
        level = Level(
            self.counter, self.whole, self.operands, self.admit, nodes, weights, lambda: cells, self.depth + 1
        )
        del self.cells, self.fetch  # the grower keeps each level until the tree is done
        return iter([(growing, level)])

    def _by_difference(self, step: Step, children: list[Node], growing: np.ndarray) -> LevelCounts:
        """A split's largest child is its parent less the others, which spares counting most of the rows."""
        sizes = (step.weights / np.where(self.counter.scales > 0, self.counter.scales, np.inf)).sum(1)
        place = np.full(len(children), -1)
        place[growing] = np.arange(len(growing))
        heir_of_parent, heir_of_sibling = np.full(len(self.nodes), -1), np.full(len(children), -1)
        counted = place >= 0
        for parent, first, n in step.splits[["node", "first_child", "children"]].tolist():
            largest = first + int(sizes[first : first + n].argmax())
            if place[largest] >= 0 and n <= 3:
                heir_of_parent[parent] = heir_of_sibling[first : first + n] = place[largest]
                counted[first : first + n] = np.arange(first, first + n) != largest
        cells = self.counter.cells([children[at] for at in np.flatnonzero(counted)])
        return self.counter.merged(
            [
                cells.moved(place[counted]),
                self.cells.moved(heir_of_parent),
                cells.moved(heir_of_sibling[counted], -1),
            ]
        )

    def _children(self, step: Step, at: int) -> Iterator[Node]:
        split = step.splits[at]
        feature = self.counter.features[split["feature"]]
        parent, (column, slot_codes) = self.nodes[split["node"]], self.counter.owners[split["feature"]]
        own = slice(*step.lists.bounds[0, at : at + 2])
        codes, branches = step.lists.entries[own] >> CODE_SHIFT, step.branches[own]
        operand, spread = self.operands[feature.column.name], (branches == SPREAD).any()
        unknown = operand.test(Predicate(feature.column.name, "is missing")) if spread else None
        for branch in range(split["children"]):
            test = _test(feature, split, branch, codes, branches)
            share = float(step.shares[split["first_child"] + branch])
            parts = np.isin(slot_codes, codes[branches == branch]) + (slot_codes == MISSING) * spread * share
            yield Node(parent, operand.test(test), int(split["children"]), unknown, share, column, parts)


def _test(feature: Feature, split: Any, branch: int, codes: np.ndarray, branches: np.ndarray) -> Predicate:
    """The test that sends a node's own rows down a branch, given the codes there and the branch of each."""
    column = feature.column
    or_missing = bool(codes[-1] == MISSING and branches[-1] in (branch, SPREAD))
    if split["kind"] == Kind.PRESENCE:
        return Predicate(column.name, "is missing" if branch else "is not missing")
    if feature.levels is not None:
        assert split["kind"] == Kind.CUT
        if branch == SPECIAL_BRANCH:
            return Predicate(column.name, "in", None, column.special, or_missing)
        cut = column.from_scalar(feature.levels().item(split["cut"]))
        return Predicate(column.name, ">" if branch else "<=", cut, (), or_missing)
    values = column.special if feature.of_special else column.categories or ()
    inside, outside = (
        np.unique(codes[(codes != MISSING) & side]) for side in (branches == branch, branches != branch)
    )
    if not len(inside):
        return (
            Predicate(column.name, "is missing", or_missing=or_missing)
            if or_missing
            else Predicate(column.name, "in")
        )
    # The ordinary numbers beside special codes have the last code, and cannot be listed.
    negated = len(values) in inside or (0 < len(outside) < len(inside) and len(values) not in outside)
    listed = tuple(values[code] for code in (outside if negated else inside))
    return Predicate(column.name, "not in" if negated else "in", None, listed, or_missing)
