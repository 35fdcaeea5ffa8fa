"""Applying rules inside an engine, which returns only counts. Any dialect of the exporter will do."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulekit.analysis.batches import tally_file, unfit
from rulekit.analysis.evaluate import Evaluation, evaluation_of
from rulekit.analysis.recount import together
from rulekit.analysis.request import Request, number_column
from rulekit.analysis.tally import ROWS, SQUARED_WEIGHTS, WEIGHTS, Sum, Tally
from rulekit.data.conform import absent
from rulekit.database.connect.drivers import Database
from rulekit.database.connect.opening import opened
from rulekit.database.connect.table import File, as_table
from rulekit.errors import DataError
from rulekit.export.sql import Operand, quote_name
from rulekit.export.sql.names import identity
from rulekit.export.sql.quoting import number
from rulekit.io.options import Reading
from rulekit.model.columns import Column, Vector
from rulekit.model.counts import Labelled, RuleCounts, count_rules
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import Condition, RuleSet

RULES_PER_QUERY = 250  # Spark plans a CASE of 1,000 rules, and runs out of memory on 5,000
COLUMNS_PER_QUERY = 3  # their bins are crossed, which gives a few thousand rows at most
TESTS_PER_WORD = 30  # so that a word fits any engine's plain integer


def deciders(ruleset: RuleSet, operands: Mapping[str, Operand]) -> Iterator[str]:
    """Expressions that between them give each row the position of its rule once, and otherwise -1.

    The default's rows are those left over. Rules that exclude each other can be counted a few at a time.
    """
    rules = list(enumerate(ruleset.rules))
    size = RULES_PER_QUERY if ruleset.exclusive else max(len(rules), 1)
    if not rules:
        yield "-1"
    for first in range(0, len(rules), size):
        arms = (
            f"WHEN {' AND '.join(operands[c.column].test(c) for c in rule.conditions) or '1 = 1'} THEN {at}"
            for at, rule in rules[first : first + size]
        )
        yield f"CASE {' '.join(arms)} ELSE -1 END"


def evaluate_table(ruleset: RuleSet, table: Any, request: Request) -> Evaluation:
    """`RuleSet.evaluate` for a SqlTable or a Spark DataFrame."""
    return evaluation_of(_tally(ruleset, table, request), partial(_count_conditions, ruleset, table, request))


def _tally(ruleset: RuleSet, table: Any, request: Request, with_columns: bool = True) -> Tally:
    """One pass over a file is enough, so it is read in batches and never copied into an engine."""
    if isinstance(file := as_table(table).connection, File):
        return tally_file(ruleset, file.path, request, Reading.of(dict(file.reading))).tally
    with opened(as_table(table)) as found:
        counter = _Counter(ruleset, found.database, found.source, request)
        counter.count_rules()
        if with_columns:
            counter.count_columns(list(counter.tally.edges))
    return counter.tally


def _count_conditions(ruleset: RuleSet, table: Any, request: Request) -> RuleCounts:
    request = replace(request, by=None)
    if isinstance(file := as_table(table).connection, File):
        reading = Reading.of({**file.reading, "notify": lambda notice: None})  # each was told the first time
        details = tally_file(ruleset, file.path, request, reading, recount=True).details
    else:
        with opened(as_table(table)) as found:
            details = _Counter(ruleset, found.database, found.source, request).count_conditions()
    if details is None:
        raise DataError("The table has no rows to count.")
    return details


class _Grouped(NamedTuple):
    """Some rows of a result."""

    groups: np.ndarray  # the number of each one's key in `by`
    keys: list[pd.Series]
    rows: np.ndarray
    sums: list[np.ndarray]


class _Counter:
    def __init__(self, ruleset: RuleSet, database: Database, source: str, request: Request) -> None:
        self.ruleset, self.database, self.source, self.dialect = ruleset, database, source, database.dialect
        types = database.column_types(source)
        self.cells: dict[str, str] = {}  # by the rules' name: the SQL that refers to the column
        self.types: dict[str, str] = {}
        for column in request.wanted(ruleset):
            if (name := self._find(request.name_in_data(column.name), list(types))) is not None:
                self.cells[column.name] = f"s.{quote_name(name, self.dialect)}"
                self.types[column.name] = types[name]
            elif column in ruleset.used_columns:
                raise absent(request.name_in_data(column.name), types)
        self.request = request.settled(ruleset, self.cells, types)
        self.tally = Tally(ruleset, self.request)
        self.operands = {column.name: self._operand(column) for column in ruleset.used_columns}
        frequency = self.request.frequency
        self.times = self._rounded_up(self._number(frequency)) if frequency else "1"

    def _find(self, name: str, present: Sequence[str]) -> str | None:
        """A table that was created without quoted names has them all in one letter case."""
        same = [other for other in present if identity(other, self.dialect) == identity(name, self.dialect)]
        return next(iter(same or [other for other in present if other in (name.upper(), name.lower())]), None)

    def _operand(self, column: Column) -> Operand:
        return Operand(column, self.cells[column.name], self.dialect)

    def _number(self, name: str) -> str:
        """NULL where it has no value."""
        return self._operand(number_column(self.ruleset, name)).read()

    def _rounded_up(self, x: str) -> str:
        """Not every engine has CEIL."""
        floor = f"CAST({x} AS INTEGER)" if self.dialect.untyped else f"FLOOR({x})"
        return f"({floor} + CASE WHEN {x} > {floor} THEN 1 ELSE 0 END)"

    def _group(self) -> str:
        """Times are cut to days here, in UTC if they have a zone. Days are gathered into months afterwards."""
        if not (name := self.request.by):
            return "0"
        x, learned = self.cells[name], self.ruleset.by_name.get(name)
        if re.match(r"timestamp(tz| with )", self.types[name]):
            return self.dialect.date.format(x=f"({self.database.exactly(x, self.types[name], zoned=True)})")
        if learned and learned.type in ("date", "datetime") and not learned.zoned:
            return self._operand(replace(learned, type="date")).read()
        if self.dialect.untyped:
            day = f"iif({x} GLOB '*:[0-9][0-9]*[-+][0-9][0-9]*', {x}, substr({x}, 1, 10))"
            return f"iif({x} GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*', {day}, {x})"
        if re.search(r"date|timestamp", self.types[name]) and "enum" not in self.types[name]:
            return self.dialect.date.format(x=x)
        return self.database.exactly(x, self.types[name])

    def _grouped(
        self,
        keys: Sequence[str],
        values: Sequence[str] = (),
        where: str = "1 = 1",
        unread: Sequence[str] = (),
    ) -> Iterator[_Grouped]:
        """The rows, and the sum of each value, per group and key. `unread` are keys that are not fetched."""
        items = [self._group(), *keys, *unread, self.times, *values]
        names = [f"rulekit_{at}" for at in range(len(items))]
        times, *summed = names[-len(values) - 1 :]
        inner = ", ".join(f"{item} AS {name}" for item, name in zip(items, names, strict=True))
        sums = [f"SUM({times})", *(f"SUM({times} * {name})" for name in summed)]
        sql = (
            f"SELECT {', '.join([*names[: len(keys) + 1], *sums])} "
            f"FROM (SELECT {inner} FROM {self.source} s WHERE {where}) r "
            f"GROUP BY {', '.join(names[: -len(values) - 1])}"
        )
        with closing(self.database.frames(sql)) as frames:
            for frame in frames:
                group, *found = (series for _, series in frame.items())
                rows, *totals = (series.to_numpy(np.float64, na_value=0) for series in found[len(keys) :])
                groups = self.tally.keys(_decoded(group) if self.request.by else None, len(frame))
                yield _Grouped(groups, found[: len(keys)], rows, totals)

    def count_rules(self) -> None:
        sums, faults = self._sums(), self._faults()
        self._refuse(faults)
        other_classes = False
        for query, position in enumerate(deciders(self.ruleset, self.operands)):
            for groups, keys, rows, totals in self._grouped([position, self._label()], list(sums.values())):
                positions, classes = (key.to_numpy(np.int64) for key in keys)
                other_classes |= bool((classes == len(self.ruleset.classes)).any())
                for name, values in zip([ROWS, *sums], [rows, *totals], strict=True):
                    if query:  # the first query left these rules' rows to the default
                        values = np.where(positions >= 0, values, 0)
                        self.tally.add_cells(name, groups, np.full_like(positions, -1), classes, -values)
                    self.tally.add_cells(name, groups, positions, classes, values)
        if other_classes:
            self._count_unknown(self.ruleset.target)

    def _sums(self) -> dict[Sum, str]:
        sums: dict[Sum, str] = {}
        factors = [self._number(self.request.weights)] if self.request.weights else []
        if self.request.frequency:  # a fraction of a row is a whole row with less weight
            x = self._number(self.request.frequency)
            factors.append(f"CASE WHEN {x} < {self.times} THEN {x} / {self.times} ELSE 1 END")
        if factors:
            weight = " * ".join(f"({factor})" for factor in factors)
            sums |= {WEIGHTS: weight, SQUARED_WEIGHTS: f"({weight}) * ({weight})"}
        for name in self.request.amounts or ():
            amount = self._number(name)
            finite = f"ABS({amount}) < {number(1e308, self.dialect)}"
            sums[Sum("sum", name)] = f"CASE WHEN {finite} THEN {amount} ELSE 0 END"
            sums[Sum("count", name)] = f"CASE WHEN {finite} THEN 1 ELSE 0 END"
        return sums

    def _faults(self) -> list["_Fault"]:
        request, target, faults = self.request, self.ruleset.target, []
        numbers = filter(None, (request.weights, request.frequency, *(request.amounts or ())))
        columns = [*self.ruleset.used_columns, *(number_column(self.ruleset, name) for name in numbers)]
        if target.name in self.cells:
            columns.append(target if target.above is None else number_column(self.ruleset, target.name))
        for column in columns:
            if test := self._operand(column).unreadable:
                faults.append(_Fault(f"CASE WHEN {test} THEN 1 ELSE 0 END", column, False))
        for name in filter(None, (request.weights, request.frequency)):
            x = self._number(name)
            fit = f"{x} >= 0 AND {x} < {number(1e308, self.dialect)}"
            faults.append(_Fault(f"CASE WHEN {fit} THEN 0 ELSE 1 END", Column(name, "number"), True))
        return faults

    def _refuse(self, faults: Sequence["_Fault"]) -> None:
        if not faults:
            return
        (found,) = self.database.rows(
            f"SELECT {', '.join(f'SUM({f.sql})' for f in faults)} FROM {self.source} s"
        )
        for (_, column, is_multiple), rows in zip(faults, found, strict=True):
            if rows and is_multiple:
                raise unfit(column.name, f"something else in {int(rows):,} of them")
            if rows:
                raise DataError(
                    f"In {int(rows):,} of the rows, {column.name!r} holds text that {self.dialect.title} would "
                    f"misread as a value of type {column.type}. Convert the column."
                )

    def _label(self) -> str:
        """Each row's class; then one number for any other class, and one for none."""
        target, n_classes = self.ruleset.target, len(self.ruleset.classes)
        if target.name not in self.cells:
            return str(n_classes + 1)
        if target.above is None:
            operand = self._operand(target)
            tests = [Predicate(target.name, "in", None, (label,)) for label in self.ruleset.classes]
        else:
            operand = self._operand(number_column(self.ruleset, target.name))
            tests = [
                Predicate(target.name, ">" if label else "<=", target.above) for label in self.ruleset.classes
            ]
        arms = " ".join(f"WHEN {operand.test(test)} THEN {at}" for at, test in enumerate(tests))
        missing = operand.test(Predicate(target.name, "is missing"))
        return f"CASE WHEN {missing} THEN {n_classes + 1} {arms} ELSE {n_classes} END"

    def count_columns(self, names: Sequence[str]) -> None:
        unknown = set()
        for first in range(0, len(names), COLUMNS_PER_QUERY):
            own = names[first : first + COLUMNS_PER_QUERY]
            for groups, keys, rows, _ in self._grouped([self._bin(name) for name in own]):
                for name, key in zip(own, keys, strict=True):
                    bins = key.to_numpy(np.int64)
                    if (bins < 0).any():
                        unknown.add(name)
                    self.tally.add_bins(
                        name, groups, np.where(bins < 0, len(self.tally.edges[name]), bins), rows
                    )
        for name in names:
            if name in unknown:
                self._count_unknown(self.ruleset.by_name[name])

    def _bin(self, name: str) -> str:
        """As model.distribution.bins_of gives it, but -1 for a value that is none of the categories."""
        column, edges = self.ruleset.by_name[name], self.tally.edges[name]
        operand = self._operand(replace(column, special=()))  # a special code falls in a bin like any number
        arms = {len(edges) + 1: Predicate(name, "is missing")}
        if column.categories is None:
            arms |= {at: Predicate(name, "<=", edge) for at, edge in enumerate(edges)}
        else:
            arms |= {at: Predicate(name, "in", None, (e,)) for at, e in enumerate(edges) if e in column.codes}
            arms[-1] = Predicate(name, "not in", None, column.categories)
        whens = " ".join(f"WHEN {operand.test(test)} THEN {at}" for at, test in arms.items())
        return f"CASE {whens} ELSE {len(edges)} END"

    def _count_unknown(self, column: Column) -> None:
        """The cell's own text is fetched. What the engine compares may be bytes in an encoding of its own."""
        operand = self._operand(column)
        unknown = operand.test(Predicate(column.name, "not in", None, column.categories or ()))
        cell = self.database.exactly(operand.sql, self.types[column.name])
        for groups, (cells,), rows, _ in self._grouped([cell], where=unknown, unread=[operand.value]):
            self.tally.add_unknown(column, groups, _decoded(cells), rows)

    def count_conditions(self) -> RuleCounts | None:
        """The rows are grouped by which tests they pass, a bit for each, and those groups are counted in memory."""
        rules, target = self.ruleset.rules, self.ruleset.target
        tests = {test.key: test for rule in rules for test in rule.conditions}
        flags = {key: Column(str(at), "integer") for at, key in enumerate(tests)}
        on_flags = [
            replace(
                rule, conditions=tuple(Condition(flags[test.key].name, ">", 0) for test in rule.conditions)
            )
            for rule in rules
        ]
        bits = [
            f"CASE WHEN {self.operands[test.column].test(test)} THEN {1 << at % TESTS_PER_WORD} ELSE 0 END"
            for at, test in enumerate(tests.values())
        ]
        words = [" + ".join(bits[at : at + TESTS_PER_WORD]) for at in range(0, len(bits), TESTS_PER_WORD)]
        details = None
        for _, keys, rows, _ in self._grouped([self._label(), *words]):
            classes, *found = (key.to_numpy(np.int64) for key in keys)
            known = classes < len(self.ruleset.classes)
            vectors = {
                flag.name: Vector(flag, found[at // TESTS_PER_WORD][known] >> at % TESTS_PER_WORD & 1, None)
                for at, flag in enumerate(flags.values())
            }
            labelled = Labelled(vectors, Vector(target, classes[known], None), frequency=rows[known])
            details = together(rules, details, count_rules(on_flags, labelled))
        return details


class _Fault(NamedTuple):
    sql: str  # 1 for a row that has it
    column: Column
    is_multiple: bool  # it is about a weight or a frequency, and not about text that the engine would misread


def _decoded(cells: pd.Series) -> pd.Series:
    """Some drivers give a binary or fixed-width column as bytes."""
    if cells.dtype != object:
        return cells
    return cells.map(lambda cell: cell.decode(errors="replace") if isinstance(cell, bytes) else cell)
