"""Rules and trees as text for people."""

from typing import Any

from rulekit.export.text.rules import rules_text
from rulekit.export.text.tree import tree_text
from rulekit.export.wording import clause_text, count_text, evidence_text, percent, printable, value_text

__all__ = [
    "clause_text",
    "count_text",
    "evidence_text",
    "percent",
    "printable",
    "rules_frame",
    "rules_text",
    "tree_text",
    "value_text",
]


def rules_frame(ruleset: Any) -> Any:
    from rulekit.export import frame

    return frame.rules_frame(ruleset)
