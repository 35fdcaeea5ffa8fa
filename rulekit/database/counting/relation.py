"""Rows in an engine, and parts of them that are the same in every query.

A part is drawn by a hash of each row's content, since rows have no order and may have no key. Identical rows
hash alike, so where they are common they are grouped, and a part takes its share of each group.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rulekit.database.counting.engines import HASHES, Engine

SKETCH = 256  # buckets of hashes, whose unevenness tells how common duplicates are
SMALL_ROWS = 10_000  # up to here, parts are stratified exactly, at the price of a sort in each query
RARE_SHARE = 0.1  # of a sample, divided among the classes, is each one's least part
MAX_SUMS = 500  # in one query; PostgreSQL selects at most 1,664 items


@dataclass(frozen=True)
class Relation:
    engine: Engine
    sql: str
    columns: tuple[str, ...]
    counted: bool = False  # a column n says how many rows each stands for
    twins: float = 1.0  # about how many rows equal the average row, itself included
    group: str | None = None  # the SQL of a whole number that rows which belong together share

    @property
    def n(self) -> str:
        return "n" if self.counted else "1"

    @property
    def total(self) -> str:
        return "CAST(SUM(n) AS BIGINT)" if self.counted else "COUNT(*)"

    def where(self, condition: str) -> "Relation":
        return replace(self, sql=f"SELECT * FROM ({self.sql}) r WHERE {condition}")

    def adding(self, alias: str, value: str) -> "Relation":
        sql = f"SELECT r.*, {value} AS {alias} FROM ({self.sql}) r"
        return replace(self, sql=sql, columns=(*self.columns, alias))

    def census(self, by: str, limit: int) -> tuple[pd.Series, np.ndarray, "Relation"]:
        """The values of `by`, the rows of each, and this relation with `twins` measured."""
        buckets = (
            f"SELECT v, h, {self.total} AS m FROM (SELECT r.*, {by} AS v, {self._hash(0)} % {SKETCH} AS h "
            f"FROM ({self.sql}) r) r GROUP BY v, h"
        )
        squares = f"SUM(m * {self.engine.literal(1.0)} * m)"
        found = self.engine.frame(
            f"SELECT v, CAST(SUM(m) AS BIGINT), {squares} FROM ({buckets}) b GROUP BY v LIMIT {limit}", 3
        )
        rows = found[1].to_numpy(np.int64)
        # The variance of the buckets' sizes, over their mean (Alon, Matias and Szegedy).
        twins = (found[2].to_numpy(np.float64) - rows * (rows / SKETCH)).sum() / max(rows.sum(), 1)
        return found[0], rows, replace(self, twins=max(float(twins), 1.0))

    def sums(self, conditions: Sequence[str], by: Sequence[str] = ()) -> tuple[np.ndarray, np.ndarray]:
        """For each group, its whole numbers `by` and the rows that pass each condition."""
        keys = [f"k{at}" for at in range(len(by))]
        inner = ", ".join(["r.*", *(f"{value} AS {key}" for value, key in zip(by, keys, strict=True))])
        parts = []
        for first in range(0, len(conditions), MAX_SUMS):
            items = keys + [
                f"CAST(SUM(CASE WHEN {condition} THEN {self.n} ELSE 0 END) AS BIGINT)"
                for condition in conditions[first : first + MAX_SUMS]
            ]
            sql = f"SELECT {', '.join(items)} FROM (SELECT {inner} FROM ({self.sql}) r) r"
            found = self.engine.frame(sql + f" GROUP BY {', '.join(keys)}" * bool(keys), len(items))
            parts.append(found.sort_values(list(found.columns[: len(by)])).to_numpy(np.int64, na_value=0))
        return parts[0][:, : len(by)], np.hstack([part[:, len(by) :] for part in parts])

    def divide(self, upto: Callable[[str], str], rows: int, seed: int) -> tuple["Relation", "Relation"]:
        """The rows kept and those held. `upto(r)` is how many of the first r shuffled rows are held."""
        whole = self._grouped() if self.twins * SMALL_ROWS >= rows else self
        names, start = ", ".join(self.columns), self._hash(seed + 2)
        if rows <= SMALL_ROWS:
            start = f"CAST(SUM(n) OVER (ORDER BY y, {start}, {names}) AS BIGINT) - n"
        placed = f"SELECT r.*, {start} AS place FROM ({whole.sql}) r"
        held = f"CAST({upto(f'(place + {whole.n})')} - {upto('place')} AS BIGINT)"

        def part(n: str) -> Relation:
            counts = f", {n} AS n" * whole.counted
            return replace(whole, sql=f"SELECT {names}{counts} FROM ({placed}) r WHERE {n} > 0")

        return part(f"{whole.n} - {held}"), part(held)

    def sample(self, items: Sequence[str], by: str, values: Sequence[str], rates: np.ndarray) -> pd.DataFrame:
        """`items` for a share of the rows: `rates[i]` of those where `by` is `values[i]`."""
        source, taken = self, self.n
        if rates.min() < 1:
            source = self._grouped() if self.twins > 2 else self
            rate = self.engine.literal(float(rates.min()))
            if (raised := np.flatnonzero(rates > rates.min())).size:
                arms = (
                    f"WHEN {values[at]} THEN {self.engine.literal(rates.item(at))}" for at in raised.tolist()
                )
                rate = f"CASE {by} {' '.join(arms)} ELSE {rate} END"
            chance = f"{self._hash(1)} / {self.engine.literal(float(HASHES))}"
            taken = f"CAST(FLOOR({source.n} * {rate} + {chance}) AS BIGINT)"
        sql = f"SELECT {', '.join(items)}, {taken} FROM ({source.sql}) r WHERE {taken} > 0"
        found = self.engine.frame(sql, len(items) + 1)
        repeats = found[len(items)].to_numpy(np.int64)
        return found.iloc[np.repeat(np.arange(len(found)), repeats), :-1].reset_index(drop=True)

    def _grouped(self) -> "Relation":
        if self.counted:
            return self
        names = ", ".join(self.columns)
        return replace(
            self, sql=f"SELECT {names}, COUNT(*) AS n FROM ({self.sql}) r GROUP BY {names}", counted=True
        )

    def hash_of(self, values: Sequence[str], seed: int = 0) -> str:
        return self.engine.hash.format(seed=seed % HASHES, x=", ".join(values))

    def _hash(self, seed: int) -> str:
        return self.hash_of(self.columns, seed)


def sampling_rates(rows: np.ndarray, size: int) -> np.ndarray:
    """The share to take of each class. A rare class gets more than its share, or it might get no rows."""
    least = RARE_SHARE * size / np.count_nonzero(rows) / np.maximum(rows, 1)
    return np.minimum(np.maximum(size / rows.sum(), least), 1.0)
