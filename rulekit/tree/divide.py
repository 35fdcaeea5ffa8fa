"""Applying chosen splits to their own count lists: the branch of each entry, and the branches' class weights."""

from typing import NamedTuple

import numpy as np

from rulekit.tree.counts import MISSING, SPECIAL, Block, class_of, code_of, weight_of
from rulekit.tree.criteria import SLACK
from rulekit.tree.jit import kernel
from rulekit.tree.nodes import BRANCH, CODE, NO_BRANCH, Kind, branch_of
from rulekit.tree.scores import COMMONEST, HEAVIEST

SPREAD = -1  # in place of an entry's branch: a fractional row


class Division(NamedTuple):
    """What some splits do to their entries. Children and routes are numbered from 0."""

    branches: np.ndarray  # per entry
    routes: np.ndarray  # (code, branch) pairs
    measured: np.ndarray  # per child and class: the weight, without fractional rows
    absent: np.ndarray  # per split and class: the weight with no value
    sizes: np.ndarray  # per child: its entries, without fractional rows


@kernel
def divide(
    lists: Block, splits: np.ndarray, given_routes: np.ndarray, fractional: bool, division: Division
) -> tuple[int, int]:
    """Send each entry down its split, giving a new branch to any value that has none.

    Completes the splits and fills in the division. Returns the numbers of children and of routes.
    """
    _, entries, bounds, weights = lists
    branches, routes, measured, absent, sizes = division
    n_children = n_routes = 0
    for s in range(len(splits)):
        split = splits[s]
        first_route = n_routes
        children = 0 if split.kind == Kind.VALUES and not split.routes else split.children
        by_category = split.kind == Kind.GROUPS or split.kind == Kind.VALUES
        split.low, split.high = -1, SPECIAL
        code = branch = branch_of_commonest = -1
        for i in range(bounds[0, s], bounds[0, s + 1]):
            entry = entries[i]
            if code_of(entry) != code:
                # A new value: find its branch.
                code = code_of(entry)
                branch = branch_of(split, given_routes, code)
                if code == MISSING and fractional:
                    branch = SPREAD
                elif branch == COMMONEST:
                    branch = branch_of_commonest
                elif branch == NO_BRANCH:
                    branch, children = children, children + 1
                if code == split.commonest:
                    branch_of_commonest = branch
                # Record it in the split.
                if code == MISSING:
                    split.missing = HEAVIEST if fractional else branch
                elif by_category or (split.kind == Kind.CUT and code == SPECIAL):
                    routes[n_routes, CODE], routes[n_routes, BRANCH] = code, branch
                    n_routes += 1
                elif branch == 0:
                    split.low = code
                else:
                    split.high = min(split.high, code)
            branches[i] = branch
            if branch != SPREAD:
                sizes[n_children + branch] += 1
                measured[n_children + branch, class_of(entry)] += weight_of(entry, weights)
            if code == MISSING:
                absent[s, class_of(entry)] += weight_of(entry, weights)

        # Values that these rows lack take the heaviest branch, which is never that of a cut's special codes.
        heaviest, most = 0, 0.0
        for branch in range(2 if split.kind == Kind.CUT else children):
            weight = 0.0
            for part in measured[n_children + branch]:
                weight += part
            if weight > most + SLACK:
                heaviest, most = branch, weight
        if split.missing == HEAVIEST or fractional:
            split.missing = heaviest
        if split.kind == Kind.GROUPS and split.other == NO_BRANCH:
            # New categories take the larger side, unless it holds nothing but missing values.
            split.other = routes[first_route, BRANCH]
            for route in range(first_route, n_routes):
                if routes[route, BRANCH] == heaviest:
                    split.other = heaviest
        split.first_child, split.children = n_children, children
        split.first_route, split.routes = first_route, n_routes - first_route
        n_children += children
    return n_children, n_routes
