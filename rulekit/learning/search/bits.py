"""Sets of rows as bits: row r is bit r % 64 of word r // 64."""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic

from rulekit.tree.jit import inner

ONE = np.uint64(1)


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    return numba.int64(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@inner
def lowest(word: np.uint64) -> int:
    """The position of the lowest bit that is set."""
    return popcount(~word & (word - ONE))


@inner
def intersect(tests: np.ndarray, picked: np.ndarray, within: np.ndarray, cover: np.ndarray) -> None:
    """The rows of `within` that pass all the picked tests."""
    for w in range(len(cover)):
        cover[w] = within[w]
    for test in picked:
        passes = tests[test]
        for w in range(len(cover)):
            cover[w] &= passes[w]


@inner
def near_misses(
    tests: np.ndarray, picked: np.ndarray, within: np.ndarray, cover: np.ndarray, near: np.ndarray
) -> None:
    """The rows of `within` that pass all the picked tests, and those that fail exactly one."""
    for w in range(len(cover)):
        cover[w], near[w] = within[w], 0
    for test in picked:
        passes = tests[test]
        for w in range(len(cover)):
            near[w] = (near[w] & passes[w]) | (cover[w] & ~passes[w])
            cover[w] &= passes[w]
