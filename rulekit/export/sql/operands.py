"""Expressions in SQL: how an engine reads one column's cells, and the tests of their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time
from decimal import Decimal
from functools import cached_property
from typing import Any

from rulekit.errors import ExportError
from rulekit.export.expression import NO_VALUE, Among, Cell, Compare, Expression, Test, lower
from rulekit.export.sql.dialects import Dialect
from rulekit.export.sql.quoting import literal, number
from rulekit.model.columns import Column, Value
from rulekit.model.predicates import Predicate

FLOAT32_WHOLE = 2**24  # below this a whole number is the same in every numeric type
FLOAT64_WHOLE = 2**53
LAST_SECOND = 2**31 - 1  # of MySQL's TIMESTAMP

# Words that DuckDB's read_csv turns into a BOOLEAN or TIME column, and that both it and PostgreSQL cast.
_BOOLEAN_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y"), "true"),
    **dict.fromkeys(("false", "f", "no", "n"), "false"),
}
_TIME = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", re.ASCII)


@dataclass(frozen=True)
class Operand:
    """A column of the rules, and the SQL that refers to it.

    A test is true where a row passes, and false or NULL where it does not: negate it by CASE, not by NOT.
    """

    column: Column
    sql: str
    dialect: Dialect
    keep_blanks: bool = False  # '' is a value even where an imported file would leave it for an empty cell

    @cached_property
    def cell(self) -> Cell:
        return Cell.of(self.column)

    @cached_property
    def value(self) -> str:
        """The column in the form that compares as Python does."""
        kind = "zoned" if self.cell.type == "datetime" and self.cell.zoned else self.cell.type
        return getattr(self.dialect, kind).format(x=self.sql)

    @cached_property
    def blank_is_missing(self) -> bool:
        return self.dialect.untyped and not self.keep_blanks and "" not in self.column.codes

    def test(self, condition: Predicate, beside: Sequence[Predicate] = ()) -> str:
        """`beside` are conditions that it is joined with by AND. A guard that they make idle is left out."""
        others = [lower(other, self.column) for other in beside]
        return self._render(lower(condition, self.column), others)

    def _render(self, expression: Expression, beside: Sequence[Expression]) -> str:
        is_null = f"{self._nullable} IS NULL"
        is_stray, not_stray = self._stray or ("", "")
        if not expression.tests:
            return "1 = 1" if expression.passes_missing else _all(f"{self._nullable} IS NOT NULL", not_stray)
        if expression.tests == (NO_VALUE,):
            return _any(is_null, is_stray) if expression.passes_missing else "1 = 0"
        passes = _all(*map(self._test, expression.tests))
        if expression.passes_missing:
            return _any(passes, is_null, "" if self._stray_passes(expression) else is_stray)
        bounds = [other for other in beside if not other.passes_missing]
        if not_stray and all(map(self._stray_passes, [expression, *bounds])):
            return f"{passes} AND {not_stray}"
        return passes

    def _test(self, test: Test) -> str:
        return self._comparison(test) if isinstance(test, Compare) else self._membership(test)

    def _stray_passes(self, expression: Expression) -> bool:
        """What the engine makes of a NaN or a blank when no guard stands in its way."""
        if self.cell.is_numeric:
            return expression.passes(self.dialect.nan_compares_as)
        return all(isinstance(test, Among) and test.negated for test in expression.tests)

    @property
    def unreadable(self) -> str | None:
        """Where columns have no types: true for text that holds a value which the engine would misread."""
        x, kind = self.sql, self.cell.type
        if not self.dialect.untyped or kind == "text":
            return None
        if kind == "boolean":
            return f"{self.value} IS NULL AND trim({x}) <> ''"
        if kind in ("integer", "number"):
            return f"CAST({x} AS NUMERIC) <> {x} AND ({x} GLOB '*[0-9]*' OR lower({x}) GLOB '*inf*')"
        return f"{x} GLOB '*[0-9]*' AND ({self.value} IS NULL OR {x} NOT GLOB '[0-9][0-9][0-9][0-9]-*')"

    @cached_property
    def _nullable(self) -> str:
        """A blank becomes NULL on its way to a date, and in SQLite on its way to a boolean."""
        kind = self.cell.type
        converts = kind in ("date", "datetime") or (kind == "boolean" and self.dialect.untyped)
        return self.value if converts else self.sql

    @cached_property
    def _stray(self) -> tuple[str, str] | None:
        """Tests for a missing value that is not NULL, and against it."""
        if self.cell.is_numeric and self.dialect.nan:
            # A whole-number column with gaps is often stored as floats, so it can hold NaN too.
            return self.dialect.nan[0].format(x=self.sql), self.dialect.nan[1].format(x=self.sql)
        if self.cell.type == "text" and self.blank_is_missing:
            return f"length({self.sql}) = 0", f"length({self.sql}) > 0"
        return None

    def _comparison(self, test: Compare) -> str:
        threshold: Any = test.threshold
        if not self.cell.is_numeric:
            return f"{self.value} {test.op} {self._item(threshold)}"
        if self.dialect.bound and (self.cell.type == "integer" or abs(threshold) < FLOAT64_WHOLE):
            return f"{self.sql} {test.op} {self.dialect.bound.format(v=self._item(threshold))}"
        return f"{self._side([threshold])} {test.op} {self._item(threshold)}"

    def _side(self, values: Sequence[Any]) -> str:
        """A whole-number column is compared as it is, unless it might be a float32 that bends the literal."""
        if self.cell.type == "integer" and not self.dialect.untyped:
            largest = max(map(abs, values))
            if largest < FLOAT64_WHOLE and (largest >= FLOAT32_WHOLE or any(value % 1 for value in values)):
                return self.dialect.number.format(x=self.sql)
        return self.value

    def _item(self, value: Any) -> str:
        """A value as it is compared with the column."""
        column, dialect = self.column, self.dialect
        if column.type == "text":
            return dialect.text_item.format(v=literal(value, dialect))
        if self.cell.is_numeric:
            return number(value, dialect)
        if column.type == "datetime" and column.zoned and dialect.zoned_as_seconds:
            seconds = Decimal(column.to_scalar(value)).scaleb(-6)
            if not 0 < seconds < LAST_SECOND:
                raise ExportError(
                    f"The {dialect.name} dialect compares zoned times only from 1970 to 2038, and a rule "
                    f"tests {column.name!r} at {value}. Learn from that column without its time zone."
                )
            return f"{seconds.normalize():f}"
        return literal(value, dialect)

    def _membership(self, test: Among) -> str:
        negated = test.negated
        plain, codes, retyped = [], [], {}
        for value in test.values:
            if self.dialect.code_item and isinstance(value, str) and value.isascii() and value.isdigit():
                codes.append(self.dialect.code_item.format(v=literal(value, self.dialect)))
            elif form := self._retyped(value):
                retyped[value] = form
            else:
                plain.append(value)

        def among(left: str, listed: Sequence[Value]) -> str:
            return self._listed(left, [self._item(value) for value in listed], negated)

        # Beside the bare column, a literal is cast to whatever type a loader gave the column. Digits have
        # no letter case, but a word needs the exact comparison as well.
        either, both = (_all, _any) if negated else (_any, _all)
        forms = list(dict.fromkeys([*retyped, *retyped.values()]))
        return either(
            self._listed(self.sql, codes, negated) if codes else "",
            both(among(self.sql, [*retyped]), among(self.value, forms)) if retyped else "",
            among(self._side(plain), plain) if plain else "",
        )

    def _retyped(self, value: Value) -> str | None:
        """What a word reads as if its column was loaded as booleans or times, where that differs."""
        if not (self.dialect.makes_booleans and isinstance(value, str)):
            return None
        if clock := _TIME.fullmatch(value):
            form = time(int(clock[1]), int(clock[2]), int(clock[3] or 0)).isoformat()
        else:
            form = _BOOLEAN_WORDS.get(value.lower(), value)
        return None if form == value else form

    def _listed(self, left: str, items: Sequence[str], negated: bool) -> str:
        if len(items) == 1:
            return f"{left} {'<>' if negated else '='} {items[0]}"
        size = int(min(len(items), self.dialect.list_limit))
        word = "NOT IN" if negated else "IN"
        lists = [f"{left} {word} ({', '.join(items[at : at + size])})" for at in range(0, len(items), size)]
        return _all(*lists) if negated else _any(*lists)


def _all(*terms: str) -> str:
    return _joined(" AND ", terms)


def _any(*terms: str) -> str:
    return _joined(" OR ", terms)


def _joined(word: str, terms: Sequence[str]) -> str:
    terms = [term for term in terms if term]
    return terms[0] if len(terms) == 1 else f"({word.join(terms)})"
