"""How far each threshold of a list can move without changing a decision.

A split's threshold lies in a gap between the values at its node. A rule applies it to rows that the split never
saw, and some of those may lie in the gap, which then narrows.
"""

from functools import reduce
from operator import and_

import numpy as np

from rulekit.learning.search.lists import Plan
from rulekit.learning.search.pool import Pool, rows_passing
from rulekit.model.scoring import pack, unpack
from rulekit.tree.features import Encoded
from rulekit.tree.nodes import Kind, Nodes


def narrowed_gaps(tree: Nodes, pool: Pool, plan: Plan, rows: Encoded) -> dict[int, tuple[int, int]]:
    """By split, the codes on either side of each gap that narrows."""
    used = plan.tests
    splits = tree.splits[pool.tests["split"][used]]
    wide = (splits["kind"] == Kind.CUT) & (splits["high"] - splits["low"] > 1)
    if not wide.any():
        return {}
    cuts = dict(zip(np.array(used)[wide].tolist(), splits[wide], strict=True))
    passes = rows_passing(tree, pool, used, rows)
    inside, could_pass = {}, dict(passes)
    for test, split in cuts.items():
        codes = rows.codes[split["feature"]]
        inside[test] = pack((codes > split["low"]) & (codes < split["high"]))
        could_pass[test] = passes[test] | inside[test]

    gaps: dict[int, tuple[int, int]] = {}
    undecided = pack(np.ones(len(rows), bool))
    for tests, _ in plan.rules:
        reached = reduce(and_, (could_pass[test] for test in tests), undecided)
        for test in tests:
            if test in inside and (touched := reached & inside[test]).any():
                number, split = int(pool.tests["split"][test]), cuts[test]
                low, high = gaps.get(number, (split["low"], split["high"]))
                codes = rows.codes[split["feature"]][unpack(touched)[: len(rows)]]
                below = codes <= split["cut"]
                gaps[number] = (
                    int(codes.max(where=below, initial=low)),
                    int(codes.min(where=~below, initial=high)),
                )
        undecided &= ~reduce(and_, (passes[test] for test in tests))
    return gaps
