"""The learners that rulekit is timed against, and rulekit called as they are."""

import multiprocessing
from functools import partial

import numpy as np
import ydf
from c50py import C5RulesClassifier
from races import seconds
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier

import rulekit

C50PY_LIMIT = 120  # seconds
SPAWN = multiprocessing.get_context("spawn")

ydf.verbose(0)


def learn(frame, **options):
    return rulekit.learn(frame, frame.columns[-1], **options)


def ydf_cart(frame):
    return ydf.CartLearner(label=frame.columns[-1], max_depth=-1, min_examples=2, num_threads=2).train(frame)


def sklearn_tree(frame, **options):
    text = [name for name in frame.columns[:-1] if frame[name].dtype.kind not in "if"]
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, **options)
    steps = [make_column_transformer((encoder, text), remainder="passthrough")] if text else []
    return make_pipeline(*steps, tree).fit(frame.iloc[:, :-1], frame.iloc[:, -1])


def c50py_rules(frame):
    C5RulesClassifier().fit(frame.iloc[:, :-1], frame.iloc[:, -1])


def stopped_at_limit(frame):
    """c50py's time on a table that may take it too long."""
    with SPAWN.Pool(1) as pool:
        pool.apply(c50py_rules, [frame.head(50)])
        try:
            return pool.apply_async(seconds, [partial(c50py_rules, frame)]).get(C50PY_LIMIT)
        except multiprocessing.TimeoutError:
            return C50PY_LIMIT
