"""Ranked lists and policies on the sets of ../shared/data/ranking.csv, beside the peers' figures.

python benchmarks/ranking.py [--seeds 1 2 3] [--only ranked budget precision start]
"""

import argparse
import json
import sys
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold

import rulekit

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
BUDGETS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3)


@cache
def peers():
    return pd.read_csv(DATA / "ranking.csv", index_col=["peer", "dataset"])


@cache
def data_sets():
    """By name: the frame, its target, and its categorical columns."""
    names, sets = peers().loc["lightgbm"].index, {}
    for folder in (DATA, DATA / "rare"):
        for name, about in json.loads((folder / "suite.json").read_text())["datasets"].items():
            if name in names:
                frame = pd.read_csv(folder / about["file"], keep_default_na=False, na_values=[""])
                sets[name] = frame, about["target"], about["categorical"]
    return dict(sorted(sets.items()))


def top_tenth(scores):
    """How much of each row lies in the top tenth by score. Ties are taken in proportion."""
    scores = pd.Series(scores)
    above, tied = scores.rank(method="min", ascending=False) - 1, scores.map(scores.value_counts())
    return ((len(scores) / 10 - above) / tied).clip(0, 1).to_numpy()


def figures(rules, rows):
    actual = (rows[rules.target.name] == rules.positive).to_numpy()
    flagged = (rules.predict(rows) == rules.positive).to_numpy()
    stated = rules.predict_proba(rows)[rules.positive].to_numpy()
    top = top_tenth(flagged.astype(float) if rules.style == "policy" else stated)
    return {
        "auc": roc_auc_score(actual, stated),
        "capture": top @ actual / actual.sum(),
        "overstated": top @ (stated - actual) / top.sum(),
        "conditions": sum(len(rule.conditions) for rule in rules.rules),
        "flagged": flagged.mean(),
        "precision": actual[flagged].mean() if flagged.any() else np.nan,
    }


def cross_validate(seeds, **options):
    """A row per data set, with the mean of each figure over the folds."""
    table = {}
    for name, (frame, target, categorical) in data_sets().items():
        folds = [
            figures(
                rulekit.learn(frame.iloc[train], target, categorical=categorical, **options), frame.iloc[test]
            )
            for seed in seeds
            for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(frame, frame[target])
        ]
        table[name] = pd.DataFrame(folds).mean()
    return pd.DataFrame(table).T


def with_means(table):
    means = table.mean()
    for column in table.columns:
        if "conditions" in column:
            means[column] = np.exp(np.log(table[column].clip(1)).mean())
    return pd.concat([table, means.to_frame("mean").T])


def beside_peers(table, names):
    theirs = {name: peers().loc[name, [c for c in table if c in peers()]].dropna(axis=1) for name in names}
    joined = with_means(pd.concat({"rulekit": table} | theirs, axis=1))
    print(joined.round(3).to_string(), end="\n\n")
    return joined.loc["mean", "rulekit"]


def ranked(seeds):
    table = cross_validate(seeds)[["auc", "capture", "conditions", "overstated"]]
    means = beside_peers(table, ["sklearn_tuned", "lightgbm"])
    yield "mean AUC", means["auc"], 0.812, np.inf
    yield "caught in the top tenth", means["capture"], 0.334, np.inf
    yield "conditions", means["conditions"], 0, 13
    yield "top tenth: stated rate less the real one", means["overstated"], -0.015, 0.015
    balanced = cross_validate(seeds, class_weight="balanced")["auc"].mean()
    yield "AUC with balanced classes, less the default's", balanced - means["auc"], -0.005, 0.005


def budget(seeds):
    table = cross_validate(seeds, budget=0.1)[["capture", "flagged", "conditions"]]
    means = beside_peers(table, ["iguanas_budget", "sklearn_leaves_budget"])
    yield "budget 0.1: caught", means["capture"], 0.33, np.inf
    yield "budget 0.1: conditions", means["conditions"], 0, 6
    yield "budget 0.1: test rows flagged", means["flagged"], 0, 0.102

    shares = {}
    for name, (frame, target, categorical) in data_sets().items():
        policies = (rulekit.learn(frame, target, categorical=categorical, budget=share) for share in BUDGETS)
        shares[name] = [figures(rules, frame)["flagged"] for rules in policies]
    grown = pd.DataFrame(shares, BUDGETS).T
    print(
        "The share of the learning rows flagged, by budget", grown.round(3).to_string(), sep="\n", end="\n\n"
    )
    yield (
        "the least step in the share flagged, from one budget to the next",
        grown.diff(axis=1).min().min(),
        0,
        1,
    )
    yield "the most by which a budget is passed", (grown - BUDGETS).max().max(), -1, 0


def precision(seeds):
    found = cross_validate(seeds, min_precision=0.5)["precision"].dropna()
    yield f"min_precision 0.5: precision on test rows, over {len(found)} sets", found.mean(), 0.48, np.inf


def start(seeds):
    """Rules from one 90% sample of a fold's learning rows, learned again on another."""
    kept, lost = [], []
    for frame, target, categorical in data_sets().values():
        for seed in seeds:
            for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(
                frame, frame[target]
            ):
                first, second = (frame.iloc[train].sample(frac=0.9, random_state=at) for at in (1, 2))
                old, fresh = (
                    rulekit.learn(rows, target, categorical=categorical) for rows in (first, second)
                )
                new = rulekit.learn(second, target, categorical=categorical, start=old)
                now = {(rule.id, tuple(c.key for c in rule.conditions)) for rule in new.rules}
                kept += [(rule.id, tuple(c.key for c in rule.conditions)) in now for rule in old.rules]
                lost.append(figures(fresh, frame.iloc[test])["auc"] - figures(new, frame.iloc[test])["auc"])
    yield "start: rules unchanged", np.mean(kept), 0.8, 1
    yield "start: AUC lost against learning afresh", np.mean(lost), -1, 0.003


def main(args=None):
    parts = {part.__name__: part for part in (ranked, budget, precision, start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0], help="the peers' folds are seed 0")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args(args)
    warnings.simplefilter("ignore")
    results = [result for name in args.only for result in parts[name](args.seeds)]
    for name, figure, least, most in results:
        print(
            f"{name:68}{figure:9.4f}   {least:g} to {most:g}{'' if least <= figure <= most else '  missed'}"
        )
    return 0 if all(least <= figure <= most for _, figure, least, most in results) else 1


if __name__ == "__main__":
    sys.exit(main())
