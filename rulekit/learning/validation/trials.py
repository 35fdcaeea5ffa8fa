"""Scores on rows that were not learned from."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from rulekit.analysis.evaluate import Evaluation
from rulekit.errors import DataError
from rulekit.model.columns import format_value
from rulekit.model.counts import RuleCounts
from rulekit.model.figures import Figures
from rulekit.model.metrics import Validation, confusion_matrix
from rulekit.model.ruleset import RuleSet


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


def with_held_out(rules: RuleSet, counts: RuleCounts) -> RuleSet:
    """The rules, each with its figures on the rows that were held out."""
    totals = counts.rows.sum(0).tolist()
    weights = [None] * len(counts.rows) if counts.weights is None else counts.weights.tolist()
    figures = [
        Figures.of(rows, rules.target.codes[rule.outcome], totals, weights=own, amounts=amounts)
        for rule, rows, own, amounts in zip(
            rules.all_rules, counts.rows.tolist(), weights, counts.amounts, strict=True
        )
    ]
    return _with_unseen(rules, figures, "holdout")


def with_tested(rules: RuleSet, evaluation: Evaluation) -> RuleSet:
    """The rules, each with its figures on the test rows."""
    name = rules.target.name
    figures = [check.figures for check in evaluation.rules if check.figures is not None]
    if not figures:
        raise DataError(f"No test row has a value in {name!r}. Give rows whose class is known.")
    if evaluation.other_class_rows:
        raise DataError(
            f"{evaluation.other_class_rows:,} test rows have a class that no learning row has, such as "
            f"{format_value(next(iter(evaluation.unseen[name])))!r}. Correct those rows or leave them out."
        )
    return _with_unseen(rules, figures, "test")


def _with_unseen(rules: RuleSet, figures: list[Figures], method: Literal["holdout", "test"]) -> RuleSet:
    *listed, default = (replace(rule, unseen=own) for rule, own in zip(rules.all_rules, figures, strict=True))
    validation = pooled([Trial(rules, np.array([own.counts for own in figures]))], method)
    return replace(rules, rules=tuple(listed), default=default, validation=validation)
