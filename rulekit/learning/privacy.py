"""Takes out of a rule set the values that few rows share, so that no file made from it can point at a person.

A value that a rule names has to stay. Any other rare category behaves as a new one does: it fails `in` and
passes `not in`. So leaving it out changes no row's rule.
"""

from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import replace

import numpy as np

from rulekit.model.columns import Column, Value, Vector, format_value
from rulekit.model.evidence import Split
from rulekit.model.notation import PADDING
from rulekit.model.predicates import Predicate
from rulekit.model.rare import Rare
from rulekit.model.ruleset import Rule, RuleSet

FEW_ROWS = 10  # the usual least size of a cell in published tables
SMALL_TABLE_SHARE, SMALL_TABLE_ROWS = 0.1, 4  # a value that fills this much of a small table is common
# One person may have many rows. So an untested column of more categories than this lists only those with this share.
MANY_CATEGORIES, MAIN_SHARE = 20, 0.05


def without_rare_values(
    ruleset: RuleSet, vectors: Mapping[str, Vector], frequencies: np.ndarray | None = None
) -> RuleSet:
    """`vectors` hold the learning rows, or a sample of them. A row stands for as many as its frequency."""
    named: dict[str, set[Value]] = defaultdict(set)
    for rule in ruleset.rules:
        for condition in rule.conditions:
            named[condition.column].update(condition.values)
    rare = {
        column.name: values
        for column in ruleset.columns
        if column.name in vectors
        and (values := _rare_values(column, vectors[column.name], frequencies, named.get(column.name)))
    }
    if not rare:
        return ruleset
    columns = tuple(
        _column_without(column, rare[column.name], column.name in named) if column.name in rare else column
        for column in ruleset.columns
    )
    splits = _splits_without(ruleset.tree.splits, rare)
    return replace(
        ruleset,
        columns=columns,
        rules=tuple(_citing(rule, splits) for rule in ruleset.rules) if splits else ruleset.rules,
        tree=replace(
            ruleset.tree,
            columns=columns,
            splits=tuple(splits.get(split.id, split) for split in ruleset.tree.splits),
        ),
    )


def _rare_values(
    column: Column, vector: Vector, frequencies: np.ndarray | None, named: Set[Value] | None
) -> set[Value]:
    """`named` is None if no rule tests the column."""
    # The levels of an ordered column are a scale that the user gave, and not something that rows disclose.
    if column.categories is None or column.type == "boolean" or column.ordered:
        return set()
    categories = vector.column.categories or ()
    rows = np.bincount(vector.values.astype(np.intp) + 1, frequencies, len(categories) + 1)
    enough = min(FEW_ROWS, max(SMALL_TABLE_ROWS, SMALL_TABLE_SHARE * rows.sum()))
    if named is None and len(categories) > MANY_CATEGORIES:
        enough = max(enough, MAIN_SHARE * rows.sum())
    common = {categories[code] for code in np.flatnonzero(rows[1 : len(categories) + 1] >= enough)}
    # A blank says nothing of anyone, and would be read as missing if it were not listed.
    return {
        value
        for value in set(column.categories) - common - (named or set())
        if format_value(value).strip(PADDING)
    }


def _column_without(column: Column, rare: Set[Value], tested: bool) -> Column:
    spellings = {spelling: value for spelling, value in column.spellings.items() if value not in rare}
    texts = [format_value(value) for value in rare]
    shorter = replace(
        column,
        categories=tuple(value for value in column.categories or () if value not in rare),
        spellings=spellings,
        rare=Rare.of(texts) if tested else Rare(len(texts)),
    )
    if shorter.folds and not column.folds:  # it was a rare category that kept the column from folding
        return replace(shorter, notation=replace(column.notation, exact=True))
    return shorter


def _splits_without(splits: tuple[Split, ...], rare: Mapping[str, Set[Value]]) -> dict[int, Split]:
    """The splits that name a rare value, in their own tests or in those on their path, without it."""
    changed: dict[int, Split] = {}
    new_paths: dict[int | None, tuple[Predicate, ...]] = {}
    for split in splits:
        hidden = rare.get(split.column, set())
        named = (*split.empty, *(value for branch in split.branches for value in branch.test.values))
        if split.id not in new_paths and hidden.isdisjoint(named):
            continue
        path = new_paths.get(split.id, split.path)
        branches = tuple(
            branch._replace(test=_test_without(branch.test, hidden)) for branch in split.branches
        )
        empty = tuple(value for value in split.empty if value not in hidden)
        changed[split.id] = replace(split, path=path, branches=branches, empty=empty)
        new_paths.update((branch.child, (*path, branch.test)) for branch in branches if branch.child)
    return changed


def _test_without(test: Predicate, rare: Set[Value]) -> Predicate:
    values = tuple(value for value in test.values if value not in rare)
    return replace(test, values=values, withheld=test.withheld + len(test.values) - len(values))


def _citing(rule: Rule, splits: Mapping[int, Split]) -> Rule:
    conditions = tuple(
        replace(c, split=splits[c.split.id]) if c.split and c.split.id in splits else c
        for c in rule.conditions
    )
    return replace(rule, conditions=conditions)
