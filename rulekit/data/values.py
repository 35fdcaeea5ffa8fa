"""One text as one value, for cells, options and rule files alike. It needs no pandas."""

from datetime import UTC, datetime

from rulekit.errors import suggest
from rulekit.model.columns import Column, Value, format_value

EXACT_FLOATS = 2**53  # up to here a float64 holds every whole number

_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), False)


def read_truth(text: str) -> bool | None:
    return _TRUTHS.get(text.strip().lower())


def read_iso(text: str) -> datetime | None:
    """A date or a time as ISO 8601 writes it."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def on_clock(moment: datetime, zoned: bool) -> datetime:
    """A zoned column holds instants, and takes a bare time for UTC. Any other reads the clock on the wall."""
    if not zoned:
        return moment.replace(tzinfo=None)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def as_category(column: Column, value: Value) -> Value | None:
    """The category that a value spells, or None. In a column with no categories, every value stands."""
    if column.categories is None:
        return value
    return column.categories[column.codes[value]] if value in column.codes else None


def suggest_category(column: Column, value: Value) -> str:
    return suggest(format_value(value), map(format_value, column.categories or ()))
