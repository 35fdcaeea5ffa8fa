"""Converters for the numbers under `evidence`, which rulekit writes and people leave alone."""

from collections.abc import Callable
from math import isfinite
from typing import Any, TypeVar

from rulekit.export.rulefile.syntax import Items, each

RESTORE = "Put the line back as it was saved, or delete all of 'evidence'."

N = TypeVar("N", int, float)


def as_count(node: Any) -> int:
    if not (isinstance(node, str) and node.isdecimal()):
        raise ValueError(f"expected a count. {RESTORE}")
    return int(node)


def as_figure(node: Any) -> float:
    try:
        if isfinite(figure := float(node)):
            return figure
    except (TypeError, ValueError):
        pass
    raise ValueError(f"expected a number. {RESTORE}")


as_counts, as_figures = each(as_count), each(as_figure)


def as_row(length: int, node: Any) -> Items:
    if not isinstance(node, Items) or len(node) != length:
        raise ValueError(f"expected a list of {length} values. {RESTORE}")
    return node


def row_of(make: Callable[..., Any], *converters: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A converter of a list whose items are the arguments of `make`, each with a converter of its own."""

    def convert_row(node: Any) -> Any:
        items = as_row(len(converters), node)
        return make(*(convert(item) for convert, item in zip(converters, items, strict=True)))

    return convert_row


def padded(figures: tuple[N, ...], classes: int, zero: N) -> tuple[N, ...]:
    """A class that a person has added has no rows."""
    return figures + (zero,) * (classes - len(figures))
