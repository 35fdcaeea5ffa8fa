"""The sets of rows that the report has figures for, and which of them to believe."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from rulekit.model.figures import Figures
from rulekit.model.metrics import Scores, wilson_interval
from rulekit.model.ruleset import RuleSet

if TYPE_CHECKING:
    from rulekit.analysis.evaluate import Evaluation

# given: with a tree from scikit-learn, which may or may not have been fitted on them
Kind = Literal["learning", "given", "recounted", "unseen", "new"]


class Rate(NamedTuple):
    hits: int
    rows: int

    @classmethod
    def of(cls, counts: Sequence[int], code: int) -> "Rate":
        return cls(counts[code], sum(counts))

    @property
    def share(self) -> float | None:
        return self.hits / self.rows if self.rows else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.hits, self.rows)


@dataclass(frozen=True, eq=False)
class Sample:
    kind: Kind
    method: str  # for unseen rows, how they were set aside; otherwise the kind
    rows: int
    totals: Sequence[int]  # rows per class; empty if the classes are not known
    scores: Scores | None
    sizes: Sequence[int | None]  # the rows that each rule decides, the default last
    figures: Sequence[Figures | None]  # of those among them that have a class

    @cached_property
    def tallied(self) -> list[Figures]:
        """`figures` if every rule has them, and otherwise nothing."""
        known = [figures for figures in self.figures if figures is not None]
        return known if any(self.totals) and len(known) == len(self.figures) else []

    def rate(self, at: int, code: int) -> Rate | None:
        """One class among the rows that a rule decides."""
        figures = self.figures[at]
        return None if figures is None else Rate.of(figures.counts, code)

    def overall(self, code: int) -> float:
        return self.totals[code] / (sum(self.totals) or 1)


@dataclass(frozen=True)
class Samples:
    """Later samples say more about how the rules will do than earlier ones."""

    all: tuple[Sample, ...]
    own: Sample  # the rows behind the rules' own figures, even if an edit has left a rule without any
    evaluation: "Evaluation | None"

    @property
    def scored(self) -> Sample | None:
        """The newest that says how the rules do as a whole."""
        return next((sample for sample in reversed(self.all) if sample.scores), None)

    @property
    def counted(self) -> Sample | None:
        """The newest that says how single rules do. Folds do not, since each has rules of its own."""
        return next((sample for sample in reversed(self.all) if any(sample.figures)), None)

    @property
    def new(self) -> Sample | None:
        return self.all[-1] if self.evaluation else None


def samples_of(ruleset: RuleSet, evaluation: "Evaluation | None" = None) -> Samples:
    rules = ruleset.all_rules
    recounted = _has_notice(ruleset, "refreshed")
    kind: Kind = "recounted" if recounted else first_kind(ruleset)
    own = _sample(kind, kind, ruleset.totals, ruleset.training, [rule.figures for rule in rules])
    samples = [own]
    if scores := ruleset.validation:
        unseen = _sample("unseen", scores.method, scores.totals, scores, [rule.unseen for rule in rules])
        samples = [unseen, own] if recounted else [own, unseen]
    if evaluation:
        samples.append(_new_sample(evaluation))
    return Samples(tuple(samples), own, evaluation)


def first_kind(ruleset: RuleSet) -> Kind:
    """What to call the rows that the tree was counted on."""
    return "given" if _has_notice(ruleset, "imported") else "learning"


def _has_notice(ruleset: RuleSet, code: str) -> bool:
    return any(notice.code == code for notice in ruleset.notices)


def _sample(
    kind: Kind, method: str, totals: Sequence[int], scores: Scores | None, figures: list[Figures | None]
) -> Sample:
    sizes = [None if each is None else each.rows for each in figures]
    return Sample(
        kind, method, sum(totals), totals, scores if scores and scores.rows else None, sizes, figures
    )


def _new_sample(evaluation: "Evaluation") -> Sample:
    scores, checks = evaluation.scores, evaluation.rules
    sizes, figures = [check.rows for check in checks], [check.figures for check in checks]
    return Sample("new", "new", evaluation.rows, scores.totals if scores else [], scores, sizes, figures)
