"""The errors that rulekit raises on purpose. Each message names the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches


class RulekitError(Exception):
    """Base of every error raised on purpose."""

    def __reduce__(self) -> tuple:
        """Pickle without calling __init__ again, whose arguments a subclass may have changed."""
        return type(self).__new__, (type(self),), {**vars(self), "args": self.args}


class DataError(RulekitError, ValueError):
    """A table, file or value cannot be used as it is."""


class OptionError(RulekitError, ValueError):
    """An option has a value that cannot work."""


class RuleFileError(RulekitError, ValueError):
    """A rule file cannot be loaded."""


class ExportError(RulekitError, ValueError):
    """A rule set cannot be written in the form that was asked for."""


class DatabaseError(RulekitError):
    """An engine could not be reached, or refused a query."""


def suggest(name: str, known: Iterable[str], limit: int = 12) -> str:
    """A sentence that offers the nearest known name, or lists the names when none is near."""
    names = list(known)
    folded = {other.casefold(): other for other in names}
    if near := get_close_matches(name.casefold(), folded, n=1):
        return f"Did you mean {folded[near[0]]!r}?"
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return f"Choose from {', '.join(map(repr, names[:limit]))}{more}."
