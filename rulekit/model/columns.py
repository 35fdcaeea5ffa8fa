"""What a column means, and its values as plain arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from functools import cache, cached_property, partial
from typing import Literal, NamedTuple
from unicodedata import normalize

import numpy as np

from rulekit.model.notation import PADDING, Notation, fold, single_bound
from rulekit.model.rare import Rare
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
    notation: Notation = Notation()
    rare: Rare | None = None  # categories that learning met, but that are too rare to be saved
    above: float | None = None  # a target whose cells are numbers: the class is whether they exceed this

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

    @cached_property
    def folds(self) -> bool:
        """Whether text is compared by its fold. It never is where that would merge two categories."""
        if self.type != "text" or self.notation.exact:
            return False
        folded: dict[str, int] = {}
        return all(folded.setdefault(fold(str(text)), code) == code for text, code in self.codes.items())

    def key(self, text: str) -> str:
        """What a cell of text is compared by."""
        return fold(text) if self.folds else text

    @cached_property
    def keys(self) -> dict[Value, int]:
        """The position of each category, under each key that a cell may have for it."""
        if not self.folds:
            return self.codes
        keys: dict[Value, int] = {fold(str(text)): code for text, code in self.codes.items()}
        # Engines cannot compose accents, so both ways of storing them are listed.
        for text, code in self.codes.items():
            for form in () if str(text).isascii() else ("NFC", "NFD"):
                keys.setdefault(fold(normalize(form, str(text))), code)  # type: ignore[arg-type]
        return keys

    def keys_of(self, values: Iterable[Value]) -> list[Value]:
        """The keys of the cells that are one of these categories."""
        if not self.folds:
            return self.spelled(values)
        return [key for value in values for key in self._keys_by_code[self.codes[value]]]

    @cached_property
    def _keys_by_code(self) -> dict[int, list[Value]]:
        by_code: dict[int, list[Value]] = {}
        for key, code in self.keys.items():
            by_code.setdefault(code, []).append(key)
        return by_code

    @cached_property
    def blank_is_category(self) -> bool:
        return any(isinstance(text, str) and not text.strip(PADDING) for text in self.codes)

    def bound(self, threshold: Value) -> Value:
        """What to compare a cell with, as it is stored, in the place of a threshold."""
        if self.notation.precision == "single" and isinstance(threshold, int | float):
            return single_bound(threshold)
        return threshold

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


class Carried(Mapping[str, Vector]):
    """Columns that ride along with a table's rows and are never tested. Each is made when first asked for."""

    def __init__(self, makers: Mapping[str, Callable[[], Vector]] | None = None) -> None:
        self._makers = {name: cache(make) for name, make in (makers or {}).items()}

    def __getitem__(self, name: str) -> Vector:
        return self._makers[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def take(self, rows: np.ndarray) -> "Carried":
        return Carried({name: partial(lambda name: self[name].take(rows), name) for name in self})


@dataclass(frozen=True)
class Table:
    """Rows to learn from. Each has a class."""

    features: tuple[Vector, ...]
    target: Vector
    weights: np.ndarray | None = None  # float64, finite and not negative
    notices: tuple[Notice, ...] = ()
    # Amounts, group, time, identifiers and excluded columns.
    carried: Carried = field(default_factory=Carried)
    amounts: tuple[str, ...] = ()  # the carried columns to sum per rule
    frequency: np.ndarray | None = None  # float64 and above zero: how many rows each row stands for

    def __len__(self) -> int:
        return len(self.target.values)

    def take(self, rows: np.ndarray) -> "Table":
        return replace(
            self,
            features=tuple(vector.take(rows) for vector in self.features),
            target=self.target.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            carried=self.carried.take(rows),
            frequency=None if self.frequency is None else self.frequency[rows],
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
