"""Why each split was chosen: its branches, its rivals, its thresholds and its arithmetic."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

from markupsafe import Markup

from rulekit.export.html.arithmetic import FEW_CLASSES, worked_solution
from rulekit.export.html.charts import Chart, round_ticks
from rulekit.export.html.context import Context
from rulekit.export.html.nodes import SPELLED_VALUES, as_reached, largest_branches
from rulekit.export.wording import bits, printable
from rulekit.model.columns import Column, format_value
from rulekit.model.evidence import Cut, Split
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import Condition, clauses

MOST_CARDS, PRINTED_CARDS, MOST_RIVALS, MOST_BRANCHES, QUOTED_PATH, NAMED_RULES = 150, 10, 5, 12, 4, 4
CARD_BYTES = 7_000  # the room that must be left to start another card
EXTRA_CARDS = 50  # a longer list earns room for one with each rule, up to so many
DAY = 86_400_000_000  # microseconds

Citing = dict[int, list[Condition]]  # the conditions that cite a split, by their rule's position


class Contender(NamedTuple):
    column: str
    gain: float
    penalty: float
    split_info: float
    gain_ratio: float
    length: float  # of its bar, in percent
    reason: str


def view(
    context: Context,
    drawn: set[int],
    room: int,
    extra_rules: int,
    render: Callable[[str, dict[str, Any]], str],
) -> dict[str, Any]:
    """Of the splits that the page links to, a whole card for those that fit in `room` bytes, else a brief one."""
    cards = _Cards(context, drawn)
    brief = {split.id: Markup(render("split_brief.html", cards.brief(split))) for split in cards.wanted}
    room -= sum(len(card.encode()) for card in brief.values())
    room = max(room, 0) + CARD_BYTES * min(extra_rules, EXTRA_CARDS)
    whole: dict[int, Markup] = {}
    for split in sorted(cards.wanted, key=lambda split: (not cards.citing[split.id], -split.rows))[
        :MOST_CARDS
    ]:
        if whole and room < CARD_BYTES:
            break
        printed = len(whole) < PRINTED_CARDS and bool(cards.citing[split.id])
        whole[split.id] = Markup(render("split.html", cards.whole(split) | {"printed": printed}))
        room -= len(whole[split.id].encode()) - len(brief.pop(split.id).encode())
    cited = sum(bool(cards.citing[split.id]) for split in cards.wanted)
    return {
        "cited": [card for id_, card in sorted(whole.items()) if cards.citing[id_]],
        "uncited": [card for id_, card in sorted(whole.items()) if not cards.citing[id_]],
        "brief": list(brief.values()),
        "unprinted": cited - min(cited, len(whole), PRINTED_CARDS),
        "left_out": len(context.ruleset.tree.splits) - len(cards.wanted),
    }


class _Cards:
    def __init__(self, context: Context, drawn: set[int]) -> None:
        ruleset, tree = context.ruleset, context.ruleset.tree
        self.context, self.words = context, context.words
        self.citing: dict[int, Citing] = defaultdict(dict)
        for at, rule in enumerate(ruleset.rules):
            for condition in rule.conditions:
                if condition.split:
                    self.citing[condition.split.id].setdefault(at, []).append(condition)
        self.wanted = [split for split in tree.splits if self.citing[split.id] or split.id in drawn]
        self.parents = {branch.child: split.id for split in tree.splits for branch in split.branches}
        self.on_page = {split.id for split in self.wanted}
        self.columns = {column.name: column for column in tree.columns}
        self.order = sorted(range(len(tree.counts)), key=lambda code: -tree.counts[code])  # as textbooks do

    def brief(self, split: Split) -> dict[str, Any]:
        words, citing = self.words, list(self.citing[split.id])
        column = as_reached(self.columns[split.column], split)
        shown = [split.branches[at] for at in largest_branches(split, MOST_BRANCHES)]
        used = words.series([self.context.link(at) for at in citing[:NAMED_RULES]], "and", len(citing))
        figures = {
            name: bits(getattr(split, name)) for name in ("gain", "penalty", "split_info", "gain_ratio")
        }
        return {
            "split": split,
            "column": words.name(split.column),
            "rules": words.series(
                [self.context.label(at) for at in citing[:NAMED_RULES]], "comma", len(citing)
            ),
            "story": words.sentences(
                self._where(split), self._verdict(split), words("split.cited", rules=used) if citing else None
            ),
            "branches": [
                (words.edge(branch.test, column, any(split.missing_weights), SPELLED_VALUES), branch.counts)
                for branch in shown
            ],
            "more_branches": len(split.branches) - len(shown),
            "formula": words("splits.formula", **figures),
            "decided_by": split.decided_by if split.origin in ("best", "raised") else "",
        }

    def whole(self, split: Split) -> dict[str, Any]:
        shown = [split.branches[at] for at in largest_branches(split, MOST_BRANCHES)]
        names = [self.context.classes.names[code] for code in self.order]
        return self.brief(split) | {
            "remarks": list(self._remarks(split)),
            "contenders": _contenders(split) if split.origin != "imported" else [],
            "more_rivals": max(0, len(split.rivals) - MOST_RIVALS) + split.more_rivals,
            "chart": _chart(split, self.columns[split.column]),
            "order": self.words.series(names, "comma") if len(names) <= FEW_CLASSES else None,
            "steps": worked_solution(split, shown, self.order, self.words),
        }

    def _where(self, split: Split) -> Markup:
        """The rows that a split was measured on. A long path is told as one step from the split above."""
        words, parent = self.words, self.parents.get(split.id)

        def told(tests: Sequence[Any]) -> Markup:
            each = [words.clause(group, self.columns[group[0].column]) for group in clauses(tests)]
            return words.series(each, "also", between="also")

        if not split.path:
            return words("split.all_rows", n=split.rows)
        if len(split.path) <= QUOTED_PATH or parent is None:
            return words("split.rows_where", n=split.rows, where=told(split.path))
        key = "split.rows_below" if parent in self.on_page else "split.rows_deep"
        return words(key, n=split.rows, parent=parent, where=told(split.path[-1:]))

    def _verdict(self, split: Split) -> Markup:
        words = self.words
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

    def _remarks(self, split: Split) -> Iterator[Markup]:
        """What became of missing and absent values in learning, and what the rules do with them now."""
        words, column = self.words, as_reached(self.columns[split.column], split)

        def branch(test: Predicate) -> Markup:
            return Markup("<em>{}</em>").format(words.edge(test, column, with_missing=False))

        tests = [each.test for each in split.branches]
        taker, gaps = next((test for test in tests if test.passes_missing), None), any(split.missing_weights)
        if taker and gaps and split.missing == "fractional":
            known, unknown = sum(sum(each.weights) for each in split.branches), sum(split.missing_weights)
            rows = {"n": round(unknown, 2), "known": round(known, 2), "rows": round(known + unknown, 2)}
            yield words("missing.left_out", branch=branch(taker), **rows)
        if self.context.ruleset.exclusive:  # only then do the rules follow the branches
            if taker:
                how = "own" if taker.op == "is missing" else split.missing if gaps else "none"
                yield words(f"missing.{how}", branch=branch(taker))
            if column.categories and (rest := next((test for test in tests if test.op == "not in"), None)):
                yield words("split.unseen", branch=branch(rest))
        else:
            if taker and gaps and split.missing != "fractional":
                yield words("missing.counted", branch=branch(taker))
            yield from self._gaps_in_rules(split)
        if split.empty:
            yield words("split.empty", values=words.values(split.empty, "and"), n=len(split.empty))
        if _weighted(split):
            yield words("split.weighted")

    def _gaps_in_rules(self, split: Split) -> Iterator[Markup]:
        rules = self.context.ruleset.rules
        passes = {
            at: all(test.passes_missing for test in rules[at].conditions if test.column == split.column)
            for at in self.citing[split.id]
        }
        for key, wanted in (("passes", True), ("fails", False)):
            if alike := [at for at, passed in passes.items() if passed == wanted]:
                column = self.words.name(split.column)
                yield self.words(
                    f"missing.{key}", column=column, rules=self.context.links(alike), n=len(alike)
                )


def _contenders(split: Split) -> list[Contender]:
    entries: list[Any] = [split, *list(split.rivals)[:MOST_RIVALS]]
    scores = [max(0.0, getattr(entry, split.decided_by)) for entry in entries]
    return [
        Contender(
            printable(entry.column),
            entry.gain,
            entry.penalty,
            entry.split_info,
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
