"""Short IF-THEN rules from a table, with the gain behind every split."""

from importlib import import_module
from typing import TYPE_CHECKING

from rulekit.errors import RulekitError
from rulekit.version import __version__ as __version__

if TYPE_CHECKING:
    from rulekit.analysis.compare import diff
    from rulekit.api.learn import learn
    from rulekit.database.connect.table import SqlTable
    from rulekit.database.verify.run import verify
    from rulekit.estimator import RuleClassifier as RuleClassifier
    from rulekit.export.rulefile import load
    from rulekit.io.read import read_table
    from rulekit.learning.sklearn_tree import from_sklearn
    from rulekit.model.ruleset import RuleSet

# RuleClassifier is left out so that `import *` works without scikit-learn.
__all__ = [
    "RuleSet",
    "RulekitError",
    "SqlTable",
    "diff",
    "from_sklearn",
    "learn",
    "load",
    "read_table",
    "verify",
]

# Imported on first use: `rulekit --help` needs no pandas, and scoring needs no Numba.
_HOMES = {
    "RuleClassifier": "estimator",
    "RuleSet": "model.ruleset",
    "SqlTable": "database.connect.table",
    "from_sklearn": "learning.sklearn_tree",
    "diff": "analysis.compare",
    "learn": "api.learn",
    "load": "export.rulefile",
    "read_table": "io.read",
    "verify": "database.verify.run",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'rulekit' has no attribute {name!r}")
    return getattr(import_module(f"rulekit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
