"""Choosing the list to show: none if chance explains the tree, and segments if no rule changes the outcome."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from math import log2, sqrt
from operator import and_
from typing import NamedTuple

import numpy as np

from rulekit.learning.search.candidates import MAX_TESTS
from rulekit.learning.search.lists import Constraints, Lists, Plan, effort_for
from rulekit.learning.search.price import best_list
from rulekit.model.metrics import wilson_interval
from rulekit.model.scoring import pack, tally, unpack
from rulekit.options import Options
from rulekit.tree.features import Encoded
from rulekit.tree.nodes import LEAF, Nodes, offsets
from rulekit.tree.outline import labels_of
from rulekit.tree.search import CUT

SEARCH_ROWS = 65_536
RARE_ROWS = 8192  # shared among the classes: the least that each keeps in a sample
SEGMENT_PRICE = 2
FEW_ROWS = 100  # too few to tell any pattern from chance, so the rules just describe them
CLEAR_Z = 3.0  # a segment's rate lies this many standard errors from the overall rate


class Selection(NamedTuple):
    rules: list[tuple[list[tuple[int, int]], int]]  # each is its (split, branch) pairs and its class
    default: int
    splits: np.ndarray  # those cited and those above them, parents first
    gaps: dict[int, tuple[int, int]]  # by split: the codes between which its threshold changes no decision
    segments: bool = False


def negligible_errors(class_weights: np.ndarray, options: Options) -> float:
    """A node with so few errors cannot pay for a condition, and its split would rest on a handful of rows."""
    rows = class_weights.sum()
    errors = min(rows, 4 * (rows - class_weights.max()))
    return 0.03 * min(options.simplicity, 1) * sqrt(errors * max(errors / SEARCH_ROWS, 1))


def select(
    tree: Nodes, rows: Encoded, losses: np.ndarray, options: Options, regrow: Callable[[Encoded], Nodes]
) -> Selection:
    """`regrow` grows a tree as `tree` was grown, on other rows."""
    commonest = int(labels_of(tree.weights[:1], losses)[0])
    nothing = Selection([], commonest, np.empty(0, np.intp), {})
    if tree.split_of[0] == LEAF or options.max_rules == 0 or not _beats_chance(tree, rows):
        return nothing
    sample = _sample(rows)
    limits = Constraints(
        losses,
        effort_for(len(sample)),
        min_rows=-(-int(options.min_cases or 1) * len(sample) // len(rows)),
        max_tests=min(int(options.max_depth or MAX_TESTS), MAX_TESTS),
        locked=options.first_split is not None,
    )
    lists, plan = best_list(tree, sample, limits, options.simplicity, options.max_rules, regrow)
    segments = not plan.rules
    if segments:
        lists, plan = _segments(lists, commonest, options)
    if not plan.rules:
        return nothing

    tests, order = lists.tests, np.concatenate(tree.levels())
    above = np.full(len(tree.split_of), LEAF)
    above[tree.children_of(order)] = np.repeat(order, tree.splits["children"][order])
    shown = np.zeros(len(tree.splits), bool)
    cited = tests.splits[plan.tests]
    while len(cited):
        shown[cited] = True
        cited = above[tree.splits["node"][cited]]
        cited = cited[(cited != LEAF) & ~shown[cited]]
    # A rule's tests are read out in the tree's order, after any that first_split put in every rule.
    places = list(
        zip(
            (tests.slots >> 1 != tests.locked).tolist(),
            tests.splits.tolist(),
            tests.branches.tolist(),
            strict=True,
        )
    )
    rules = [
        ([place[1:] for place in sorted(places[test] for test in picked)], c) for picked, c in plan.rules
    ]
    return Selection(rules, plan.default, order[shown[order]], _gaps(lists, plan, rows), segments)


def _sample(rows: Encoded) -> Encoded:
    """At most SEARCH_ROWS rows, drawn by content. A rare class keeps more than its share, at a lower weight."""
    if len(rows) <= SEARCH_ROWS:
        return rows
    sizes = np.bincount(rows.classes, minlength=rows.n_classes)
    shares = sizes * SEARCH_ROWS // len(rows)
    taken = np.maximum(shares, np.minimum(sizes, RARE_ROWS // rows.n_classes))
    picks = [
        start + np.arange(n) * size // n
        for start, size, n in zip(offsets(sizes), sizes, taken, strict=False)
        if n
    ]
    sample = rows.take(rows.shuffled()[np.concatenate(picks)])
    if (taken == shares).all():
        return sample
    weights = (sizes / np.maximum(taken, 1))[sample.classes] * (
        1.0 if sample.weights is None else sample.weights
    )
    return replace(sample, weights=weights / weights.mean())


def _beats_chance(tree: Nodes, rows: Encoded) -> bool:
    """Whether some top part of the tree saves more bits than its splits cost.

    A split costs its penalty, the naming of its column, and a margin that grows with its degrees of freedom.
    """
    if tree.weights[0].sum() < FEW_ROWS:
        return True
    inflation = 1.0 if rows.weights is None else float(np.mean(rows.weights**2))
    splits, weights = tree.splits, tree.weights[tree.splits["node"]]
    freedom = (np.count_nonzero(weights, axis=1) - 1) * (splits["children"] - 1)
    own = (
        weights.sum(1) * (splits["gain"] / inflation - splits["penalty"])
        - log2(len(rows.features))
        - 1.5 * (freedom + 1)
    )
    if own[0] > 0:
        return True
    saved = np.zeros(len(tree.weights))
    for level in reversed(tree.levels()):
        below = np.add.reduceat(saved[tree.children_of(level)], offsets(splits["children"][level])[:-1])
        saved[splits["node"][level]] = np.maximum(own[level] + below, 0)
    return bool(saved[0] > 0)


def _segments(lists: Lists, commonest: int, options: Options) -> tuple[Lists, Plan]:
    """The list that would be best if all classes weighed the same, less the rules that do not stand out."""
    data = lists.data
    totals = data.class_weights()
    balanced = lists.limits.losses * (totals.mean() / np.where(totals > 0, totals, 1))[:, None]
    limits = lists.limits._replace(losses=balanced, default=commonest)
    rare, plan = best_list(
        lists.tree, data, limits, SEGMENT_PRICE * options.simplicity, options.max_rules, None
    )
    shares = np.bincount(data.classes, minlength=data.n_classes) / len(data)

    def stands_out(counts: np.ndarray) -> bool:
        intervals = (wilson_interval(count, counts.sum(), CLEAR_Z) for count in counts)
        return any(not low <= share <= high for share, (low, high) in zip(shares, intervals, strict=True))

    while True:
        positions = rare.positions(plan, data)
        counts = tally(positions, data.classes, len(plan.rules), data.n_classes)
        kept = tuple(rule for rule, own in zip(plan.rules, counts, strict=False) if stands_out(own))
        if len(kept) == len(plan.rules):
            return rare, plan._replace(rules=tuple((picked, commonest) for picked, _ in kept))
        plan = plan._replace(rules=kept)


def _gaps(lists: Lists, plan: Plan, rows: Encoded) -> dict[int, tuple[int, int]]:
    """A rule applies a threshold to rows that its split never saw, and some may lie in the split's gap."""
    used = plan.tests
    splits = lists.tree.splits[lists.tests.splits[used]]
    wide = (splits["kind"] == CUT) & (splits["high"] - splits["low"] > 1)
    if not wide.any():
        return {}
    passes = lists.rows_of(rows, used)
    inside, loose = {}, dict(passes)
    cuts = dict(
        zip(
            np.array(used)[wide].tolist(),
            splits[wide][["feature", "low", "cut", "high"]].tolist(),
            strict=True,
        )
    )
    for test, (feature, low, _, high) in cuts.items():
        codes = rows.codes[feature]
        inside[test] = pack((codes > low) & (codes < high))
        loose[test] = passes[test] | inside[test]
    gaps: dict[int, tuple[int, int]] = {}
    undecided = pack(np.ones(len(rows), bool))
    for picked, _ in plan.rules:
        reached = reduce(and_, (loose[test] for test in picked), undecided)
        for test in picked:
            if test in inside and (touched := reached & inside[test]).any():
                at = int(lists.tests.splits[test])
                feature, low, cut, high = cuts[test]
                low, high = gaps.get(at, (low, high))
                codes = rows.codes[feature][unpack(touched)[: len(rows)]]
                lower = codes <= cut
                gaps[at] = (
                    int(codes.max(where=lower, initial=low)),
                    int(codes.min(where=~lower, initial=high)),
                )
        undecided &= ~reduce(and_, (passes[test] for test in picked))
    return gaps
