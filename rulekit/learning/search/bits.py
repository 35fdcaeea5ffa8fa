"""Sets of rows as bits: row r is bit r % 64 of word r // 64.

A loop over a word's rows takes `lowest(word)`, and then clears that bit with `word &= word - ONE`.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import lower_builtin, type_callable

from rulekit.tree.jit import inner

ONE = np.uint64(1)


def popcount(word: np.uint64) -> int:
    """How many bits are set. Compiled code uses the processor's own instruction, as declared below."""
    return int(word).bit_count()


@type_callable(popcount)
def _type_popcount(context: Any) -> Any:
    return lambda word: numba.int64


@lower_builtin(popcount, numba.uint64)
def _lower_popcount(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.ctpop(args[0])


@inner
def lowest(word: np.uint64) -> int:
    """The position of the lowest bit that is set."""
    return popcount(~word & (word - ONE))


@inner
def intersect(passes: np.ndarray, tests: np.ndarray, within: np.ndarray, cover: np.ndarray) -> None:
    """Fill `cover` with the rows of `within` that pass all the tests. `passes` has the rows of each test."""
    for w in range(len(cover)):
        cover[w] = within[w]
    for test in tests:
        passing = passes[test]
        for w in range(len(cover)):
            cover[w] &= passing[w]


@inner
def near_misses(
    passes: np.ndarray, tests: np.ndarray, within: np.ndarray, cover: np.ndarray, near: np.ndarray
) -> None:
    """As `intersect`, and fill `near` with the rows of `within` that fail exactly one test."""
    for w in range(len(cover)):
        cover[w], near[w] = within[w], 0
    for test in tests:
        passing = passes[test]
        for w in range(len(cover)):
            near[w] = (near[w] & passing[w]) | (cover[w] & ~passing[w])
            cover[w] &= passing[w]
