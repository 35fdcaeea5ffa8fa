"""The rules' figures period by period, or group by group."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from rulekit.export.html.context import Context
from rulekit.export.html.samples import Rate
from rulekit.export.wording import percent

MOST_PARTS, MOST_TRENDS = 36, 12
FEWEST_ROWS = 10  # a smaller group's label could name a person, so it joins the others
BAR, HEIGHT = 10, 30  # in a trend's picture


class Part(NamedTuple):
    label: str
    sizes: Sequence[int]  # the rows that each rule decides
    counts: Sequence[Sequence[int]]  # per rule and class; empty if the classes are not known


class Trend(NamedTuple):
    """Bars from zero, one for each period."""

    path: str
    width: int
    first: str
    last: str
    told: str  # every value, for those who cannot see the bars


def views(context: Context) -> list[dict[str, Any]]:
    found, evaluation, periods = [], context.samples.evaluation, context.ruleset.periods
    if evaluation and evaluation.groups:
        parts = [
            Part(label, [c.rows for c in group.rules], [c.figures.counts for c in group.rules if c.figures])
            for label, group in evaluation.groups.items()
        ]
        source = context.words("source.new", n=evaluation.rows)
        found.append(_view(context, str(evaluation.request.by), parts, evaluation.periods, source))
    if periods and periods.groups:
        parts = [Part(label, [sum(own) for own in counts], counts) for label, counts in periods.groups]
        source = context.words("source.dated", n=sum(sum(part.sizes) for part in parts))
        found.append(_view(context, periods.column, parts, True, source))
    return found


def _view(context: Context, column: str, parts: list[Part], periods: bool, source: Markup) -> dict[str, Any]:
    words, every = context.words, len(parts)
    parts = parts[-MOST_PARTS:] if periods else _largest(parts, words.text("breakdown.others"))
    columns = {key: shares for key, shares in _columns(context, parts) if any(s is not None for s in shares)}
    labels = [words.name(part.label) for part in parts]
    return {
        "column": words.name(column),
        "source": source,
        "labels": labels,
        "rows": [sum(part.sizes) for part in parts],
        "columns": columns,
        "earlier": every - len(parts) if periods else 0,
        "trends": list(_trends(context, parts, labels)) if periods and len(parts) > 1 else [],
    }


def _largest(parts: list[Part], others: str) -> list[Part]:
    by_size = sorted(parts, key=lambda part: -sum(part.sizes))
    kept = {part.label for part in by_size[:MOST_PARTS] if sum(part.sizes) >= FEWEST_ROWS}
    rest = [part for part in parts if part.label not in kept]
    sizes = [sum(own) for own in zip(*(part.sizes for part in rest), strict=True)]
    by_rule = zip(*(part.counts for part in rest if part.counts), strict=True)
    counts = [[sum(each) for each in zip(*own, strict=False)] for own in by_rule]
    return [part for part in parts if part.label in kept] + [Part(others, sizes, counts)] * bool(rest)


def _columns(context: Context, parts: Sequence[Part]) -> Iterator[tuple[str, list[float | None]]]:
    """Shares for each part, by their key in the wording."""
    positive, outcomes = context.classes.positive, context.outcomes

    def rate(part: Part, rules: Sequence[int], codes: Sequence[int]) -> Rate:
        if not part.counts:
            return Rate(0, 0)
        hits = sum(part.counts[at][codes[at]] for at in rules)
        return Rate(hits, sum(sum(part.counts[at]) for at in rules))

    everyone = range(len(outcomes))
    if positive is None:
        yield "accuracy", [rate(part, everyone, outcomes).share for part in parts]
        return
    flagging, positives = context.flagging, [positive] * len(outcomes)
    overall, flagged = ([rate(part, rules, positives) for part in parts] for rules in (everyone, flagging))
    yield "positive", [each.share for each in overall]
    if flagging:
        yield (
            "flagged",
            [Rate(sum(part.sizes[at] for at in flagging), sum(part.sizes)).share for part in parts],
        )
        yield "precision", [each.share for each in flagged]
        yield (
            "caught",
            [Rate(some.hits, all_.hits).share for some, all_ in zip(flagged, overall, strict=True)],
        )


def _trends(
    context: Context, parts: Sequence[Part], labels: Sequence[str]
) -> Iterator[tuple[Markup, Trend, Trend | None]]:
    """For the first rules and the default: the share of each period's rows, and the rate among them."""
    last = len(context.ruleset.rules)
    shown = [*range(last)[:MOST_TRENDS], last]
    rates = {
        at: [Rate.of(part.counts[at], context.watched(at)).share if part.counts else None for part in parts]
        for at in shown
    }
    highest = max((rate or 0 for own in rates.values() for rate in own), default=0)
    for at in shown:
        shares = [Rate(part.sizes[at], sum(part.sizes)).share for part in parts]
        volume = _trend(shares, max(share or 0 for share in shares), labels)
        yield (
            context.link(at),
            volume,
            _trend(rates[at], highest, labels) if any(p.counts for p in parts) else None,
        )


def _trend(shares: Sequence[float | None], highest: float, labels: Sequence[str]) -> Trend:
    heights = (round(HEIGHT * (share or 0) / (highest or 1), 1) for share in shares)
    path = "".join(f"M{BAR * at + 1} {HEIGHT}v-{h:g}h{BAR - 2}v{h:g}z" for at, h in enumerate(heights) if h)
    texts = ["–" if share is None else percent(share) for share in shares]
    told = "; ".join(f"{label}: {text}" for label, text in zip(labels, texts, strict=True))
    return Trend(path, BAR * len(shares), texts[0], texts[-1], told)
