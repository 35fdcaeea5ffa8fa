"""A table's columns as queries see them: cast once to the few types that rules know."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, cast

import numpy as np
import pandas as pd

from rulekit.data.values import missing_values
from rulekit.database.counting.engines import Engine
from rulekit.export.sql import Operand, quote_name
from rulekit.model.columns import Column, ValueType
from rulekit.model.notation import Notation, single_bound

# By the engine's name for a type; the first match counts. Any other type, such as an enum, is text.
_TYPES = {
    r"enum\(.*\)": "text",
    r".*\]|(array|map|struct|union|interval|json|variant|geo|blob|bytea|binary|bit|record|money|vector)\b.*"
    r"|jsonb|geometry.*|geography.*|point|polygon|hstore|xml|tsvector|.*range": None,
    r"boolean": "boolean",
    r"u?(tinyint|smallint|integer)|int|bigint": "integer",
    r"real|float|double.*|numeric|decimal.*|ubigint|u?hugeint": "number",
    r"date": "date",
    r"timestamp.*": "datetime",
}


def value_type(engine_type: str) -> ValueType | None:
    """None for a type that rules cannot test."""
    found = (kind for pattern, kind in _TYPES.items() if re.fullmatch(pattern, engine_type, re.DOTALL))
    return cast(ValueType | None, next(found, "text"))


def stored_column(name: str, engine_type: str, missing: tuple[str, ...]) -> Column | None:
    """None for a type that rules cannot test. `missing` holds the column's codes for missing."""
    if (kind := value_type(engine_type)) is None:
        return None
    zoned = kind == "datetime" and engine_type.endswith("with time zone")
    precision: Any = "single" if engine_type in ("real", "float") else "double"
    return Column(name, kind, zoned=zoned, notation=Notation(missing=missing, precision=precision))


@dataclass(frozen=True)
class Field:
    """`stored` has the engine's type. As in memory, the values may show that doubles are whole numbers, or
    that times are dates, so the Column that is learned can differ."""

    engine: Engine
    stored: Column
    alias: str

    @property
    def cast(self) -> str:
        """The value, from a table called s.

        NaN and the codes for missing among numbers and dates are NULL, and times stay within Python's years.
        """
        dialect, column = self.engine.database.dialect, self.stored
        x = Operand(column, f"s.{quote_name(column.name, dialect)}", dialect).value
        for code in missing_values(column):
            x = f"NULLIF({x}, {self.engine.literal(self.as_stored(code))})"
        if column.type == "number":
            return f"NULLIF({x}, {dialect.number.format(x=self.engine.literal('NaN'))})"
        if column.type not in ("date", "datetime"):
            return x
        ends = (date.min, date.max) if column.type == "date" else (datetime.min, datetime.max)
        first, last = (self.engine.literal(column.from_scalar(column.to_scalar(end))) for end in ends)
        return f"CASE WHEN {x} < {first} THEN {first} WHEN {x} > {last} THEN {last} ELSE {x} END"

    @property
    def is_single(self) -> bool:
        """A float32 is read as the decimal that it prints as, and a query sees it widened bit for bit."""
        return self.stored.notation.precision == "single"

    def as_stored(self, value: Any) -> Any:
        """What a query must compare the column with to find a value."""
        return float(np.float32(value)) if self.is_single else value

    def bounds(self, cuts: np.ndarray) -> np.ndarray:
        """Likewise for thresholds."""
        return np.array([single_bound(float(cut)) for cut in cuts]) if self.is_single else cuts

    def scalar(self, column: Column | None = None) -> str:
        """The value on the scale of `Vector.values`, or as it is if it is text."""
        kind = self.stored.type if column is None or self.is_single else column.type
        if kind == "date":
            return f"CAST({self.engine.days.format(x=f'CAST({self.alias} AS DATE)')} AS BIGINT)"
        if kind == "datetime":
            return self.engine.micros.format(x=self.alias)
        if kind == "boolean":
            return f"CAST(CAST({self.alias} AS INT) AS BIGINT)"
        return f"CAST({self.alias} AS BIGINT)" if kind == "integer" else self.alias

    def series(self, scalars: pd.Series) -> pd.Series:
        """Fetched scalars as the column that pandas would hold."""
        kind = self.stored.type
        if kind == "text":
            return scalars.astype(object).reset_index(drop=True)
        if kind == "number":
            return pd.Series(scalars.to_numpy(np.float32 if self.is_single else np.float64, na_value=np.nan))
        whole, missing = scalars.to_numpy(np.int64, na_value=0), scalars.isna().to_numpy()
        if kind == "integer":
            return pd.Series(pd.arrays.IntegerArray(whole, missing))
        if kind == "boolean":
            return pd.Series(pd.arrays.BooleanArray(whole > 0, missing))
        times = whole.astype("datetime64[D]" if kind == "date" else "datetime64[us]").astype("datetime64[us]")
        series = pd.Series(times).mask(missing)
        return series.dt.tz_localize("UTC") if self.stored.zoned else series
