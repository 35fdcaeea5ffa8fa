"""`rulekit.learn`."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rulekit.database.connect.table import in_engine
from rulekit.learning.induce import Progress
from rulekit.learning.learner import FrameData, count_test_frame, learn_from
from rulekit.model.ruleset import RuleSet
from rulekit.options import Options
from rulekit.tree.jit import on_compile

COMPILING = "Compiling the learner. This happens once, and takes about 15 seconds."


def learn(data: Any, target: Any, *, progress: Progress | None = None, **options: Any) -> RuleSet:
    """Learn rules that predict the column `target`.

    `data` is a pandas, Polars or Arrow table, a `SqlTable` or a Spark DataFrame. The options are the fields of
    `rulekit.options.Options`. `progress` is called with a few words as each stage begins.
    """
    settings = Options.of(options)
    say = progress or (lambda stage: None)
    wanted = settings
    if settings.first_split is not None:  # however much it looks like an identifier
        names = settings.include if pd.api.types.is_list_like(settings.include) else [settings.include]
        wanted = replace(
            settings, include=[name for name in (*names, settings.first_split) if name is not None]
        )
    with on_compile(lambda: print(COMPILING, file=sys.stderr)):
        if not in_engine(data):
            return learn_from(FrameData.of(data, target, wanted), settings, say, _count_test)
        from rulekit.database.counting.data import engine_data

        with engine_data(data, target, wanted, say) as rows:
            return learn_from(rows, settings, say, _count_test)


def _count_test(rules: RuleSet, test: Any) -> np.ndarray:
    if in_engine(test):
        from rulekit.database.counting.check import count_test

        return count_test(rules, test)
    return count_test_frame(rules, test)
