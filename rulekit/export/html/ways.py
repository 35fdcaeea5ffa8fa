"""Each rule's own way: how its conditions narrow the rows, one by one, and all else that is known of it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from rulekit.export.html import arithmetic, cautions
from rulekit.export.html.context import NAMED_RULES, Context
from rulekit.export.html.nodes import Paths
from rulekit.export.html.samples import Rate, first_kind
from rulekit.export.wording import bits, percent
from rulekit.model.evidence import Split
from rulekit.model.figures import Division
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import Condition, Rule

PRINTED_WAYS = 20
MOST_STEPS = 40  # of a leaf rule's path; the earlier ones are taken together


class Step(NamedTuple):
    text: Markup
    left: Rate | None  # the rows that are left after it, and the watched class among them
    evidence: Division | Split | None = None
    working: Sequence[arithmetic.Step] = ()
    found: Markup | None = None  # where the test came from
    effect: Markup | None = None


class Way(NamedTuple):
    number: int
    id: str
    rule: Rule
    columns: Markup
    watched: str
    source: Markup | None
    steps: list[Step]  # the first is where it starts
    facts: list[tuple[Markup, Markup]]
    splits: str  # the ids of the splits that found its tests
    leaf: str  # the id of the tree's node that a leaf rule ends on


def view(context: Context) -> dict[str, Any]:
    ruleset, words = context.ruleset, context.words
    paths, gains = Paths(ruleset), ruleset.gains
    ways = []
    for at, rule in enumerate(ruleset.rules[: context.detail.ways]):
        path, code = paths.of(rule), context.watched(at)
        if rule.conditions and all(condition.division for condition in rule.conditions):
            steps, source = _divided(context, at), context.rows_of(context.samples.own)
        elif path:
            steps, source = (
                _descended(context, path, code),
                words(f"source.{first_kind(ruleset)}", n=sum(ruleset.tree.counts)),
            )
        else:
            steps = [Step(_test(context, c), None, found=_found(context, c)) for c in rule.conditions]
            source = None
        columns = list(dict.fromkeys(words.name(condition.column) for condition in rule.conditions))
        cited = dict.fromkeys(str(condition.split.id) for condition in rule.conditions if condition.split)
        ways.append(
            Way(
                at + 1,
                context.label(at),
                rule,
                words.series(columns, "comma"),
                context.classes.names[code],
                source,
                steps,
                [(words(f"way.{key}"), text) for key, text in _facts(context, at, gains) if text],
                " ".join(cited),
                f"b{path[-1][0].id}-{path[-1][1]}" if path else "",
            )
        )
    return {
        "listed": ways,
        "left_out": len(ruleset.rules) - len(ways),
        "printed": PRINTED_WAYS,
        "gain": ruleset.gain,
    }


def _test(context: Context, test: Predicate) -> Markup:
    return context.where([test], context.detail.listed_values)


def _divided(context: Context, at: int) -> list[Step]:
    words, code = context.words, context.watched(at)
    steps: list[Step] = []
    for condition in context.ruleset.rules[at].conditions:
        division = condition.division
        assert division is not None
        if not steps:
            reaching = [passed + failed for passed, failed in zip(*division, strict=True)]
            start = "way.all" if at == 0 or sum(reaching) == context.samples.own.rows else "way.reaching"
            steps.append(Step(words(start), Rate.of(reaching, code)))
        steps.append(
            Step(
                _test(context, condition),
                Rate.of(division.passed, code),
                division,
                arithmetic.worked_division(division, context.classes.order, context.detail.working),
                _found(context, condition),
                _effect(context, condition, at) if context.detail.working else None,
            )
        )
    return steps


def _descended(context: Context, path: Sequence[tuple[Split, int]], code: int) -> list[Step]:
    """A leaf rule's way is the tree's, with the tests that its conditions have merged."""
    words, first = context.words, path[-MOST_STEPS:][0][0]
    start = words("way.all") if not first.path else words("way.deep", n=len(first.path))
    steps = [Step(start, Rate.of(first.counts, code))]
    for split, taken in path[-MOST_STEPS:]:
        branch = split.branches[taken]
        found = words("way.split", split=_link(context, split))
        steps.append(Step(_test(context, branch.test), Rate.of(branch.counts, code), split, found=found))
    return steps


def _link(context: Context, split: Split) -> Markup:
    return Markup('<a href="#split-{}">{}</a>').format(
        split.id, context.words("way.split_number", id=split.id)
    )


def _found(context: Context, condition: Condition) -> Markup:
    if condition.split is None:
        return context.words("way.written")
    key = "way.moved" if condition.origin == "moved" else "way.found"
    return context.words(key, split=_link(context, condition.split))


def _effect(context: Context, condition: Condition, at: int) -> Markup | None:
    """What the rule would take in without this condition."""
    effect, code, classes = condition.effect, context.watched(at), context.classes
    if effect is None or not effect.rows_without or len(context.ruleset.rules[at].conditions) < 2:
        return None
    wrong = effect.errors_without / effect.rows_without
    if code != context.outcomes[at] and len(classes.names) > 2:
        code = context.outcomes[at]  # errors do not tell the other classes apart
    rate = percent(1 - wrong if code == context.outcomes[at] else wrong)
    return context.words("way.without", n=effect.rows_without, rate=rate, outcome=classes.names[code])


def _facts(context: Context, at: int, gains: Sequence[float] | None) -> Iterator[tuple[str, Markup | None]]:
    words, rule, code = context.words, context.ruleset.rules[at], context.watched(at)
    outcome, figures = context.classes.names[code], rule.figures

    def told(key: str, counts: Sequence[int]) -> Markup:
        rate = Rate.of(counts, code)
        return (
            words(key, n=rate.rows, count=rate.hits, outcome=outcome) if rate.rows else words("rules.no_rows")
        )

    if figures and figures.estimate:
        yield "expected", words("way.expected_text", rate=percent(figures.estimate[code]), outcome=outcome)
    for sample in context.samples.all:
        if sample is not context.samples.own and (rate := sample.rate(at, code)) and rate.rows:
            text = words(
                "way.rate_text", rate=percent(rate.share), count=rate.hits, n=rate.rows, outcome=outcome
            )
            yield sample.kind, text
    if (coverage := rule.coverage) and len(context.ruleset.rules) > 1:
        yield "alone", told("way.alone_text", coverage.alone)
        yield "only", told("way.only_text", coverage.only)
        largest = sorted(coverage.overlaps, key=lambda overlap: -overlap[1])
        shared = [
            words("way.overlap", rule=context.link(context.positions[other]), n=rows)
            for other, rows in largest[:NAMED_RULES]
            if other in context.positions
        ]
        yield "overlaps", words.series(shared, "and", len(largest))
    yield "stability", cautions.stability(context, at)
    for amount in figures.amounts if figures else ():
        if amount.mean is not None:
            sums = {"total": words.amount(amount.total), "mean": words.amount(amount.mean)}
            yield "amount", words("way.amount_text", column=words.name(amount.column), **sums)
    if gains and not context.ruleset.exclusive:
        yield "adds", words("way.adds_text", gain=bits(gains[at]), total=bits(sum(gains)))
