"""The periods of the column `time` in an engine, decided by the code that does so in memory."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rulekit.data.infer import make_table
from rulekit.database.counting.fields import Field
from rulekit.database.counting.relation import Relation
from rulekit.errors import OptionError
from rulekit.learning.validation.periods import HOUR, Periods, periods_of
from rulekit.options import Options

MAX_TIMES = 200_000  # distinct values that are fetched; more numbers than this are fetched by ranges


def periods_in(relation: Relation, field: Field, options: Options) -> tuple[Periods, str]:
    """The periods, and the SQL of a row's period."""
    name, engine = field.stored.name, relation.engine
    found = _times(relation.where(f"{field.alias} IS NOT NULL"), field)
    if len(found) > MAX_TIMES:
        raise OptionError(
            f"time has more than {MAX_TIMES:,} distinct values in {name!r}. Convert it to dates."
        )
    if not len(found):
        raise OptionError(f"{name!r} has no values, so it cannot be the time. Choose another.")
    frame = pd.DataFrame({name: field.series(found[0]), name + "_": 0})
    order = options.ordered if isinstance(options.ordered, Mapping) else {}
    ordered = {name: order[name]} if name in order else None
    column, values, _ = make_table(frame, name + "_", time=name, ordered=ordered).carried[name]
    times = values // HOUR * HOUR if column.type == "datetime" and not column.categories else values
    distinct, numbers = np.unique(times, return_inverse=True)
    periods = periods_of(column, distinct, np.bincount(numbers, found[1].to_numpy(np.int64)).astype(np.int64))

    own = np.searchsorted(periods.starts[1:], values, "right")
    x = field.scalar()
    if column.categories is not None or field.stored.type == "text":
        members = (
            ", ".join(map(engine.literal, found[0][own == p].tolist())) for p in range(periods.undated)
        )
        arms = [f"WHEN {x} IN ({listed}) THEN {p}" for p, listed in enumerate(members)]
    else:
        firsts = [min(found[0][own == p].tolist()) for p in range(periods.undated)]
        arms = [
            f"WHEN {x} >= {engine.literal(first)} THEN {p}" for p, first in reversed(list(enumerate(firsts)))
        ]
    return periods, f"(CASE {' '.join(arms)} ELSE {periods.undated} END)"


def _times(relation: Relation, field: Field) -> pd.DataFrame:
    """The least value and the rows of each distinct time, or of each hour, or of each narrow range of numbers."""
    x, engine = field.scalar(), relation.engine

    def grouped_by(key: str) -> pd.DataFrame:
        rows = f"SELECT r.*, {x} AS t, {key} AS k FROM ({relation.sql}) r"
        return engine.frame(
            f"SELECT MIN(t), {relation.total} FROM ({rows}) r GROUP BY k LIMIT {MAX_TIMES + 1}", 2
        )

    found = grouped_by(
        f"FLOOR({x} / {engine.literal(float(HOUR))})" if field.stored.type == "datetime" else x
    )
    if len(found) > MAX_TIMES and field.stored.type in ("integer", "number"):
        low, high = (
            engine.frame(f"SELECT MIN({x}), MAX({x}) FROM ({relation.sql}) r", 2).iloc[0].astype(float)
        )
        found = grouped_by(f"FLOOR({x} / {engine.literal((high - low) / (MAX_TIMES - 2))})")
    return found
