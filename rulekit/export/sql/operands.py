"""Expressions in SQL: the tests of a value that `cells` has read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from rulekit.export.expression import NO_VALUE, Compare, Expression, Test, express
from rulekit.export.sql.cells import Reader
from rulekit.export.sql.dialect import Dialect
from rulekit.export.sql.quoting import listing, literal
from rulekit.model.columns import Column, Value
from rulekit.model.predicates import Predicate


@dataclass(frozen=True)
class Operand:
    """A column of the rules, and the SQL that refers to it.

    A test is true where a row passes, and false or NULL where it does not: negate it by CASE, not by NOT.
    Unless `is_read`, a query that holds tests must also stop at any row that is `unreadable`.
    """

    column: Column
    sql: str
    dialect: Dialect
    is_read: bool = False  # `sql` is what `read` gave for the cell, and not the cell itself

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.column, self.sql, self.dialect)

    @property
    def value(self) -> str:
        """The column in the type that the rules give it, with nothing else done to it."""
        return self.reader.cast

    @property
    def unreadable(self) -> str | None:
        return None if self.is_read else self.reader.unreadable

    def read(self, cited: Sequence[Value] = ()) -> str:
        """The cell's value, or NULL if it is missing, ready to be compared with any of the cited values.

        It stops the query at text that it cannot read, unless that is left to `unreadable`.
        """
        value = self.reader.read(cited, thorough=True)
        if known := self.reader.known_spellings:
            arms = [f"WHEN {self._text(text)} THEN {self._text(key)}" for text, key in known.items()]
            lines = [" ".join(arms[at : at + 3]) for at in range(0, len(arms), 3)]
            return "\n  ".join([f"CASE {self.reader.text}", *lines, f"ELSE {value}"]) + "\nEND"
        if not self.reader.can_be_thorough(cited) and (unreadable := self.unreadable):
            return f"CASE WHEN {self.refusal(unreadable)} THEN NULL ELSE {value} END"
        return value

    def refusal(self, unreadable: str) -> str:
        """A test that is never true, and that stops the query at an unreadable cell."""
        return f"CASE WHEN {unreadable}\n  THEN {self.reader.stop} END = 0"

    def test(self, *conditions: Predicate) -> str:
        """Conditions on this column that must all hold."""
        expression = express(conditions, self.column)
        if not expression.tests:
            return "1 = 1" if expression.passes_missing else f"{self._value(())} IS NOT NULL"
        if expression.tests == (NO_VALUE,):
            return f"{self._value(())} IS NULL" if expression.passes_missing else "1 = 0"
        value = self._value(cited_by([expression]))
        passes = " AND ".join(self._test(test, value) for test in expression.tests)
        if expression.passes_missing and (self.is_read or not self.dialect.has_truth_values):
            passes = f"({passes} OR {value} IS NULL)"
        elif expression.passes_missing:
            passes = f"COALESCE({passes}, {literal(True, self.dialect)})"  # a test of a missing value is NULL
        return passes if self.is_read else self._known_first(expression, passes)

    def _value(self, cited: Sequence[Value]) -> str:
        return self.sql if self.is_read else self.reader.read(cited)

    def _test(self, test: Test, value: str) -> str:
        if isinstance(test, Compare):
            return f"{value} {test.op} {self.reader.item(test.threshold)}"
        return self._listed(value, test.values, test.negated)

    def _known_first(self, expression: Expression, sql: str) -> str:
        """Let only a spelling that learning never met reach `sql`, which folds it."""
        known, text = self.reader.known_spellings, self.reader.text
        if failing := [spelling for spelling, key in known.items() if not expression.passes(key)]:
            sql = f"{self._listed(text, failing, negated=True)}\n  AND {sql}"
        passing = [spelling for spelling, key in known.items() if expression.passes(key)]
        quick = [self._listed(text, passing)] if passing else []
        if known and expression.passes_missing:
            quick.append(f"{self.sql} IS NULL")
        return f"({' OR '.join([*quick, sql])})" if quick else sql

    def _listed(self, left: str, values: Sequence[Value], negated: bool = False) -> str:
        items = [self.reader.item(value) for value in values]
        if len(items) == 1:
            return f"{left} {'<>' if negated else '='} {items[0]}"
        size = int(min(len(items), self.dialect.list_limit))
        word = "NOT IN" if negated else "IN"
        lists = [f"{left} {word} ({listing(items[at : at + size])})" for at in range(0, len(items), size)]
        return lists[0] if len(lists) == 1 else f"({(' AND ' if negated else ' OR ').join(lists)})"

    def _text(self, text: str) -> str:
        return literal(text, self.dialect)


def cited_by(expressions: Iterable[Expression]) -> list[Value]:
    """The values that these compare a cell with."""
    cited: dict[Value, None] = {}
    for expression in expressions:
        for test in expression.tests:
            cited.update(dict.fromkeys([test.threshold] if isinstance(test, Compare) else test.values))
    return list(cited)
