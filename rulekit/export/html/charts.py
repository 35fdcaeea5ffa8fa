"""The geometry of a line chart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import ceil, floor, log10
from typing import NamedTuple

LEFT, RIGHT, TOP, BOTTOM = 48, 380, 16, 176  # the plot within the 400 x 220 box of parts.html
MOST_POINTS, MOST_DOTS = 120, 16

Point = tuple[float, float]


class Line(NamedTuple):
    points: str
    style: str  # a CSS class
    name: str
    dots: str  # a path that marks each point, if they are few


@dataclass
class Chart:
    x_range: Point
    y_range: Point
    x_ticks: list[tuple[float, str]] = field(default_factory=list)
    y_ticks: list[tuple[float, str]] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    mark: tuple[float, float, str] | None = None
    pointer: Point | None = None  # a dot that the page's script moves

    def x(self, value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * _position(value, self.x_range), 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * _position(value, self.y_range), 1)

    def label(self, x: Iterable[tuple[float, str]], y: Iterable[tuple[float, str]]) -> None:
        self.x_ticks = [(self.x(value), text) for value, text in x]
        self.y_ticks = [(self.y(value), text) for value, text in y]

    def draw(
        self,
        points: Sequence[Point],
        style: str,
        name: str = "",
        most: int = MOST_POINTS,
        dotted: bool = True,
    ) -> None:
        """Add a line. Of many points, it keeps those that stand apart."""
        placed = [(self.x(x), self.y(y)) for x, y in points]
        apart = (RIGHT - LEFT + BOTTOM - TOP) / most if len(placed) > most else 0
        kept = placed[:1]
        for x, y in placed[1:-1]:
            if abs(x - kept[-1][0]) + abs(y - kept[-1][1]) > apart:
                kept.append((x, y))
        pairs = [f"{x:g},{y:g}" for x, y in kept + placed[-1:]]
        dots = "".join(f"M{pair}h0" for pair in pairs) if dotted and len(placed) <= MOST_DOTS else ""
        self.lines.append(Line(" ".join(pairs), style, name, dots))


def _position(value: float, ends: Point) -> float:
    # Halved so that the span of two huge numbers stays finite.
    span = ends[1] / 2 - ends[0] / 2
    return (value / 2 - ends[0] / 2) / span if span else 0.5


def round_ticks(low: float, high: float, *, cover: bool = False, least_step: float = 0) -> list[float]:
    """About five round numbers between `low` and `high` or, with `cover`, around them."""
    rough = max(high / 5 - low / 5, least_step)
    if rough < 1e-300:
        return [low]
    power = floor(log10(rough))
    digit = next(digit for digit in (1, 2, 5, 10) if digit * 10.0**power >= rough * 0.999)
    first, last = (round(end / (digit * 10.0**power), 9) for end in (low, high))
    steps = range(floor(first), ceil(last) + 1) if cover else range(ceil(first), floor(last) + 1)
    return [float(f"{step * digit}e{power}") for step in steps]


def percent_ticks(shares: Iterable[float]) -> list[tuple[float, str]]:
    return [(share, f"{100 * share:g}%") for share in shares]
