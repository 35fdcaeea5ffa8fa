"""A chosen list as rules that cite their splits."""

from dataclasses import replace

import numpy as np

from rulekit.learning.search.compact.polish import with_round_thresholds
from rulekit.learning.search.select import Selection
from rulekit.learning.source import Source
from rulekit.model.columns import Column, Value
from rulekit.model.evidence import Tree
from rulekit.model.merge import cite, merge
from rulekit.model.ruleset import Condition, Rule


def bare_rules(selection: Selection, tree: Tree, source: Source) -> tuple[list[Rule], Value]:
    """The rules, whose conditions cite their splits, and the default's outcome. Nothing is counted yet."""
    classes, totals = tree.target.categories or (), source.totals
    columns = {column.name: column for column in tree.columns}
    cited = dict(zip(selection.splits.tolist(), tree.splits, strict=True))
    commonest = int(np.argmax(totals))
    rules = []
    for number, (tests, outcome) in enumerate(selection.rules, 1):
        conditions = merge(cite(cited[split].branches[branch].test, cited[split]) for split, branch in tests)
        # Values that learning never met should not fall through to a default of a rarer class.
        if outcome != commonest or selection.default == commonest:
            conditions = tuple(
                _plainly(c, columns[c.column], c.column in source.complete) for c in conditions
            )
        rules.append(Rule(f"R{number}", conditions, classes[outcome]))
    if selection.rounds:
        rules = with_round_thresholds(rules, selection.default, source, selection.min_rows)
    return rules, classes[selection.default]


def _plainly(condition: Condition, column: Column, complete: bool) -> Condition:
    """The same on every learning row, but in fewer words: silent about values that learning never met."""
    if complete and condition.or_missing:
        condition = replace(condition, or_missing=False)
    categories = column.categories or ()
    if condition.op == "not in" and len(condition.values) < len(categories) <= 2 * len(condition.values):
        listed = set(condition.values)
        return replace(condition, op="in", values=tuple(value for value in categories if value not in listed))
    return condition
