"""A table in an engine, opened for the learner."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from rulekit.database.connect.opening import opened
from rulekit.database.connect.table import MAX_LEVELS, as_table
from rulekit.database.counting.check import deciders
from rulekit.database.counting.engines import engine_for
from rulekit.database.counting.profile import Profiler
from rulekit.database.counting.source import EngineRows, EngineSource
from rulekit.errors import OptionError
from rulekit.learning.learner import Data
from rulekit.learning.source import Source
from rulekit.model.ruleset import RuleSet
from rulekit.options import Options


class EngineData(EngineRows):
    """The learner's Data."""

    def source(self, options: Options) -> Source:
        return EngineSource(self, options)

    def count(self, rules: RuleSet) -> np.ndarray:
        positions = deciders(rules, self.profile.operands)
        counts = np.sum([self.tally(position, len(rules.all_rules)) for position in positions], axis=0)
        counts[-1] = self.totals - counts.sum(0)
        return counts

    def fold(self, fold: int, folds: int, seed: int) -> tuple["EngineData", "EngineData"]:
        size = self.relation.engine.literal(float(folds))
        return self._divide(lambda r: f"FLOOR(({r} + {folds - 1 - fold}) / {size})", seed, lambda stage: None)

    def hold_out(self, share: float, seed: int) -> tuple["EngineData", "EngineData"]:
        times, half = map(self.relation.engine.literal, (float(share), 0.5))
        return self._divide(lambda r: f"FLOOR({r} * {times} + {half})", seed, self.progress)

    def _divide(
        self, upto: Callable[[str], str], seed: int, progress: Callable[[str], None]
    ) -> tuple["EngineData", "EngineData"]:
        kept, held = self.relation.divide(upto, len(self), int(seed))
        return replace(self, relation=kept, progress=progress), replace(
            self, relation=held, progress=progress
        )


@contextmanager
def engine_data(data: Any, target: Any, options: Options, progress: Callable[[str], None]) -> Iterator[Data]:
    """The rows of a SqlTable or a Spark DataFrame, for the learner, while the connection is open."""
    table = as_table(data)
    if (options.max_depth or 0) > MAX_LEVELS:
        raise OptionError(f"max_depth can be at most {MAX_LEVELS} in a database, not {options.max_depth}.")
    with opened(table, progress) as rows:
        engine = engine_for(rows.database)
        with engine.snapshot():
            progress("Reading the table's columns")
            found = Profiler(engine, rows, target, options, table).run()
            yield EngineData(found, found.relation, table, progress)
