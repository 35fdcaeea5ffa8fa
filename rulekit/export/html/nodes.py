"""The nodes of a tree as they are drawn, and the paths of leaf rules through them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from heapq import nlargest

from rich.cells import cell_len, set_cell_size

from rulekit.export.html.wording import Words
from rulekit.model.columns import Column, Value
from rulekit.model.evidence import Split, Tree
from rulekit.model.ruleset import Condition, Rule, RuleSet

LABEL_CELLS = 26  # a longer label is shortened, and given whole below the tree
NAME_CELLS = 40  # of a column or a class
SHORT_VALUES, SPELLED_VALUES = 3, 60


@dataclass(eq=False)
class Node:
    id: str
    edge: str  # the test that leads here
    label: str  # the same, short enough to draw
    counts: Sequence[int]
    outcome: Value | None  # None for the stand-in for branches that are not drawn
    split: Split | None = None
    depth: int = 0
    children: list["Node"] = field(default_factory=list)

    @classmethod
    def root(cls, tree: Tree) -> "Node":
        return cls("root", "", "", tree.counts, tree.outcome, tree.splits[0] if tree.splits else None)

    @property
    def rows(self) -> int:
        return sum(self.counts)

    @property
    def name(self) -> str:
        return cut(Words.name(self.split.column), NAME_CELLS) if self.split else ""

    def grow(self, tree: Tree, columns: Mapping[str, Column], words: Words, most: int | None = None) -> None:
        """Add a child for each of the `most` largest branches, and one for all the others."""
        split = self.split
        assert split is not None
        column = as_reached(columns[split.column], split)
        for at in largest_branches(split, most):
            test, counts, _, outcome, child = split.branches[at]
            told = partial(words.edge, test, column, any(split.missing_weights))
            edge = told(SPELLED_VALUES)
            # Whatever is cut short, the count of the values that are not shown must stay.
            forms = (edge, *(told(count) for count in range(SHORT_VALUES, 0, -1)))
            label = next((form for form in forms if cell_len(form) <= LABEL_CELLS), None) or told(
                1, _cut_value
            )
            below = None if child is None else tree.by_id[child]
            self.children.append(
                Node(f"b{split.id}-{at}", edge, label, counts, outcome, below, self.depth + 1)
            )
        if others := len(split.branches) - len(self.children):
            drawn = zip(*(child.counts for child in self.children), strict=True)
            rest = [count - sum(each) for count, each in zip(self.counts, drawn, strict=True)]
            edge = words.text("tree.more", n=others)
            self.children.append(Node(f"b{split.id}-more", edge, edge, rest, None, None, self.depth + 1))

    def parents_first(self) -> list["Node"]:
        nodes, pending = [], [self]
        while pending:
            nodes.append(pending.pop())
            pending += reversed(nodes[-1].children)
        return nodes


def cut(text: str, cells: int = LABEL_CELLS) -> str:
    return text if cell_len(text) <= cells else set_cell_size(text, cells - 1).rstrip() + "…"


def _cut_value(value: Value) -> str:
    return cut(Words.value(value), LABEL_CELLS - 6)


def as_reached(column: Column, split: Split) -> Column:
    """The column with only the categories that can reach a split, so that no branch names another."""
    if column.categories is None:
        return column
    left = column.categories
    for test in split.path:
        if test.column == column.name and test.op in ("in", "not in"):
            listed = set(test.values)
            left = tuple(value for value in left if (value in listed) == (test.op == "in"))
    return replace(column, categories=left)


def largest_branches(split: Split, most: int | None) -> Sequence[int]:
    """The positions of the branches with most rows, in order."""
    positions = range(len(split.branches))
    if most is None or len(positions) <= most:
        return positions
    return sorted(nlargest(most, positions, key=lambda at: sum(split.branches[at].counts)))


class Paths:
    """The way from the root to each leaf rule's leaf. Other rules have no way through the tree."""

    def __init__(self, ruleset: RuleSet) -> None:
        self._ruleset = ruleset
        self._above = {
            branch.child: (split, at)
            for split in ruleset.tree.splits
            for at, branch in enumerate(split.branches)
        }
        self._listed: dict[int, dict[Value, int]] = {}  # split -> category -> the branch that lists it

    def end(self, rule: Rule) -> tuple[Split, int] | None:
        """The split and branch of a rule's leaf, if the rule is still what the tree made it."""
        cited = [(c.split, c) for c in rule.conditions if c.split and c.origin == "path"]
        if not cited or len(cited) < len(rule.conditions) or rule.figures is None:
            return None
        split, condition = max(cited, key=lambda pair: pair[0].id)
        at = self._branch(condition, split)
        branch = split.branches[at]
        return (split, at) if branch.child is None and branch.outcome == rule.outcome else None

    def of(self, rule: Rule) -> list[tuple[Split, int]]:
        """Each split from the root down, with the branch that is taken there."""
        path, step = [], self.end(rule) if self._ruleset.exclusive else None
        while step:
            path.append(step)
            step = self._above.get(step[0].id)
        return path[::-1]

    def _branch(self, condition: Condition, split: Split) -> int:
        tests = (branch.test for branch in split.branches)
        if condition.op in ("<=", ">"):
            fits = (test.op == condition.op for test in tests)
        elif condition.op in ("is missing", "is not missing"):
            fits = (test.passes_missing == condition.passes_missing for test in tests)
        elif (listing := self._listing(condition, split)) is not None:
            return listing
        else:
            fits = (test.op == "not in" for test in tests)
        return next((at for at, fit in enumerate(fits) if fit), 0)

    def _listing(self, condition: Condition, split: Split) -> int | None:
        """The branch that lists a category which passes the condition."""
        if split.id not in self._listed:
            lists = ((at, b.test) for at, b in enumerate(split.branches) if b.test.op == "in")
            self._listed[split.id] = {value: at for at, test in lists for value in test.values}
        listed = self._listed[split.id]
        if condition.op == "in":
            return listed.get(condition.values[0])
        excluded = set(condition.values)
        return next((at for value, at in listed.items() if value not in excluded), None)
