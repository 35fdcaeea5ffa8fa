"""Why each split was chosen: its branches, its rivals, its thresholds and its arithmetic."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, NamedTuple

from markupsafe import Markup

from rulekit.export.html.arithmetic import FEW_CLASSES, worked_solution
from rulekit.export.html.charts import Chart, round_ticks
from rulekit.export.html.classes import Classes
from rulekit.export.html.nodes import largest_branches
from rulekit.export.html.wording import Words
from rulekit.export.wording import bits
from rulekit.model.columns import Column, format_value
from rulekit.model.evidence import Cut, Split
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import RuleSet, clauses

MOST_CARDS, MOST_RIVALS, MOST_BRANCHES, QUOTED_PATH, NAMED_RULES = 150, 5, 12, 4, 4
CARD_BYTES = 7_000  # the room that must be left to start another card
DAY = 86_400_000_000  # microseconds


class Contender(NamedTuple):
    column: str
    gain: float
    gain_ratio: float
    length: float  # of its bar, in percent
    reason: str


def view(
    ruleset: RuleSet,
    drawn: set[int],
    words: Words,
    classes: Classes,
    room: int,
    render: Callable[[dict[str, Any]], str],
) -> dict[str, Any]:
    """Of the splits that the page links to, a card for those that fit in `room` bytes, and else a line."""
    tree = ruleset.tree
    citing: dict[int, dict[int, str]] = {split.id: {} for split in tree.splits}
    for number, rule in enumerate(ruleset.rules, 1):
        for condition in rule.conditions:
            if condition.split:
                citing[condition.split.id][number] = words.name(rule.id)
    parents = {branch.child: split.id for split in tree.splits for branch in split.branches}
    columns = {column.name: column for column in tree.columns}
    order = sorted(range(len(tree.counts)), key=lambda code: -tree.counts[code])  # as textbooks list them
    wanted = [split for split in tree.splits if citing[split.id] or split.id in drawn]
    linked = {split.id for split in wanted} | {parents.get(split.id) for split in wanted}
    lines = {split.id: _line(split, words) for split in tree.splits if split.id in linked}
    room -= sum(len(line.encode()) + 24 for line in lines.values())
    cards: dict[int, Markup] = {}
    for split in sorted(wanted, key=lambda split: (not citing[split.id], -split.rows))[:MOST_CARDS]:
        if cards and room < CARD_BYTES:
            break
        card = _card(split, columns, parents.get(split.id), citing[split.id], order, words, classes)
        cards[split.id] = Markup(render(card | {"open": not cards}))
        room -= len(cards[split.id].encode()) - len(lines.pop(split.id).encode())
    return {
        "cited": [card for id_, card in sorted(cards.items()) if citing[id_]],
        "uncited": [card for id_, card in sorted(cards.items()) if not citing[id_]],
        "lines": lines,
        "left_out": len(tree.splits) - len(cards) - len(lines),
    }


def _line(split: Split, words: Words) -> Markup:
    figures = {name: bits(getattr(split, name)) for name in ("gain", "penalty", "split_info", "gain_ratio")}
    return words("splits.line", id=split.id, column=words.name(split.column), n=split.rows, **figures)


def _card(
    split: Split,
    columns: dict[str, Column],
    parent: int | None,
    citing: dict[int, str],
    order: Sequence[int],
    words: Words,
    classes: Classes,
) -> dict[str, Any]:
    column = columns[split.column]
    shown = [split.branches[at] for at in largest_branches(split, MOST_BRANCHES)]
    links = [
        Markup('<a href="#rule-{}">{}</a>').format(number, name)
        for number, name in list(citing.items())[:NAMED_RULES]
    ]
    return {
        "split": split,
        "column": words.name(split.column),
        "rules": words.series(list(citing.values())[:NAMED_RULES], "comma", len(citing)),
        "cited": words.series(links, "and", len(citing)),
        "where": _where(split, parent, columns, words),
        "verdict": _verdict(split, words),
        "branches": [
            (words.edge(branch.test, column, any(split.missing_weights)), branch.counts) for branch in shown
        ],
        "more_branches": len(split.branches) - len(shown),
        "remarks": _remarks(split, column, words),
        "contenders": _contenders(split),
        "more_rivals": max(0, len(split.rivals) - MOST_RIVALS) + split.more_rivals,
        "chart": _chart(split, column),
        "order": words.series([classes.names[code] for code in order], "comma")
        if len(order) <= FEW_CLASSES
        else None,
        "steps": worked_solution(split, shown, order, words),
    }


def _where(split: Split, parent: int | None, columns: dict[str, Column], words: Words) -> Markup:
    """The rows that a split was measured on. A long path is told as one step from the split above."""

    def told(tests: Sequence[Any]) -> Markup:
        return words.series(
            [words.clause(group, columns[group[0].column]) for group in clauses(tests)], "also"
        )

    if not split.path:
        return words("split.all_rows", n=split.rows)
    if len(split.path) <= QUOTED_PATH or parent is None:
        return words("split.rows_where", n=split.rows, where=told(split.path))
    return words("split.rows_below", n=split.rows, parent=parent, where=told(split.path[-1:]))


def _verdict(split: Split, words: Words) -> Markup:
    facts: dict[str, Any] = {
        "column": words.name(split.column),
        "criterion": words(f"criterion.{split.decided_by}"),
    }
    if split.origin != "best":
        return words(f"split.{split.origin}", **facts)
    if ties := split.ties:
        names = words.series([words.name(name) for name in ties[:3]], "and", len(ties))
        return words("split.tied", **facts, others=names)
    barred = any(rival.reason == "below_average_gain" for rival in split.rivals)
    return words("split.won_filtered" if barred else "split.won", **facts)


def _remarks(split: Split, column: Column, words: Words) -> list[Markup]:
    """Where missing, new and absent values go."""

    def branch(test: Predicate) -> Markup:
        return Markup("<em>{}</em>").format(words.edge(test, column, with_missing=False))

    tests = [each.test for each in split.branches]
    remarks = []
    if taker := next((test for test in tests if test.passes_missing), None):
        how = "own" if taker.op == "is missing" else split.missing if any(split.missing_weights) else "none"
        remarks.append(words(f"missing.{how}", branch=branch(taker)))
    if column.categories and (rest := next((test for test in tests if test.op == "not in"), None)):
        remarks.append(words("split.unseen", branch=branch(rest)))
    if split.empty:
        remarks.append(words("split.empty", values=words.values(split.empty, "and"), n=len(split.empty)))
    if _weighted(split):
        remarks.append(words("split.weighted"))
    return remarks


def _contenders(split: Split) -> list[Contender]:
    entries: list[Any] = [split, *list(split.rivals)[:MOST_RIVALS]]
    scores = [max(0.0, getattr(entry, split.decided_by)) for entry in entries]
    return [
        Contender(
            Words.name(entry.column),
            entry.gain,
            entry.gain_ratio,
            round(100 * score / (max(scores) or 1), 1),
            "chosen" if entry is split else entry.reason,
        )
        for entry, score in zip(entries, scores, strict=True)
    ]


def _chart(split: Split, column: Column) -> Chart | None:
    """Gain against threshold. Only round numbers and the chosen cut are named, never a row's own value."""
    chosen = next((b.test.threshold for b in split.branches if b.test.threshold is not None), None)
    if chosen is None or len(split.cuts) < 2:
        return None
    at = column.to_scalar(chosen)
    points = _without_outliers(split.cuts, column, at)
    heights = round_ticks(0, max(gain for _, gain in points) or 1, cover=True)
    low, high = points[0][0], points[-1][0]
    chart = Chart((low, high), (0, heights[-1]))
    chart.label(_ticks(low, high, column), [(height, f"{height:g}") for height in heights])
    chart.draw(points, "main")
    gain = min(points, key=lambda point: abs(point[0] - at))[1]
    chart.mark = chart.x(at), chart.y(gain), format_value(chosen)
    return chart


