"""The searcher calls on the moves that only some lists need."""

import numpy as np
import pytest
from tables import groups

from rulekit.learning.search.compact.searcher import THOROUGH, Constraints, Searcher
from rulekit.learning.search.lists import MAX_TESTS, Plan
from rulekit.learning.search.pool import PoolTerms

FRAME = groups((100, "p", "a"), (60, "q", "b"), (20, "r", "c"))
A, B, C = range(3)


@pytest.fixture
def searcher(learn):
    _, tree, _, _, rows = learn(FRAME, algorithm="id3")
    return Searcher(tree, rows, Constraints(1 - np.eye(3), THOROUGH, 1, MAX_TESTS, PoolTerms()))


def test_a_poor_default_is_relabelled(searcher):
    plan = searcher.improve(Plan((), C), [1.0])
    assert (plan.default, len(plan.rules), plan.loss) == (A, 2, 0)


def test_a_full_list_has_its_rule_replaced_by_an_unrelated_one(searcher):
    rules = searcher.improve(Plan((), A), [1.0]).rules
    [lesser] = [rule for rule in rules if rule[1] == C]
    plan = searcher.improve(Plan((lesser,), A), [1.0], vary_from=1, max_rules=1)
    assert ([outcome for _, outcome in plan.rules], plan.loss) == ([B], 20)
