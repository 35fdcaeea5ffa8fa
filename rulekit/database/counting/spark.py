"""Counting a level on Spark.

A GROUP BY would bin and hash every cell again at each level, which Spark does slowly. So the rows are turned
into slots once and cached, as MLlib does, and the executors count those into dense arrays.
"""

from collections import defaultdict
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
_PACKS = "slots binary, weights binary, bytes long"
_COUNTS = "keys binary, sums binary, partitions long"

cloudpickle.register_pickle_by_value(executors)


class SparkCounter(Counter):
    partitions: int | None = None  # known after the first count

    @cached_property
    def _packs(self) -> Any:
        relation, engine = self.relation, self.relation.engine
        arrays: dict[str, list[str]] = defaultdict(list)
        items = []
        for sql, cuts in [*((slots.scalar or slots.sql, slots.cuts) for slots in self.columns), ("y", None)]:
            name = "doubles" if cuts is not None and cuts.dtype.kind == "f" else "wholes"
            items.append(executors.Item(name, len(arrays[name]), cuts))
            arrays[name].append(sql)
        named = [f"array({', '.join(own)}) AS {name}" for name, own in arrays.items()]
        if relation.counted or self.weight:
            named.append(f"CAST({relation.n} * {self.weight or 1} AS DOUBLE) AS weight")
        rows = engine.database.connection.sql(f"SELECT {', '.join(named)} FROM ({relation.sql}) r")
        engine.held.close()  # one tree grows at a time
        packs = rows.mapInArrow(partial(executors.pack_rows, items=items), _PACKS)
        # Serverless compute refuses to cache, so there each level bins the rows anew.
        with suppress(PySparkException):
            engine.held.callback(packs.persist().unpersist)
        return packs

    def cells(self, nodes: Sequence[Node]) -> LevelCounts:
        n_classes = len(self.scales)
        size = self.n_slots * n_classes
        routes, wanted = self._routes(nodes)
        count = partial(
            executors.count, routes=routes, wanted=wanted, starts=self.starts, n_classes=n_classes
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
                    parent = numbers.get(node.parent, 0)
                    routes.append(executors.Route(parent, node.column, np.asarray(node.parts)))
                    numbers[node] = len(routes)
        return routes, [numbers.get(node, 0) for node in nodes]
