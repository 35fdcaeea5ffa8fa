"""Tables of text, and the table of a rule set's scores."""

from collections.abc import Sequence

from rich.cells import cell_len

from rulekit.export.wording import interval_text, percent, value_text
from rulekit.model.metrics import Scores, Validation
from rulekit.model.ruleset import RuleSet


def table_lines(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Cells in columns: the first `left` of them aligned to the left, the others to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(at: int, cell: str) -> str:
        gap = " " * (widths[at] - cell_len(cell))
        return cell + gap if at < left else gap + cell

    return ["  ".join(padded(at, cell) for at, cell in enumerate(row)).rstrip() for row in rows]


def scores_lines(ruleset: RuleSet, scored: Sequence[tuple[str, Scores]]) -> list[str]:
    """A column per labelled set of scores. Precision and recall are the positive class's, or each class's."""
    labels, scores = zip(*scored, strict=True)
    rows = [
        ["", *labels],
        ["rows", *(f"{s.rows:,}" for s in scores)],
        ["accuracy", *(percent(s.accuracy) for s in scores)],
        ["  95% interval", *(interval_text(s.interval) for s in scores)],
        ["  always the commonest class", *(percent(s.baseline) for s in scores)],
        ["balanced accuracy", *(percent(s.balanced_accuracy) for s in scores)],
    ]
    for at, label in enumerate(ruleset.classes):
        if ruleset.positive is None or label == ruleset.positive:
            cells = (f"{percent(s.precision[at])}, {percent(s.recall[at])}" for s in scores)
            rows.append([f"precision, recall of {value_text(label)}", *cells])
    return table_lines(rows)


def figures_label(ruleset: RuleSet) -> str:
    """Which rows the rules' figures were counted on."""
    return "recounted" if any(notice.code == "refreshed" for notice in ruleset.notices) else "training"


def scores_of(ruleset: RuleSet) -> list[tuple[str, Scores]]:
    """The scores that a rule set carries, each with its label."""
    scored: list[tuple[str, Scores]] = []
    if (training := ruleset.training) and training.rows:
        scored.append((figures_label(ruleset), training))
    if ruleset.validation:
        scored.append((_validation_label(ruleset.validation), ruleset.validation))
    return scored


def _validation_label(validation: Validation) -> str:
    if validation.method == "cv":
        return f"unseen ({validation.folds}-fold cv)"
    return "unseen (one split)" if validation.method == "split" else f"unseen ({validation.method})"
