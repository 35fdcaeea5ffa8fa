"""Scoring a frame: each row takes the outcome and figures of the rule that decides it."""

from typing import Any

import numpy as np
import pandas as pd

from rulekit.analysis.one_row import remembered
from rulekit.analysis.scorer import Scorer, class_shares, outcomes
from rulekit.data.conform import as_frame
from rulekit.model.ruleset import RuleSet
from rulekit.notices import warn


def predict(ruleset: RuleSet, frame: Any) -> pd.Series:
    return remembered(ruleset, frame, "predict", lambda: _predict(ruleset, frame))


def predict_proba(ruleset: RuleSet, frame: Any) -> pd.DataFrame:
    return remembered(ruleset, frame, "predict_proba", lambda: _predict_proba(ruleset, frame))


def apply(ruleset: RuleSet, frame: Any, *, probabilities: bool = False, reasons: int = 0) -> pd.DataFrame:
    def answer() -> pd.DataFrame:
        return _apply(Scorer(ruleset, probabilities, reasons), frame)

    # Reasons depend on more than the deciding rule.
    return remembered(ruleset, frame, ("apply", bool(probabilities)), answer) if reasons == 0 else answer()


def _predict(ruleset: RuleSet, frame: Any) -> pd.Series:
    (positions,), index = _score(Scorer(ruleset), frame)
    typed = outcomes(ruleset)
    return pd.Series(typed.array.take(positions), index, typed.dtype, ruleset.target.name, copy=False)


def _predict_proba(ruleset: RuleSet, frame: Any) -> pd.DataFrame:
    shares = class_shares(ruleset)
    (positions,), index = _score(Scorer(ruleset), frame)
    return pd.DataFrame(shares.take(positions, axis=0), index, list(ruleset.classes), copy=False)


def _apply(scorer: Scorer, frame: Any) -> pd.DataFrame:
    tables = scorer.tables
    positions, index = _score(scorer, frame)
    parts = [table.take(rows).set_axis(index) for table, rows in zip(tables, positions, strict=True)]
    return pd.concat(parts, axis=1) if scorer.reasons else parts[0]


def _score(scorer: Scorer, data: Any) -> tuple[list[np.ndarray], pd.Index]:
    frame = as_frame(data)
    positions = scorer.score(frame)
    for notice in scorer.notices():
        warn(notice)
    return positions, frame.index
