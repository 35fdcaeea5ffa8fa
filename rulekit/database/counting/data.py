"""A table in an engine, opened for the learner."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rulekit.database.connect.opening import opened
from rulekit.database.connect.table import MAX_LEVELS, as_table
from rulekit.database.counting.engines import engine_for
from rulekit.database.counting.profile import Profiler
from rulekit.database.counting.source import EngineData
from rulekit.errors import OptionError
from rulekit.learning.learner import Data
from rulekit.options import Options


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
