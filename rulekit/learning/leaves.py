"""A rule for each leaf that has rows."""

from itertools import chain

from rulekit.model.evidence import Branch, Split, Tree
from rulekit.model.merge import cite, narrow
from rulekit.model.ruleset import DEFAULT_ID, Condition, Figures, Rule


def leaf_rules(tree: Tree, keep_empty: bool = False) -> tuple[tuple[Rule, ...], Rule]:
    """The rules, left to right, and the default, which decides what no branch takes."""
    codes, totals = tree.target.codes, tree.counts
    rules: list[Rule] = []
    pending: list[tuple[Split, Branch, dict[str, tuple[Condition, ...]]]] = []
    if tree.splits:
        pending += [(tree.splits[0], branch, {}) for branch in reversed(tree.splits[0].branches)]
    while pending:
        split, branch, above = pending.pop()
        merged = above | {split.column: narrow(above.get(split.column, ()), cite(branch.test, split, "path"))}
        if branch.child is not None:
            below = tree.by_id[branch.child]
            pending += [(below, other, merged) for other in reversed(below.branches)]
        elif keep_empty or any(branch.counts):
            figures = Figures.of(branch.counts, codes[branch.outcome], totals)
            rules.append(Rule(f"R{len(rules) + 1}", tuple(chain(*merged.values())), branch.outcome, figures))
    decided = [rule.figures.counts for rule in rules if rule.figures]
    rest = [total - sum(counts) for total, *counts in zip(totals, *decided, strict=True)]
    return tuple(rules), Rule(DEFAULT_ID, (), tree.outcome, Figures.of(rest, codes[tree.outcome], totals))
