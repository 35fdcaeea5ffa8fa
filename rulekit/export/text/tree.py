"""A tree as indented text."""

from collections.abc import Sequence

from rulekit.export.wording import (
    LISTED_VALUES,
    clause_text,
    count_text,
    evidence_text,
    outcome_text,
)
from rulekit.model.columns import Value
from rulekit.model.evidence import Split, Tree

INDENTED_LEVELS = 20  # deeper levels of a tree are numbered, or its text would grow quadratically


def tree_text(tree: Tree) -> str:
    """A line per split with its evidence, and below it a line per branch."""
    columns = {column.name: column for column in tree.columns}

    def leaf(outcome: Value, counts: Sequence[int]) -> str:
        hits = f" ({counts[tree.target.codes[outcome]]:,} of {sum(counts):,})" if any(counts) else ""
        return f"{outcome_text(tree.target, outcome)}{hits}"

    if not tree.splits:
        return leaf(tree.outcome, tree.counts)
    lines = []
    pending: list[tuple[int, str | Split]] = [(0, tree.splits[0])]
    while pending:
        depth, item = pending.pop()
        indent = "|   " * min(depth, INDENTED_LEVELS) + (f"[{depth}] " if depth > INDENTED_LEVELS else "")
        if isinstance(item, str):
            lines.append(indent + item)
            continue
        lines.append(f"{indent}[split {item.id}, {count_text(item.rows, 'row')}: {evidence_text(item)}]")
        for branch in reversed(item.branches):
            text = clause_text([branch.test], columns[item.column], LISTED_VALUES)
            if branch.child is None:
                pending.append((depth, f"{text}: {leaf(branch.outcome, branch.counts)}"))
            else:
                pending += [(depth + 1, tree.by_id[branch.child]), (depth, text)]
    return "\n".join(lines)
