"""The sets of rows that the report has figures for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from rulekit.model.metrics import Scores
from rulekit.model.ruleset import RuleSet

if TYPE_CHECKING:
    from rulekit.analysis.evaluate import Evaluation


@dataclass(frozen=True)
class Sample:
    kind: Literal["learning", "recounted", "unseen", "new"]
    rows: int
    totals: Sequence[int]  # rows per class; empty if the classes are not known
    scores: Scores | None
    sizes: Sequence[int | None]  # the rows that each rule decides, the default last
    counts: Sequence[Sequence[int] | None]  # the same per class
    new_categories: Mapping[str, int] = field(default_factory=dict)  # column -> rows that hold one

    @property
    def tallied(self) -> list[Sequence[int]]:
        """`counts` if every rule has them, and otherwise nothing."""
        known = [counts for counts in self.counts if counts is not None]
        return known if self.rows and len(known) == len(self.counts) else []


def samples_of(ruleset: RuleSet, data: Any) -> list[Sample]:
    """The rows behind the rules' own figures first, even if an edit has left them without figures."""
    rules = ruleset.all_rules
    counts = [rule.figures and rule.figures.counts for rule in rules]
    recounted = any(notice.code == "refreshed" for notice in ruleset.notices)
    samples = [_sample("recounted" if recounted else "learning", ruleset.totals, ruleset.training, counts)]
    if scores := ruleset.validation:
        counts = [rule.unseen and rule.unseen.counts for rule in rules]
        samples.append(_sample("unseen", scores.totals, scores, counts))
    if data is not None:
        samples.append(_new_sample(ruleset.evaluate(data)))
    return samples


def _sample(kind: Any, totals: Sequence[int], scores: Scores | None, counts: list[Any]) -> Sample:
    sizes = [None if each is None else sum(each) for each in counts]
    return Sample(kind, sum(totals), totals, scores if scores and scores.rows else None, sizes, counts)


def _new_sample(evaluation: "Evaluation") -> Sample:
    scores = evaluation.scores
    return Sample(
        "new",
        evaluation.rows,
        scores.totals if scores else [],
        scores,
        [check.rows for check in evaluation.rules],
        [check.figures and check.figures.counts for check in evaluation.rules],
        {name: sum(found.values()) for name, found in evaluation.unseen.items()},
    )
