"""What the reader learns first: the answer to the question that was asked, on the newest rows that have one."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from markupsafe import Markup

from rulekit.export.html import cautions, groups
from rulekit.export.html.context import Context
from rulekit.export.html.samples import Sample
from rulekit.export.wording import is_for_flagging, percent, weighs_classes

Bar = tuple[Markup, float, bool]  # its label, its share, and whether it is the point


class Answer(NamedTuple):
    lead: Markup
    detail: Markup | None = None
    caption: Markup | None = None  # of the bars
    bars: Sequence[Bar] = ()
    method: Markup | None = None


class Catch(NamedTuple):
    """Some rows, and the positive ones among them, out of all. They may be sums of weights."""

    flagged: float
    caught: float
    rows: float
    positives: float

    @classmethod
    def of(cls, counts: Sequence[Sequence[float]], chosen: Sequence[int], positive: int) -> "Catch":
        """`counts` is per group and class, and `chosen` are the groups that are flagged."""
        return cls(
            sum(sum(counts[at]) for at in chosen),
            sum(counts[at][positive] for at in chosen),
            sum(map(sum, counts)),
            sum(own[positive] for own in counts),
        )

    @property
    def share(self) -> float:
        return self.flagged / (self.rows or 1)

    @property
    def recall(self) -> float:
        return self.caught / (self.positives or 1)

    @property
    def precision(self) -> float | None:
        return self.caught / self.flagged if self.flagged else None

    @property
    def shares(self) -> dict[str, str]:
        return {"share": percent(self.share), "caught": percent(self.recall)}


def view(context: Context, checked: Mapping[int, list[cautions.Mark]]) -> dict[str, Any]:
    """`checked` has the marks that new rows have put on rules, by position."""
    named, grave = groups.choose(context), list(cautions.grave(context))
    answer = _answer(context, named)
    return {
        **answer._replace(detail=context.words.sentences(_outdated(context), answer.detail))._asdict(),
        "groups": named and groups.view(context, named, checked),
        "cautions": [*grave, *cautions.lesser(context)],
        "grave": bool(grave),
        "notes": cautions.notes(context),
    }


def _outdated(context: Context) -> Markup | None:
    """New rows with no classes cannot give the figure, but they can show that the old one no longer applies."""
    evaluation = context.samples.evaluation
    if evaluation and evaluation.alarms and evaluation.scores is None and context.samples.scored:
        return context.words("finding.outdated", n=evaluation.rows)
    return None


def _answer(context: Context, named: groups.Groups | None) -> Answer:
    ruleset, words, classes = context.ruleset, context.words, context.classes
    sample, positive = context.samples.scored, classes.positive
    always = classes.name(ruleset.default.outcome)
    if not ruleset.rules:
        return Answer(
            words("finding.no_rules", target=context.target, outcome=always), cautions.reason(context)
        )
    facts: dict[str, Any] = {"n": len(ruleset.rules), "target": context.target}
    if sample is None:
        return Answer(words("finding.unmeasured", **facts))
    if positive is not None and not sample.totals[positive] and not context.seeks_accuracy:
        source, outcome = context.rows_of(sample), classes.names[positive]
        return Answer(words("finding.no_positives", **facts, source=source, outcome=outcome))
    if positive is not None and sample.totals[positive]:
        if is_for_flagging(ruleset) and context.decisive:
            return _flagged(context, sample, positive)
        if named and named.sample.tallied and (context.ranks or not context.decisive):
            return _ranked(context, sample, named, positive)
    if not context.decisive:
        return Answer(words("finding.segments", **facts, outcome=always))
    if weighs_classes(ruleset) and positive is None:
        return _balanced(context, sample)
    return _accurate(context, sample)


def _ranked(context: Context, sample: Sample, named: groups.Groups, positive: int) -> Answer:
    """How many of the positives the named groups hold."""
    words = context.words

    def catch_on(counted: Sample) -> Catch:
        return Catch.of([figures.counts for figures in counted.tallied], named.positions, positive)

    catch, source = catch_on(named.sample), context.rows_of(named.sample)
    facts = {"n": len(named.positions), "target": context.target, "outcome": context.classes.names[positive]}
    rankings = sample.scores.rankings if sample.scores and sample is not named.sample else ()
    if folds := [caught for ranking in rankings if (caught := ranking.caught(catch.share)) is not None]:
        # Each fold has rules of its own, so what compares with the groups is its same share of top rows.
        recall = fmean(folds)
        lead = words(
            "finding.ranked_expected", **facts, source=source, **catch.shares | {"caught": percent(recall)}
        )
        method = words.sentences(
            _method(context, sample),
            words("finding.expected_by", share=percent(catch.share), caught=percent(recall)),
            words("finding.held", source=source, **catch.shares),
        )
    else:
        recall, own = catch.recall, context.samples.own
        lead = words("finding.ranked", **facts, source=source, **catch.shares)
        before = own is not named.sample and own.tallied
        method = words.sentences(
            _method(context, named.sample),
            words("finding.held", source=context.rows_of(own), **catch_on(own).shares) if before else None,
        )
    caption = words("finding.these_groups", n=len(named.positions))
    always = context.classes.name(context.ruleset.default.outcome)
    detail = words.sentences(
        _by_weight(context, "finding.groups_by_weight", named.positions, positive),
        None if context.decisive else words("finding.undecided", outcome=always),
    )
    return Answer(lead, detail, caption, _catch_bars(context, catch.share, recall), method)


def _flagged(context: Context, sample: Sample, positive: int) -> Answer:
    """What is flagged, and what that catches."""
    words, options, own = context.words, context.ruleset.options, context.samples.own
    facts = {"target": context.target, "outcome": context.classes.names[positive]}
    catch, rules = _flags(sample, positive), len(context.ruleset.rules)
    # Where the default flags, every rule has a part in which rows reach it.
    flagging_rules = rules if rules in context.flagging else len(context.flagging)
    # Folds have rules of their own, so their figures are only what to expect of these.
    expected = "" if sample.tallied else "_expected"
    lead = words(
        f"finding.flagged{expected}",
        **facts,
        n=flagging_rules,
        source=context.rows_of(sample),
        **catch.shares,
    )
    precision = words(
        f"finding.precision{expected}",
        **facts,
        source=context.rows_of(sample),
        n=catch.flagged,
        count=catch.caught,
        rate=percent(catch.precision),
        overall=percent(sample.overall(positive)),
    )
    asked = [
        words(f"finding.{name}", share=f"{100 * options[name]:g}%")
        for name in ("budget", "min_precision")
        if options.get(name) is not None
    ]
    before = own is not sample and own.scores
    method = words.sentences(
        _method(context, sample),
        words("finding.flagged_before", source=context.rows_of(own), **_flags(own, positive).shares)
        if before
        else None,
    )
    by_weight = _by_weight(context, "finding.by_weight", context.flagging, positive)
    detail = words.sentences(precision if catch.flagged else None, *asked, by_weight)
    bars = _catch_bars(context, catch.share, catch.recall)
    return Answer(lead, detail, words("finding.flagged_rows"), bars, method)


def _flags(sample: Sample, positive: int) -> Catch:
    assert sample.scores is not None
    return Catch.of(list(zip(*sample.scores.confusion, strict=True)), [positive], positive)


def _by_weight(context: Context, key: str, chosen: Sequence[int], positive: int) -> Markup | None:
    """The other figures count rows. Weights describe the population, and a budget is spent in them."""
    for sample in reversed(context.samples.all):
        if weights := [figures.weights for figures in sample.tallied if figures.weights]:
            return context.words(
                key,
                weight=context.words.weight(context.ruleset.options),
                source=context.rows_of(sample),
                outcome=context.classes.names[positive],
                **Catch.of(weights, chosen, positive).shares,
            )
    return None


def _catch_bars(context: Context, share: float, recall: float) -> list[Bar]:
    words, outcome = context.words, context.classes.positive_name
    return [
        (words("finding.of_rows"), share, False),
        (words("finding.of_positives", outcome=outcome), recall, True),
    ]


def _accurate(context: Context, sample: Sample) -> Answer:
    words, scores = context.words, sample.scores
    assert scores is not None
    commonest, baseline = context.baseline(sample)
    lead = words(
        f"finding.{sample.kind}",
        n=len(context.ruleset.rules),
        target=context.target,
        accuracy=percent(scores.accuracy),
        baseline=percent(baseline),
        outcome=commonest,
    )
    bars = [
        (words("finding.always", outcome=commonest), baseline, False),
        (words("finding.these_rules"), scores.accuracy, True),
    ]
    low, high = map(percent, scores.interval)
    method = words.sentences(_method(context, sample), words("finding.interval", low=low, high=high))
    return Answer(lead, None, words(f"finding.right_{sample.kind}"), bars, method)


def _balanced(context: Context, sample: Sample) -> Answer:
    """Where many classes were weighted, plain accuracy is not what was asked for."""
    words, scores = context.words, sample.scores
    assert scores is not None
    classes = sum(map(bool, sample.totals))
    lead = words(
        "finding.balanced",
        n=len(context.ruleset.rules),
        target=context.target,
        source=context.rows_of(sample),
        recall=percent(scores.balanced_accuracy),
        classes=classes,
    )
    bars = [
        (words("finding.any_one"), 1 / classes, False),
        (words("finding.these_rules"), scores.balanced_accuracy, True),
    ]
    return Answer(lead, None, words("quality.balanced"), bars, _method(context, sample))


def _method(context: Context, sample: Sample) -> Markup:
    words, validation = context.words, context.ruleset.validation
    method = words(f"method.{sample.method}", n=sum(sample.totals), folds=validation and validation.folds)
    if validation and validation.together and sample.kind == "unseen":
        return words.sentences(method, words("method.together", column=words.name(validation.together)))
    return method
