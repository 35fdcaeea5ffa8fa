"""Counting a level on Spark.

A GROUP BY would bin and hash every cell again at each level, which Spark does slowly. So the rows are turned
into slots once and cached, as MLlib does, and the executors count those into dense arrays.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np
from pyspark import cloudpickle
from pyspark.errors import PySparkException

from rulekit.database.connect.drivers import engine_errors
from rulekit.database.counting import executors
from rulekit.database.counting.frontier import Counter, LevelCounts, Node

FAN_IN = 16  # the most partial counts that the driver is sent
_COUNTS = "keys binary, sums binary, partitions long"

cloudpickle.register_pickle_by_value(executors)


class SparkCounter(Counter):
    partitions: int | None = None  # known after the first count

    @cached_property
    def _dtype(self) -> np.dtype:
        return np.min_scalar_type(self.n_slots * len(self.scales))

    @cached_property
    def _packs(self) -> Any:
        relation, engine = self.relation, self.relation.engine
        items = [slots.scalar or slots.sql for slots in self.columns] + ["y"]
        if relation.counted or self.weight:
            items.append(f"CAST({relation.n} * {self.weight or 1} AS DOUBLE)")
        named = ", ".join(f"{item} AS p{at}" for at, item in enumerate(items))
        cuts = [slots.cuts if slots.scalar else None for slots in self.columns]
        pack_rows = partial(
            executors.pack_rows, cuts=cuts, starts=self.starts, n_classes=len(self.scales), dtype=self._dtype
        )
        rows = engine.database.connection.sql(f"SELECT {named} FROM ({relation.sql}) r")
        engine.held.close()  # one tree grows at a time
        packs = rows.mapInArrow(pack_rows, "cells binary, weights binary")
        with suppress(
            PySparkException
        ):  # serverless compute refuses to cache, so each level bins the rows anew
            engine.held.callback(packs.persist().unpersist)
        return packs

    def cells(self, nodes: Sequence[Node]) -> LevelCounts:
        n_classes = len(self.scales)
        size = self.n_slots * n_classes
        routes, wanted = self._routes(nodes)
        count = partial(
            executors.count,
            routes=routes,
            wanted=wanted,
            width=len(self.columns),
            size=size,
            dtype=self._dtype,
        )
        with engine_errors("Spark could not count the rows", ()):
            counts = self._packs.mapInArrow(count, _COUNTS)
            if self.partitions is None or self.partitions > FAN_IN:
                merge = partial(executors.merge, size=len(nodes) * size)
                counts = counts.repartition(FAN_IN if self.partitions else 1).mapInArrow(merge, _COUNTS)
            totals, self.partitions = executors.summed(counts.toArrow().to_batches(), len(nodes) * size)
        keys = np.flatnonzero(totals)
        return LevelCounts(keys // size, keys % size // n_classes, keys % n_classes, totals[keys])

    def _routes(self, nodes: Sequence[Node]) -> tuple[list[executors.Route], list[int]]:
        routes: list[executors.Route] = []
        numbers: dict[Node | None, int] = {}
        for last in nodes:
            for node in reversed(list(last.path())):
                if node not in numbers:
                    first = int(self.starts[node.column]) * len(self.scales)
                    parts = np.repeat(node.parts, len(self.scales))
                    routes.append(executors.Route(numbers.get(node.parent, 0), node.column, first, parts))
                    numbers[node] = len(routes)
        return routes, [numbers.get(node, 0) for node in nodes]
