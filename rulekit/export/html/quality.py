"""How good the rules are: scores, confusion, cumulative gains, importance, and accuracy by length."""

from collections import Counter
from collections.abc import Sequence
from heapq import nlargest
from itertools import accumulate
from operator import add
from typing import Any

from rulekit.export.html.charts import Chart, percent_ticks, round_ticks
from rulekit.export.html.classes import Classes
from rulekit.export.html.context import Context
from rulekit.export.html.samples import Sample
from rulekit.export.html.wording import Words
from rulekit.export.wording import percent
from rulekit.model.metrics import Scores
from rulekit.model.ruleset import RuleSet

MOST_CLASSES, MOST_COLUMNS = 30, 12
QUARTERS = percent_ticks((0, 0.25, 0.5, 0.75, 1))


def view(context: Context, with_gains: bool) -> dict[str, Any]:
    """`with_gains` is false where another section has that chart."""
    ruleset, words, classes = context.ruleset, context.words, context.classes
    scored = [sample for sample in context.samples.all if sample.scores]
    tallied = _tallied(context)
    importance = _importance(ruleset)
    validation = ruleset.validation
    return {
        "samples": scored,
        "scores": _scores(context, scored),
        "below_baseline": not context.seeks_accuracy
        and any(_below_baseline(context, each) for each in scored),
        "agreement": validation and validation.agreement,
        "confusion": _confusion(scored[-1].scores, words, classes) if scored and scored[-1].scores else None,
        "gains": gains_chart(context) if tallied and with_gains else None,
        "by_length": _by_length(ruleset, tallied, words) if tallied and not context.ranks else None,
        "importance": [(words.name(name), share) for name, share in importance[:MOST_COLUMNS]],
        "more_columns": max(0, len(importance) - MOST_COLUMNS),
    }


def _below_baseline(context: Context, sample: Sample) -> bool:
    return sample.scores is not None and sample.scores.accuracy <= context.baseline(sample)[1]


def _tallied(context: Context) -> list[Sample]:
    """The samples that count every rule, with the rules' own first."""
    samples = [sample for sample in context.samples.all if sample.tallied and context.ruleset.rules]
    return sorted(samples, key=lambda sample: sample is not context.samples.own)


def _scores(context: Context, samples: Sequence[Sample]) -> list[tuple[str, list[str]]]:
    """A row per score, by its key in the wording, with a cell per sample."""
    every = [sample.scores for sample in samples if sample.scores]
    ranking = [
        (
            name,
            [f"{figure:.3f}" if (figure := getattr(scores, name)) is not None else "–" for scores in every],
        )
        for name in ("auc", "gini", "ks")
        if any(scores.auc is not None for scores in every)
    ]
    accuracy = [
        ("accuracy", [percent(scores.accuracy) for scores in every]),
        ("interval", [" – ".join(map(percent, scores.interval)) for scores in every]),
        ("baseline", [percent(context.baseline(sample)[1]) for sample in samples]),
        ("balanced", [percent(scores.balanced_accuracy) for scores in every]),
    ]
    rows = ("rows", [f"{scores.rows:,}" for scores in every])
    return [rows, *ranking, *accuracy] if context.ranks else [rows, *accuracy, *ranking]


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
        "mistakes": [_commonest_mistake(scores.confusion[code], code, names) for code in shown],
        "left_out": len(totals) - len(shown),
    }


def _commonest_mistake(predicted: Sequence[int], code: int, names: Sequence[str]) -> tuple[str, int] | None:
    wrong = [(names[other], count) for other, count in enumerate(predicted) if count and other != code]
    return max(wrong, key=lambda mistake: mistake[1], default=None)


def _counts(sample: Sample) -> list[tuple[int, ...]]:
    return [figures.counts for figures in sample.tallied]


def best_first(context: Context, code: int) -> list[int]:
    """The rules' positions by their rate of a class. It is that of their own rows, so hindsight flatters none."""
    counts = _counts(_tallied(context)[0])
    if context.ranks and code == context.classes.positive:
        return list(range(len(counts)))
    return sorted(range(len(counts)), key=lambda at: -counts[at][code] / (sum(counts[at]) or 1))


def gains_chart(context: Context) -> Chart:
    """The share of a class that is found against the share of rows taken, by the best rules first."""
    words, classes, samples = context.words, context.classes, _tallied(context)

    def curve(sample: Sample, code: int) -> list[tuple[float, float]]:
        counts = [sample.tallied[at].counts for at in best_first(context, code)]
        rows = list(accumulate(map(sum, counts), initial=0))
        found = list(accumulate((own[code] for own in counts), initial=0))
        return [(r / rows[-1], f / found[-1]) for r, f in zip(rows, found, strict=True)] if found[-1] else []

    chart = Chart((0, 1), (0, 1))
    chart.label(QUARTERS, QUARTERS)
    chart.draw([(0, 0), (1, 1)], "base", words.text("quality.random"), dotted=False)
    if classes.positive is None:
        for at, code in enumerate(_largest(samples[0].totals, classes)):
            if points := curve(samples[0], code):
                style = f"class c{at}" if classes.coloured else "faint"
                chart.draw(points, style, classes.names[code], 30, dotted=False)
    else:
        for sample in samples:
            if points := curve(sample, classes.positive):
                chart.draw(points, sample.kind, words.text(f"sample.{sample.kind}"))
    return chart


def _by_length(ruleset: RuleSet, samples: Sequence[Sample], words: Words) -> Chart:
    """Accuracy of the first k rules, if the other rows get the class that is commonest among them."""
    outcomes = [ruleset.target.codes[rule.outcome] for rule in ruleset.all_rules]

    def remaining(tallied: Sequence[Sequence[int]]) -> Sequence[Sequence[int]]:
        """For each k, the rows per class that the first k rules leave."""
        return list(accumulate(reversed(tallied), lambda rest, counts: list(map(add, rest, counts))))[::-1]

    defaults = [rest.index(max(rest)) for rest in remaining(_counts(samples[0]))[:-1]] + outcomes[-1:]
    curves = []
    for sample in samples:
        tallied = _counts(sample)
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
    """Each column's share of gain x rows, over the conditions. A split that leaf rules share counts once."""
    bits: Any = Counter()
    splits = {}
    for rule in ruleset.rules:
        for condition in rule.conditions:
            if condition.division and not ruleset.exclusive:
                bits[condition.column] += condition.division.gain * condition.division.rows
            elif condition.split:
                splits[condition.split.id] = condition.split
    for split in splits.values():
        unknown = sum(split.missing_weights) if split.missing == "fractional" else 0
        bits[split.column] += split.gain * (unknown + sum(sum(branch.weights) for branch in split.branches))
    total = bits.total()
    return [(name, gained / total) for name, gained in bits.most_common()] if total > 0 else []
