"""Whether the figures that validation reports are those of an outer test, on the 28 sets of ../shared/data.

python benchmarks/validation.py [SET ...]

Each set is divided five times. Rules are learned and validated on four fifths, as `rulekit learn` does by default,
and then scored on the fifth that they never met. It exits with 1 if the mean gap is over a point.
"""

import argparse
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold

import rulekit

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FIGURES = ["accuracy", "balanced", "auc"]
MAX_GAP = 1.0  # in points


def data_sets():
    for folder in (DATA, DATA / "rare"):
        for name, about in json.loads((folder / "suite.json").read_text())["datasets"].items():
            yield name, about | {"file": folder / about["file"]}


def outer_auc(rules, test, target):
    if rules.positive is None:
        return np.nan
    return roc_auc_score(test[target] == rules.positive, rules.predict_proba(test)[rules.positive])


def compare(about):
    """The means of the reported figures and of the outer ones, and what was kept together."""
    frame = pd.read_csv(about["file"], keep_default_na=False, na_values=[""])
    target, reported, predicted, aucs, together = about["target"], [], [], [], set()
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(frame, frame[target]):
        rules = rulekit.learn(frame.iloc[train], target, categorical=about["categorical"], cv="auto")
        scores = rules.validation
        reported.append(
            (scores.accuracy, scores.balanced_accuracy, np.nan if scores.auc is None else scores.auc)
        )
        predicted.append(rules.predict(frame.iloc[test]))
        aucs.append(outer_auc(rules, frame.iloc[test], target))
        together |= {n.column or n.code for n in rules.notices if n.code in ("copies", "repeated_identifier")}
    # Pooled, as validation pools its folds: a class of two rows is absent from most fifths.
    actual, predicted = frame[target], pd.concat(predicted).sort_index()
    outer = (actual == predicted).mean(), balanced_accuracy_score(actual, predicted), np.mean(aucs)
    return 100 * np.mean(reported, axis=0), 100 * np.array(outer), ", ".join(sorted(together))


def main(args=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*")
    args = parser.parse_args(args)
    warnings.simplefilter("ignore")
    results = {name: compare(about) for name, about in data_sets() if name in args.sets or not args.sets}
    reported, outer, together = zip(*results.values(), strict=True)
    reported, outer = (pd.DataFrame(figures, list(results), FIGURES) for figures in (reported, outer))
    gaps = reported - outer
    table = pd.concat({"reported": reported, "outer test": outer, "gap": gaps}, axis=1)
    print(table.round(2).assign(together=together).to_string(na_rep=""))
    print(
        "\n"
        + pd.DataFrame({"mean gap": gaps.mean(), "mean size of gap": gaps.abs().mean()}).round(2).to_string()
    )
    met = not (gaps.mean().abs() > MAX_GAP).any()
    print("The target is met." if met else "The target is missed.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
