"""Count lists for rows in memory: sorted once, then kept sorted by a stable partition at each level."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rulekit.tree.counts import (
    CODE_SHIFT,
    INDEX_BITS,
    INDEX_MASK,
    SPECIAL,
    UNIT_WEIGHTS,
    Block,
    code_of,
    weight_of,
)
from rulekit.tree.divide import SPREAD
from rulekit.tree.features import Encoded
from rulekit.tree.grow import Step, Whole
from rulekit.tree.jit import PARALLEL_WORK, THREADS, each, kernel
from rulekit.tree.nodes import offsets

BLOCK_ENTRIES = 1 << 19  # a block is partitioned and scored while it is still in the cache
BATCH_ROWS = 1 << 18  # fractional rows multiply; past this or the table's size, children take turns

# A row's target is its child's slot and its new index, packed as slot << SLOT_SHIFT | index, or one of these.
SLOT_SHIFT = 32
DROPPED = -1  # its child does not grow in this batch; also the slot of such a child
FIRST_FRACTIONAL = -2  # a node's fractional rows count down from here


class _Moves(NamedTuple):
    """Where one level's rows go in the next. Each child that grows has a slot, with its fractional rows last."""

    slots: np.ndarray  # per child
    parents: np.ndarray  # per slot: the node above
    starts: np.ndarray  # per slot, and one more: the new index of its first row
    first_spread: np.ndarray  # per slot: that of its first fractional row
    targets: np.ndarray  # per old row
    weights: np.ndarray  # per new row, or UNIT_WEIGHTS


