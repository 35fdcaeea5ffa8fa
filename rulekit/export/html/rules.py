"""The table of rules. The newest rows that count each rule lead."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from markupsafe import Markup

from rulekit.export.html import cautions
from rulekit.export.html.cautions import Mark
from rulekit.export.html.charts import round_ticks
from rulekit.export.html.context import Context
from rulekit.export.html.samples import Rate, Sample
from rulekit.export.wording import bits, percent, read_out
from rulekit.model.ruleset import Condition, Rule

FIRST_PAGE = 50  # rules in view before "Show all"
MOST_AMOUNTS = 2  # the others are in each rule's way


class Cell(NamedTuple):
    key: float | None  # to sort by
    figure: str
    detail: str = ""


NO_FIGURE = Cell(None, "–")


class Heading(NamedTuple):
    text: Markup
    source: Markup  # the rows that the column is of
    cell: Callable[[int], Cell]

    @property
    def label(self) -> str:
        """For a phone, where each cell has its own."""
        return self.text + " · " + self.source if self.source else self.text


class Evidence(NamedTuple):
    target: str  # the id of what explains it
    split: int | None
    gain: str | None  # None if the condition has not been counted in its own rule
    gain_ratio: str | None
    decided_by: str  # for a leaf rule's condition, which has the figures of its split


class Clause(NamedTuple):
    text: Markup
    evidence: list[Evidence | None]  # two for a range; None where a person wrote the condition


class Row(NamedTuple):
    number: int  # the position, from 1
    id: str
    rule: Rule
    keyword: Markup
    clauses: list[Clause]
    marks: list[Mark]
    has_way: bool
    rate: Rate | None  # what the first cell plots
    interval: str
    cells: list[Cell]

    @property
    def keys(self) -> str:
        return " ".join("-" if cell.key is None else f"{cell.key:.6g}" for cell in self.cells)


def view(context: Context, checked: Mapping[int, list[Mark]], limit: int | None = None) -> dict[str, Any]:
    """`checked` has the marks that new rows have put on rules, by position."""
    ruleset, words, classes = context.ruleset, context.words, context.classes
    main, heads = context.samples.counted, _labelled(list(_headings(context)))
    # Leaf rules, and lists from older rule files, have no gains but those of their splits.
    of_splits = not any(condition.division for rule in ruleset.rules for condition in rule.conditions)
    texts: dict[Any, Markup] = {}  # leaf rules repeat their conditions many times over

    def clause(group: tuple[Condition, ...], at: int) -> Clause:
        key = tuple((condition.key, condition.limit) for condition in group)
        if key not in texts:
            texts[key] = words.clause(group, ruleset.by_name[group[0].column])
        way = f"way-{at + 1}" if at < context.detail.ways else None
        return Clause(texts[key], [_evidence(condition, way, of_splits) for condition in group])

    last, rows = len(ruleset.rules), []
    for at in [*range(last)[:limit], last]:
        rule = ruleset.default if at == last else ruleset.rules[at]
        rate = main.rate(at, context.watched(at)) if main else None
        rate = rate if rate and rate.rows else None
        low, high = map(percent, rate.interval) if rate else ("", "")
        rows.append(
            Row(
                at + 1,
                context.label(at),
                rule,
                words("rules.if" if at == 0 or ruleset.exclusive else "rules.else_if"),
                [clause(group, at) for group in read_out(rule.conditions)],
                [*checked.get(at, ()), *cautions.marks(context, at)],
                context.linked and at < min(last, context.detail.ways),
                rate,
                words.text("rules.interval", low=low, high=high),
                [head.cell(at) for head in heads],
            )
        )
    highest = max((row.rate.interval[1] for row in rows if row.rate), default=1)
    outcomes = sorted({context.outcomes[row.number - 1] for row in rows})
    return {
        "rows": rows,
        "heads": heads,
        "plotted": main is not None,
        "source": main and context.rows_of(main),
        "scale": min(1.0, round_ticks(0, highest, cover=True)[-1]),
        "overall": main.overall(classes.positive) if main and classes.positive is not None else None,
        "rate_first": context.ranks,
        "measured": any(cited for row in rows for each in row.clauses for cited in each.evidence),
        "of_splits": of_splits,
        "gain_source": context.rows_of(context.samples.own),
        "linked": context.linked,
        "first_page": FIRST_PAGE,
        "left_out": last + 1 - len(rows),
        "outcomes": [(code, classes.names[code]) for code in outcomes],
    }


def _evidence(condition: Condition, way: str | None, of_splits: bool) -> Evidence | None:
    split, own = condition.split, condition.split if of_splits else condition.division
    number, card = (split.id, f"split-{split.id}") if split else (None, "")
    if own is None:
        return Evidence(card, number, None, None, "") if split else None
    figures = bits(own.gain), bits(own.gain_ratio)
    if split and own is split:
        return Evidence(
            card, number, *figures, split.decided_by if split.origin in ("best", "raised") else ""
        )
    return Evidence(way or card, number, *figures, "")


def _labelled(heads: list[Heading]) -> list[Heading]:
    """A heading names its rows unless they are those of the first, which the table's opening names too."""
    return heads[:1] + [h._replace(source=Markup()) if h.source == heads[0].source else h for h in heads[1:]]


