"""Rules from rows, wherever they are, validated if asked."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from rulekit.data.conform import as_frame, conform, new_categories
from rulekit.data.infer import make_table
from rulekit.errors import DataError, OptionError
from rulekit.learning.induce import Progress, induce
from rulekit.learning.source import InMemory, Source
from rulekit.learning.steering import class_scales, cost_matrix
from rulekit.learning.validation import Trial, fold_plan, pooled, with_unseen
from rulekit.model.columns import Column, Table, Vector, format_value
from rulekit.model.ruleset import RuleSet
from rulekit.model.scoring import decide, tally
from rulekit.options import CARRYING, Options
from rulekit.tree.features import encode_rows

CountTest = Callable[[RuleSet, Any], np.ndarray]


class Data(Protocol):
    """Rows, wherever they are, that can be learned from, scored and divided."""

    @property
    def totals(self) -> np.ndarray:
        """Rows per class."""

    def __len__(self) -> int: ...

    def source(self, options: Options) -> Source: ...

    def count(self, rules: RuleSet) -> np.ndarray:
        """Rows per rule (the default last) and class."""

    def fold(self, fold: int, folds: int, seed: int) -> tuple["Data", "Data"]:
        """The rows outside a fold, and those in it."""

    def hold_out(self, share: float, seed: int) -> tuple["Data", "Data"]:
        """The rows kept, and those held out."""


def learn_from(data: Data, options: Options, progress: Progress, count_test: CountTest) -> RuleSet:
    options = options.for_classes(int(np.count_nonzero(data.totals)))
    if options.above is not None and options.positive is None:
        options = replace(options, positive=True)
    if options.holdout is not None:
        kept, held = data.hold_out(options.holdout, options.seed)
        if not len(kept) or not len(held):
            raise OptionError(f"holdout {options.holdout} of {len(data)} rows leaves one side empty. Use cv.")
        rules = induce(kept.source(options), options, progress)
        rules = with_unseen(Trial(rules, held.count(rules)), "holdout")
    else:
        rules = induce(data.source(options), options, progress)
    if options.test is not None:
        test = options.test(rules) if callable(options.test) else options.test
        rules = with_unseen(Trial(rules, count_test(rules, test)), "test")

    folds, scored = fold_plan(options, len(data))
    trials = []
    for fold in range(scored):
        progress(f"Validating on fold {fold + 1} of {scored}" if scored > 1 else "Validating")
        rest, held = data.fold(fold, folds, options.seed)
        # The rarer class of a fold may be the other one.
        same_positive = replace(options, positive=rules.positive)
        again = induce(rest.source(options), same_positive, lambda stage: None, brief=True)
        trials.append(Trial(again, held.count(again)))
    validation = pooled(trials, "cv" if scored == folds else "split") if trials else rules.validation
    return replace(rules, validation=validation, options=_recorded(options, rules.target))


class FrameData:
    """Rows in memory. Folds are stratified, and drawn from the rows' content rather than their order."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._ranks: np.ndarray | None = None

    @classmethod
    def of(cls, frame: Any, target: Any, options: Options) -> "FrameData":
        names = (
            "exclude",
            "include",
            "categorical",
            "ordered",
            "special",
            "weights",
            "keep_spellings",
            *CARRYING,
            "above",
        )
        return cls(make_table(frame, target, **{name: getattr(options, name) for name in names}))

    @property
    def totals(self) -> np.ndarray:
        target = self.table.target
        return np.bincount(target.values, minlength=len(target.column.categories or ()))

    def __len__(self) -> int:
        return len(self.table)

    def source(self, options: Options) -> Source:
        return InMemory(self.table, options)

    def count(self, rules: RuleSet) -> np.ndarray:
        return _count(
            rules, {vector.column.name: vector for vector in self.table.features}, self.table.target.values
        )

    def fold(self, fold: int, folds: int, seed: int) -> tuple[Data, Data]:
        return self._divide(self._shuffled_ranks(seed) % folds == fold)

    def hold_out(self, share: float, seed: int) -> tuple[Data, Data]:
        ranks = self._shuffled_ranks(seed)
        return self._divide(np.floor((ranks + 1) * share + 0.5) > np.floor(ranks * share + 0.5))

    def _shuffled_ranks(self, seed: int) -> np.ndarray:
        if self._ranks is None:
            rows = encode_rows(
                sorted(self.table.features, key=lambda vector: vector.column.name), self.table.target
            )
            self._ranks = np.argsort(replace(rows, weights=self.table.weights).shuffled(int(seed) + 1))
        return self._ranks

    def _divide(self, held: np.ndarray) -> tuple[Data, Data]:
        return FrameData(self.table.take(np.flatnonzero(~held))), FrameData(
            self.table.take(np.flatnonzero(held))
        )


def _count(rules: RuleSet, vectors: Mapping[str, Vector], classes: np.ndarray) -> np.ndarray:
    return tally(decide(rules.rules, vectors, len(classes)), classes, len(rules.rules), len(rules.classes))


def count_test_frame(rules: RuleSet, test: Any) -> np.ndarray:
    frame = as_frame(test)
    vectors = conform(frame, (*rules.used_columns, rules.target))
    classes = vectors[rules.target.name].values
    if (strange := np.flatnonzero(classes == len(rules.classes))).size:
        found = next(iter(new_categories(frame, vectors)[rules.target.name]))
        raise DataError(
            f"{len(strange):,} test rows have a class that no learning row has, such as {format_value(found)!r}. "
            "Correct those rows or leave them out."
        )
    known = np.flatnonzero(classes >= 0)
    if not known.size:
        raise DataError(f"No test row has a value in {rules.target.name!r}. Give rows whose class is known.")
    return _count(rules, {name: vector.take(known) for name, vector in vectors.items()}, classes[known])


def _recorded(options: Options, target: Column) -> dict[str, Any]:
    """The options as plain values for the rule file, without any rows that they hold."""
    classes = [format_value(value) for value in target.categories or ()]
    values = {option.name: getattr(options, option.name) for option in fields(options)} | {"test": None}
    for name in ("weights", "frequency"):
        if values[name] is not None and not options.columns_in(name):
            values[name] = True
    for name in ("keep", "start"):
        if values[name] is not None:
            count = len(values[name].rules)
            values[name] = f"{count} rule" if count == 1 else f"{count} rules"
    if options.class_weight is not None and not isinstance(options.class_weight, str):
        scales = class_scales(options.class_weight, target, np.ones(len(classes)))
        values["class_weight"] = dict(zip(classes, scales, strict=True))
    if options.costs is not None:
        rows = zip(classes, cost_matrix(options.costs, target), strict=True)
        values["costs"] = {actual: dict(zip(classes, costs, strict=True)) for actual, costs in rows}
    plain = {name: _plain(value) for name, value in values.items() if value is not None}
    return {name: value for name, value in plain.items() if value not in ([], {})}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if pd.api.types.is_list_like(value):
        return [
            _plain(item) for item in (sorted(value, key=str) if isinstance(value, set | frozenset) else value)
        ]
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)
