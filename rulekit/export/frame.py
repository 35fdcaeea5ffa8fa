"""A rule set as a data frame."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from rulekit.export.text.rates import standings
from rulekit.export.wording import conditions_text, read_out
from rulekit.model.figures import Figures
from rulekit.model.metrics import wilson_interval
from rulekit.model.ruleset import RuleSet

Columns = dict[str, Any]


def rules_frame(ruleset: RuleSet) -> pd.DataFrame:
    """A row per rule. Columns for which no rule has a figure, such as amounts, are left out."""
    rules = ruleset.all_rules
    columns: Columns = {
        "rule": [rule.id for rule in rules],
        "conditions": [conditions_text(rule, ruleset) for rule in rules],
        "outcome": [rule.outcome for rule in rules],
    }
    for part in (_figures, _rates, _unseen, _evidence, _coverage, _marks, _amounts):
        columns |= part(ruleset)
    return pd.DataFrame(columns)


def _column(items: Sequence[Any], pick: Callable[[Any], Any], dtype: str = "float64") -> pd.Series:
    return pd.Series([None if item is None else pick(item) for item in items], dtype=dtype)


def _figures(ruleset: RuleSet) -> Columns:
    figures = [rule.figures for rule in ruleset.all_rules]
    return {
        "rows": _column(figures, lambda f: f.rows, "Int64"),
        "hits": _column(figures, lambda f: f.hits, "Int64"),
        "confidence": _column(figures, lambda f: f.confidence),
        "confidence_low": _column(figures, lambda f: _interval(f)[0]),
        "confidence_high": _column(figures, lambda f: _interval(f)[1]),
        "lift": _column(figures, lambda f: f.lift),
        "hit_rate": _column(figures, lambda f: f.share if f.rows else None),
    }


def _interval(figures: Figures) -> tuple[float, float]:
    """Of the confidence, which may be an estimate and so lie outside the interval of the plain share."""
    if figures.estimate is None:
        return figures.interval
    return wilson_interval(figures.confidence * figures.rows, figures.rows)


def _rates(ruleset: RuleSet) -> Columns:
    if ruleset.positive is None:
        return {}
    counted, weighted = standings(ruleset), standings(ruleset, by_weight=True)
    columns = {
        "positive_rate": _column(counted, lambda s: s.rate),
        "positive_lift": _column(counted, lambda s: s.lift),
        "running_share": _column(counted, lambda s: s.running_share),
        "running_caught": _column(counted, lambda s: s.running_caught),
    }
    if any(weighted):
        columns["weighted_rate"] = _column(weighted, lambda s: s.rate)
        columns["weighted_running_share"] = _column(weighted, lambda s: s.running_share)
        columns["weighted_running_caught"] = _column(weighted, lambda s: s.running_caught)
    return columns


def _unseen(ruleset: RuleSet) -> Columns:
    unseen = [rule.unseen for rule in ruleset.all_rules]
    if not any(unseen):
        return {}
    return {
        "unseen_rows": _column(unseen, lambda f: f.rows, "Int64"),
        "unseen_confidence": _column(unseen, lambda f: f.share if f.rows else None),
    }


def _evidence(ruleset: RuleSet) -> Columns:
    """All but `added_gain` hold a figure for each condition, in the order in which they are read out."""
    listed = [[c for group in read_out(rule.conditions) for c in group] for rule in ruleset.all_rules]
    gains = ruleset.gains or (None,) * len(ruleset.rules)
    return {
        "gain": [tuple(c.gain for c in conditions) for conditions in listed],
        "gain_ratio": [tuple(c.gain_ratio for c in conditions) for conditions in listed],
        "decided_by": [tuple(c.split and c.split.decided_by for c in conditions) for conditions in listed],
        "condition_rows": [tuple(c.rows for c in conditions) for conditions in listed],
        "split": [tuple(c.split and c.split.id for c in conditions) for conditions in listed],
        "added_gain": pd.Series([*gains, None], dtype="float64"),
    }


def _coverage(ruleset: RuleSet) -> Columns:
    coverages = [rule.coverage for rule in ruleset.all_rules]
    if not any(coverages):
        return {}
    columns: Columns = {
        "rows_alone": _column(coverages, lambda c: sum(c.alone), "Int64"),
        "rows_only": _column(coverages, lambda c: sum(c.only), "Int64"),
    }
    if ruleset.positive is not None:
        code = ruleset.target.codes[ruleset.positive]
        columns["caught_alone"] = _column(coverages, lambda c: c.alone[code], "Int64")
        columns["caught_only"] = _column(coverages, lambda c: c.only[code], "Int64")
    return columns | {"overlaps": [dict(c.overlaps) if c else {} for c in coverages]}


def _marks(ruleset: RuleSet) -> Columns:
    rules = ruleset.all_rules
    columns: Columns = {}
    if any(rule.stability is not None for rule in rules):
        columns["stability"] = _column(rules, lambda rule: rule.stability)
        columns["fragile"] = [rule.fragile for rule in rules]
    for name in ("kept", "name", "note", "action"):
        if any(values := [getattr(rule, name) for rule in rules]):
            columns[name] = values
    return columns


def _amounts(ruleset: RuleSet) -> Columns:
    def by_name(figures: Figures | None) -> dict[str, Any]:
        return {amount.column: amount for amount in figures.amounts} if figures else {}

    per_rule = [by_name(rule.figures) for rule in ruleset.all_rules]
    columns = {}
    for name in dict.fromkeys(name for amounts in per_rule for name in amounts):
        amounts = [own.get(name) for own in per_rule]
        columns[f"sum_{name}"] = _column(amounts, lambda amount: amount.total)
        columns[f"mean_{name}"] = _column(amounts, lambda amount: amount.mean)
    return columns
