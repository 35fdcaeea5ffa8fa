"""What a tested column looked like in learning, so that later rows can be compared with it."""

from typing import NamedTuple

from rulekit.model.columns import Value


class Distribution(NamedTuple):
    """Rows per bin, without those that have no value. It holds no value that few rows share.

    For numbers and dates, `edges` are ascending round thresholds, and bin i holds the rows above edge i - 1
    and at most edge i. For categories, they are the common ones. The last bin holds all the rest.
    """

    column: str
    edges: tuple[Value, ...]
    counts: tuple[int, ...]  # one more than the edges
    missing: int

    @property
    def rows(self) -> int:
        return sum(self.counts) + self.missing
