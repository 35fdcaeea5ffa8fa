"""A finished tree: its tests, and the evidence for each split.

`counts` are real rows per class, routed by the tests as printed. `weights` are the class weights that the
formulas saw. The two differ only with row weights, class weights, costs or fractional rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from rulekit.model.columns import Column, Value
from rulekit.model.predicates import Predicate

Criterion = Literal["gain", "gain_ratio"]
Missing = Literal["learned", "fractional", "mode"]
Reason = Literal[
    "tie",  # scored the same; the split's column comes first
    "lower_score",  # lower on the criterion that decided
    "below_average_gain",  # barred by C4.5's filter, whatever its ratio
    "penalty",  # its gain does not pay for the cuts or groupings that were tried
    "no_split",  # constant here, or every way to split it leaves too few rows on a side
    "forced",  # would have won, but first_split named the column
    "raised",  # would win on these rows, but pruning raised the split from lower in the tree
    "lookahead",  # no column gains enough alone, and the split was chosen together with one below it
]
SplitOrigin = Literal[
    "best",
    "forced",  # by first_split
    "raised",  # by pruning
    "lookahead",  # it gains little alone, and much together with a split below it
    "imported",  # another learner chose it
]


class Branch(NamedTuple):
    test: Predicate
    counts: tuple[int, ...]
    weights: tuple[float, ...]  # with fractional rows: only the rows whose value is known
    outcome: Value
    child: int | None  # the id of the split below; None at a leaf


class Rival(NamedTuple):
    """The best split that another column offered on the same rows."""

    column: str
    gain: float
    penalty: float
    split_info: float
    gain_ratio: float
    reason: Reason


class Cut(NamedTuple):
    """A threshold that was tried. Neither figure has the penalty taken off."""

    threshold: Value
    gain: float
    gain_ratio: float


@dataclass(frozen=True, slots=True)
class Split:
    """gain = known_fraction * (entropy - expected_entropy); gain_ratio = (gain - penalty) / split_info.

    With fractional rows, both entropies are those of the rows whose value is known, and the others are
    one more outcome in split_info. Otherwise missing values sit in a branch and known_fraction is 1.
    """

    id: int  # from 1, parents first
    column: str
    path: tuple[Predicate, ...]  # the tests from the root that select the rows it was measured on
    branches: tuple[Branch, ...]
    missing: Missing  # how rows with no value were treated
    missing_weights: tuple[float, ...]  # their class weights
    entropy: float
    expected_entropy: float
    known_fraction: float
    gain: float
    penalty: float  # lg(cuts or groupings tried), or the bits that name a few of many categories, per row
    split_info: float
    gain_ratio: float
    decided_by: Criterion
    average_gain: float | None  # the filter's floor on gain - penalty, where it applied
    rivals: Sequence[Rival]  # strongest first
    more_rivals: int = 0  # weaker ones that are not listed
    cuts: Sequence[Cut] = ()  # ascending, with the chosen one; a selection if many; none for minor splits
    empty: tuple[Value, ...] = ()  # a branch per value: those with no rows here, which join a sibling
    origin: SplitOrigin = "best"
    binned: bool = False  # only quantile cut points were tried
    _counts: tuple[int, ...] = field(default=(), init=False, repr=False, compare=False)

    @property
    def counts(self) -> tuple[int, ...]:
        if not self._counts:  # summed once, since every leaf rule below a split asks
            by_class = zip(*(branch.counts for branch in self.branches), strict=True)
            object.__setattr__(self, "_counts", tuple(map(sum, by_class)))
        return self._counts

    @property
    def rows(self) -> int:
        return sum(self.counts)

    @property
    def ties(self) -> tuple[str, ...]:
        """The columns that scored the same."""
        return tuple(rival.column for rival in self.rivals if rival.reason == "tie")

    def share(self, branch: Branch) -> float:
        """The part of a fractional row that takes this branch."""
        whole = sum(sum(other.weights) for other in self.branches)
        return sum(branch.weights) / whole if whole else 0.0

    def weights_below(self, branch: Branch) -> tuple[float, ...]:
        """The class weights of a branch once it has its share of any fractional rows."""
        share = self.share(branch) if self.missing == "fractional" else 0.0
        return tuple(w + share * m for w, m in zip(branch.weights, self.missing_weights, strict=True))


@dataclass(frozen=True, repr=False)
class Tree:
    """The splits that the rules cite, with those above them. It has none if the root is a leaf."""

    target: Column
    columns: tuple[Column, ...]
    counts: tuple[int, ...]
    outcome: Value  # the root's
    splits: tuple[Split, ...] = ()  # the root first

    @cached_property
    def by_id(self) -> dict[int, Split]:
        return {split.id: split for split in self.splits}

    def __repr__(self) -> str:
        from rulekit.export.text import tree_text

        return tree_text(self)

    def to_dot(self) -> str:
        """The tree in Graphviz's language."""
        from rulekit.export.dot import tree_dot

        return tree_dot(self)

    def to_svg(self) -> str:
        """The tree as a picture."""
        from rulekit.export.html import tree_svg

        return tree_svg(self)
