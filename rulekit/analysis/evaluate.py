"""How a rule set does on new rows, beside how it did on the rows that it was learned from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import log
from typing import TYPE_CHECKING, Any

import numpy as np

from rulekit.analysis.limits import Limits
from rulekit.data.conform import as_frame, conform, new_categories
from rulekit.errors import DataError
from rulekit.model.columns import Value, format_value
from rulekit.model.metrics import Scores, confusion_matrix
from rulekit.model.regions import never_firing
from rulekit.model.ruleset import Figures, Rule, RuleSet
from rulekit.model.scoring import decide, tally
from rulekit.notices import Notice

if TYPE_CHECKING:
    import pandas as pd

EMPTY_CELL_ROWS = 0.5  # stands for no rows in the PSI, whose logarithm needs some


@dataclass(frozen=True)
class RuleCheck:
    """One rule on the new rows. Its learning figures are `rule.figures`."""

    rule: Rule
    rows: int
    share: float  # of all the new rows
    learned_share: float | None
    figures: Figures | None  # of its rows that have a class; None if the data has no classes

    @property
    def confidence(self) -> float | None:
        return self.figures.confidence if self.figures and self.figures.rows else None

    @property
    def shift(self) -> int:
        """-1 or 1 if the confidence's interval lies wholly below or above that of learning."""
        if self.figures is None or self.rule.figures is None:
            return 0
        (low, high), (learned_low, learned_high) = self.figures.interval, self.rule.figures.interval
        return (low > learned_high) - (high < learned_low)


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Rows of a class that the rules do not know are errors. If there are any, counts per class have one more
    entry for them, at the end.
    """

    ruleset: RuleSet
    rows: int
    rules: tuple[RuleCheck, ...]  # the default last
    scores: Scores | None  # of the rows that have a class
    psi: float | None  # None if an edit has left a rule without learning figures
    unseen: Mapping[str, Mapping[Value, int]]  # column -> category that learning never saw -> rows
    # rule -> those above that cover it; none if it contradicts itself
    never_fire: Mapping[str, tuple[str, ...]]

    def failures(self, **limits: Any) -> list[str]:
        """A sentence for each limit that is passed. The names are the fields of `Limits`."""
        return list(Limits(**limits).failures(self))

    def refreshed(self) -> RuleSet:
        """The same rules with these rows' counts as their figures."""
        ruleset, name = self.ruleset, self.ruleset.target.name
        if self.scores is None:
            raise DataError(f"Fresh figures need each row's class. Add the column {name!r} to the data.")
        if len(self.scores.confusion) > len(ruleset.classes):
            raise DataError(
                f"{name!r} holds a class that the rules do not know. Add it at the end of 'classes' in the "
                "rule file, or leave its rows out."
            )
        *rules, default = (
            replace(
                check.rule,
                conditions=tuple(replace(c, effect=None) if c.effect else c for c in check.rule.conditions),
                figures=check.figures,
            )
            for check in self.rules
        )
        notices = [notice for notice in ruleset.notices if notice.code != "refreshed"]
        return replace(
            ruleset,
            rules=tuple(rules),
            default=default,
            totals=self.scores.totals,
            notices=(*notices, Notice("refreshed", details={"rows": self.scores.rows})),
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `rulekit check --json` prints them."""
        from rulekit.export.monitoring import evaluation_dict

        return evaluation_dict(self)

    def to_frame(self) -> "pd.DataFrame":
        """A row per rule, with the default last."""
        import pandas as pd

        return pd.DataFrame(self.to_dict()["rules"])

    def __repr__(self) -> str:
        from rulekit.export.monitoring import evaluation_text

        return evaluation_text(self)


def evaluate_batches(ruleset: RuleSet, batches: Iterable[Any]) -> Evaluation:
    target, classes = ruleset.target, len(ruleset.classes)
    counts = np.zeros((len(ruleset.rules) + 1, classes + 2), np.int64)
    met: dict[str, Counter[Value]] = defaultdict(Counter)
    for frame in map(as_frame, batches):
        labelled = target.name in map(str, frame.columns)
        vectors = conform(frame, (*ruleset.used_columns, target) if labelled else ruleset.used_columns)
        codes = vectors[target.name].values.astype(np.intp) if labelled else np.full(len(frame), -1)
        positions = decide(ruleset.rules, vectors, len(frame))
        counts += tally(positions, codes % (classes + 2), len(ruleset.rules), classes + 2)
        for name, found in new_categories(frame, vectors).items():
            met[name].update(found)
    return from_counts(
        ruleset, counts.tolist(), {name: dict(found.most_common()) for name, found in met.items()}
    )


def from_counts(
    ruleset: RuleSet, counts: Sequence[Sequence[int]], new_values: Mapping[str, Mapping[Value, int]]
) -> Evaluation:
    """`counts` has a row per rule, the default last. Its columns are the classes, any other class, no class.

    `new_values` has each column's new categories, with their rows. It may include the target, with the
    other classes.
    """
    sizes = [sum(row) for row in counts]
    if not (rows := sum(sizes)):
        raise DataError("The data has no rows to check the rules on.")
    width = len(ruleset.classes) + any(row[-2] for row in counts)
    labelled = [row[:width] for row in counts]
    totals = [sum(column) for column in zip(*labelled, strict=True)]
    if any(totals) and not any(totals[: len(ruleset.classes)]):
        raise DataError(
            f"{ruleset.target.name!r} holds none of the rules' classes, "
            f"{', '.join(repr(format_value(label)) for label in ruleset.classes[:10])}. "
            "Spell them so, or leave the column out."
        )
    checks = tuple(
        RuleCheck(
            rule,
            size,
            size / rows,
            None if rule.figures is None else rule.figures.rows / sum(ruleset.totals),
            Figures.of(row, ruleset.target.codes[rule.outcome], totals) if any(totals) else None,
        )
        for rule, size, row in zip(ruleset.all_rules, sizes, labelled, strict=True)
    )
    learned = [rule.rows for rule in ruleset.all_rules if rule.rows is not None]
    idle = [at for at, check in enumerate(checks[:-1]) if not check.rows and not check.rule.rows]
    return Evaluation(
        ruleset,
        rows,
        checks,
        _scores(ruleset, labelled, totals) if any(totals) else None,
        psi(learned, sizes) if len(learned) == len(sizes) else None,
        new_values,
        never_firing(ruleset, idle),
    )


def _scores(ruleset: RuleSet, counts: Sequence[Sequence[int]], totals: Sequence[int]) -> Scores:
    outcomes = [ruleset.target.codes[rule.outcome] for rule in ruleset.all_rules]
    # Rules written by hand have no learning rows, so their baseline is the commonest class here.
    commonest = np.argmax(ruleset.totals if any(ruleset.totals) else totals)
    return Scores(confusion_matrix(counts, outcomes), totals[int(commonest)])


def psi(before: Sequence[int], after: Sequence[int]) -> float:
    """The population stability index of two sets of counts: (q - p) ln(q / p), summed over their shares."""
    rows_before, rows_after = sum(before), sum(after)
    index = 0.0
    for old, new in zip(before, after, strict=True):
        if old or new:
            p, q = old / rows_before, new / rows_after
            # A rule too small to expect any rows has not drifted by getting none.
            p, q = p or min(q, EMPTY_CELL_ROWS / rows_before), q or min(p, EMPTY_CELL_ROWS / rows_after)
            index += (q - p) * log(q / p)
    return index
