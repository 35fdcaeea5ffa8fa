"""Where to draw the line: what acting on the first rules would flag and catch. line.js adds costs and gains."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from markupsafe import Markup

from rulekit.export.html import groups
from rulekit.export.html.context import Context
from rulekit.export.html.quality import best_first, gains_chart
from rulekit.export.html.samples import Sample
from rulekit.export.wording import percent

MOST_RULES = 60  # among more, a line is better drawn by a budget


class Sum(NamedTuple):
    """An amount, or the rows' weight, over the flagged rows and over the positive ones among them."""

    flagged: float
    caught: float


class Step(NamedTuple):
    """Acting on a rule and on all that come before it."""

    label: Markup
    told: str  # the same as plain words
    flagged: int
    caught: int
    share: str
    recall: str
    precision: str
    sums: list[Sum]
    point: tuple[float, float]  # on the chart


def view(context: Context) -> dict[str, Any] | None:
    ruleset, words, positive = context.ruleset, context.words, context.classes.positive
    sample = context.samples.counted
    if positive is None or sample is None or not sample.tallied or not sample.totals[positive]:
        return None
    if not 0 < len(ruleset.rules) <= MOST_RULES:
        return None
    order = best_first(context, positive)
    tallied = [sample.tallied[at] for at in order]
    flagged = list(accumulate((figures.rows for figures in tallied), initial=0))
    caught = list(accumulate((figures.counts[positive] for figures in tallied), initial=0))
    sums = _sums(context, sample, order, positive)
    chart = gains_chart(context)
    steps = []
    for taken, (rows, found) in enumerate(zip(flagged, caught, strict=True)):
        share, recall = rows / flagged[-1], found / caught[-1]
        steps.append(
            Step(
                *_named(context, order, taken),
                rows,
                found,
                percent(share),
                percent(recall),
                percent(found / rows) if rows else "–",
                [running[taken] for running in sums.values()],
                (chart.x(share), chart.y(recall)),
            )
        )
    now = _now(context, order, positive)
    named = groups.choose(context)
    chosen = now or (len(named.positions) if named else 1)
    chart.pointer = steps[chosen].point
    intro = "line.intro" if context.ranks else "line.intro_sorted"
    return {
        "intro": words(intro, source=context.rows_of(sample), outcome=context.classes.names[positive]),
        "flattered": sample.kind == "learning",
        "steps": steps,
        "sums": list(sums),
        "now": now,
        "chosen": chosen,
        "chart": chart,
    }


def _named(context: Context, order: Sequence[int], taken: int) -> tuple[Markup, str]:
    words = context.words
    if taken in (0, len(order)):
        key = "line.all" if taken else "line.none"
        return words(key), words.text(key)
    last = order[taken - 1]
    told = words.text("line.through", n=taken, first=context.label(order[0]), last=context.label(last))
    return words("line.first" if taken == 1 else "line.plus", rule=context.link(last)), told


def _now(context: Context, order: Sequence[int], positive: int) -> int | None:
    """Where the rules' own outcomes draw the line, if they draw one."""
    flagging = [context.outcomes[at] == positive for at in order]
    taken = sum(flagging)
    return taken if taken and all(flagging[:taken]) else None


def _sums(context: Context, sample: Sample, order: Sequence[int], positive: int) -> dict[str, list[Sum]]:
    """Running sums by the name of what is summed."""
    tallied = [sample.tallied[at] for at in order]
    per_class: dict[str, list[Sequence[float]]] = {}
    if weights := [figures.weights for figures in tallied if figures.weights]:
        per_class[context.words.weight(context.ruleset.options)] = list(weights)
    for amounts in zip(*(figures.amounts for figures in tallied), strict=False):
        per_class[context.words.name(amounts[0].column)] = [amount.sums for amount in amounts]
    return {
        name: list(
            map(
                Sum,
                accumulate(map(sum, sums), initial=0.0),
                accumulate((own[positive] for own in sums), initial=0.0),
            )
        )
        for name, sums in per_class.items()
    }
