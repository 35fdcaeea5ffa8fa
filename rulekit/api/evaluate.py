"""`RuleSet.evaluate`."""

from typing import Any

from rulekit.analysis.evaluate import Evaluation, evaluate_batches
from rulekit.database.connect.table import in_engine
from rulekit.model.ruleset import RuleSet


def evaluate(ruleset: RuleSet, data: Any) -> Evaluation:
    """Works without the class column too, and then gives shares and drift alone."""
    if in_engine(data):
        from rulekit.database.counting.check import evaluate_table

        return evaluate_table(ruleset, data)
    return evaluate_batches(ruleset, [data])
