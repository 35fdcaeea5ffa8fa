"""`rulekit.from_sklearn`: a tree that scikit-learn fitted, as rules on the original columns."""

from typing import Any

from rulekit.errors import OptionError
from rulekit.model.ruleset import RuleSet


def from_sklearn(model: Any, data: Any, target: Any, *, positive: Any = None) -> RuleSet:
    """A rule for each leaf of a fitted `DecisionTreeClassifier`, or of a pipeline that ends in one.

    The rules predict exactly what the model does. Their counts and gains are measured on `data`, which holds the
    model's columns as they were before any encoder, and the true classes in the column `target`.
    """
    try:
        from rulekit.learning.sklearn_tree.convert import convert
    except ModuleNotFoundError as error:
        raise OptionError(f"from_sklearn needs {error.name}. Install scikit-learn.") from None
    return convert(model, data, target, positive)
