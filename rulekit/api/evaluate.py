"""`RuleSet.evaluate`."""

from typing import Any

from rulekit.analysis.batches import evaluate_frame
from rulekit.analysis.evaluate import Evaluation
from rulekit.analysis.request import Request
from rulekit.database.connect.table import in_engine
from rulekit.model.ruleset import RuleSet


def evaluate(ruleset: RuleSet, data: Any, **options: Any) -> Evaluation:
    """Works without the class column too, and then gives shares and drift alone. The options are `Request`'s."""
    request = Request.of(ruleset, options)
    if in_engine(data):
        from rulekit.database.counting.check import evaluate_table

        return evaluate_table(ruleset, data, request)
    return evaluate_frame(ruleset, data, request)
