"""`rulekit.learn`."""

import sys
from dataclasses import replace
from os import PathLike
from typing import Any

from rulekit.analysis.evaluate import Evaluation
from rulekit.api.evaluate import evaluate
from rulekit.database.connect.table import in_engine
from rulekit.errors import OptionError
from rulekit.export.rulefile import load
from rulekit.learning.induce import Progress
from rulekit.learning.learner import learn_from
from rulekit.learning.validation.data import FrameData
from rulekit.model.ruleset import RuleSet
from rulekit.options import Options
from rulekit.tree.jit import on_compile, sized

COMPILING = "Compiling the learner. This happens once, and takes about 10 seconds."


def learn(data: Any, target: Any, *, progress: Progress | None = None, **options: Any) -> RuleSet:
    """Learn rules that predict the column `target`.

    `data` is a pandas, Polars or Arrow table, a `SqlTable` or a Spark DataFrame. The options are the fields of
    `rulekit.options.Options`. `progress` is called with a few words as each stage begins.
    """
    settings = Options.of(options)
    settings.check_target(target)
    settings = replace(settings, keep=_rules("keep", settings.keep), start=_rules("start", settings.start))
    say = progress or (lambda stage: None)
    with on_compile(lambda: print(COMPILING, file=sys.stderr)):
        if not in_engine(data):
            in_memory = FrameData.of(data, target, settings)
            with sized(len(in_memory.table) * len(in_memory.table.features)):
                return learn_from(in_memory, settings, say, _evaluate)
        from rulekit.database.counting.data import engine_data

        with engine_data(data, target, settings, say) as rows:
            return learn_from(rows, settings, say, _evaluate)


def _rules(option: str, given: Any) -> RuleSet | None:
    if given is None or isinstance(given, RuleSet):
        return given
    if not isinstance(given, str | PathLike):
        raise OptionError(
            f"{option} must be a RuleSet or the path of a rule file, not a {type(given).__name__}."
        )
    return load(given)


def _evaluate(rules: RuleSet, test: Any) -> Evaluation:
    """The command line gives a function, since a file can be read only once the rules say what its columns hold."""
    return test(rules) if callable(test) else evaluate(rules, test)
