"""How classes look: a name, a colour, and a bar that shows their mix."""

from collections.abc import Sequence
from heapq import nlargest
from typing import NamedTuple

from rulekit.export.html.wording import Words
from rulekit.model.columns import Column, Value

# From Okabe and Ito's palette for colour-blind readers, with a grey. The first two also differ in print.
PALETTE = ("#d55e00", "#56b4e9", "#009e73", "#0b4f8a", "#e9c51f", "#cc79a7", "#3b3b3b")
# No palette tells more classes apart, so a bar then shades its own classes by size.
SHADES = ("#0b4f8a", "#3f8bc4", "#8fbfe3", "#d5dae0")


class Part(NamedTuple):
    name: str | None  # None for all the smaller classes together
    rows: int
    colour: int  # a position in `Classes.colours`


class Classes:
    def __init__(self, target: Column, positive: Value | None, words: Words) -> None:
        self.codes = target.codes
        self.names = [Words.value(value) for value in target.categories or ()]
        if target.above is not None:  # the classes are false and true, which would tell a reader nothing
            limit = words.limit(target.above, target)
            self.names = [
                words.text(f"class.{'above' if over else 'at_most'}", limit=limit) for over in self.codes
            ]
        self.positive = None if positive is None else self.codes[positive]
        self.positive_name = None if self.positive is None else self.names[self.positive]
        self.coloured = len(self.names) <= len(PALETTE)
        self.colours = PALETTE[: len(self.names)] if self.coloured else SHADES
        # The class of interest comes first in every bar, and takes the strongest colour.
        self.order = sorted(range(len(self.names)), key=lambda code: code != self.positive)
        self.legend = [self.names[code] for code in self.order] if self.coloured else []

    def name(self, value: Value) -> str:
        return self.names[self.codes[value]]

    def colour(self, value: Value) -> int | None:
        return self.order.index(self.codes[value]) if self.coloured else None

    def mix(self, counts: Sequence[int]) -> list[Part]:
        """The classes that have rows, as the parts of a bar."""
        shown = self.order
        if not self.coloured:
            shown = nlargest(len(SHADES) - 1, shown, key=counts.__getitem__)
        parts = [Part(self.names[code], counts[code], at) for at, code in enumerate(shown)]
        parts.append(Part(None, sum(counts) - sum(part.rows for part in parts), len(shown)))
        return [part for part in parts if part.rows]
