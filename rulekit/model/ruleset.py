"""A rule set: an ordered list of rules and a default. The first rule whose conditions all hold decides."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

from rulekit.model.columns import Column, Value
from rulekit.model.distribution import Distribution
from rulekit.model.evidence import Split, Tree
from rulekit.model.figures import Breakdown, Coverage, Division, Effect, Figures, Line
from rulekit.model.metrics import Scores, Validation, confusion_matrix
from rulekit.model.predicates import Predicate
from rulekit.model.ranking import Ranking
from rulekit.notices import Notice

if TYPE_CHECKING:
    import pandas as pd

    from rulekit.analysis.evaluate import Evaluation
    from rulekit.analysis.explain import Explanation

DEFAULT_ID = "default"
REMARKS = ("name", "note", "action")  # the fields of a rule that hold a person's own text
FRAGILE = 0.5  # a rule is fragile if fewer than this share of the folds find it again

Style = Literal["ranked", "policy", "compact", "leaves"]
Origin = Literal[
    "path",  # a test on the way to a leaf, so its figures are those of its split
    "tree",  # a test of the tree, as the tree made it
    "moved",  # the cited split tests this column, and the search moved its threshold or regrouped its values
    "written",  # a person wrote or changed it, or it came with a rule that was kept
]


@dataclass(frozen=True, slots=True)
class Condition(Predicate):
    """`rows`, `gain` and `gain_ratio` are about this condition in its own rule. None if they were not counted."""

    split: Split | None = field(default=None, repr=False, hash=False)  # the tree's split that found the test
    effect: Effect | None = None  # not for leaf rules
    division: Division | None = None  # not for leaf rules
    origin: Origin = "written"

    @property
    def evidence(self) -> Division | Split | None:
        return self.division or (self.split if self.origin == "path" else None)

    @property
    def rows(self) -> int | None:
        return None if self.evidence is None else self.evidence.rows

    @property
    def gain(self) -> float | None:
        return None if self.evidence is None else self.evidence.gain

    @property
    def gain_ratio(self) -> float | None:
        return None if self.evidence is None else self.evidence.gain_ratio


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
    coverage: Coverage | None = None  # on the learning rows; not for leaf rules or the default
    stability: float | None = None  # the share of the validation folds that found this rule again
    kept: bool = False  # it was given in `keep`, and not learned

    @property
    def fragile(self) -> bool:
        return self.stability is not None and self.stability < FRAGILE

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
    distributions: tuple[Distribution, ...] = ()  # of the tested columns, in the learning rows
    periods: Breakdown | None = None  # if `time` was given
    trade_off: tuple[Line, ...] = ()  # of a policy: what nearby budgets would do, ascending

    @property
    def classes(self) -> tuple[Value, ...]:
        return self.target.categories or ()

    @property
    def style(self) -> Style:
        """A ranked list's rates fall from rule to rule. A policy's rules all conclude the positive class."""
        if "budget" in self.options or "min_precision" in self.options:
            return "policy"
        return self.options.get("style") or ("leaves" if self.exclusive else "compact")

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
        ranking = self.ranking(counts)
        rankings = () if ranking is None else (ranking,)
        return Scores(confusion_matrix(counts, outcomes), max(self.totals), rankings=rankings)

    def probabilities(self, rule: Rule) -> tuple[float, ...] | None:
        """A rule's estimate for new rows, or else the class shares among its rows, or else among all rows."""
        if rule.figures is None:
            return None
        if rule.figures.estimate is not None:
            return rule.figures.estimate
        counts = rule.figures.counts if rule.figures.rows else self.totals
        rows = sum(counts)
        return tuple(count / rows for count in counts)

    def ranking(self, counts: Sequence[Sequence[int]]) -> Ranking | None:
        """How the rules' probabilities of the positive class order rows, given per rule and class."""
        shares = [self.probabilities(rule) for rule in self.all_rules]
        if self.positive is None or None in shares:
            return None
        positive = self.target.codes[self.positive]
        return Ranking.of((own[positive] for own in shares if own), counts, positive)

    @property
    def gains(self) -> tuple[float, ...] | None:
        """What each rule adds to the list's information gain, in bits per row. None without all the figures.

        A rule splits the rows that reach it in two, so these sum to the gain of the whole list.
        """
        counts = [rule.figures.counts for rule in self.all_rules if rule.figures]
        if len(counts) <= len(self.rules) or not any(self.totals):
            return None
        gains, reaching = [], self.totals
        for decided in counts[:-1]:
            rest = tuple(before - own for before, own in zip(reaching, decided, strict=True))
            gains.append(Division(decided, rest).gain * sum(reaching) / sum(self.totals))
            reaching = rest
        return tuple(gains)

    @property
    def gain(self) -> float | None:
        """The information gain of the whole list: how many bits knowing a row's rule tells of its class."""
        return None if self.gains is None else sum(self.gains)

    def predict(self, frame: Any) -> pd.Series:
        """The outcome for each row, with the frame's index and the target's own type."""
        from rulekit.analysis.frames import predict

        return predict(self, frame)

    def predict_proba(self, frame: Any) -> pd.DataFrame:
        """A column per class: its probability under the rule that decides."""
        from rulekit.analysis.frames import predict_proba

        return predict_proba(self, frame)

    def apply(self, frame: Any, **options: Any) -> pd.DataFrame:
        """prediction, rule and confidence for each row; name, note and action too if any rule has one.

        `probabilities=True` adds a column per class, and `reasons=N` the first N rules that support the outcome.
        """
        from rulekit.analysis.frames import apply

        return apply(self, frame, **options)

    def to_frame(self) -> pd.DataFrame:
        """A row per rule, with the default last."""
        from rulekit.export.frame import rules_frame

        return rules_frame(self)

    def explain(self, row: Any) -> Explanation:
        """Why one row gets its outcome, and the smallest changes that would alter it."""
        from rulekit.analysis.explain import explain

        return explain(self, row)

    def evaluate(self, frame: Any, **options: Any) -> Evaluation:
        """Figures on new rows, overall and per rule, beside those on the learning rows."""
        from rulekit.api.evaluate import evaluate

        return evaluate(self, frame, **options)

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

    def to_python(self, path: str | PathLike[str] | None = None) -> str:
        """A module that needs only the standard library, also written to `path` if one is given."""
        from rulekit.export.python import to_python

        return to_python(self, path)

    def to_excel(self, path: str | PathLike[str]) -> None:
        """Write a workbook that holds the rules as a decision table."""
        from rulekit.export.excel import to_excel

        to_excel(self, path)

    def to_pmml(self, path: str | PathLike[str] | None = None) -> str:
        """PMML 4.4, also written to `path` if one is given."""
        from rulekit.export.pmml import to_pmml

        return to_pmml(self, path)

    def to_dmn(self, path: str | PathLike[str] | None = None) -> str:
        """A DMN 1.3 decision table, also written to `path` if one is given."""
        from rulekit.export.dmn import to_dmn

        return to_dmn(self, path)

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
