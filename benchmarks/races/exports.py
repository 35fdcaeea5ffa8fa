"""The exported Python module, on one row."""

from timeit import timeit

import shapes
from peers import learn, sklearn_tree

from races import Race

CALLS = 2000


def races(seed, folder):
    def one_row():
        frame = shapes.numbers(20_000, seed)
        module, tree = {}, sklearn_tree(frame, ccp_alpha=0.001)
        exec(learn(frame).to_python(), module)
        # The peer at its quickest: the bare tree, fitted on and given an array, since a frame takes it far longer.
        bare = tree[-1].fit(frame.iloc[:, :-1].to_numpy(), frame.iloc[:, -1])
        rows = frame.iloc[:CALLS, :-1]
        dicts, arrays = rows.to_dict("records"), list(rows.to_numpy()[:, None])
        return (
            lambda: timeit(lambda: list(map(module["decide"], dicts)), number=1),
            lambda: timeit(lambda: list(map(bare.predict, arrays)), number=1),
        )

    yield Race("exported module, one row", "scikit-learn", 20, one_row)
