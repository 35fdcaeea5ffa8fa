"""Things that a user should know about a run, kept as data so that each output can word them.

Each stage has a module with the English for its notices, by code. Those in its `KEPT` stay with a rule set,
so they reach the rule file and the report, and the report's other languages translate them under `[notice]`.
Those in its `PASSING` are said once, as a warning or on standard error.
"""

import sys
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from rulekit.notices import columns, engines, exports, reading, rulefile, scoring, search, validation

STAGES = (reading, columns, search, validation, engines, rulefile, scoring, exports)
ENGLISH = {code: phrase for stage in STAGES for code, phrase in (stage.KEPT | stage.PASSING).items()}


@dataclass(frozen=True)
class Notice:
    code: str  # a key of ENGLISH
    column: str | None = None
    details: Mapping[str, str | int | float] = field(default_factory=dict)

    def __str__(self) -> str:
        return ENGLISH[self.code].format(column=self.column, **self.details)


Notify = Callable[[Notice], None]


class RulekitWarning(UserWarning):
    """A notice from reading a file or scoring rows."""


class UnseenCategoryWarning(RulekitWarning):
    """Scored rows hold a category that learning never saw. It fails `in` and passes `not in`."""


def warn(notice: Notice) -> None:
    """Issue a notice as a warning that points at the caller's own line."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("rulekit."):
        frame, level = frame.f_back, level + 1
    category = UnseenCategoryWarning if notice.code == "new_category" else RulekitWarning
    warnings.warn(str(notice), category, stacklevel=level)
