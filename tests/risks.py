"""Synthetic loans whose chance of going bad is known, for the tests of ranked lists and policies."""

import numpy as np
import pandas as pd


def loans(rows=4000, seed=0, shift=False):
    """About an eighth are bad. With `shift`, the risk moves from the young to one purpose."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": rng.lognormal(8, 0.5, rows).round(),
            "debt": rng.beta(2, 4, rows).round(4),
            "age": rng.integers(18, 75, rows),
            "late": rng.poisson(0.6, rows),
            "purpose": rng.choice(["car", "home", "study", "travel", "other"], rows),
            "branch": rng.choice(list("abcdef"), rows),
            "noise": rng.normal(size=rows),
        }
    )
    group = frame["purpose"] == "travel" if shift else frame["age"] < 25
    log_odds = (
        -3.6
        + 2.0 * ((frame["debt"] > 0.5) & (frame["income"] < 3000))
        + 1.8 * (frame["late"] >= 2)
        + 1.8 * group
        + 1.5 * frame["debt"]
    )
    frame.loc[rng.random(rows) < 0.04, "income"] = np.nan
    return frame.assign(bad=np.where(rng.random(rows) < 1 / (1 + np.exp(-log_odds)), "yes", "no"))


def passes(condition, frame):
    """A condition read by hand, with none of the product's scoring."""
    cells = frame[condition.column]
    if condition.op in ("is missing", "is not missing"):
        return cells.isna() == (condition.op == "is missing")
    if condition.op in ("in", "not in"):
        holds = cells.isin(condition.values) == (condition.op == "in")
    else:
        holds = cells <= condition.threshold if condition.op == "<=" else cells > condition.threshold
    return holds.where(cells.notna(), condition.or_missing).astype(bool)


def keys(rules):
    return [(rule.id, [condition.key for condition in rule.conditions]) for rule in rules.rules]


def size(rules):
    return sum(len(rule.conditions) for rule in rules.rules)


def rates(rules):
    positive = rules.target.codes[rules.positive]
    return [rule.figures.counts[positive] / rule.rows for rule in rules.all_rules]
