"""Scores on rows that were not learned from."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from rulekit.errors import OptionError
from rulekit.model.figures import Figures
from rulekit.model.metrics import Validation, confusion_matrix
from rulekit.model.ruleset import RuleSet
from rulekit.options import Options

AUTO_FOLDS = 5
LARGE_ROWS = 50_000  # from here, one fold of five gives an interval narrower than a point


class Trial(NamedTuple):
    """Rules, and the unseen rows that each decided: per rule (the default last) and class."""

    rules: RuleSet
    counts: np.ndarray


def fold_plan(options: Options, rows: int) -> tuple[int, int]:
    """How many folds to deal the rows into, and how many of them to score. (0, 0) for no cross-validation."""
    if not options.cv or options.holdout is not None or options.test is not None:
        return 0, 0
    if options.cv != "auto":
        if int(options.cv) > rows:
            raise OptionError(f"cv asks for {options.cv} folds of {rows} rows. Ask for fewer.")
        return int(options.cv), int(options.cv)
    return (0, 0) if rows < 2 * AUTO_FOLDS else (AUTO_FOLDS, 1 if rows >= LARGE_ROWS else AUTO_FOLDS)


def pooled(trials: Iterable[Trial], method: Literal["cv", "split", "holdout", "test"]) -> Validation:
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
