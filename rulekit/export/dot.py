"""The tree in Graphviz's language."""

from collections.abc import Sequence

from rulekit.export.wording import clause_text, count_text, evidence_text, outcome_text, printable
from rulekit.model.columns import Value
from rulekit.model.evidence import Tree

LISTED_VALUES = 8
LONGEST_LINE = 200  # letters; Graphviz refuses a very long string


def _label(*lines: str) -> str:
    """In a label, Graphviz reads a backslash as an escape and an ampersand as the start of an entity."""
    cut = (line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE] + "…" for line in lines)
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in cut)
    return 'label="' + "\\n".join(escaped) + '"'


def tree_dot(tree: Tree) -> str:
    """Left to right: a box with its evidence per split, and edges as wide as their share of the rows."""
    columns = {column.name: column for column in tree.columns}

    def leaf(name: str, outcome: Value, counts: Sequence[int]) -> str:
        text = [outcome_text(tree.target, outcome)]
        if any(counts):
            text.append(f"{counts[tree.target.codes[outcome]]:,} of {sum(counts):,}")
        return f'  {name} [{_label(*text)}, style="rounded,filled", fillcolor="#f5f6f8"]'

    lines = [
        "digraph tree {",
        "  rankdir=LR",
        '  node [shape=box, fontname="Helvetica", fontsize=11, color="#8793a1"]',
        '  edge [fontname="Helvetica", fontsize=10, color="#aab4c0", arrowhead=none]',
    ]
    if not tree.splits:
        lines.append(leaf("root", tree.outcome, tree.counts))
    all_rows = max(sum(tree.counts), 1)
    for split in tree.splits:
        label = _label(printable(split.column), count_text(split.rows, "row"), evidence_text(split))
        lines.append(f"  split{split.id} [{label}]")
        for at, branch in enumerate(split.branches):
            below = f"leaf{split.id}_{at}" if branch.child is None else f"split{branch.child}"
            if branch.child is None:
                lines.append(leaf(below, branch.outcome, branch.counts))
            label = _label(clause_text([branch.test], columns[split.column], LISTED_VALUES))
            width = 1 + 7 * sum(branch.counts) / all_rows
            lines.append(f"  split{split.id} -> {below} [{label}, penwidth={width:.1f}]")
    return "\n".join([*lines, "}", ""])
