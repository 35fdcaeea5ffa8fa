"""How good the rules are: scores, confusion, cumulative gains, importance, and accuracy by length."""

from collections import Counter
from collections.abc import Sequence
from heapq import nlargest
from itertools import accumulate
from operator import add
from typing import Any

from rulekit.export.html.charts import Chart, percent_ticks, round_ticks
from rulekit.export.html.classes import Classes
from rulekit.export.html.samples import Sample
from rulekit.export.html.wording import Words
from rulekit.model.metrics import Scores
from rulekit.model.ruleset import RuleSet

MOST_CLASSES, MOST_COLUMNS = 30, 12
QUARTERS = percent_ticks((0, 0.25, 0.5, 0.75, 1))


def view(ruleset: RuleSet, samples: Sequence[Sample], words: Words, classes: Classes) -> dict[str, Any]:
    scored = [sample for sample in samples if sample.scores]
    tallied = [sample for sample in samples if sample.tallied] if ruleset.rules else []
    importance = _importance(ruleset)
    return {
        "samples": scored,
        "confusion": _confusion(scored[-1].scores, words, classes) if scored and scored[-1].scores else None,
        "gains": _gains(tallied, words, classes) if tallied else None,
        "by_length": _by_length(ruleset, tallied, words) if tallied else None,
        "importance": [(words.name(name), share) for name, share in importance[:MOST_COLUMNS]],
        "more_columns": max(0, len(importance) - MOST_COLUMNS),
    }


def _largest(totals: Sequence[int], classes: Classes) -> list[int]:
    kept = set(nlargest(MOST_CLASSES, classes.order, key=totals.__getitem__))
    return [code for code in classes.order if code in kept]


def _confusion(scores: Scores, words: Words, classes: Classes) -> dict[str, Any]:
    totals = scores.totals
    names = [*classes.names, words.text("quality.other_class")]  # new rows may hold classes of their own
    shown = [*_largest(totals, classes), *range(len(classes.names), len(totals))]
    recall, precision = scores.recall, scores.precision
    return {
        "rows": [
            (names[code], [scores.confusion[code][c] for c in shown], totals[code], recall[code])
            for code in shown
        ],
        "precision": [precision[code] for code in shown],
        "left_out": len(totals) - len(shown),
    }


def _gains(samples: Sequence[Sample], words: Words, classes: Classes) -> dict[str, Any]:
    """Rules are ranked on the first sample, so that the others are not flattered by hindsight."""
    ranking = samples[0].tallied
    sizes = [sum(counts) for counts in ranking]

    def curve(tallied: Sequence[Sequence[int]], code: int) -> list[tuple[float, float]]:
        order = sorted(range(len(sizes)), key=lambda at: -ranking[at][code] / (sizes[at] or 1))
        rows = list(accumulate((sum(tallied[at]) for at in order), initial=0))
        found = list(accumulate((tallied[at][code] for at in order), initial=0))
        return [(r / rows[-1], f / found[-1]) for r, f in zip(rows, found, strict=True)] if found[-1] else []

    chart = Chart((0, 1), (0, 1))
    chart.label(QUARTERS, QUARTERS)
    chart.draw([(0, 0), (1, 1)], "base", words.text("quality.random"), dotted=False)
    example = None
    if classes.positive is None:
        for at, code in enumerate(_largest(samples[0].totals, classes)):
            if points := curve(ranking, code):
                chart.draw(
                    points,
                    f"class c{at}" if classes.coloured else "faint",
                    classes.names[code],
                    30,
                    dotted=False,
                )
    else:
        for sample in samples:
            if points := curve(sample.tallied, classes.positive):
                chart.draw(points, sample.kind, words.text(f"sample.{sample.kind}"))
                example = max(points, key=lambda point: point[1] - point[0])
    return {"chart": chart, "example": example if example and example[1] > example[0] else None}


def _by_length(ruleset: RuleSet, samples: Sequence[Sample], words: Words) -> Chart:
    """Accuracy of the first k rules, if the other rows get the class that is commonest among them."""
    outcomes = [ruleset.target.codes[rule.outcome] for rule in ruleset.all_rules]

    def remaining(tallied: Sequence[Sequence[int]]) -> Sequence[Sequence[int]]:
        """For each k, the rows per class that the first k rules leave."""
        return list(accumulate(reversed(tallied), lambda rest, counts: list(map(add, rest, counts))))[::-1]

    defaults = [rest.index(max(rest)) for rest in remaining(samples[0].tallied)[:-1]] + outcomes[-1:]
    curves = []
    for sample in samples:
        tallied = sample.tallied
        hits = accumulate((counts[code] for counts, code in zip(tallied, outcomes, strict=True)), initial=0)
        rows = sum(map(sum, tallied)) or 1
        steps = enumerate(zip(hits, remaining(tallied), defaults, strict=False))
        curves.append([(k, (right + rest[default]) / rows) for k, (right, rest, default) in steps])
    heights = [accuracy for curve in curves for _, accuracy in curve]
    low, high = min(heights), max(heights)
    ticks = round_ticks(max(0, min(low, high - 0.02)), max(high, 0.02), cover=True)
    chart = Chart((0, len(ruleset.rules)), (ticks[0], ticks[-1]))
    lengths = round_ticks(0, len(ruleset.rules), least_step=1)
    chart.label([(k, f"{k:,.0f}") for k in lengths], percent_ticks(ticks))
    for sample, curve in zip(samples, curves, strict=True):
        chart.draw(curve, sample.kind, words.text(f"sample.{sample.kind}"))
    return chart


def _importance(ruleset: RuleSet) -> list[tuple[str, float]]:
    """Each column's share of gain x weight of the rows, over the splits that the rules cite."""
    cited = {c.split.id: c.split for rule in ruleset.rules for c in rule.conditions if c.split}
    bits: Any = Counter()
    for split in cited.values():
        unknown = sum(split.missing_weights) if split.missing == "fractional" else 0
        bits[split.column] += split.gain * (unknown + sum(sum(branch.weights) for branch in split.branches))
    total = bits.total()
    return [(name, gained / total) for name, gained in bits.most_common()] if total > 0 else []
