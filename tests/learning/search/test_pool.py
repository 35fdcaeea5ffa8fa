"""The pool's sets of rows, and the list's loss, against the rules as they are printed and applied."""

import numpy as np
import pytest
from tables import mixed

from rulekit.learning.search.pool import PoolTerms, pool_of
from rulekit.model.scoring import unpack
from rulekit.tree.nodes import branch_of


@pytest.mark.parametrize("algorithm", ["grouped", "id3"])
@pytest.mark.parametrize("seed", range(3))
def test_each_branch_has_a_test_that_passes_its_rows(learn, seed, algorithm):
    frame = mixed(seed, rows=150, blank=0.1)
    _, tree, _, _, rows = learn(frame, algorithm=algorithm, special={"count": [0]})
    pool, paths = pool_of(tree, rows, PoolTerms())
    test_of = dict(zip(paths.nodes, paths.tests, strict=True))
    for split in tree.splits[np.concatenate(tree.levels())]:
        taken = np.array([branch_of(split, tree.routes, code) for code in rows.codes[split.feature]])
        for branch in range(split.children):
            passing = unpack(pool.passes[test_of[split.first_child + branch]])
            assert np.flatnonzero(passing).tolist() == np.flatnonzero(taken == branch).tolist()
    distinct = {(slot, rows.tobytes()) for slot, rows in zip(pool.tests["slot"], pool.passes, strict=True)}
    assert len(distinct) == len(pool.tests)
    assert (np.diff(pool.doubts) >= 0).all()


@pytest.mark.parametrize("rows", [200, 700, 5000])
def test_the_loss_of_a_plan_is_the_errors_of_its_rules(learn, rows):
    frame = mixed(rows, rows=rows, n_classes=3, blank=0.1)
    rules, _, _, plan, _ = learn(frame, threshold="short")
    assert plan.loss == (rules.predict(frame) != frame["y"]).sum()
