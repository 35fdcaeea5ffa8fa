"""The few groups of rows that the opening names.

A rule's figures count only the rows that the rules above it leave. So the opening either names the first
rules, each after an "otherwise", or names rules whose rows no rule above can take.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from markupsafe import Markup

from rulekit.export.html import cautions
from rulekit.export.html.cautions import Mark
from rulekit.export.html.context import Context
from rulekit.export.html.samples import Rate, Sample
from rulekit.export.wording import percent

FEWEST_GROUPS, MOST_GROUPS, SCREEN_CONDITIONS = 3, 6, 15  # what the first screen has room for
MOST_UNRANKED_GROUPS = 3
MOST_CONDITIONS = 6  # a longer rule is no headline, if there is a shorter one
MINOR = 0.1  # a group that gathers less than this share of what the best one does is no headline
SPELLED_VALUES = 30


class Groups(NamedTuple):
    sample: Sample
    positions: Sequence[int]
    in_turn: bool  # each group is taken from what those before it leave


class Group(NamedTuple):
    at: int
    label: Markup
    name: str | None
    rate: Rate
    sentence: Markup
    tally: Markup
    marks: list[Mark]


def choose(context: Context) -> Groups | None:
    sample, rules = context.samples.counted, context.ruleset.rules
    if sample is None or not rules:
        return None
    # The choice goes by the rules' own rows, so that a rule which has since failed is named, and not hidden.
    own = context.samples.own if context.samples.own.tallied else sample
    excess = [_excess(own, at, context.watched(at)) for at in range(len(rules))]
    known = next((at for at, figures in enumerate(sample.figures[:-1]) if figures is None), len(rules))
    if context.ranks:
        flagging = [at for at in context.flagging if at < len(rules)] if context.decisive else []
        above = [at for at in range(len(rules)) if excess[at] > 0]
        wanted = max([*flagging, *above[:FEWEST_GROUPS]] if flagging else above, default=0) + 1
        lengths = accumulate(len(rule.conditions) for rule in rules[:MOST_GROUPS])
        room = max(FEWEST_GROUPS, sum(length <= SCREEN_CONDITIONS for length in lengths))
        first = range(min(wanted, room, known))
        return Groups(sample, first, True) if first else None
    first = range(min(MOST_UNRANKED_GROUPS, known))
    free = [at for at in range(len(rules)) if excess[at] > 0 and _stands_alone(context, sample, at)]
    free.sort(key=lambda at: (len(rules[at].conditions) > MOST_CONDITIONS, -excess[at]))
    best = [at for at in free[:MOST_UNRANKED_GROUPS] if excess[at] >= MINOR * excess[free[0]]]
    if best and (
        context.ruleset.exclusive or sum(excess[at] for at in best) > sum(excess[at] for at in first)
    ):
        return Groups(sample, best, False)
    return Groups(sample, first, not context.ruleset.exclusive) if first else None


def _excess(sample: Sample, at: int, code: int) -> float:
    """How many more rows of a class a rule holds than a random group of its size would."""
    rate = sample.rate(at, code)
    return rate.hits - rate.rows * sample.overall(code) if rate else 0.0


def _stands_alone(context: Context, sample: Sample, at: int) -> bool:
    """Whether a rule's own conditions select exactly the rows that it decides."""
    figures, coverage = sample.figures[at], context.ruleset.rules[at].coverage
    if figures is None:
        return False
    if at == 0 or context.ruleset.exclusive:
        return True
    return sample is context.samples.own and coverage is not None and coverage.alone == figures.counts


def view(context: Context, groups: Groups, checked: Mapping[int, list[Mark]]) -> dict[str, Any]:
    words, classes, sample = context.words, context.classes, groups.sample
    listed = []
    for at in groups.positions:
        rule, code = context.ruleset.rules[at], context.watched(at)
        rate = sample.rate(at, code)
        assert rate is not None
        where = context.where(rule.conditions, SPELLED_VALUES) if rule.conditions else words("groups.any_row")
        key = "groups.otherwise" if groups.in_turn and at else "groups.where"
        sentence = words(
            key + "_class" * (classes.positive is None), where=where, outcome=classes.names[code]
        )
        count = words("groups.count", count=rate.hits, n=rate.rows) if rate.rows else words("rules.no_rows")
        changes = [mark for mark in checked.get(at, ()) if mark.level in ("bad", "warn")]
        name, marks = rule.name and words.prose(rule.name), [*changes, *cautions.marks(context, at)]
        listed.append(Group(at, context.link(at), name, rate, sentence, count, marks))
    facts: dict[str, Any] = {"source": context.rows_of(sample), "target": context.target}
    if classes.positive is None:
        caption = words("groups.caption_classes", **facts)
    else:
        overall = percent(sample.overall(classes.positive))
        caption = words("groups.caption", **facts, outcome=classes.positive_name, overall=overall)
    return {"caption": caption, "listed": listed, "more": len(context.ruleset.rules) - len(listed)}
