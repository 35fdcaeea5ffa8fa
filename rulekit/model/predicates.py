"""A test of one column."""

from dataclasses import dataclass, field
from typing import Literal

from rulekit.model.columns import Value

Op = Literal["<=", ">", "in", "not in", "is missing", "is not missing"]


@dataclass(frozen=True, slots=True)
class Predicate:
    """A test of one column.

    A missing value passes `is missing`, and any other test only if `or_missing` is set. A new
    category fails `in` and passes `not in`. A special code fails `<=` and `>`, and is tested by `in`.

    A person may also write `at_least: 5` or `below: 5`. These are `>` and `<=` with the last value before 5 as
    the threshold, so they need no meaning of their own. `limit` keeps the 5, to be shown as `>= 5` or `< 5`.
    """

    column: str
    op: Op
    threshold: Value | None = None  # for <= and >
    values: tuple[Value, ...] = ()  # for in and not in
    or_missing: bool = False
    limit: Value | None = field(default=None, kw_only=True)
    withheld: int = field(default=0, kw_only=True)  # rare values that a tree's test has but does not list

    @property
    def key(self) -> tuple[str, Op, Value | None, tuple[Value, ...], bool]:
        """What the test means, without how it was written or anything that a subclass adds."""
        return self.column, self.op, self.threshold, self.values, self.or_missing

    @property
    def passes_missing(self) -> bool:
        return self.or_missing or self.op == "is missing"
