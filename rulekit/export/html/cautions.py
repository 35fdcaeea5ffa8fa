"""Reasons to doubt the rules: for the list as a whole, and as marks on single rules."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from markupsafe import Markup

from rulekit import notices
from rulekit.export.html.context import Context
from rulekit.export.html.samples import Sample
from rulekit.export.wording import percent
from rulekit.model.metrics import wilson_interval

TINY_RULE = 10  # rows; below it even a rule with no error has an interval some 30 points wide
REASONS_FOR_NO_RULES = (
    "one_class",
    "no_columns",
    "no_pattern",
    "no_room",
    "no_majority",
    "no_budget",
    "too_precise",
)
LEAKS = ("leak", "partial_leak")
# These tell how the table was read or the rules were made, which does not make the figures less true.
HOUSEKEEPING = {*notices.reading.KEPT, *notices.columns.KEPT, *notices.engines.KEPT, "refreshed", "imported"}
HOUSEKEEPING |= {"start_added", "start_changed", "start_dropped", "repeated_identifier", "latest", "lists"}
HOUSEKEEPING |= {"repeated_pair", "periods"}


class Mark(NamedTuple):
    level: Literal["bad", "warn", "good", "info"]
    word: Markup
    detail: Markup | None = None


def reason(context: Context) -> Markup | None:
    """Why there are no rules."""
    found = (notice for notice in context.ruleset.notices if notice.code in REASONS_FOR_NO_RULES)
    return next(map(context.words.notice, found), None)


def notes(context: Context) -> list[Markup]:
    return [context.words.notice(notice) for notice in context.ruleset.notices if notice.code in HOUSEKEEPING]


def grave(context: Context) -> Iterator[Markup]:
    """What undoes the finding, and so must be read before it."""
    ruleset, words, sample = context.ruleset, context.words, context.samples.scored
    yield from (words.notice(notice) for notice in ruleset.notices if notice.code in LEAKS)
    if ruleset.rules and sample and sample.kind != "learning" and (key := _no_better(context, sample)):
        yield words(f"caution.{key}")
    if unseen := _held_out(context):
        yield from _named(context, "weaker_unseen", lambda at: _weaker(context, unseen, at))


def lesser(context: Context) -> Iterator[Markup]:
    ruleset, words, sample = context.ruleset, context.words, context.samples.scored
    if all(notice.code != "edited" for notice in ruleset.notices) and not all(context.samples.own.figures):
        yield words("caution.edited")
    if ruleset.rules and sample and sample.kind == "learning":
        yield words("caution.untested")
    if ruleset.rules and sample and sample.kind == "given":
        yield words("caution.given")
    rules = ruleset.all_rules
    yield from _named(context, "fragile", lambda at: rules[at].fragile)
    yield from _named(context, "tiny", lambda at: _tiny(context, at))
    told = {*HOUSEKEEPING, *LEAKS, *(() if ruleset.rules else REASONS_FOR_NO_RULES)}
    yield from (words.notice(notice) for notice in ruleset.notices if notice.code not in told)


def _named(context: Context, key: str, applies: Callable[[int], bool]) -> Iterator[Markup]:
    """One caution for all the rules that it applies to, if there are any."""
    if positions := list(filter(applies, range(len(context.outcomes)))):
        yield context.words(
            f"caution.{key}", rules=context.links(positions), n=len(positions), limit=TINY_RULE
        )


def _no_better(context: Context, sample: Sample) -> str | None:
    """Whether the rules fail at what they were learned for, which is accuracy only if nothing else was asked."""
    scores, positive = sample.scores, context.classes.positive
    assert scores is not None
    if context.seeks_accuracy:
        return "no_better" if context.decisive and scores.interval[0] <= context.baseline(sample)[1] else None
    if positive is None or not sample.totals[positive]:
        return None
    if context.ruleset.style == "ranked" and scores.auc is not None:
        # The standard error of the AUC where the scores say nothing (Mann and Whitney).
        positives, negatives = sample.totals[positive], scores.rows - sample.totals[positive]
        chance = ((scores.rows + 1) / (12 * positives * negatives)) ** 0.5
        return "no_lift" if scores.auc < 0.5 + 2 * chance else None
    flagged = [row[positive] for row in scores.confusion]
    lowest = wilson_interval(flagged[positive], sum(flagged))[0]
    return "no_lift" if any(flagged) and lowest <= sample.overall(positive) else None


def _held_out(context: Context) -> Sample | None:
    """The unseen rows, if they can be compared with the learning rows."""
    samples = context.samples
    return next((s for s in samples.all if s.kind == "unseen" and samples.own.kind == "learning"), None)


def _weaker(context: Context, sample: Sample, at: int) -> bool:
    """Whether a rule's rate has clearly moved the way that undoes it: toward that of all rows, or past it."""
    own, code = context.samples.own, context.watched(at)
    before, after = own.rate(at, code), sample.rate(at, code)
    if before is None or after is None or before.share is None:
        return False
    if context.classes.positive is None or before.share >= own.overall(code):
        return after.interval[1] < before.interval[0]
    return after.interval[0] > before.interval[1]


def _tiny(context: Context, at: int) -> bool:
    rows = context.samples.own.sizes[at]
    return at < len(context.ruleset.rules) and rows is not None and rows < TINY_RULE


def marks(context: Context, at: int) -> list[Mark]:
    """What a rule's own row says of it, besides what new rows have shown."""
    words, rule, found = context.words, context.ruleset.all_rules[at], []
    if (unseen := _held_out(context)) and _weaker(context, unseen, at):
        before, after = (sample.rate(at, context.watched(at)) for sample in (context.samples.own, unseen))
        assert before is not None and after is not None
        rates = {"before": percent(before.share), "after": percent(after.share)}
        found.append(Mark("bad", words("mark.weaker"), words("mark.weaker_detail", **rates)))
    if rule.fragile:
        found.append(Mark("warn", words("mark.fragile"), stability(context, at)))
    if rule.kept:
        found.append(Mark("info", words("mark.kept")))
    return found


def stability(context: Context, at: int) -> Markup | None:
    share, validation = context.ruleset.all_rules[at].stability, context.ruleset.validation
    if share is None or validation is None:
        return None
    return context.words("mark.stability", count=round(share * validation.folds), n=validation.folds)
