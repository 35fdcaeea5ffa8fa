"""An expression's `Cell` in SQL: the value of a column's cell, or NULL where it is missing.

A table may hold a column in the type that the rules give it, or as the text of the file that it was loaded from,
and the same SQL must serve both. There are two forms. The thorough one asks how the cell is stored, reads text by
the notation, and stops the query at text that does not fit. The brief one is little more than a cast, for where it
is repeated in every condition, and it relies on one check of `unreadable` before all of them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from rulekit.data.values import TRUTHS
from rulekit.errors import ExportError
from rulekit.export.expression import Cell
from rulekit.export.sql import notations, sqlite_notations
from rulekit.export.sql.dialect import Dialect
from rulekit.export.sql.letters import folded
from rulekit.export.sql.notations import Arm, needs_reading
from rulekit.export.sql.quoting import indented, listing, literal, number
from rulekit.model.columns import Column, Value
from rulekit.model.notation import MARKERS, as_printed, fold

FLOAT64_WHOLE = 2**53
LAST_SECOND = 2**31 - 1  # of MySQL's TIMESTAMP
KNOWN_SPELLINGS = 24  # the most that are tried before a slow fold

# Words that DuckDB's and BigQuery's loaders turn into a BOOLEAN or TIME column.
_BOOLEAN_WORDS = {word: str(truth).lower() for word, truth in TRUTHS.items() if word.isalpha()}
_TIME = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", re.ASCII)
_WHOLE = re.compile(r"-?\d{1,15}", re.ASCII)
_DECIMAL = re.compile(r"-?\d{1,9}\.\d{1,6}", re.ASCII)


@dataclass(frozen=True)
class Reader:
    """`cited` arguments are the values that the result will be compared with. What they make idle is left out."""

    column: Column
    sql: str
    dialect: Dialect

    @cached_property
    def cell(self) -> Cell:
        return Cell.of(self.column)

    @cached_property
    def text(self) -> str:
        """The cell as text, unchanged."""
        return self.dialect.text.format(x=self.sql)

    @cached_property
    def cast(self) -> str:
        """The cell in the type that the rules give it, with nothing else done to it."""
        if self.cell.type == "text":
            return self.dialect.key.format(x=self.text)
        return getattr(self.dialect, self._kind).format(x=self.sql)

    def read(self, cited: Sequence[Value], thorough: bool = False) -> str:
        if self.cell.type == "text":
            return self._category([str(value) for value in cited])
        cited = [*cited, *self.cell.missing_values]
        if self._always_thorough or (thorough and self.can_be_thorough(cited)):
            value = self._thorough(cited)
        else:
            value = self._brief(cited)
        for code in self.cell.missing_values:
            value = f"NULLIF({value}, {self.item(code)})"
        return value

    def kind_read(self, cited: Sequence[Value]) -> str:
        """The name of the dialect's template for the type that `read` gives."""
        if not self.cell.is_numeric:
            return self._kind
        return "integer" if self._is_wide(cited) and not self._always_thorough else "number"

    def can_be_thorough(self, cited: Sequence[Value]) -> bool:
        """The thorough form gives a double, so it is not for whole numbers that a double would round."""
        if self._always_thorough or self.cell.type == "text":
            return True
        return self._has_patterns and not self._is_wide(cited)

    @cached_property
    def unreadable(self) -> str | None:
        """True for a cell that the brief form would misread. None where it reads or refuses every cell."""
        cell = self.cell
        if cell.type == "text" or self._always_thorough:
            return None
        fails = [f"{self._lenient} IS NULL"] if self._lenient else []
        signs = fails if cell.type == "boolean" else [*fails, *filter(None, [self._misfit])]
        if not signs:
            return self._read_as_code
        sign = signs[0] if len(signs) == 1 else f"({' OR '.join(signs)})"
        if self.dialect.untyped:
            return f"{sign}\n  AND {self._is_written}"
        # An engine that knows the column's type can see at once that this costs it nothing.
        in_text = f"{self._is_text} AND {sign}\n  AND {self._is_written}"
        if not fails:
            return in_text
        return f"({in_text}\n  OR NOT ({self._is_text}) AND {fails[0]} AND {self.sql} IS NOT NULL)"

    @property
    def stop(self) -> str:
        """A number that is an error, which names the column and, where the engine can, the cell."""
        return self.dialect.number_of_text.format(x=self._stop)

    def item(self, value: Any) -> str:
        """A value as it is compared with what is read."""
        column, dialect = self.column, self.dialect
        if column.type == "text":
            return dialect.text_item.format(v=literal(value, dialect))
        if self.cell.is_numeric:
            return number(value, dialect)
        if self._kind == "zoned" and dialect.zoned_as_seconds:
            seconds = Decimal(column.to_scalar(value)).scaleb(-6)
            if not 0 < seconds < LAST_SECOND:
                raise ExportError(
                    f"The {dialect.name} dialect compares zoned times only from 1970 to 2038, and a rule "
                    f"tests {column.name!r} at {value}. Learn from that column without its time zone."
                )
            return f"{seconds.normalize():f}"
        return literal(value, dialect)

    @cached_property
    def known_spellings(self) -> dict[str, str]:
        """Where folding is slow and a column has few spellings: the key of each."""
        if not (self.dialect.slow_fold and self.cell.folds and len(self.column.codes) <= KNOWN_SPELLINGS):
            return {}
        keys = {str(text): fold(str(text)) for text in self.column.codes}
        return {text: key for text, key in keys.items() if key not in self.cell.missing_texts}

    # Text columns

    def _category(self, keys: Sequence[str]) -> str:
        dialect, missing = self.dialect, self.cell.missing_texts
        if dialect.empty_is_null:
            missing = tuple(text for text in missing if text)
        if self.cell.folds:
            value = dialect.key.format(x=self._retyped(self._folded([*keys, *missing]), keys))
            for text in missing:
                value = f"NULLIF({value}, {self.item(text)})"
            return value
        value = dialect.key.format(x=self._retyped(self.text, keys))
        return f"CASE WHEN {self._is_written} THEN {value} END" if self.cell.missing_texts else value

    def _retyped(self, text: str, keys: Sequence[str]) -> str:
        """A loader may have made a boolean of Yes, or 7 of 007. Such a cell gets its category's key back."""
        arms = [
            f"WHEN {literal(form, self.dialect)} THEN {literal(key, self.dialect)}"
            for key in keys
            for form in self._forms.get(key, ())
        ]
        if not arms:
            return text
        lines = "\n  ".join(" ".join(arms[at : at + 8]) for at in range(0, len(arms), 8))
        return f"COALESCE(CASE WHEN NOT ({self._is_text}) THEN CASE {self.text} {lines} END END, {text})"

    @cached_property
    def _forms(self) -> dict[str, list[str]]:
        """By its key, how a category prints once a loader has typed it, unless another prints alike."""
        owners: dict[str, list[str]] = {}
        for category in map(str, self.column.categories or ()):
            for form in _typed_forms(fold(category), self.dialect):
                owners.setdefault(form, []).append(self.column.key(category))
        forms: dict[str, list[str]] = {}
        for form, (key, *others) in owners.items():
            if not others and key != form:
                forms.setdefault(key, []).append(form)
        return forms

    # Other columns

    def _brief(self, cited: Sequence[Value]) -> str:
        value = self._lenient or self._strict
        if not self.cell.is_numeric:
            return self._in_utc(value)
        if self._is_wide(cited):
            whole = self.dialect.integer.format(x=self.sql)
            return (
                whole
                if self.dialect.untyped
                else f"CASE WHEN {self._without_nan(value)} IS NOT NULL THEN {whole} END"
            )
        return self._without_nan(self._as_printed(value, cited))

    def _thorough(self, cited: Sequence[Value]) -> str:
        typed = self._in_utc(self._strict)
        if self.cell.is_numeric:
            typed = self._unless_shrunk(self._without_nan(self._as_printed(typed, cited)))
        arms = [Arm(f"NOT ({self._is_text})", typed), Arm(self._is_written, self._from_text())]
        return _case(arms)

    def _unless_shrunk(self, value: str) -> str:
        """A loader makes 2.5 of 2.500. Where learning met only whole numbers, the fraction gives that away."""
        cell, dialect = self.cell, self.dialect
        has_points = cell.notation.decimal == "," and cell.notation.grouped
        is_whole = cell.type == "integer" and not any(
            isinstance(c, float) and c % 1 for c in cell.missing_values
        )
        if not (dialect.makes_booleans and has_points and is_whole) or cell.notation.unit:
            return value
        problem = (
            "has a fraction, so its loader may have misread a thousands mark. "
            "Load it as text or, if fractions are real, make its type number in the rule file"
        )
        stop = dialect.number_of_text.format(x=self._stop_for(problem))
        number = self._strict
        return _case([Arm(f"ABS({number}) < 1000 AND {number} <> FLOOR({number})", stop)], value)

    def _from_text(self) -> str:
        """The value of a cell that is text and not missing."""
        cell, dialect = self.cell, self.dialect
        cast = dialect.number_of_text if cell.is_numeric else getattr(dialect, self._kind)
        if cell.type == "boolean":
            words = [[word for word, truth in TRUTHS.items() if truth == value] for value in (False, True)]
            arms = [
                Arm(self._among(self._folded(()), own), truth)
                for own, truth in zip(words, dialect.booleans, strict=True)
            ]
            return _case(arms, f"{self.stop} = 0" if dialect.has_truth_values else self.stop)
        if dialect.untyped:
            if cell.is_numeric:
                return cast.format(
                    x=f"coalesce({sqlite_notations.plain_number(self._trimmed, cell, dialect)}, {self._stop})"
                )
            iso = sqlite_notations.iso_date(self._trimmed, cell)
            return f"(SELECT coalesce({cast.format(x='rk_iso')}, {self._stop}) FROM (SELECT {iso} AS rk_iso))"
        write = notations.number_arms if cell.is_numeric else notations.date_arms
        value = cast.format(x=f"({_case(write(self._trimmed, cell, dialect), self._stop)})")
        if dialect.bad_date_is_null and not cell.is_numeric:
            return f"COALESCE({value}, {cast.format(x=self._stop)})"
        return value

    def _as_printed(self, value: str, cited: Sequence[Any]) -> str:
        """Only the float32 nearest to a cited value can change sides by being printed."""
        dialect = self.dialect
        if self.cell.notation.precision != "double":
            return value
        with np.errstate(over="ignore"):
            singles = np.array(cited, np.float64).astype(np.float32)
        moved = {
            wide: printed
            for wide, printed in zip(singles.tolist(), as_printed(singles).tolist(), strict=True)
            if wide != printed
        }
        if moved and dialect.printed:
            return dialect.printed.format(x=self.sql, v=value)
        if moved and dialect.is_single:
            is_single = dialect.is_single.format(x=self.sql)
            arms = (
                f"WHEN {value} = {self.item(wide)} AND {is_single} THEN {literal(printed, dialect)}"
                for wide, printed in moved.items()
            )
            return f"CASE {' '.join(arms)} ELSE {value} END"
        return value

    def _in_utc(self, value: str) -> str:
        template = self.dialect.bare_as_utc
        return template.format(x=self.sql, v=value) if template and self.cell.zoned else value

    def _without_nan(self, value: str) -> str:
        return self.dialect.nan.format(x=self.sql, v=value) if self.dialect.nan else value

    def _is_wide(self, cited: Sequence[Any]) -> bool:
        return self.cell.type == "integer" and any(abs(value) >= FLOAT64_WHOLE for value in cited)

    @property
    def _misfit(self) -> str | None:
        """Of a cell that is text: true if a cast might read it in a way of its own, as it does 1,5 or 01/02/2024."""
        cell, dialect = self.cell, self.dialect
        if needs_reading(cell) or (cell.zoned and not dialect.reads_offsets):
            return "1 = 1"
        if cell.is_numeric:
            if not (self._lenient and dialect.matches):
                return None
        elif not dialect.reads_dates:
            return "1 = 1"
        elif dialect.matches is None:
            return f"NOT ({dialect.starts_as_iso.format(x=self.sql)})"
        padded = notations.plain_pattern(cell).replace("^", "^ *", 1).removesuffix("$") + " *$"
        return f"NOT ({notations.matches(self.text, padded, dialect)})"

    @property
    def _read_as_code(self) -> str | None:
        """True for text that the engine's cast takes for a number as a programming language writes it."""
        dialect = self.dialect
        if not (self.cell.is_numeric and dialect.number_is_text):
            return None
        is_text = dialect.number_is_text.format(x=self.sql)
        return f"{is_text} AND {notations.matches(self.text, notations.PROGRAMMERS_NUMBER, dialect)}"

    @cached_property
    def _always_thorough(self) -> bool:
        """Whether the file that was learned from held text that the brief form would refuse."""
        cell = self.cell
        if cell.type == "text":
            return False
        if self.dialect.untyped:
            return needs_reading(cell)
        has_word_codes = len(set(cell.missing_texts) - MARKERS) > len(cell.missing_values)
        return self._has_patterns and (needs_reading(cell) or (has_word_codes and not self._lenient))

    @property
    def _has_patterns(self) -> bool:
        is_time = self.cell.type in ("date", "datetime")
        return self.dialect.matches is not None and (self.dialect.reads_dates or not is_time)

    @property
    def _kind(self) -> str:
        return "zoned" if self.cell.type == "datetime" and self.cell.zoned else self.cell.type

    @property
    def _strict(self) -> str:
        return self.dialect.number.format(x=self.sql) if self.cell.is_numeric else self.cast

    @property
    def _lenient(self) -> str | None:
        if self.dialect.untyped:
            return self._strict
        template = self.dialect.lenient.get("number" if self.cell.is_numeric else self._kind)
        return template and template.format(x=self.sql)

    # Pieces

    @property
    def _is_text(self) -> str:
        return self.dialect.is_text.format(x=self.sql)

    @property
    def _trimmed(self) -> str:
        return self.dialect.trim.format(x=self.text)

    @property
    def _stop(self) -> str:
        return self._stop_for(f"is not a plain {self.cell.type}")

    def _stop_for(self, problem: str) -> str:
        message = literal(f"rulekit: {self.cell.column} {problem}: ", self.dialect)
        return self.dialect.stop.format(x=self.text, v=message)

    def _folded(self, keys: Sequence[str]) -> str:
        return folded(self._trimmed, keys, self.dialect)

    @property
    def _is_written(self) -> str:
        """True unless the cell is NULL or one of the texts that mean missing."""
        texts = [text for text in self.cell.missing_texts if text or not self.dialect.empty_is_null]
        if texts in ([], [""]):
            return (
                f"{self._trimmed} IS NOT NULL" if not texts else self._among(self._trimmed, texts, "NOT IN")
            )
        codes = [text for text in texts if text not in MARKERS or self.cell.type == "text"]
        return self._among(self._folded(codes), texts, "NOT IN")

    def _among(self, text: str, texts: Sequence[str], word: str = "IN") -> str:
        items = (self.dialect.text_item.format(v=literal(each, self.dialect)) for each in texts)
        return f"{self.dialect.key.format(x=text)} {word} ({listing(items)})"


def _case(arms: Sequence[Arm], otherwise: str | None = None) -> str:
    if not arms and otherwise:
        return otherwise
    lines = [f"WHEN {arm.when}\nTHEN {arm.then}" for arm in arms]
    if otherwise:
        lines.append(f"ELSE {otherwise}")
    return "CASE\n" + indented("\n".join(lines)) + "\nEND"


def _typed_forms(key: str, dialect: Dialect) -> list[str]:
    """The texts that a category may print as once a loader has given its column another type."""
    if _WHOLE.fullmatch(key) or _DECIMAL.fullmatch(key):
        value = Decimal(key).normalize()
        forms = [f"{value:f}", f"{value:.1f}"] if value % 1 == 0 else [f"{value:f}"]
        if abs(value) >= dialect.scientific_from:
            digits, _, exponent = f"{value:E}".partition("E")
            forms.append(f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}")
        return forms
    if dialect.makes_booleans and (clock := _TIME.fullmatch(key)):
        return [time(int(clock[1]), int(clock[2]), int(clock[3] or 0)).isoformat()]
    return [_BOOLEAN_WORDS[key]] if dialect.makes_booleans and key in _BOOLEAN_WORDS else []
