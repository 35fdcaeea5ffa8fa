"""The table of a rule set's scores."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from rulekit.export.text.layout import table_lines
from rulekit.export.wording import interval_text, percent, positive_words, value_text
from rulekit.model.metrics import Scores, Validation
from rulekit.model.ruleset import RuleSet

TOP = 0.1  # the share of the rows in "the top tenth"


def scores_lines(ruleset: RuleSet, scored: Sequence[tuple[str, Scores]]) -> list[str]:
    """A column per labelled set of scores. Precision and recall are the positive class's, or each class's."""
    labels, scores = zip(*scored, strict=True)
    ranking = list(_ranking_rows(ruleset, scores))
    deciding = [
        ["accuracy", *(percent(s.accuracy) for s in scores)],
        ["  95% interval", *(interval_text(s.interval) for s in scores)],
        ["  always the commonest class", *(percent(s.baseline) for s in scores)],
        ["balanced accuracy", *(percent(s.balanced_accuracy) for s in scores)],
        *_class_rows(ruleset, scores),
    ]
    body = ranking + deciding if ruleset.style == "ranked" else deciding + ranking
    return table_lines([["", *labels], ["rows", *(f"{s.rows:,}" for s in scores)], *body])


def _ranking_rows(ruleset: RuleSet, scores: Sequence[Scores]) -> Iterator[list[str]]:
    if not ruleset.rules or all(s.auc is None for s in scores):
        return
    yield ["AUC", *(_decimal(s.auc) for s in scores)]
    yield ["  Gini", *(_decimal(s.gini) for s in scores)]
    yield ["  KS", *(_decimal(s.ks) for s in scores)]
    if ruleset.style == "ranked":
        label = f"{positive_words(ruleset).noun} caught in the top tenth"
        yield [label, *(percent(_caught(s)) for s in scores)]


def _decimal(figure: float | None) -> str:
    return "-" if figure is None else f"{figure:.3f}"


def _caught(scores: Scores) -> float | None:
    by_fold = [caught for ranking in scores.rankings if (caught := ranking.caught(TOP)) is not None]
    return fmean(by_fold) if by_fold else None


def _class_rows(ruleset: RuleSet, scores: Sequence[Scores]) -> Iterator[list[str]]:
    per_class = [(s.precision, s.recall) for s in scores]  # each is a pass over the confusion matrix
    for at, label in enumerate(ruleset.classes):
        if ruleset.positive is None or label == ruleset.positive:
            cells = (f"{percent(precision[at])}, {percent(recall[at])}" for precision, recall in per_class)
            yield [f"precision, recall of {value_text(label)}", *cells]


def figures_label(ruleset: RuleSet) -> str:
    """Which rows the rules' figures were counted on."""
    return "recounted" if any(notice.code == "refreshed" for notice in ruleset.notices) else "training"


def scores_of(ruleset: RuleSet) -> list[tuple[str, Scores]]:
    """The scores that a rule set carries, each with its label."""
    scored: list[tuple[str, Scores]] = []
    if (training := ruleset.training) and training.rows:
        scored.append((figures_label(ruleset), training))
    if ruleset.validation:
        scored.append((f"unseen ({validation_label(ruleset.validation)})", ruleset.validation))
    return scored


def validation_label(validation: Validation) -> str:
    labels = {"cv": f"{validation.folds}-fold cv", "split": "one split", "time": "latest rows"}
    return labels.get(validation.method, validation.method)
