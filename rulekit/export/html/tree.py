"""The tree on the page. tree.css lays out nested lists; this decides what is drawn, folded and stepped down.

Branches run to the right. Trees chosen by gain ratio are often long chains, which no page is wide enough
for, so where a subtree would not fit, its largest branch steps down below its split instead.
"""

from dataclasses import dataclass
from heapq import heappop, heappush
from typing import Any

from markupsafe import Markup
from rich.cells import cell_len

from rulekit.export.html.classes import Classes
from rulekit.export.html.context import Context
from rulekit.export.html.nodes import NAME_CELLS, Node, Paths, cut
from rulekit.export.html.wording import Words
from rulekit.export.wording import percent
from rulekit.model.ruleset import RuleSet

# What is drawn at most. Browsers stop nesting elements at 512 levels, and a level takes two.
NODES_PER_RULE, MOST_NODES, MOST_LEVELS, MOST_BRANCHES = 2, 2400, 100, 30
WHOLE_LINES, FOLDED_LINES = 44, 22  # a tree opens whole if it has few enough lines, and else folded to fewer
SHORT_LINES = 14  # a longer tree has its runs of uncited splits drawn as one node
# In em. The page is about GOOD_WIDTH wide at a comfortable size, and OPEN_WIDTH at the smallest.
GOOD_WIDTH, OPEN_WIDTH, LEAST_STEP, MOST_STEP, CELL = 80, 92, 2.2, 8, 0.54


@dataclass
class Place:
    """How one node is drawn."""

    node: Node
    text: Markup  # on its card
    width: float  # of its card; an estimate in em
    edges: float = 0  # the length of its branches to the right
    x: float = 0
    steps: int = 0  # down, on the way here
    down: bool = False  # it is its parent's last branch, and steps down
    passed: bool = False  # in a run of uncited splits
    run: int = 0  # the length of that run, on its first split
    open: bool = False
    later: int = 0  # rows of the siblings that follow it to the right
    below: int | None = None  # rows of the branch that steps down from it
    closes: int = 0  # the nested lists that end after it
    rule: int | None = None  # the position of the leaf rule that ends here


def view(context: Context, extra_rules: int) -> dict[str, Any]:
    ruleset, words, classes = context.ruleset, context.words, context.classes
    root = _largest_part(ruleset, words, context.detail.tree_nodes, extra_rules)
    places = {node: _place(node, ruleset, words, classes) for node in root.parents_first()}
    if not ruleset.exclusive and sum(not node.children for node in places) > SHORT_LINES:
        _find_runs(places, {c.split.id for rule in ruleset.rules for c in rule.conditions if c.split})
    step = _arrange(places)
    lines, width = _unfold(places, root, WHOLE_LINES)
    if lines >= WHOLE_LINES:
        lines, width = _unfold(places, root, FOLDED_LINES)
    order = [places[node] for node in root.parents_first()]
    paths = Paths(ruleset)
    leaves = ((paths.end(rule), at) for at, rule in enumerate(ruleset.rules) if ruleset.exclusive)
    ends = {f"b{end[0].id}-{end[1]}": at for end, at in leaves if end}
    for place, depth in zip(order, [*(place.node.depth for place in order[1:]), 0], strict=True):
        place.closes = max(0, place.node.depth - depth)
        place.rule = ends.get(place.node.id) if not place.node.split else None
    return {
        "places": order,
        "shortened": [
            (child, node.split.id, words.name(node.split.column))
            for node in places
            for child in node.children
            if node.split and child.label != child.edge
        ],
        "rows": max(root.rows, 1),
        "step": round(step, 1),
        "width": round(width, 1),
        "lines": lines,
        "passed": sum(place.passed for place in order),
        "folded": any(place.node.children and not place.open for place in order),
        "splits": {node.split.id for node in places if node.split},
        "undrawn": len(ruleset.tree.splits) - sum(bool(node.children) for node in places),
    }


def _largest_part(ruleset: RuleSet, words: Words, nodes: int, extra_rules: int) -> Node:
    """The splits with most rows, for as long as there is room."""
    tree, root = ruleset.tree, Node.root(ruleset.tree)
    columns = {column.name: column for column in tree.columns}
    room = min(nodes + NODES_PER_RULE * extra_rules, MOST_NODES)
    pending = [(0, 0, root)] if root.split else []
    while pending and room > 0:
        *_, node = heappop(pending)
        node.grow(tree, columns, words, MOST_BRANCHES)
        room -= len(node.children)
        for child in node.children:
            if child.split and child.depth < MOST_LEVELS:
                heappush(pending, (-child.rows, child.split.id, child))
    return root


