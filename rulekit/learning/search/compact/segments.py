"""Segments: groups with an unusual rate, for a class so rare that no rule would change the outcome."""

import numpy as np

from rulekit.learning.search.compact.price import best_list
from rulekit.learning.search.compact.searcher import Searcher
from rulekit.learning.search.lists import Plan
from rulekit.model.metrics import wilson_interval
from rulekit.model.scoring import tally
from rulekit.options import Options

SEGMENT_PRICE = 2  # times the usual price
CLEAR_Z = 3.0  # a segment's rate lies this many standard errors from the overall rate


def find_segments(searcher: Searcher, commonest: int, options: Options) -> tuple[Searcher, Plan]:
    """The list that would be best if all classes weighed the same, less the rules that do not stand out."""
    tree, data = searcher.tree, searcher.data
    totals = data.class_weights()
    balanced = searcher.limits.losses * (totals.mean() / np.where(totals > 0, totals, 1))[:, None]
    limits = searcher.limits._replace(losses=balanced, default=commonest)
    rare, plan = best_list(tree, data, limits, SEGMENT_PRICE * options.simplicity, options.max_rules, None)
    shares = np.bincount(data.classes, minlength=data.n_classes) / len(data)

    def stands_out(counts: np.ndarray) -> bool:
        intervals = (wilson_interval(count, counts.sum(), CLEAR_Z) for count in counts)
        return any(not low <= share <= high for share, (low, high) in zip(shares, intervals, strict=True))

    while True:
        counts = tally(plan.positions(tree, rare.pool, data), data.classes, len(plan.rules), data.n_classes)
        kept = tuple(rule for rule, own in zip(plan.rules, counts, strict=False) if stands_out(own))
        if len(kept) == len(plan.rules):
            return rare, plan._replace(rules=tuple((tests, commonest) for tests, _ in kept))
        plan = plan._replace(rules=kept)
