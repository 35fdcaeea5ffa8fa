"""Rules as records that kernels edit, and a finished list as plain Python. Both name tests of a pool."""

from typing import Any, NamedTuple

import numpy as np

from rulekit.learning.search.pool import Pool, rows_passing
from rulekit.model.scoring import first_cover
from rulekit.tree.features import Encoded
from rulekit.tree.jit import inner, record
from rulekit.tree.nodes import Nodes

MAX_RULES = 2000
MAX_TESTS = 32  # in one rule
NOWHERE = -1  # as a position among a rule's tests, or in a list

RULE = record(length="i4", outcome="i4", tests=f"({MAX_TESTS},)i4")  # only the first `length` tests count


class Plan(NamedTuple):
    """A list in terms of tests and class numbers, with the figures that it was last measured at."""

    rules: tuple[tuple[tuple[int, ...], int], ...]  # each is its tests and its outcome
    default: int
    loss: float = 0.0
    squared_loss: float = 0.0
    cost: float = 0.0

    @property
    def tests(self) -> list[int]:
        return sorted({test for tests, _ in self.rules for test in tests})

    def positions(self, tree: Nodes, pool: Pool, data: Encoded) -> np.ndarray:
        """The position of the rule that decides each row. The default comes after the last rule."""
        passes = rows_passing(tree, pool, self.tests, data)
        covers = (np.bitwise_and.reduce([passes[test] for test in tests]) for tests, _ in self.rules)
        return first_cover(covers, len(self.rules), len(data))


@inner
def append_test(rule: Any, test: int) -> None:
    rule.tests[rule.length] = test
    rule.length += 1


@inner
def copy_rule(rule: Any, into: Any, without: int) -> None:
    """Copy a rule, less its test at the position `without`, which may be NOWHERE. It also works in place."""
    length = 0
    for at in range(rule.length):
        if at != without:
            into.tests[length] = rule.tests[at]
            length += 1
    into.length, into.outcome = length, rule.outcome


@inner
def may_drop(pool: Pool, rule: Any, at: int) -> bool:
    """A rule must keep one test of a required column."""
    if not pool.tests[rule.tests[at]].required:
        return True
    required = 0
    for test in rule.tests[: rule.length]:
        required += pool.tests[test].required
    return required > 1