def _headings(context: Context) -> Iterator[Heading]:
    words, samples, name = context.words, context.samples, context.classes.positive_name
    main = samples.counted

    def source(sample: Sample) -> Markup:
        return words(f"sample.{sample.kind}")

    if main:
        rate = words("rules.confidence") if name is None else words("rules.rate", outcome=name)
        yield Heading(rate, source(main), _rates(context, main))
        if any(figures and figures.weights for figures in main.figures):
            by_weight = words("rules.by_weight", weight=words.weight(context.ruleset.options))
            yield Heading(by_weight, source(main), _weighted_rates(context, main))
        if samples.own is not main and any(samples.own.figures):
            yield Heading(words("rules.before"), source(samples.own), _rates(context, samples.own))
        if main.kind == "learning" and any(figures and figures.estimate for figures in main.figures):
            yield Heading(words("rules.expected"), words("rules.expected_on"), _estimates(context, main))
        yield Heading(words("rules.lift"), source(main), _lifts(context, main))
        yield Heading(words("rules.share"), source(main), _shares(context, main))
    if samples.new and samples.new is not main:
        yield Heading(words("rules.share"), source(samples.new), _shares(context, samples.new))
    if main and main.tallied and context.ranks:
        yield Heading(words("rules.running", outcome=name), source(main), _running(context, main))
    summed = next((s for s in reversed(samples.all) if any(f and f.amounts for f in s.figures)), None)
    if summed:
        amounts = next(figures.amounts for figures in summed.figures if figures and figures.amounts)
        for which, amount in enumerate(amounts[:MOST_AMOUNTS]):
            text = words("rules.amount", column=words.name(amount.column))
            yield Heading(text, source(summed), _amounts(context, summed, which))


def _rates(context: Context, sample: Sample) -> Callable[[int], Cell]:
    def cell(at: int) -> Cell:
        rate = sample.rate(at, context.watched(at))
        if rate is None:
            return NO_FIGURE
        if not rate.rows:
            return Cell(None, "–", context.words.text("rules.no_rows"))
        return Cell(
            rate.share, percent(rate.share), context.words.text("common.of", count=rate.hits, rows=rate.rows)
        )

    return cell


def _weighted_rates(context: Context, sample: Sample) -> Callable[[int], Cell]:
    def cell(at: int) -> Cell:
        figures = sample.figures[at]
        if figures is None or not figures.weights or not any(figures.weights):
            return NO_FIGURE
        share = figures.weights[context.watched(at)] / sum(figures.weights)
        return Cell(share, percent(share))

    return cell


def _estimates(context: Context, sample: Sample) -> Callable[[int], Cell]:
    def cell(at: int) -> Cell:
        figures = sample.figures[at]
        if figures is None or figures.estimate is None:
            return NO_FIGURE
        share = figures.estimate[context.watched(at)]
        return Cell(share, percent(share))

    return cell


def _lifts(context: Context, sample: Sample) -> Callable[[int], Cell]:
    def cell(at: int) -> Cell:
        code = context.watched(at)
        rate = sample.rate(at, code)
        if rate is None or rate.share is None or not sample.totals[code]:
            return NO_FIGURE
        lift = rate.share / sample.overall(code)
        return Cell(lift, f"{lift:,.{2 if lift < 10 else 1}f}×")

    return cell


def _shares(context: Context, sample: Sample) -> Callable[[int], Cell]:
    def cell(at: int) -> Cell:
        size = sample.sizes[at]
        if size is None or not sample.rows:
            return NO_FIGURE
        return Cell(size / sample.rows, percent(size / sample.rows), f"{size:,}")

    return cell


def _running(context: Context, sample: Sample) -> Callable[[int], Cell]:
    """The share of the positives that a rule and those above it hold, and their share of the rows."""
    code = context.watched(0)
    caught: Sequence[int] = list(accumulate(figures.counts[code] for figures in sample.tallied))
    rows: Sequence[int] = list(accumulate(figures.rows for figures in sample.tallied))

    def cell(at: int) -> Cell:
        if not caught[-1]:
            return NO_FIGURE
        within = context.words.text("rules.running_rows", share=percent(rows[at] / rows[-1]))
        return Cell(caught[at] / caught[-1], percent(caught[at] / caught[-1]), within)

    return cell


def _amounts(context: Context, sample: Sample, which: int) -> Callable[[int], Cell]:
    words = context.words

    def cell(at: int) -> Cell:
        figures = sample.figures[at]
        amount = figures.amounts[which] if figures and figures.amounts else None
        if amount is None or amount.mean is None:
            return NO_FIGURE
        return Cell(
            amount.total, words.amount(amount.total), words.text("rules.mean", mean=words.amount(amount.mean))
        )

    return cell
