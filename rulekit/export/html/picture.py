"""The whole tree placed in pixels, for tree.svg."""

from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len

from rulekit.export.html.classes import Classes
from rulekit.export.html.nodes import Node, cut
from rulekit.export.html.wording import Words
from rulekit.export.wording import bits
from rulekit.model.evidence import Tree

LETTER, LINE, CURVE, MARGIN = 7.2, 58, 56, 16


@dataclass
class Box:
    title: str
    caption: str
    x: float = MARGIN
    y: float = 0

    @property
    def width(self) -> int:
        return round(20 + LETTER * max(1.1 * cell_len(self.title), 0.78 * len(self.caption)))


def view(tree: Tree, words: Words, classes: Classes) -> dict[str, Any]:
    """A line per leaf, and each split level with the middle of its branches."""
    columns = {column.name: column for column in tree.columns}
    root = Node.root(tree)
    pending = [root]
    while pending:
        if (node := pending.pop()).split:
            node.grow(tree, columns, words)
            pending += node.children
    nodes = root.parents_first()
    boxes = {node: _box(node, words, classes) for node in nodes}
    bottom = 2 * MARGIN + 8
    for node in nodes:
        box = boxes[node]
        label = LETTER * max((cell_len(child.label) for child in node.children), default=0)
        for child in node.children:
            boxes[child].x = round(box.x + box.width + CURVE + label + 12)
        if not node.children:
            box.y, bottom = bottom + LINE // 2, bottom + LINE
    for node in reversed(nodes):
        if node.children:
            boxes[node].y = round((boxes[node.children[0]].y + boxes[node.children[-1]].y) / 2, 1)
    legend, left = [], MARGIN
    for name in classes.legend:
        legend.append((left, name))
        left += round(32 + LETTER * cell_len(name))
    return {
        "boxes": boxes,
        "legend": legend,
        "curve": CURVE,
        "rows": max(root.rows, 1),
        "width": max(left, *(box.x + box.width + MARGIN for box in boxes.values())),
        "height": bottom + MARGIN,
    }


def _box(node: Node, words: Words, classes: Classes) -> Box:
    if split := node.split:
        figures = {"gain": bits(split.gain), "ratio": bits(split.gain_ratio)}
        return Box(node.name, words.text("picture.split", n=node.rows, **figures))
    assert node.outcome is not None
    hits = node.counts[classes.codes[node.outcome]] if node.rows else 0
    return Box(cut(classes.name(node.outcome)), words.text("common.of", count=hits, rows=node.rows))
