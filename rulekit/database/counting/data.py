"""A table in an engine, opened for the learner."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from rulekit.database.connect.opening import opened
from rulekit.database.connect.table import MAX_LEVELS, SqlTable, as_table
from rulekit.database.counting.check import deciders
from rulekit.database.counting.engines import HASHES, engine_for
from rulekit.database.counting.periods import periods_in
from rulekit.database.counting.profile import Profile, Profiler
from rulekit.database.counting.relation import Relation
from rulekit.database.counting.rules import RuleCounter
from rulekit.database.counting.source import EngineRows, EngineSource
from rulekit.errors import OptionError
from rulekit.learning.induce import Progress
from rulekit.learning.source import Source
from rulekit.learning.validation.data import Data
from rulekit.learning.validation.draws import group_places, in_share
from rulekit.learning.validation.periods import Periods
from rulekit.learning.validation.together import Rows, Together, find_together
from rulekit.model.counts import RuleCounts
from rulekit.model.ruleset import RuleSet
from rulekit.options import Options

# Up to here, groups are dealt evenly as in memory; more fall evenly enough by their hashes.
LISTED_GROUPS = 2000


@dataclass
class EngineData(EngineRows):
    """The learner's Data."""

    together: Together | None = None
    periods: Periods | None = None
    period: str = ""  # the SQL of a row's period

    @classmethod
    def of(cls, profile: Profile, options: Options, bounds: SqlTable, progress: Progress) -> Self:
        features = [profile.sample[slots.column.name] for slots in profile.slots]
        target = profile.sample[profile.target.name]
        sample = Rows(features, target, profile.aside, profile.notices, float(profile.rates.min()))
        together, relation = find_together(sample, options), profile.relation
        if options.group is not None:
            _check_filled(str(options.group), profile)
        if together is not None:
            relation = _in_groups(together, profile)
            if together.untestable:
                slots = tuple(slots for slots in profile.slots if slots.column.name != together.column)
                profile = replace(profile, slots=slots)
        if options.time is None:
            return cls(profile, relation, bounds, progress, together)
        periods, period = periods_in(relation, profile.fields[str(options.time)], options)
        return cls(profile, relation, bounds, progress, together, periods, period)

    @cached_property
    def units(self) -> int:
        if self.relation.group is None:
            return len(self)
        if self._few_groups is not None:
            return self._few_groups[0].nunique()
        sql = f"SELECT COUNT(DISTINCT {self.relation.group}) FROM ({self.relation.sql}) r"
        return int(self.relation.engine.frame(sql, 1).iloc[0, 0])

    def source(self, options: Options) -> Source:
        return EngineSource(self, options)

    def count(self, rules: RuleSet) -> RuleCounts:
        profile = self.profile
        counter = RuleCounter(
            self.relation, profile.target, profile.operands, profile.weight, profile.amounts
        )
        return counter.count(rules.rules, detail=False, exclusive=rules.exclusive)

    def count_by_period(self, rules: RuleSet) -> np.ndarray:
        assert self.periods is not None
        n_periods = self.periods.undated + 1
        counts = np.zeros((n_periods, len(rules.all_rules), len(self.totals)), np.int64)
        for position in deciders(rules, self.profile.operands):
            keys, rows = self.relation.sums(["k1 >= 0"], [self.period, position, "y"])
            np.add.at(counts, tuple(keys.T), rows[:, 0])
        counts[:, -1] = self.tally(self.period, n_periods) - counts.sum(1)
        return counts

    def fold(self, fold: int, folds: int, seed: int) -> tuple[Self, Self]:
        if self.relation.group is None:
            size = self.relation.engine.literal(float(folds))
            parts = self.relation.divide(
                lambda r: f"FLOOR(({r} + {folds - 1 - fold}) / {size})", len(self), seed
            )
        else:
            parts = self._divide_groups(lambda places: places % folds == fold, f"% {folds} = {fold}", seed)
        kept, held = (replace(self, relation=part, progress=lambda stage: None) for part in parts)
        return kept, held

    def hold_out(self, share: float, seed: int) -> tuple[Self, Self]:
        if self.relation.group is None:
            times, half = map(self.relation.engine.literal, (float(share), 0.5))
            parts = self.relation.divide(lambda r: f"FLOOR({r} * {times} + {half})", len(self), seed)
        else:
            parts = self._divide_groups(
                lambda places: in_share(places, share), f"< {int(share * HASHES)}", seed
            )
        kept, held = (replace(self, relation=part) for part in parts)
        return kept, held

    def during(self, periods: Sequence[int]) -> Self:
        return replace(
            self, relation=self.relation.where(f"{self.period} IN ({', '.join(map(str, periods))})")
        )

    @cached_property
    def _few_groups(self) -> pd.DataFrame | None:
        """The group, the class and the rows of each such pair, unless they are too many."""
        relation = self.relation
        rows = f"SELECT r.*, {relation.group} AS g FROM ({relation.sql}) r"
        sql = f"SELECT g, y, {relation.total} FROM ({rows}) r GROUP BY g, y LIMIT {LISTED_GROUPS + 1}"
        found = relation.engine.frame(sql, 3).astype(np.int64)
        return found if len(found) <= LISTED_GROUPS else None

    def _divide_groups(
        self, by_place: Callable[[np.ndarray], np.ndarray], by_hash: str, seed: int
    ) -> tuple[Relation, Relation]:
        """The groups kept and those held: by their places if they are few, or else by a test of their hashes."""
        relation, group = self.relation, str(self.relation.group)
        if self._few_groups is None:
            held = f"{relation.hash_of([group], seed + 2)} {by_hash}"
        else:
            groups, classes, rows = self._few_groups.to_numpy().T
            chosen = np.unique(groups[by_place(group_places(groups.astype(np.uint64), classes, rows, seed))])
            held = f"{group} IN ({', '.join(map(str, chosen.tolist())) or -1})"
        return relation.where(f"NOT ({held})"), relation.where(held)


