"""Text for a column that was learned from typed values, held against what learning saw of those values.

Such a column has no notation to say that 2.500 is 2500. Nothing is guessed here: a cell is refused where its
plain reading is very unlikely, and the other reading is not.
"""

import re
from bisect import bisect_left

from rulekit.data.unreadable import Unreadable
from rulekit.model.columns import Column
from rulekit.model.distribution import Distribution

LIKELIER = 100  # how many times likelier the thousands must be than the fraction

_TWO_READINGS = re.compile(r"\s*[-+]?[1-9][0-9]{0,2}\.[0-9]{3}\s*")


def lacks_notation(column: Column, learned: Distribution | None) -> bool:
    """Whether the column is one of numbers whose text was never seen, and whose range is known."""
    notation = column.notation
    is_numeric = column.type in ("integer", "number") and column.categories is None
    has_range = learned is not None and len(learned.edges) > 1
    return is_numeric and has_range and not (notation.decimal or notation.unit or notation.currency)


def refuse_shrunk(column: Column, learned: Distribution, texts: list[str]) -> None:
    """For cells of which none proves that the point is a decimal mark."""
    for text in filter(_TWO_READINGS.fullmatch, texts):
        small, large = float(text), int(text.replace(".", ""))
        as_fraction = 0.0 if column.type == "integer" and small % 1 else _density(learned, small)
        # The thousands stretch the same digits over a thousand times the room.
        if 1000 * _density(learned, large) > LIKELIER * as_fraction:
            problem = f"may be {small:g} or, more like the numbers that were learned from, {large}"
            raise Unreadable(text, problem, "Give --decimal '.' or ','")


def _density(learned: Distribution, value: float) -> float:
    """The learning rows per unit around a value, or 0 outside their usual range."""
    edges = _edges(learned)
    at = bisect_left(edges, value)
    return learned.counts[at] / (edges[at] - edges[at - 1]) if 0 < at < len(edges) else 0.0


def _edges(learned: Distribution) -> list[float]:
    return [float(edge) for edge in learned.edges if isinstance(edge, int | float)]
