"""What a column means, and its values as plain arrays."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from rulekit.notices import Notice

Value = str | bool | int | float | date | datetime
ValueType = Literal["text", "boolean", "integer", "number", "date", "datetime"]

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Column:
    """A column is tested by membership if it has categories, and by thresholds if not.

    Text and boolean columns always have categories. A coded column keeps its own type, so that SQL
    compares it with literals of that type.
    """

    name: str
    type: ValueType
    categories: tuple[Value, ...] | None = None
    ordered: bool = False  # the categories are in a meaningful order
    declared: bool = False  # the categories came from a pandas Categorical
    special: tuple[int | float, ...] = ()  # codes among the numbers: they pass neither <= nor >
    spellings: Mapping[str, str] = field(default_factory=dict)  # another spelling seen -> its category
    zoned: bool = False  # datetimes are instants, and thresholds are in UTC

    @cached_property
    def codes(self) -> dict[Value, int]:
        """The position of each category, under each of its spellings."""
        codes: dict[Value, int] = {value: code for code, value in enumerate(self.categories or ())}
        return codes | {spelling: codes[category] for spelling, category in self.spellings.items()}

    def spelled(self, values: Iterable[Value]) -> list[Value]:
        """These categories, followed by their other spellings: what an exact comparison must match."""
        listed = list(values)
        wanted = set(listed)
        return listed + [spelling for spelling, category in self.spellings.items() if category in wanted]

    def to_scalar(self, value: Value) -> int | float:
        """A threshold on the scale of `Vector.values`."""
        if isinstance(value, datetime):
            naive = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
            return (naive - _EPOCH) // _MICROSECOND
        if isinstance(value, date):
            return (value - _EPOCH.date()).days
        assert not isinstance(value, str)
        return value

    def from_scalar(self, scalar: int | float) -> Value:
        if self.type == "date":
            return _EPOCH.date() + timedelta(days=int(scalar))
        if self.type == "datetime":
            return (_EPOCH + int(scalar) * _MICROSECOND).replace(tzinfo=UTC if self.zoned else None)
        return scalar


class Vector(NamedTuple):
    """One column's rows. `values` may share memory with a caller's frame: never write to it.

    categories   integer codes into `column.categories`; a category never seen is len(categories)
    number       float64
    integer      int64; float64 when scoring rows that hold fractions or infinities
    date         int64 days since 1970; a time of day in a scored row is dropped
    datetime     int64 microseconds since 1970, in UTC if zoned

    Where `missing` is set, a code is -1 and any other value means nothing.
    """

    column: Column
    values: np.ndarray
    missing: np.ndarray | None  # None when no row is missing

    def take(self, rows: np.ndarray | slice) -> "Vector":
        return Vector(self.column, self.values[rows], None if self.missing is None else self.missing[rows])


@dataclass(frozen=True)
class Table:
    """Rows to learn from. Each has a class."""

    features: tuple[Vector, ...]
    target: Vector
    weights: np.ndarray | None = None  # float64, finite and not negative
    notices: tuple[Notice, ...] = ()

    def __len__(self) -> int:
        return len(self.target.values)

    def take(self, rows: np.ndarray) -> "Table":
        weights = None if self.weights is None else self.weights[rows]
        return Table(
            tuple(v.take(rows) for v in self.features), self.target.take(rows), weights, self.notices
        )


def format_value(value: Value) -> str:
    """A value as people read it. Nothing is rounded."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime):
        return value.isoformat(sep=" ")
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value)
