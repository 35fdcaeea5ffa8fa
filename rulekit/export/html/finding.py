"""What the reader learns first: the conclusion, and reasons to doubt it."""

from collections.abc import Iterator, Sequence
from typing import Any

from markupsafe import Markup

from rulekit.export.html.classes import Classes
from rulekit.export.html.samples import Sample
from rulekit.export.html.wording import Words
from rulekit.export.wording import percent
from rulekit.model.metrics import wilson_interval
from rulekit.model.ruleset import Rule, RuleSet, clauses

TINY_RULE = 10  # rows; below it even a rule with no error has an interval some 30 points wide
NAMED_RULES = 6
QUOTED_CLAUSES = 3
REASONS_FOR_NO_RULES = ("one_class", "no_columns", "no_pattern", "no_room")


def view(
    ruleset: RuleSet, samples: Sequence[Sample], words: Words, classes: Classes, linked: bool = True
) -> dict[str, Any]:
    scored = [sample for sample in samples if sample.scores]
    main = scored[-1] if scored else None
    target = words.name(ruleset.target.name)
    baseline = (
        classes.commonest(ruleset.totals) if any(ruleset.totals) else classes.name(ruleset.default.outcome)
    )
    decisive = any(rule.outcome != ruleset.default.outcome for rule in ruleset.rules)
    reasons = [n for n in ruleset.notices if n.code in REASONS_FOR_NO_RULES and not ruleset.rules]
    facts: dict[str, Any] = {"n": len(ruleset.rules), "target": target}
    if not ruleset.rules:
        lead = words("finding.no_rules", target=target, outcome=classes.name(ruleset.default.outcome))
    elif not decisive:
        lead = words("finding.segments", **facts, outcome=classes.name(ruleset.default.outcome))
    elif main and main.scores:
        rates = {"accuracy": percent(main.scores.accuracy), "baseline": percent(main.scores.baseline)}
        lead = words(f"finding.{main.kind}", **facts, **rates, outcome=baseline)
    else:
        lead = words("finding.unmeasured", **facts)
    cautions = [words.notice(notice) for notice in ruleset.notices if notice not in reasons]
    return {
        "lead": lead,
        "detail": words.notice(reasons[0]) if reasons else _main_rule(ruleset, words, classes, linked),
        **_score(ruleset, main, decisive, baseline, words, classes),
        "cautions": [*cautions, *_doubts(ruleset, samples, main if decisive else None, words)],
    }


def _score(
    ruleset: RuleSet, main: Sample | None, decisive: bool, baseline: str, words: Words, classes: Classes
) -> dict[str, Any]:
    """Bars of (label, share, is it the point): accuracy and its baseline, or rates if no rule decides."""
    if not main or not main.scores or not ruleset.rules:
        return {"bars": []}
    if decisive:
        scores, validation = main.scores, ruleset.validation
        how = validation.method if validation and main.kind == "unseen" else main.kind
        low, high = map(percent, scores.interval)
        method = words(f"method.{how}", n=scores.rows, folds=validation and validation.folds)
        return {
            "caption": words(f"finding.right_{main.kind}"),
            "bars": [
                (words("finding.these_rules"), scores.accuracy, True),
                (words("finding.always", outcome=baseline), scores.baseline, False),
            ],
            "scale": 1,
            "method": method + " " + words("finding.interval", low=low, high=high),
        }
    code = classes.positive
    if code is None or not any(ruleset.totals):
        return {"bars": []}
    rates = [
        (r.figures.counts[code] / r.figures.rows, r.id) for r in ruleset.rules if r.figures and r.figures.rows
    ]
    bars = [
        (words.name(name), rate, at == 0) for at, (rate, name) in enumerate(sorted(rates, reverse=True)[:2])
    ]
    bars.append((words("finding.all_rows"), ruleset.totals[code] / sum(ruleset.totals), False))
    return {
        "caption": words("rules.rate", outcome=classes.names[code]),
        "bars": bars,
        "scale": min(1, 4 * max(rate for _, rate, _ in bars)) or 1,
        "method": words("method.recounted", n=sum(ruleset.totals)),
    }


def _main_rule(ruleset: RuleSet, words: Words, classes: Classes, linked: bool) -> Markup | None:
    """The rule that gathers most rows beyond chance: of the class of interest, or else of its own outcome."""
    best: tuple[float, int, int] | None = None
    for at, rule in enumerate(ruleset.rules):
        code = classes.codes[rule.outcome] if classes.positive is None else classes.positive
        if rule.figures and rule.figures.rows:
            excess = rule.figures.counts[code] - rule.figures.rows * ruleset.totals[code] / sum(
                ruleset.totals
            )
            if excess > (best[0] if best else 0):
                best = excess, at, code
    if best is None:
        return None
    _, at, code = best
    rule = ruleset.rules[at]
    assert rule.figures is not None
    name = words.name(rule.id)
    facts = {
        "rule": Markup('<a href="#rule-{}">{}</a>').format(at + 1, name) if linked else name,
        "outcome": classes.names[code],
        "rate": percent(rule.figures.counts[code] / rule.figures.rows),
        "overall": percent(ruleset.totals[code] / sum(ruleset.totals)),
        "n": rule.figures.rows,
    }
    groups = clauses(rule.conditions)
    if len(groups) > QUOTED_CLAUSES or any(len(test.values) > 3 for test in rule.conditions):
        return words("finding.main", **facts)
    where = words.series([words.clause(group, ruleset.by_name[group[0].column]) for group in groups], "also")
    alone = at == 0 or ruleset.exclusive
    return words("finding.main_where" if alone else "finding.main_later", **facts, where=where)


def _doubts(
    ruleset: RuleSet, samples: Sequence[Sample], main: Sample | None, words: Words
) -> Iterator[Markup]:
    def named(key: str, rules: Sequence[Rule], **facts: Any) -> Iterator[Markup]:
        if rules:
            ids = words.series([words.name(rule.id) for rule in rules[:NAMED_RULES]], "and", len(rules))
            yield words(f"caution.{key}", rules=ids, n=len(rules), **facts)

    told = any(notice.code == "edited" for notice in ruleset.notices)
    if not told and any(rule.figures is None for rule in ruleset.all_rules):
        yield words("caution.edited")
    if main and main.scores:
        if main.kind == "learning":
            yield words("caution.untested")
        elif main.scores.interval[0] <= main.scores.baseline:
            yield words("caution.no_better")
    tiny = [rule for rule in ruleset.rules if rule.rows is not None and rule.rows < TINY_RULE]
    yield from named("tiny", tiny, limit=TINY_RULE)
    for sample in samples[1:]:
        weaker = [
            rule
            for rule, counts in zip(ruleset.rules, sample.counts, strict=False)
            if rule.figures
            and counts
            and wilson_interval(counts[ruleset.target.codes[rule.outcome]], sum(counts))[1]
            < rule.figures.interval[0]
        ]
        yield from named(f"weaker_{sample.kind}", weaker)
        for column, rows in sample.new_categories.items():
            yield words("caution.strangers", column=words.name(column), n=rows)
