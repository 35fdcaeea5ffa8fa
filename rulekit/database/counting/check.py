"""Applying rules inside an engine, which returns only counts. Any dialect of the exporter will do."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from rulekit.analysis.evaluate import Evaluation, from_counts
from rulekit.data.conform import absent
from rulekit.database.connect.drivers import Database
from rulekit.database.connect.opening import opened
from rulekit.database.connect.table import as_table
from rulekit.errors import DataError
from rulekit.export.sql import Operand, quote_name
from rulekit.export.sql.names import identity
from rulekit.model.columns import Value, format_value
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import RuleSet

RULES_PER_QUERY = 250  # Spark plans a CASE of 1,000 rules, and runs out of memory on 5,000
LISTED_NEW = 1000  # per column: the commonest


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


def evaluate_table(ruleset: RuleSet, table: Any) -> Evaluation:
    """`RuleSet.evaluate` for a SqlTable or a Spark DataFrame."""
    counts, met = _count(ruleset, table)
    return from_counts(ruleset, counts.tolist(), met)


def count_test(ruleset: RuleSet, table: Any) -> np.ndarray:
    """A test table's rows per rule (the default last) and class."""
    counts, met = _count(ruleset, table)
    name = ruleset.target.name
    if strange := counts[:, -2].sum():
        raise DataError(
            f"{strange:,} test rows have a class that no learning row has, such as "
            f"{format_value(next(iter(met[name])))!r}. Correct those rows or leave them out."
        )
    if not counts[:, :-2].any():
        raise DataError(f"No test row has a value in {name!r}. Give rows whose class is known.")
    return counts[:, :-2]


def _count(ruleset: RuleSet, table: Any) -> tuple[np.ndarray, dict[str, dict[Value, int]]]:
    """Rows per rule and class, then any other class, then none; and the categories never seen in learning."""
    target, n_classes = ruleset.target, len(ruleset.classes)
    with opened(as_table(table), known=(*ruleset.used_columns, target)) as (database, source, _):
        dialect, types = database.dialect, database.column_types(source)
        present = {identity(name, dialect): name for name in types}
        operands = {}
        for column in (*ruleset.used_columns, target):
            if name := present.get(identity(column.name, dialect)):
                operands[column.name] = Operand(column, f"s.{quote_name(name, dialect)}", dialect)
            elif column is not target:
                raise absent(column.name, types)
        label = _label(operands[target.name]) if target.name in operands else str(n_classes + 1)
        coded = [operand for operand in operands.values() if operand.column.categories is not None]
        flags = [f"CASE WHEN {_is_new(operand)} THEN 1 ELSE 0 END" for operand in coded]
        flags += [f"CASE WHEN {test} THEN 1 ELSE 0 END" for o in operands.values() if (test := o.unreadable)]

        counts = np.zeros((len(ruleset.all_rules), n_classes + 2), np.int64)
        for position in deciders(ruleset, operands):
            items = ", ".join(f"{sql} AS k{at}" for at, sql in enumerate([position, label, *flags]))
            sums = "".join(f", SUM(k{at + 2})" for at in range(len(flags)))
            found = database.rows(
                f"SELECT k0, k1, COUNT(*){sums} FROM (SELECT {items} FROM {source} s) r GROUP BY k0, k1"
            )
            rows = np.array(found, object).astype(np.int64).reshape(-1, len(flags) + 3)
            np.add.at(counts, (rows[:, 0], rows[:, 1]), rows[:, 2])
        counts[-1] = np.bincount(rows[:, 1], rows[:, 2], n_classes + 2) - counts[:-1].sum(0)
        flagged = rows[:, 3:].sum(0).tolist()
        for operand, n in zip(
            (o for o in operands.values() if o.unreadable), flagged[len(coded) :], strict=True
        ):
            if n:
                raise DataError(
                    f"In {n:,} of the rows, {operand.column.name!r} holds text that {dialect.title} would "
                    f"misread as a value of type {operand.column.type}. Convert the column."
                )
        met = {
            o.column.name: _new_categories(database, source, o)
            for o, n in zip(coded, flagged, strict=False)
            if n
        }
    return counts, met


def _label(target: Operand) -> str:
    column, n_classes = target.column, len(target.column.categories or ())
    tests = [Predicate(column.name, "in", None, (label,)) for label in column.categories or ()]
    arms = " ".join(f"WHEN {target.test(test)} THEN {at}" for at, test in enumerate(tests))
    missing = target.test(Predicate(column.name, "is missing"))
    return f"CASE WHEN {missing} THEN {n_classes + 1} {arms} ELSE {n_classes} END"


def _is_new(operand: Operand) -> str:
    return operand.test(Predicate(operand.column.name, "not in", None, operand.column.categories or ()))


def _new_categories(database: Database, source: str, operand: Operand) -> dict[Value, int]:
    values = f"SELECT {operand.value} AS v FROM {source} s WHERE {_is_new(operand)}"
    place = "ROW_NUMBER() OVER (ORDER BY COUNT(*) DESC, v)"  # not every dialect has LIMIT
    ranked = f"SELECT v, COUNT(*) AS n, {place} AS place FROM ({values}) r GROUP BY v"
    found = database.rows(f"SELECT v, n FROM ({ranked}) r WHERE place <= {LISTED_NEW} ORDER BY place")
    # MySQL compares text as bytes.
    return {value.decode() if isinstance(value, bytes) else value: int(rows) for value, rows in found}
