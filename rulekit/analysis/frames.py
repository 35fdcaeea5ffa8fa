"""Scoring a frame: each row takes the outcome and figures of the rule that decides it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data.conform import as_frame, conform, new_categories, new_category_notices
from rulekit.errors import RuleFileError
from rulekit.model.columns import Column, Value
from rulekit.model.ruleset import RuleSet
from rulekit.model.scoring import decide
from rulekit.notices import warn

REMARKS = ("name", "note", "action")


def predict(ruleset: RuleSet, frame: Any) -> pd.Series:
    positions, index = _decide(ruleset, frame)
    outcomes = _typed(ruleset.target, [rule.outcome for rule in ruleset.all_rules])
    return pd.Series(outcomes.array.take(positions), index, outcomes.dtype, ruleset.target.name, copy=False)


def predict_proba(ruleset: RuleSet, frame: Any) -> pd.DataFrame:
    shares = [ruleset.probabilities(rule) for rule in ruleset.all_rules]
    if None in shares:
        raise RuleFileError(
            f"Rule {ruleset.all_rules[shares.index(None)].id} has no class shares, because an edit made its "
            "figures untrue. Write a copy with fresh figures with `rulekit check`."
        )
    positions, index = _decide(ruleset, frame)
    return pd.DataFrame(np.array(shares).take(positions, axis=0), index, list(ruleset.classes), copy=False)


def apply(ruleset: RuleSet, frame: Any) -> pd.DataFrame:
    positions, index = _decide(ruleset, frame)
    return results(ruleset).take(positions).set_axis(index)


def results(ruleset: RuleSet) -> pd.DataFrame:
    """What each rule gives the rows that it decides: a row per rule, with the default last."""
    rules = ruleset.all_rules
    columns = {
        "prediction": _typed(ruleset.target, [rule.outcome for rule in rules]),
        "rule": pd.Series([rule.id for rule in rules]),
        "confidence": pd.Series([rule.confidence for rule in rules], dtype=np.float64),
    }
    for remark in REMARKS:
        if any(texts := [getattr(rule, remark) for rule in rules]):
            columns[remark] = pd.Series(texts)
    return pd.DataFrame(columns)


def _typed(target: Column, outcomes: Sequence[Value]) -> pd.Series:
    if target.declared:
        return pd.Series(outcomes, dtype=pd.CategoricalDtype(list(target.categories or ()), target.ordered))
    return pd.Series(outcomes, dtype=np.float64 if target.type == "number" else None)


def _decide(ruleset: RuleSet, data: Any) -> tuple[np.ndarray, pd.Index]:
    frame = as_frame(data)
    vectors = conform(frame, ruleset.used_columns)
    for notice in new_category_notices(new_categories(frame, vectors)):
        warn(notice)
    return decide(ruleset.rules, vectors, len(frame)), frame.index