def _place(node: Node, ruleset: RuleSet, words: Words, classes: Classes) -> Place:
    if node.split:
        text = words("tree.split", column=node.name, rows=node.rows)
    elif node.outcome is None or not node.rows:
        text = words("common.rows", n=node.rows)
    elif classes.positive is not None and not ruleset.exclusive:
        # Where the rules are not the leaves, a leaf's commonest class is no decision.
        rate = percent(node.counts[classes.positive] / node.rows)
        text = words(
            "tree.leaf_rate", rate=rate, outcome=cut(classes.names[classes.positive]), rows=node.rows
        )
    else:
        count = node.counts[classes.codes[node.outcome]]
        text = words(
            "tree.leaf", outcome=cut(classes.name(node.outcome), NAME_CELLS), count=count, rows=node.rows
        )
    tag = 3.4 if ruleset.exclusive and not node.split else 0
    return Place(node, text, 2.2 + tag + CELL * cell_len(text.striptags()))


def _find_runs(places: dict[Node, Place], cited: set[int]) -> None:
    """Mark each run of two or more splits that no rule cites and that only lead on to one other."""
    for node, place in places.items():
        run = []
        while node.depth and node.split and node.split.id not in cited and not places[node].passed:
            onward = [child for child in node.children if child.split]
            if len(onward) != 1:
                break
            run.append(places[node])
            node = onward[0]
        if len(run) > 1:
            place.run = len(run)
            for each in run:
                each.passed = True


def _arrange(places: dict[Node, Place]) -> float:
    """Choose the branches that step down, and set each x. Returns the step that best fills the width."""

    def edges(children: list[Node]) -> float:
        return 3.8 + CELL * max((cell_len(child.label) for child in children), default=0)

    size: dict[Node, int] = {}
    reach: dict[Node, float] = {}  # the subtree's width if all its branches ran to the right
    for node, place in reversed(places.items()):
        size[node] = bool(node.split) + sum(size[child] for child in node.children)
        reach[node] = place.width
        if node.children:
            reach[node] += edges(node.children) + max(reach[child] for child in node.children)
    for node, place in places.items():
        right = node.children
        largest = max(right, key=size.__getitem__, default=None)
        if largest and largest.split and (place.passed or place.x + reach[node] > GOOD_WIDTH):
            right = [child for child in right if child is not largest]
            node.children, place.below, lower = [*right, largest], largest.rows, places[largest]
            hidden = place.passed and lower.passed
            lower.down, lower.steps = True, place.steps + (not hidden)
            lower.x = place.x + LEAST_STEP * (not hidden)
        place.edges, later = round(edges(right), 1), sum(child.rows for child in right)
        for child in right:
            later -= child.rows
            beside = places[child]
            beside.x, beside.steps, beside.later = place.x + place.width + place.edges, place.steps, later
    spare = min(((GOOD_WIDTH - p.x - p.width) / p.steps for p in places.values() if p.steps), default=0)
    spare = min(max(spare, 0), MOST_STEP - LEAST_STEP)
    for place in places.values():
        place.x += spare * place.steps
    return LEAST_STEP + spare


def _unfold(places: dict[Node, Place], root: Node, most_lines: int) -> tuple[int, float]:
    """Open the splits with most rows for as long as they fit the page. Returns the lines and the width."""
    for place in places.values():
        place.open = False
    lines, width = 1, places[root].width
    pending = [(0, 0, root)] if root.children else []
    while pending:
        *_, node = heappop(pending)
        place = places[node]
        shown = node.children[-1:] if place.passed else node.children
        right = max(places[child].x + places[child].width for child in shown)
        added = bool(place.run) if place.passed else len(shown) - 1
        if node is root or not added or (right <= OPEN_WIDTH and lines + added <= most_lines):
            place.open, lines, width = True, lines + added, max(width, right)
            for child in node.children:
                if child.split and child.children:
                    heappush(pending, (-child.rows, child.split.id, child))
    return lines, width
