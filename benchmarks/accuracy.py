"""Accuracy and size of the default rules and the compact rules on ../shared/data, beside the peers' figures.

python benchmarks/accuracy.py [SET ...] [--seeds 1 2 3]

It exits with 1 if it misses a target. The targets are means over all the sets on the peers' folds, so a run on
other sets or seeds is not judged.
"""

import argparse
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold

import rulekit

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
PEERS = {"c50_rules": "C5.0 rules", "weka_jrip": "RIPPER"}
FIGURES = ["accuracy", "balanced_accuracy", "conditions"]
LEARNERS = {"rulekit": {}, "compact": {"style": "compact"}}

# The default's floors are the figures of C5.0 rules.
FLOORS = {("rulekit", "accuracy"): 89.32, ("rulekit", "balanced"): 85.31, ("compact", "accuracy"): 89.6}
CEILINGS = {("rulekit", "conditions"): 21}


def cross_validate(about, seeds, options):
    frame = pd.read_csv(DATA / about["file"], keep_default_na=False, na_values=[""])
    target, scores = about["target"], []
    for seed in seeds:
        for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(frame, frame[target]):
            rules = rulekit.learn(frame.iloc[train], target, categorical=about["categorical"], **options)
            actual, predicted = frame[target].iloc[test], rules.predict(frame.iloc[test])
            conditions = sum(len(rule.conditions) for rule in rules.rules)
            scores.append(
                ((actual == predicted).mean(), balanced_accuracy_score(actual, predicted), conditions)
            )
    return np.mean(scores, axis=0)


def misses(means):
    """A line for each target that these means miss."""
    low = [(key, "at least", floor) for key, floor in FLOORS.items() if not means[key] >= floor]
    high = [(key, "at most", ceiling) for key, ceiling in CEILINGS.items() if not means[key] <= ceiling]
    return [
        f"{' '.join(key)} is {means[key]:.2f}, and must be {side} {bound}." for key, side, bound in low + high
    ]


def main(args=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0], help="the peers' folds are seed 0")
    args = parser.parse_args(args)
    warnings.simplefilter("ignore")
    suite = json.loads((DATA / "suite.json").read_text())["datasets"]
    names = args.sets or list(suite)
    peers = pd.read_csv(DATA / "peers.csv", index_col=["peer", "dataset"])
    results = {
        label: pd.DataFrame(
            [cross_validate(suite[name], args.seeds, options) for name in names], names, FIGURES
        )
        for label, options in LEARNERS.items()
    }
    results |= {label: peers.loc[peer].loc[names, FIGURES] for peer, label in PEERS.items()}
    for table in results.values():
        table[FIGURES[:2]] *= 100
        table.loc["mean"] = *table[FIGURES[:2]].mean(), np.exp(np.log(table["conditions"].clip(1)).mean())
    table = pd.concat(results, axis=1).rename(columns={"balanced_accuracy": "balanced"})
    table["gap"] = table["rulekit", "accuracy"] - table["C5.0 rules", "accuracy"]
    print(table.round(2).to_string())
    print("\nThe mean of conditions is geometric. gap is rulekit's accuracy less that of C5.0 rules.")
    if set(names) != set(suite) or args.seeds != [0]:
        print("The targets are for all the sets on the peers' folds, so this run is not judged.")
        return 0
    missed = misses(table.loc["mean"])
    print("\n".join(missed) or "The targets are met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
