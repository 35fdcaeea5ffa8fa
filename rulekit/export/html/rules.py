"""The table of rules."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from rulekit.export.html.charts import round_ticks
from rulekit.export.html.classes import Classes
from rulekit.export.html.nodes import Citations
from rulekit.export.html.samples import Sample
from rulekit.export.html.wording import Words
from rulekit.export.wording import bits, percent
from rulekit.model.ruleset import Condition, Figures, Rule, RuleSet, clauses

FIRST_PAGE = 50  # rules in view before "Show all"


class Cell(NamedTuple):
    key: float | None  # to sort by
    figure: str
    detail: str


class Evidence(NamedTuple):
    split: int
    gain: str
    gain_ratio: str
    decided_by: str
    tip: str  # for a compact rule: what the gain was measured on, and what the condition does for the rule


class Clause(NamedTuple):
    text: Markup
    evidence: list[Evidence | None]  # two for a range; None where a person wrote the condition


class Row(NamedTuple):
    number: int  # the position, from 1
    id: str
    rule: Rule
    keyword: Markup
    clauses: list[Clause]
    branches: str  # the ids of the tree's nodes that the conditions cite
    right: Markup | None  # how often the outcome is right, where the rate does not say so
    rate: Figures | None  # what the first cell plots
    interval: str
    cells: list[Cell]

    @property
    def keys(self) -> str:
        return " ".join("-" if cell.key is None else f"{cell.key:.6g}" for cell in self.cells)


def view(
    ruleset: RuleSet,
    samples: Sequence[Sample],
    words: Words,
    classes: Classes,
    linked: bool = True,
    limit: int | None = None,
) -> dict[str, Any]:
    shown = [sample for sample in samples if any(sample.sizes)]
    columns = list(_columns(shown))
    known: dict[Any, Clause] = {}  # leaf rules repeat their conditions many times over

    def clause(group: tuple[Condition, ...]) -> Clause:
        key = (group, *(id(condition.split) for condition in group))
        if key not in known:
            text = words.clause(group, ruleset.by_name[group[0].column])
            known[key] = Clause(text, [_evidence(condition, words) for condition in group])
        return known[key]

    last, citations = len(ruleset.rules), Citations()
    rows = []
    for at in [*range(last)[:limit], last]:
        rule = ruleset.default if at == last else ruleset.rules[at]
        outcome = classes.codes[rule.outcome]
        code = outcome if classes.positive is None else classes.positive
        rates = [_rate(sample, at, code) for sample in shown]
        rate = rates[0] if rates else None
        right = _rate(shown[0], at, outcome) if rate and code != outcome else None
        low, high = map(percent, rate.interval) if rate else ("", "")
        rows.append(
            Row(
                at + 1,
                words.name(rule.id),
                rule,
                words("rules.if" if at == 0 or ruleset.exclusive else "rules.else_if"),
                [clause(group) for group in clauses(rule.conditions)],
                " ".join(citations.nodes(rule)) if linked else "",
                right and words("rules.right", rate=percent(right.confidence)),
                rate,
                words.text("rules.interval", low=low, high=high),
                [_cell(what, shown[which], at, rates[which], words) for what, which in columns],
            )
        )
    highest = max((row.rate.interval[1] for row in rows if row.rate), default=1)
    overall = None
    if shown and any(shown[0].totals) and classes.positive is not None:
        overall = shown[0].totals[classes.positive] / sum(shown[0].totals)
    return {
        "rows": rows,
        "heads": [_heading(what, shown[which], which, words, classes) for what, which in columns],
        "plotted": bool(columns) and columns[0][0] == "rate",
        "scale": min(1.0, round_ticks(0, highest, cover=True)[-1]),
        "overall": overall,
        "linked": linked,
        "first_page": FIRST_PAGE,
        "left_out": last + 1 - len(rows),
        "outcomes": [
            (code, classes.names[code]) for code in sorted({classes.codes[r.rule.outcome] for r in rows})
        ],
    }


def _columns(samples: Sequence[Sample]) -> Iterator[tuple[str, int]]:
    """What each column of figures shows, and of which sample."""
    for which, sample in enumerate(samples):
        if sample.totals:
            yield "rate", which
            if which == 0:
                yield "lift", which
        if which == 0 or sample.kind == "new":
            yield "share", which


def _heading(what: str, sample: Sample, which: int, words: Words, classes: Classes) -> Markup:
    if what == "rate" and which == 0:
        name = classes.positive_name
        return words("rules.confidence") if name is None else words("rules.rate", outcome=name)
    return words(
        f"rules.{what}_{sample.kind}"
        if what != "lift" and sample.kind in ("unseen", "new")
        else f"rules.{what}"
    )


def _cell(what: str, sample: Sample, at: int, rate: Figures | None, words: Words) -> Cell:
    size = sample.sizes[at]
    if what == "share" and size is not None:
        return Cell(size / sample.rows, percent(size / sample.rows), words.text("common.rows", n=size))
    if rate is None:
        return Cell(None, "–", words.text("rules.no_rows") if what == "rate" and size == 0 else "")
    if what == "lift":
        return Cell(rate.lift, f"{rate.lift:,.{2 if rate.lift < 10 else 1}f}×", "")
    return Cell(
        rate.confidence, percent(rate.confidence), words.text("common.of", count=rate.hits, rows=rate.rows)
    )


def _evidence(condition: Condition, words: Words) -> Evidence | None:
    split, effect = condition.split, condition.effect
    if split is None:
        return None
    tip = ""
    if effect and effect.rows and effect.rows_without:
        tip = words.text("rules.measured", id=split.id, n=split.rows) + " "
        tip += words.text(
            "rules.effect",
            rows=effect.rows,
            right=percent(1 - effect.errors / effect.rows),
            rows_without=effect.rows_without,
            right_without=percent(1 - effect.errors_without / effect.rows_without),
        )
    decided_by = "" if split.origin == "forced" else split.decided_by
    return Evidence(split.id, bits(split.gain), bits(split.gain_ratio), decided_by, tip)


def _rate(sample: Sample, at: int, code: int) -> Figures | None:
    """One class among the rows of a sample that a rule decides."""
    counts = sample.counts[at]
    return Figures.of(counts, code, sample.totals) if counts and any(counts) else None
