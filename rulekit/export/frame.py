"""A rule set as a data frame."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from rulekit.export.wording import conditions_text
from rulekit.model.ruleset import Figures, RuleSet, clauses


def rules_frame(ruleset: RuleSet) -> pd.DataFrame:
    """A row per rule. `gain` and `gain_ratio` hold a figure for each condition, in order."""
    rules = ruleset.all_rules
    data: dict[str, Any] = {
        "rule": [rule.id for rule in rules],
        "conditions": [conditions_text(rule, ruleset) for rule in rules],
        "outcome": [rule.outcome for rule in rules],
    }

    def add(name: str, figures: Sequence[Figures | None], pick: Any, dtype: str = "float64") -> None:
        data[name] = pd.Series([None if f is None else pick(f) for f in figures], dtype=dtype)

    learned, unseen = [rule.figures for rule in rules], [rule.unseen for rule in rules]
    add("rows", learned, lambda f: f.rows, "Int64")
    add("hits", learned, lambda f: f.hits, "Int64")
    add("confidence", learned, lambda f: f.confidence)
    add("confidence_low", learned, lambda f: f.interval[0])
    add("confidence_high", learned, lambda f: f.interval[1])
    add("lift", learned, lambda f: f.lift)
    if ruleset.positive is not None:
        code = ruleset.target.codes[ruleset.positive]
        add("positive_rate", learned, lambda f: f.counts[code] / f.rows if f.rows else None)
    if any(unseen):
        add("unseen_rows", unseen, lambda f: f.rows, "Int64")
        add("unseen_confidence", unseen, lambda f: f.confidence if f.rows else None)
    splits = [[c.split for group in clauses(rule.conditions) for c in group] for rule in rules]
    for name in ("gain", "gain_ratio", "decided_by"):
        data[name] = [tuple(split and getattr(split, name) for split in cited) for cited in splits]
    for name in ("name", "note", "action"):
        if any(getattr(rule, name) for rule in rules):
            data[name] = [getattr(rule, name) for rule in rules]
    return pd.DataFrame(data)
