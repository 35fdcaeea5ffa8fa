"""Rules and trees as text for people."""

from rulekit.export.text.rules import rules_text
from rulekit.export.text.tree import tree_text

__all__ = ["rules_text", "tree_text"]