class Rows:
    """A frontier in memory. Its blocks are made as they are counted, so that each level is read once."""

    whole: Whole  # of the root alone

    def __init__(self, makers: Sequence[Callable[[], Block]], size: int, n_features: int, limit: int) -> None:
        self.makers, self.size, self.n_features, self.limit = makers, size, n_features, limit
        self.blocks: list[Block] = []

    @classmethod
    def of(cls, data: Encoded, class_rows: np.ndarray | None = None) -> "Rows":
        """The root. `class_rows` is needed if a row of `data` may stand for several real ones."""
        n_features, size = data.codes.shape
        weights = UNIT_WEIGHTS if data.weights is None else data.weights
        width = max(BLOCK_ENTRIES // size, 1)
        if data.codes.size >= PARALLEL_WORK:
            width = min(width, -(-n_features // THREADS))

        order = np.argsort(data.classes.astype(np.int16), kind="stable")
        by_class = data.classes[order].astype(np.int64) << INDEX_BITS | order

        def sort(first: int) -> Block:
            codes = data.codes[first : first + width]
            entries = np.empty(codes.shape, np.int64)
            _sort_by_code(codes, by_class, entries)
            starts = np.arange(len(entries)) * size
            return Block(first, entries.ravel(), np.stack([starts, starts + size], 1), weights)

        makers = [partial(sort, first) for first in range(0, n_features, width)]
        root = cls(makers, size, n_features, max(size, BATCH_ROWS))
        if class_rows is None:
            class_rows = np.bincount(data.classes, minlength=data.n_classes)
        root.whole = Whole(data, class_rows)
        return root

    def count(self, visit: Callable[[Block], None]) -> Sequence[Block]:
        def make(maker: Callable[[], Block]) -> Block:
            visit(block := maker())
            return block

        self.blocks = each(make, self.makers, self.size * self.n_features)
        self.makers = []
        return self.blocks

    def below(self, step: Step) -> Iterator[tuple[np.ndarray, "Rows"]]:
        whole, splits = step.sizes, step.splits
        unsent = np.diff(step.lists.bounds[0]) - np.add.reduceat(whole, splits["first_child"])
        spread = unsent.repeat(splits["children"])  # each child has all of its parent's fractional rows
        batches = [step.growing]
        sizes = (whole + spread)[step.growing]
        if sizes.sum() > self.limit:
            turns = offsets(sizes)[:-1] // (self.limit // 2)
            batches = np.split(step.growing, np.flatnonzero(np.diff(turns)) + 1)
        frontiers = partial(self._frontier, step, whole, spread)
        if len(batches) == 1:
            # No generator, whose frame would keep this level's arrays until the subtree is done.
            return iter([(batches[0], frontiers(batches[0], True))])
        return ((children, frontiers(children, children is batches[-1])) for children in batches)

    def _frontier(
        self, step: Step, whole: np.ndarray, spread: np.ndarray, children: np.ndarray, last: bool
    ) -> "Rows":
        """Rows are numbered afresh, node by node, so that the lookups of one node stay close together."""
        starts = offsets((whole + spread)[children])
        size = int(starts[-1])
        slots = np.full(len(whole), DROPPED, np.int64)
        slots[children] = np.arange(len(children))
        weighted = len(step.lists.weights) or spread.any()
        moves = _Moves(
            slots=slots,
            parents=step.splits["node"].repeat(step.splits["children"])[children].astype(np.int64),
            starts=starts,
            first_spread=starts[1:] - spread[children],
            targets=np.empty(self.size, np.int64),
            weights=np.empty(size) if weighted else UNIT_WEIGHTS,
        )
        _assign(step, moves, starts[:-1].copy())
        blocks = self.blocks

        def partition(at: int) -> Block:
            old = blocks[at]
            if last:
                blocks[at] = _SPENT
            entries = np.empty(len(old.bounds) * size, np.int64)
            bounds = np.empty((len(old.bounds), len(children) + 1), np.int64)
            new = Block(old.first, entries, bounds, moves.weights)
            _partition(old, moves, new)
            return new

        return Rows([partial(partition, at) for at in range(len(blocks))], size, self.n_features, self.limit)


_SPENT = Block(0, UNIT_WEIGHTS, UNIT_WEIGHTS, UNIT_WEIGHTS)


@kernel
def _sort_by_code(codes: np.ndarray, by_class: np.ndarray, entries: np.ndarray) -> None:
    """Give the entries each feature's codes. Codes are ranks, so counting them sorts."""
    for f in range(len(codes)):
        own, ordered, top = codes[f], entries[f], 0
        for code in own:
            top = max(top, code + 1 if code < SPECIAL else 0)
        # Special and missing values count in the last two places.
        cursors = np.empty(top + 2, np.uint32)
        for place in range(len(cursors)):
            cursors[place] = 0
        for code in own:
            cursors[np.uint32(code if code < SPECIAL else code - SPECIAL + top)] += 1
        start = 0
        for place in range(len(cursors)):
            cursors[place], start = start, start + cursors[place]
        for entry in by_class:
            code = own[entry & INDEX_MASK]
            at = np.uint32(code if code < SPECIAL else code - SPECIAL + top)
            ordered[cursors[at]] = entry | np.int64(code) << CODE_SHIFT
            cursors[at] += 1


@kernel
def _assign(step: Step, moves: _Moves, cursors: np.ndarray) -> None:
    """Fill in the targets and the new weights. `cursors` holds each slot's next free index."""
    splits, branches, shares = step.splits, step.branches, step.shares
    entries, bounds, weights = step.lists.entries, step.lists.bounds[0], step.lists.weights
    slots, first_spread, targets, new_weights = moves.slots, moves.first_spread, moves.targets, moves.weights
    for s in range(len(splits)):
        first, unknown = splits[s].first_child, 0
        for i in range(bounds[s], bounds[s + 1]):
            row, weight = entries[i] & INDEX_MASK, weight_of(entries[i], weights)
            if branches[i] == SPREAD:
                targets[row] = FIRST_FRACTIONAL - unknown
                for child in range(first, first + splits[s].children):
                    if slots[child] != DROPPED:
                        new_weights[first_spread[slots[child]] + unknown] = weight * shares[child]
                unknown += 1
            elif slots[first + branches[i]] == DROPPED:
                targets[row] = DROPPED
            else:
                slot = slots[first + branches[i]]
                targets[row] = slot << SLOT_SHIFT | cursors[slot]
                if len(new_weights):
                    new_weights[cursors[slot]] = weight
                cursors[slot] += 1


@kernel
def _partition(old: Block, moves: _Moves, new: Block) -> None:
    """Deal each count list out to the children, in order. Where a feature is constant their lists are empty."""
    parents, starts, first_spread, targets = moves.parents, moves.starts, moves.first_spread, moves.targets
    entries, bounds, new_entries, new_bounds = old.entries, old.bounds, new.entries, new.bounds
    cursors = np.empty(len(parents), np.uint64)  # an unsigned index spares Numba's check for a negative one
    end = 0
    for f in range(len(bounds)):
        first = 0
        while first < len(parents):
            # The slots from `first` to `last` have one parent.
            values = entries[bounds[f, parents[first]] : bounds[f, parents[first] + 1]]
            varies = len(values) > 0 and code_of(values[0]) != code_of(values[len(values) - 1])
            last = first
            while last < len(parents) and parents[last] == parents[first]:
                new_bounds[f, last] = cursors[last] = end
                end += starts[last + 1] - starts[last] if varies else 0
                last += 1
            for i in range(len(values) if varies else 0):
                entry = values[np.uint64(i)]
                target = targets[entry & INDEX_MASK]
                if target >= 0:
                    own = np.uint64(target >> SLOT_SHIFT)
                    at = cursors[own]
                    new_entries[at] = (entry & ~INDEX_MASK) | (target & INDEX_MASK)
                    cursors[own] = at + np.uint64(1)
                elif target != DROPPED:
                    for slot in range(first, last):
                        index = first_spread[slot] + (FIRST_FRACTIONAL - target)
                        new_entries[cursors[slot]] = (entry & ~INDEX_MASK) | index
                        cursors[slot] += np.uint64(1)
            first = last
        new_bounds[f, len(parents)] = end
