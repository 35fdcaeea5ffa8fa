"""The options for reading a file. Each is needed only where the file leaves a doubt."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Any

from rulekit.errors import OptionError, suggest
from rulekit.model.columns import format_value
from rulekit.model.notation import DateOrder, DecimalMark, Notation
from rulekit.notices import Notify, warn

SPACES = "space"  # the separator that is any run of spaces and tabs


@dataclass(frozen=True)
class Reading:
    sheet: str | int | None = None  # a name, or a number counted from 1
    encoding: str | None = None
    separator: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    last_year: int | None = None
    names: Sequence[str] = ()  # of a file that has no header
    header_line: int | None = None
    skip_lines: Collection[int] = ()
    missing_values: Collection[str] = ()
    text: Collection[str] = ()  # columns to read as text
    numeric: Collection[str] = ()  # columns to read as numbers, despite leading zeros
    unused: Collection[str] = ()  # columns whose type does not matter; the file need not have them
    notify: Notify = warn

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Reading":
        known = [option.name for option in fields(cls)]
        for name in options:
            if name not in known:
                raise OptionError(
                    f"There is no option {name!r} for reading. {suggest(name, known, len(known))}"
                )
        return cls(**options)

    def __post_init__(self) -> None:
        for name in ("names", "skip_lines", "missing_values", "text", "numeric", "unused"):
            given = getattr(self, name)
            listed = [] if given is None else [given] if isinstance(given, str | int | float) else list(given)
            object.__setattr__(
                self, name, listed if name == "skip_lines" else list(map(format_value, listed))
            )
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        mark = self.separator
        if mark is not None and mark != SPACES and (len(mark.encode()) != 1 or mark in '"\r\n\0'):
            raise OptionError(
                f"--separator must be one ASCII character, or the word tab or space, not {mark!r}."
            )
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"--decimal must be a point or a comma, not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise OptionError(f"--date-order must be dmy or mdy, not {self.date_order!r}.")
        if self.last_year is not None and self.last_year not in range(1000, 10_000):
            raise OptionError(f"--last-year must be a year of four digits, not {self.last_year!r}.")

    @property
    def notation(self) -> Notation:
        """As much of a notation as the user has given."""
        codes = tuple(dict.fromkeys(code.strip() for code in self.missing_values if code.strip()))
        return Notation(self.decimal, date_order=self.date_order, last_year=self.last_year, missing=codes)
