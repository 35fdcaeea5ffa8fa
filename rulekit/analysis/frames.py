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
    answer = remembered(ruleset, frame, "predict", lambda: outcomes(ruleset).rename(ruleset.target.name))
    if answer is not None:
        return answer
    (positions,), index = _score(Scorer(ruleset), frame)
    typed = outcomes(ruleset)
    return pd.Series(typed.array.take(positions), index, typed.dtype, ruleset.target.name, copy=False)


def predict_proba(ruleset: RuleSet, frame: Any) -> pd.DataFrame:
    classes = list(ruleset.classes)
    answer = remembered(ruleset, frame, "proba", lambda: pd.DataFrame(class_shares(ruleset), columns=classes))
    if answer is not None:
        return answer
    shares = class_shares(ruleset)
    (positions,), index = _score(Scorer(ruleset), frame)
    return pd.DataFrame(shares.take(positions, axis=0), index, classes, copy=False)


def apply(ruleset: RuleSet, frame: Any, *, probabilities: bool = False, reasons: int = 0) -> pd.DataFrame:
    if reasons == 0:  # they depend on more than the deciding rule
        question = "apply", bool(probabilities)
        answer = remembered(ruleset, frame, question, lambda: Scorer(ruleset, probabilities).tables[0])
        if answer is not None:
            return answer
    scorer = Scorer(ruleset, probabilities, reasons)
    tables = scorer.tables
    positions, index = _score(scorer, frame)
    parts = [table.take(rows).set_axis(index) for table, rows in zip(tables, positions, strict=True)]
    return pd.concat(parts, axis=1) if reasons else parts[0]


def _score(scorer: Scorer, data: Any) -> tuple[list[np.ndarray], pd.Index]:
    frame = as_frame(data)
    positions = scorer.score(frame)
    for notice in scorer.notices():
        warn(notice)
    return positions, frame.index
