"""Scores on rows that were not learned from."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from rulekit.data.conform import as_frame, conform, new_categories
from rulekit.errors import DataError
from rulekit.model.columns import format_value
from rulekit.model.figures import Figures
from rulekit.model.metrics import Validation, confusion_matrix
from rulekit.model.ruleset import RuleSet
from rulekit.model.scoring import decide, tally


class Trial(NamedTuple):
    """Rules, and the unseen rows that each decided: per rule (the default last) and class."""

    rules: RuleSet
    counts: np.ndarray


def pooled(trials: Iterable[Trial], method: Literal["cv", "split", "time", "holdout", "test"]) -> Validation:
    """All the trials' rows in one confusion matrix. The baseline answers each trial's own commonest class."""
    counts, outcomes, rankings, baseline_hits = [], [], [], 0
    for trial in trials:
        rules = trial.rules
        counts.append(trial.counts)
        outcomes += [rules.target.codes[rule.outcome] for rule in rules.all_rules]
        baseline_hits += int(trial.counts[:, np.argmax(rules.totals)].sum())
        if ranking := rules.ranking(trial.counts.tolist()):
            rankings.append(ranking)
    confusion = confusion_matrix(np.vstack(counts), outcomes)
    return Validation(confusion, baseline_hits, method, len(counts), rankings=tuple(rankings))


def with_unseen(trial: Trial, method: Literal["holdout", "test"]) -> RuleSet:
    """The trial's rules, each with its figures on the unseen rows."""
    totals, codes = trial.counts.sum(0).tolist(), trial.rules.target.codes
    *rules, default = (
        replace(rule, unseen=Figures.of(counts, codes[rule.outcome], totals))
        for rule, counts in zip(trial.rules.all_rules, trial.counts.tolist(), strict=True)
    )
    return replace(trial.rules, rules=tuple(rules), default=default, validation=pooled([trial], method))


def count_test_frame(rules: RuleSet, test: Any) -> np.ndarray:
    """A test frame's rows per rule (the default last) and class."""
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
    positions = decide(
        rules.rules, {name: vector.take(known) for name, vector in vectors.items()}, len(known)
    )
    return tally(positions, classes[known], len(rules.rules), len(rules.classes))
