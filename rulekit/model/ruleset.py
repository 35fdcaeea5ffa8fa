"""A rule set: an ordered list of rules and a default. The first rule whose conditions all hold decides."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

from rulekit.model.columns import Column, Value
from rulekit.model.evidence import Split, Tree
from rulekit.model.metrics import Scores, Validation, confusion_matrix, wilson_interval
from rulekit.model.predicates import Predicate
from rulekit.notices import Notice

if TYPE_CHECKING:
    import pandas as pd

    from rulekit.analysis.evaluate import Evaluation
    from rulekit.analysis.explain import Explanation

DEFAULT_ID = "default"


class Effect(NamedTuple):
    """What a condition does for its rule, on the rows that the rules above leave undecided."""

    rows: int
    errors: int
    rows_without: int
    errors_without: int


@dataclass(frozen=True, slots=True)
class Condition(Predicate):
    split: Split | None = field(default=None, repr=False, hash=False)  # None if a person wrote or changed it
    effect: Effect | None = None  # compact rules only


class Figures(NamedTuple):
    """The real rows that a rule decides. With no rows, the rates are those of all rows."""

    counts: tuple[int, ...]  # per class
    hits: int
    confidence: float
    lift: float  # confidence / the outcome's share of all rows

    @classmethod
    def of(cls, counts: Sequence[int], outcome: int, totals: Sequence[int]) -> Figures:
        rows, prior = sum(counts), totals[outcome] / max(sum(totals), 1)
        confidence = counts[outcome] / rows if rows else prior
        return cls(tuple(counts), counts[outcome], confidence, confidence / prior if prior else 0.0)

    @property
    def rows(self) -> int:
        return sum(self.counts)

    @property
    def interval(self) -> tuple[float, float]:
        """95% Wilson interval of the confidence."""
        return wilson_interval(self.hits, self.rows)


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    conditions: tuple[Condition, ...]
    outcome: Value
    figures: Figures | None = None  # on the learning rows; None once an edit has made them untrue
    unseen: Figures | None = None  # on the holdout or test rows
    name: str | None = None
    note: str | None = None
    action: str | None = None

    @property
    def rows(self) -> int | None:
        return None if self.figures is None else self.figures.rows

    @property
    def confidence(self) -> float | None:
        return None if self.figures is None else self.figures.confidence

    @property
    def lift(self) -> float | None:
        return None if self.figures is None else self.figures.lift


@dataclass(frozen=True, repr=False)
class RuleSet:
    target: Column  # its categories are the classes
    columns: tuple[Column, ...]  # all that were learned from; scoring needs only `used_columns`
    rules: tuple[Rule, ...]
    default: Rule
    totals: tuple[int, ...]  # rows per class behind the rules' figures
    tree: Tree
    positive: Value | None = None  # the class whose rate is shown
    exclusive: bool = False  # no row can match two rules, so their order does not matter
    options: Mapping[str, Any] = field(default_factory=dict)  # plain values, lists and dicts
    notices: tuple[Notice, ...] = ()
    validation: Validation | None = None

    @property
    def classes(self) -> tuple[Value, ...]:
        return self.target.categories or ()

    @property
    def all_rules(self) -> tuple[Rule, ...]:
        """The rules, then the default."""
        return (*self.rules, self.default)

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def used_columns(self) -> tuple[Column, ...]:
        used = {condition.column for rule in self.rules for condition in rule.conditions}
        return tuple(column for column in self.columns if column.name in used)

    @property
    def training(self) -> Scores | None:
        """Scores on the rows behind the figures; None if an edit has left a rule without figures."""
        counts = [rule.figures.counts for rule in self.all_rules if rule.figures is not None]
        if len(counts) < len(self.all_rules):
            return None
        outcomes = [self.target.codes[rule.outcome] for rule in self.all_rules]
        return Scores(confusion_matrix(counts, outcomes), max(self.totals))

    def probabilities(self, rule: Rule) -> tuple[float, ...] | None:
        """The class shares among the rows that a rule decides, or among all rows if it decides none."""
        if rule.figures is None:
            return None
        counts = rule.figures.counts if rule.figures.rows else self.totals
        rows = sum(counts)
        return tuple(count / rows for count in counts)

    def predict(self, frame: Any) -> pd.Series:
        """The outcome for each row, with the frame's index and the target's own type."""
        from rulekit.analysis.frames import predict

        return predict(self, frame)

    def predict_proba(self, frame: Any) -> pd.DataFrame:
        """A column per class: its share among the learning rows of the rule that decides."""
        from rulekit.analysis.frames import predict_proba

        return predict_proba(self, frame)

    def apply(self, frame: Any) -> pd.DataFrame:
        """prediction, rule and confidence for each row; name, note and action too if any rule has one."""
        from rulekit.analysis.frames import apply

        return apply(self, frame)

    def to_frame(self) -> pd.DataFrame:
        """A row per rule, with the default last."""
        from rulekit.export.frame import rules_frame

        return rules_frame(self)

    def explain(self, row: Any) -> Explanation:
        """Why one row gets its outcome, and the smallest changes that would alter it."""
        from rulekit.analysis.explain import explain

        return explain(self, row)

    def evaluate(self, frame: Any) -> Evaluation:
        """Figures on new rows, overall and per rule, beside those on the learning rows."""
        from rulekit.api.evaluate import evaluate

        return evaluate(self, frame)

    def to_yaml(self, path: str | PathLike[str] | None = None) -> str:
        """The rule file's text, also written to `path` if one is given."""
        from rulekit.export.rulefile import to_yaml

        return to_yaml(self, path)

    def to_sql(self, dialect: str = "postgres", **options: Any) -> str:
        """A CASE expression or, with `table`, a SELECT. See `rulekit.export.sql.to_sql`."""
        from rulekit.export.sql import to_sql

        return to_sql(self, dialect, **options)

    def to_html(self, path: str | PathLike[str] | None = None, **options: Any) -> str:
        """The report's text, also written to `path` if one is given. See `rulekit.export.html.to_html`."""
        from rulekit.export.html import to_html

        return to_html(self, path, **options)

    def _repr_html_(self) -> str:
        from rulekit.export.html import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        from rulekit.export.text import rules_text

        return rules_text(self)


def clauses(conditions: Sequence[Condition]) -> list[tuple[Condition, ...]]:
    """Conditions as they are read out: a column's `>` and `<=` pair up, in that order, as one range."""
    groups: list[tuple[Condition, ...]] = []
    open_ends: dict[tuple[str, str], int] = {}
    for condition in conditions:
        at = open_ends.pop((condition.column, condition.op), None)
        if at is not None:
            groups[at] = (condition, *groups[at]) if condition.op == ">" else (*groups[at], condition)
            continue
        if condition.op in ("<=", ">"):
            open_ends.setdefault((condition.column, ">" if condition.op == "<=" else "<="), len(groups))
        groups.append((condition,))
    return groups
