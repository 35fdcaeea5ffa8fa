"""Which rule decides each row. This is the meaning that every export must match."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from math import floor

import numpy as np

from rulekit.model.columns import Vector
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import Rule

BLOCK_ROWS = 1 << 18  # bounds the memory of the cached tests


def holds(test: Predicate, vector: Vector) -> np.ndarray:
    """Whether each row passes a test."""
    column, values, missing = vector
    if test.op in ("is missing", "is not missing"):
        passed = np.full(len(values), test.op == "is not missing")
    elif test.op in ("in", "not in"):
        if column.categories is None:
            passed = np.isin(values, [column.to_scalar(value) for value in test.values])
        else:
            listed = np.zeros(len(column.categories) + 1, bool)
            listed[[column.codes[value] for value in test.values]] = True
            passed = listed[values]
        if test.op == "not in":
            passed = ~passed
    else:
        assert test.threshold is not None
        threshold = column.to_scalar(test.threshold)
        if values.dtype.kind == "i":
            threshold = floor(threshold)  # a float would round whole numbers past 2^53
        passed = values <= threshold if test.op == "<=" else values > threshold
        if column.special:
            passed &= ~np.isin(values, column.special)
    if missing is None:
        return passed
    return passed | missing if test.passes_missing else passed & ~missing


def pack(mask: np.ndarray) -> np.ndarray:
    """A mask as a bit set: row r is bit r % 64 of word r // 64."""
    packed = np.zeros(-(-len(mask) // 64) * 8, np.uint8)
    packed[: -(-len(mask) // 8)] = np.packbits(mask, bitorder="little")
    return packed.view(np.uint64)


def unpack(words: np.ndarray) -> np.ndarray:
    return np.unpackbits(words.view(np.uint8), bitorder="little").view(bool)


def first_cover(covers: Iterable[np.ndarray], n_covers: int, rows: int) -> np.ndarray:
    """For each row, the position of the first bit set that holds it; `n_covers` if none does."""
    undecided = pack(np.ones(rows, bool))
    # Positions are gathered one binary digit at a time, so that all the work stays on bit sets.
    digits = np.zeros((n_covers.bit_length(), len(undecided)), np.uint64)
    for position, cover in enumerate(chain(covers, [undecided])):
        decided = cover & undecided
        undecided ^= decided
        for place in range(position.bit_length()):
            if position >> place & 1:
                digits[place] |= decided
    positions = np.zeros(rows, np.int32)
    for place, digit in enumerate(digits):
        positions |= np.left_shift(unpack(digit)[:rows], place, dtype=np.int32)
    return positions


def decide(rules: Sequence[Rule], vectors: Mapping[str, Vector], rows: int) -> np.ndarray:
    """The position of the first rule that holds for each row; len(rules) for the default."""
    positions = np.empty(rows, np.int32)
    for start in range(0, rows, BLOCK_ROWS):
        block = slice(start, min(start + BLOCK_ROWS, rows))
        size = block.stop - start
        covers = _covers(rules, {name: vector.take(block) for name, vector in vectors.items()}, size)
        positions[block] = first_cover(covers, len(rules), size)
    return positions


def supporters(
    rules: Sequence[Rule], vectors: Mapping[str, Vector], decided: np.ndarray, n: int
) -> np.ndarray:
    """Each row's reasons: the first `n` rules that match it and conclude its outcome, by [reason][row].

    `decided` is from `decide`, and is each row's first reason. Where a row has no more, it gets len(rules).
    """
    found = np.full((n, len(decided)), len(rules), np.int32)
    codes = {outcome: code for code, outcome in enumerate({rule.outcome for rule in rules})}
    outcomes = np.array([*(codes[rule.outcome] for rule in rules), -1])
    for start in range(0, len(decided), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        wanted, size = outcomes[decided[block]], len(decided[block])
        open_rows = [pack(wanted == code) for code in range(len(codes))]  # they have room for another reason
        given = np.zeros(size, np.int32)
        covers = _covers(rules, {name: vector.take(block) for name, vector in vectors.items()}, size)
        for position, cover in enumerate(covers):
            rows = np.flatnonzero(unpack(cover & open_rows[outcomes[position]]))
            found[given[rows], start + rows] = position
            given[rows] += 1
            open_rows[outcomes[position]] &= pack(given < n)
    return found


def _covers(rules: Sequence[Rule], vectors: Mapping[str, Vector], rows: int) -> Iterator[np.ndarray]:
    everyone = pack(np.ones(rows, bool))
    passes: dict[tuple, np.ndarray] = {}
    for rule in rules:
        cover = everyone.copy()
        for test in rule.conditions:
            key = test.key
            if key not in passes:
                passes[key] = pack(holds(test, vectors[test.column]))
            cover &= passes[key]
        yield cover


def tally(positions: np.ndarray, classes: np.ndarray, n_rules: int, n_classes: int) -> np.ndarray:
    """Rows per rule (the default last) and class."""
    cells = positions.astype(np.intp) * n_classes + classes
    return np.bincount(cells, minlength=(n_rules + 1) * n_classes).reshape(-1, n_classes)
