"""The nodes of a tree as they are drawn, and the nodes that a rule's conditions lead to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from heapq import nlargest

from rich.cells import cell_len, set_cell_size

from rulekit.export.html.wording import Words
from rulekit.model.columns import Column, Value
from rulekit.model.evidence import Split, Tree
from rulekit.model.ruleset import Condition, Rule

LABEL_CELLS = 26  # a longer label is cut; the split's evidence has it whole


@dataclass(eq=False)
class Node:
    id: str
    edge: str  # the test that leads here
    counts: Sequence[int]
    outcome: Value | None  # None for the stand-in for branches that are not drawn
    split: Split | None = None
    depth: int = 0
    children: list["Node"] = field(default_factory=list)

    @classmethod
    def root(cls, tree: Tree) -> "Node":
        return cls("root", "", tree.counts, tree.outcome, tree.splits[0] if tree.splits else None)

    @property
    def rows(self) -> int:
        return sum(self.counts)

    @property
    def label(self) -> str:
        return cut(self.edge)

    @property
    def name(self) -> str:
        return cut(Words.name(self.split.column)) if self.split else ""

    def grow(self, tree: Tree, columns: Mapping[str, Column], words: Words, most: int | None = None) -> None:
        """Add a child for each of the `most` largest branches, and one for all the others."""
        split = self.split
        assert split is not None
        for at in largest_branches(split, most):
            test, counts, _, outcome, child = split.branches[at]
            edge = words.edge(test, columns[split.column], any(split.missing_weights))
            below = None if child is None else tree.by_id[child]
            self.children.append(Node(f"b{split.id}-{at}", edge, counts, outcome, below, self.depth + 1))
        if others := len(split.branches) - len(self.children):
            drawn = zip(*(child.counts for child in self.children), strict=True)
            rest = [count - sum(each) for count, each in zip(self.counts, drawn, strict=True)]
            edge = words.text("tree.more", n=others)
            self.children.append(Node(f"b{split.id}-more", edge, rest, None, None, self.depth + 1))

    def parents_first(self) -> list["Node"]:
        nodes, pending = [], [self]
        while pending:
            nodes.append(pending.pop())
            pending += reversed(nodes[-1].children)
        return nodes


def cut(text: str) -> str:
    return text if cell_len(text) <= LABEL_CELLS else set_cell_size(text, LABEL_CELLS - 1).rstrip() + "…"


def largest_branches(split: Split, most: int | None) -> Sequence[int]:
    """The positions of the branches with most rows, in order."""
    positions = range(len(split.branches))
    if most is None or len(positions) <= most:
        return positions
    return sorted(nlargest(most, positions, key=lambda at: sum(split.branches[at].counts)))


class Citations:
    """Which branch each condition selects. A compact rule may have restated the branch's own test."""

    def __init__(self) -> None:
        self._listed: dict[int, dict[Value, int]] = {}  # split -> category -> the branch that lists it

    def nodes(self, rule: Rule) -> list[str]:
        """The ids of the nodes that a rule's conditions lead to, the deepest last."""
        cited = sorted((c.split.id, self._branch(c, c.split)) for c in rule.conditions if c.split)
        return [f"b{split}-{branch}" for split, branch in cited]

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
