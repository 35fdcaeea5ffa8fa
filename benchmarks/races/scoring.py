"""Scoring one row at a time."""

import numpy as np
import shapes
from peers import learn
from sklearn.tree import DecisionTreeClassifier

from races import Race, timed

ROWS = 2000


def each(score, rows):
    for row in rows:
        score(row)


def races(seed, folder):
    def one_row(shape):
        def prepare():
            frame = shape(20_000 + ROWS, seed)
            rules, later = learn(frame[:-ROWS]), frame.iloc[-ROWS:, :-1]
            # The peer has its quickest input: an array of floats, with the categories already coded.
            coded = frame.iloc[:, :-1].apply(lambda x: x if x.dtype.kind in "if" else x.factorize()[0])
            coded = coded.to_numpy(np.float32)
            tree = DecisionTreeClassifier(max_leaf_nodes=32, random_state=0).fit(
                coded[:-ROWS], frame["y"][:-ROWS]
            )
            arrays = [row[None] for row in coded[-ROWS:]]
            return timed(each, rules.predict, later.to_dict("records")), timed(each, tree.predict, arrays)

        return prepare

    yield Race("predict, one dict of numbers", "scikit-learn", 2, one_row(shapes.numbers))
    yield Race("predict, one mixed dict", "scikit-learn", 2, one_row(shapes.mixed))