def _without_outliers(cuts: Sequence[Cut], column: Column, chosen: float) -> list[tuple[float, float]]:
    """A far first or last cut would flatten the curve, and betray one row's extreme value."""
    points = [(column.to_scalar(cut.threshold), cut.gain) for cut in cuts]
    if len(points) < 5:
        return points
    inner = points[-2][0] - points[1][0]
    first = points[0][0] != chosen and points[1][0] - points[0][0] > inner
    last = points[-1][0] != chosen and points[-1][0] - points[-2][0] > inner
    return points[first : len(points) - last]


def _ticks(low: float, high: float, column: Column) -> list[tuple[float, str]]:
    if column.type in ("date", "datetime"):
        inside = [low + (high - low) * part // 6 for part in (1, 3, 5)]
        moments: list[Any] = [column.from_scalar(tick) for tick in inside]
        by_day = column.type == "date" or high - low > 3 * DAY
        labels = [date.isoformat(at) if by_day else f"{at:%m-%d %H:%M}" for at in moments]
        return list(zip(inside, labels, strict=True))
    ticks = round_ticks(low, high, least_step=column.type == "integer")
    labels = [f"{tick:,.15g}" for tick in ticks]
    step = 1 if max(map(len, labels), default=0) <= 8 else 2
    return list(zip(ticks, labels, strict=True))[::step]


def _weighted(split: Split) -> bool:
    """Whether the formulas saw other numbers than the real rows, unknown values at this split aside."""
    unknown = split.missing_weights if split.missing == "fractional" else ()
    seen = zip(*(branch.weights for branch in split.branches), *([unknown] if unknown else []), strict=True)
    return any(abs(sum(weights) - count) > 1e-6 for weights, count in zip(seen, split.counts, strict=True))
