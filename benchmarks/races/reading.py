"""Reading, learning from and scoring a CSV file of a million rows."""

import sys
from functools import cache

import pandas as pd
import shapes
from peers import learn

import rulekit
from races import RULEKIT, Race, run, timed

ROWS = 1_000_000
IN_DUCKDB = "import duckdb, sys; duckdb.execute(open(sys.argv[1]).read())"
IN_YDF = """
import sys, pandas, ydf
ydf.verbose(0)
ydf.CartLearner(label="y", max_depth=-1, min_examples=2, num_threads=2).train(pandas.read_csv(sys.argv[1]))
"""


def races(seed, folder):
    @cache
    def written():
        frame = shapes.mixed(ROWS, seed)
        frame.to_csv(folder / "big.csv", index=False)
        return folder / "big.csv", learn(frame)

    def read():
        path, _ = written()
        return timed(rulekit.read_table, path), timed(pd.read_csv, path)

    def learn_file():
        path, _ = written()
        ours = run(*RULEKIT, "learn", path, "--target", "y", "--out", folder / "big")
        return timed(ours), timed(run(sys.executable, "-c", IN_YDF, path))

    def predict_file():
        path, rules = written()
        rules.to_yaml(folder / "big.yaml")
        query = rules.to_sql("duckdb", table="big").rstrip().rstrip(";")
        view = f"CREATE VIEW big AS FROM read_csv('{path}')"
        (folder / "big.sql").write_text(f"{view}; COPY (\n{query}\n) TO '{folder / 'duckdb.csv'}'")
        ours = run(*RULEKIT, "predict", folder / "big.yaml", path, "--out", folder / "scored.csv")
        return timed(ours), timed(run(sys.executable, "-c", IN_DUCKDB, folder / "big.sql"))

    yield Race("read_table, 1M rows", "pandas.read_csv", 1 / 2, read)
    yield Race("rulekit learn, 1M-row CSV", "read_csv, YDF", 1, learn_file)
    yield Race("rulekit predict, 1M-row CSV", "DuckDB running the SQL", 1 / 1.5, predict_file)