def _check_filled(group: str, profile: Profile) -> None:
    missing = profile.aside[group].missing
    if missing is not None and missing.all():  # in the sample, so the table itself is asked
        named = profile.relation.sums([f"{profile.fields[group].alias} IS NOT NULL"])[1]
        if not named.any():
            raise OptionError(f"{group!r} has no values, so it cannot be the group. Choose another.")


def _in_groups(together: Together, profile: Profile) -> Relation:
    relation, target = profile.relation, profile.target.name
    names = together.alike or (*(slots.column.name for slots in profile.slots), target)
    alike = ["y" if name == target else profile.fields[name].alias for name in names]
    group = _group(together, profile, relation.hash_of(alike))
    if not together.gathers:
        return replace(relation, group=group)
    drawn = f"PARTITION BY {', '.join(alike)} ORDER BY {relation.hash_of([group, *alike])}, {group}"
    return replace(relation.adding("home", f"FIRST_VALUE({group}) OVER ({drawn})"), group="home")


def _group(together: Together, profile: Profile, copies: str) -> str:
    """The SQL of a hash that the rows of a group share. A row that names nobody goes with its copies."""
    relation = profile.relation
    if together.column is None:
        return copies
    field = profile.fields[together.column]
    nobody = f"{field.alias} IS NULL"
    if together.filler is not None:
        column = (profile.sample.get(together.column) or profile.aside[together.column]).column
        filler = column.categories[int(together.filler)] if column.categories else together.filler
        nobody += f" OR {field.scalar(column)} = {relation.engine.literal(filler)}"
    return f"(CASE WHEN {nobody} THEN {copies} ELSE {relation.hash_of([field.alias])} END)"


@contextmanager
def engine_data(data: Any, target: Any, options: Options, progress: Progress) -> Iterator[Data]:
    """The rows of a SqlTable or a Spark DataFrame, for the learner, while the connection is open."""
    table = as_table(data)
    if (options.max_depth or 0) > MAX_LEVELS:
        raise OptionError(f"max_depth can be at most {MAX_LEVELS} in a database, not {options.max_depth}.")
    if isinstance(options.cv, list):
        raise OptionError("Rows in a database have no positions, so cv must be a number of folds.")
    with opened(table, progress) as rows:
        engine = engine_for(rows.database)
        with engine.snapshot():
            progress("Reading the table's columns")
            if options.policy or options.first_split is not None:
                options = options.including_tested(rows.database.column_types(rows.source))
            found = Profiler(engine, rows, target, options, table).run()
            yield EngineData.of(found, options, table, progress)
