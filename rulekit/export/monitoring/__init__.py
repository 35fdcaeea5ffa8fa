"""Evaluations and diffs, as text for people and as plain values for programs."""

from rulekit.export.monitoring.diff import diff_dict, diff_text
from rulekit.export.monitoring.records import evaluation_dict, evaluation_frame, plain
from rulekit.export.monitoring.tables import evaluation_text
from rulekit.export.monitoring.verdict import finding_text

__all__ = [
    "diff_dict",
    "diff_text",
    "evaluation_dict",
    "evaluation_frame",
    "evaluation_text",
    "finding_text",
    "plain",
]
