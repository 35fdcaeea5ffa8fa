"""The evidence for each split that is shown, from the tree's flat arrays."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from rulekit.model.columns import Column, Value
from rulekit.model.evidence import Branch, Criterion, Cut, Missing, Reason, Rival, Split
from rulekit.model.predicates import Predicate
from rulekit.tree.choose import Lost
from rulekit.tree.criteria import Measures, measure
from rulekit.tree.nodes import NO_TRACE, Kind, Origin, offsets
from rulekit.tree.outline import Shown
from rulekit.tree.thresholds import threshold

DECIMALS = 10  # beyond this a figure depends on the order of its sums
MAX_TRACED = 100  # the splits with the most rows keep their gain at other cuts

T = TypeVar("T")

_ORIGINS: dict[int, Any] = {origin: origin.name.lower() for origin in Origin}
_REASONS: dict[int, Any] = {reason: reason.name.lower() for reason in Lost}


class _Figures(NamedTuple):
    entropy: float
    expected_entropy: float
    known_fraction: float
    gain: float
    split_info: float
    penalty: float
    gain_ratio: float
    average_gain: float


def describe(shown: Shown, classes: Sequence[Value], counts: np.ndarray | None) -> tuple[Split, ...]:
    """`counts` holds real rows per branch and class. Without it, the weights are real rows."""
    if not shown.records:
        return ()
    tree, options, outline = shown.tree, shown.options, shown.outline
    records, children = tree.splits[shown.rows], tree.children_of(shown.rows)
    firsts = offsets(records["children"])[:-1]
    measured, absent = tree.measured[children], tree.absent[shown.rows]
    measures = measure(measured, firsts, absent.sum(1) * (options.missing == "fractional"))
    counts = np.rint(measured).astype(np.int64) if counts is None else counts
    outcomes = [classes[shown.labels[child]] for child in children.tolist()]
    contents = list(zip(map(tuple, counts.tolist()), _rounded(measured), outcomes, strict=True))

    names = [feature.column.name for feature in shown.features]
    n_rivals, rival_records = len(set(names)) - 1, tree.rivals[shown.rows]
    by_size = np.argsort(-tree.weights[records["node"]].sum(1).round(6), kind="stable")
    traced = set(by_size[records["trace_row"][by_size] != NO_TRACE][:MAX_TRACED].tolist())
    cuts = {
        at: _trace(shown, shown.records[at], outline.tests[at][0]) for at in shown.by_feature if at in traced
    }
    paths: list[tuple[Predicate, ...]] = [()] * len(records)
    splits, filtered = [], options.criterion == "gain_ratio"
    for at, (record, first, figures, missing) in enumerate(
        zip(shown.records, firsts.tolist(), _figures(measures, records), _rounded(absent), strict=True)
    ):
        branches = []
        for b, (test, child) in enumerate(zip(outline.tests[at], outline.children[at], strict=True), first):
            branches.append(Branch(test, *contents[b], child and child + 1))
            if child:
                paths[child] = (*paths[at], test)
        name = names[record.feature]
        rivals = Lazy(_rivals, rival_records[at], names, name, record.origin)
        listed = len(rivals) if len(names) > n_rivals + 1 else rival_records.shape[1]
        split = Split(
            id=at + 1,
            column=name,
            path=paths[at],
            branches=tuple(branches),
            missing=cast(Missing, options.missing),
            missing_weights=missing,
            entropy=figures.entropy,
            expected_entropy=figures.expected_entropy,
            known_fraction=figures.known_fraction,
            gain=figures.gain,
            penalty=figures.penalty,
            split_info=figures.split_info,
            gain_ratio=figures.gain_ratio,
            decided_by=cast(Criterion, options.criterion),
            average_gain=figures.average_gain if filtered and record.origin != Origin.LOOKAHEAD else None,
            rivals=rivals,
            more_rivals=n_rivals - listed,
            cuts=cuts.get(at, ()),
            empty=shown.empty.get(record.node, ()),
            origin=_ORIGINS[record.origin],
            binned=shown.features[record.feature].binned and record.kind == Kind.CUT,
        )
        splits.append(split)
    return tuple(splits)


def _figures(measures: Measures, records: np.ndarray) -> Iterator[_Figures]:
    columns = measures._asdict() | {
        "penalty": records["penalty"],
        "gain_ratio": (measures.gain - records["penalty"]) / measures.split_info,
        "average_gain": records["average"],
    }
    return map(_Figures._make, _rounded(np.column_stack([columns[name] for name in _Figures._fields])))


def _rounded(figures: np.ndarray) -> list[tuple[float, ...]]:
    return list(map(tuple, (figures.round(DECIMALS) + 0.0).tolist()))


def _trace(shown: Shown, split: Any, chosen: Predicate) -> Sequence[Cut]:
    feature, points = shown.features[split.feature], shown.tree.traces[split.trace_row].copy()
    if feature.levels is None:
        return ()
    ends = feature.levels()[np.array([points["low"], points["high"]])]
    method = shown.method(feature)
    if method == "observed":  # that would publish single rows' values, at cuts that no rule uses
        method = "short"
    return Lazy(_cuts, feature.column, method, chosen.threshold, split.cut, points, ends)


class Lazy(Sequence[T]):
    """A tuple that is made from the tree's arrays when someone first looks."""

    def __init__(self, make: Callable[..., tuple[T, ...]], *arguments: Any) -> None:
        self._make, self._arguments = make, arguments

    @cached_property
    def _items(self) -> tuple[T, ...]:
        return self._make(*self._arguments)

    def __getitem__(self, at: Any) -> Any:
        return self._items[at]

    def __iter__(self) -> Iterator[T]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._items == tuple(other)

    def __hash__(self) -> int:
        return hash(self._items)

    def __repr__(self) -> str:
        return repr(self._items)

    def __reduce__(self) -> tuple[type, tuple]:
        return tuple, (self._items,)


def _rivals(records: np.ndarray, names: list[str], column: str, origin: int) -> tuple[Rival, ...]:
    """A column with special codes is two features, of which the stronger speaks for it."""
    rivals: dict[str, Rival] = {}
    for gain, penalty, split_info, feature, reason in records.tolist():
        figures = (
            (gain, penalty, split_info, (gain - penalty) / split_info) if split_info > 0 else (0, 0, 0, 0)
        )
        gain, penalty, split_info, ratio = (round(figure, DECIMALS) + 0.0 for figure in figures)
        why: Reason = _REASONS[reason]
        if origin == Origin.LOOKAHEAD and why in ("tie", "lower_score", "better"):
            why = "lookahead"
        elif reason == Lost.BETTER:
            why = "forced" if origin == Origin.FORCED else "raised"
        rivals.setdefault(names[feature], Rival(names[feature], gain, penalty, split_info, ratio, why))
    return tuple(rival for name, rival in rivals.items() if name != column)


def _cuts(
    column: Column, method: str, chosen: Value, cut: int, points: np.ndarray, ends: np.ndarray
) -> tuple[Cut, ...]:
    return tuple(
        Cut(
            chosen if low <= cut < high else threshold(column, lower, lower, upper, method),
            round(gain, DECIMALS),
            round(ratio, DECIMALS),
        )
        for (gain, ratio, low, high), lower, upper in zip(points.tolist(), *ends.tolist(), strict=True)
        if high
    )
