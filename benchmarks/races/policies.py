"""Learning a policy, on the data sets that its catch is measured on."""

import pandas as pd
import polars as pl
from iguanas.rule_combination import combine_rules_budgeted
from iguanas.rule_evaluation import apply_rules
from iguanas.rule_generation import rule_grid_search
from ranking import data_sets
from xgboost import XGBClassifier

import rulekit
from races import Race, timed

BUDGET = 0.1


def ours(sets):
    for frame, target, categorical in sets:
        rulekit.learn(frame, target, categorical=categorical, budget=BUDGET)


def iguanas(sets):
    """As for ranking.csv: rules from 100 balanced trees of depth 4, of which at most 10 are combined."""
    for frame, target, categorical in sets:
        numbers = pd.get_dummies(frame.drop(columns=target), columns=categorical).astype(float)
        x = pl.from_pandas(numbers.set_axis([f"x{at}" for at in range(numbers.shape[1])], axis=1))
        y = pl.Series((frame[target] == frame[target].value_counts().idxmin()).to_numpy())
        trees = XGBClassifier(n_estimators=100, max_depth=4, random_state=0)
        found = rule_grid_search(trees, x, y, [(1 - y.mean()) / y.mean()])
        combine_rules_budgeted(apply_rules(x, found["rule"].to_list()), y, BUDGET, max_rules=10)


def races(seed, folder):
    def prepare():
        sets = list(data_sets().values())
        return timed(ours, sets), timed(iguanas, sets)

    yield Race("learn with a budget, 14 sets", "Iguanas", 10, prepare)
