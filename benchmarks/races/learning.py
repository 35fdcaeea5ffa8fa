"""Learning from a frame, and the command's start."""

import sys
from functools import cache, partial

import pandas as pd
import shapes
from peers import c50py_rules, learn, sklearn_tree, stopped_at_limit, ydf_cart

from races import DATA, RULEKIT, Race, run, timed

BOTH = "faster of YDF, scikit-learn"


def races(seed, folder):
    def against(shape, rows, *peers, **options):
        def prepare():
            frame = shape(rows, seed)
            return timed(learn, frame, **options), *(timed(peer, frame) for peer in peers)

        return prepare

    def public(name):
        frame = pd.read_csv(DATA / name, keep_default_na=False, na_values=[""])
        return timed(learn, frame), cache(partial(stopped_at_limit, frame))

    def predict():
        frame = shapes.mixed(1_000_000, seed)
        rules, tree = learn(frame), sklearn_tree(frame.head(200_000), ccp_alpha=0.0003)
        rows = frame.iloc[:, :-1]
        return timed(rules.predict, rows), timed(tree.predict, rows)

    def learn_file():
        shapes.mixed(1000, seed).to_csv(folder / "small.csv", index=False)
        ours = run(*RULEKIT, "learn", folder / "small.csv", "--target", "y", "--out", folder / "small")
        return timed(ours), timed(run(sys.executable, "-c", "import pandas, sklearn.tree"))

    def help_text():
        return timed(run(*RULEKIT, "--help")), timed(run(sys.executable, "-c", "import pandas"))

    yield Race("learn, 200,000 x 20", "YDF", 3, against(shapes.numbers, 200_000, ydf_cart))
    c45 = against(shapes.numbers, 200_000, sklearn_tree, algorithm="c45")
    yield Race("learn c45, 200,000 x 20", "scikit-learn", 12, c45)
    yield Race("learn, adult", "c50py", 20, partial(public, "adult.csv.gz"))
    yield Race("learn, letter", "c50py", 20, partial(public, "letter.csv"))
    yield Race("learn, 1,000 x 20 numbers", "c50py", 5, against(shapes.numbers, 1000, c50py_rules))
    yield Race("learn, 1,000 x 20 mixed", "c50py", 5, against(shapes.mixed, 1000, c50py_rules))
    yield Race("learn, 1M mixed", BOTH, 1, against(shapes.mixed, 1_000_000, ydf_cart, sklearn_tree))
    yield Race("learn, 5,000 x 1,000", BOTH, 1, against(shapes.wide, 5000, ydf_cart, sklearn_tree))
    yield Race("learn, 10,000 values", BOTH, 1, against(shapes.many_valued, 200_000, ydf_cart, sklearn_tree))
    yield Race("predict, 1M mixed", "scikit-learn", 2, predict)
    yield Race("rulekit learn, 1,000 rows", "import pandas, sklearn.tree", 0.8, learn_file)
    yield Race("rulekit --help", "import pandas", 2, help_text)
