"""Choosing the list to show: none if chance explains the tree, and otherwise the best that the search finds."""

from math import log2, sqrt
from typing import NamedTuple

import numpy as np

from rulekit.learning.search.compact.price import Regrow, best_list
from rulekit.learning.search.compact.searcher import Constraints, effort_for
from rulekit.learning.search.gaps import narrowed_gaps
from rulekit.learning.search.lists import MAX_TESTS, Plan
from rulekit.learning.search.pool import Pool, PoolTerms
from rulekit.learning.search.sampling import SEARCH_ROWS, design_effects, sample_of
from rulekit.options import Options
from rulekit.tree.features import Encoded
from rulekit.tree.nodes import LEAF, Nodes, offsets
from rulekit.tree.outline import labels_of

FEW_ROWS = 100  # too few to tell any pattern from chance, so the rules just describe them


class Selection(NamedTuple):
    rules: list[tuple[list[tuple[int, int]], int]]  # each is its (split, branch) pairs and its class
    default: int
    splits: np.ndarray  # those cited and those above them, parents first
    gaps: dict[int, tuple[int, int]]  # by split: the codes between which its threshold changes no decision
    beats_chance: bool = True  # the tree has a pattern, even if no rule changes the outcome
    rounds: bool = False  # its thresholds are to be rounded
    min_rows: int = 1  # that each rule must still decide then


def negligible_errors(class_weights: np.ndarray, options: Options) -> float:
    """A node with so few errors cannot pay for a condition, and its split would rest on a handful of rows."""
    rows = class_weights.sum()
    errors = min(rows, 4 * (rows - class_weights.max()))
    return 0.03 * min(options.simplicity, 1) * sqrt(errors * max(errors / SEARCH_ROWS, 1))


def select(
    tree: Nodes,
    rows: Encoded,
    losses: np.ndarray,
    options: Options,
    regrow: Regrow,
    one_sided: frozenset[str] = frozenset(),
) -> Selection:
    """`regrow` grows a tree as `tree` was grown, on other rows. The list has no range on a `one_sided` column."""
    commonest = int(labels_of(tree.weights[:1], losses)[0])
    nothing = Selection([], commonest, np.empty(0, np.intp), {})
    effects = design_effects(rows)
    if tree.split_of[0] == LEAF or not _beats_chance(tree, rows, effects):
        return nothing._replace(beats_chance=False)
    if options.max_rules == 0:
        return nothing
    sample, min_rows = sample_of(rows), int(options.min_cases or 1)
    limits = Constraints(
        losses,
        effort_for(len(sample)),
        min_rows=-(-min_rows * len(sample) // len(rows)),
        max_tests=min(int(options.max_depth or MAX_TESTS), MAX_TESTS),
        terms=PoolTerms(options.first_split is not None, one_sided, effects),
    )
    searcher, plan = best_list(tree, sample, limits, options.simplicity, options.max_rules, regrow)
    if not plan.rules:
        return nothing
    selection = selection_of(tree, searcher.pool, plan, rows)
    return selection._replace(rounds=options.threshold == "round", min_rows=min_rows)


def selection_of(tree: Nodes, pool: Pool, plan: Plan, rows: Encoded) -> Selection:
    """A plan in terms of the tree's splits. `rows` are all the rows, not a sample."""
    splits, branches, required = (pool.tests[field].tolist() for field in ("split", "branch", "required"))

    def reading_order(test: int) -> tuple[bool, int, int]:
        """The tree's order, after any test that first_split put in every rule."""
        return not required[test], splits[test], branches[test]

    rules = [
        ([(splits[test], branches[test]) for test in sorted(tests, key=reading_order)], outcome)
        for tests, outcome in plan.rules
    ]
    shown = tree.with_ancestors(pool.tests["split"][plan.tests])
    return Selection(rules, plan.default, shown, narrowed_gaps(tree, pool, plan, rows))


def _beats_chance(tree: Nodes, rows: Encoded, effects: np.ndarray) -> bool:
    """Whether some top part of the tree saves more bits than its splits cost.

    A split costs its penalty, the naming of its column, and a margin that grows with its degrees of freedom.
    Uneven weights overstate its gain, and so do groups of rows, by each feature's design effect in `effects`.
    """
    if tree.weights[0].sum() < FEW_ROWS:
        return True
    inflation = 1.0 if rows.weights is None else float(np.mean(rows.weights**2))
    splits, weights = tree.splits, tree.weights[tree.splits["node"]]
    freedom = (np.count_nonzero(weights, axis=1) - 1) * (splits["children"] - 1)
    own = (
        weights.sum(1) * (splits["gain"] / (inflation * effects[splits["feature"]]) - splits["penalty"])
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
