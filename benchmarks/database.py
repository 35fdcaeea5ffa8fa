"""Learning inside an engine: accuracy beside learning in memory, and time and memory on Parquet.

python benchmarks/database.py [--only accuracy|parquet] [--sets SET ...] [--seeds 5] [--rows 5000000 50000000]
"""

import argparse
import json
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import rulekit

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
BATCH_ROWS = 125_000
MAX_GAP, MAX_GB, MAX_SLOWDOWN = 0.3, 2.0, 1.2  # the last is of the time per row


def synthetic(rows, seed, words=True):
    """20 columns and a class that depends on seven of them, with a tenth of the classes flipped."""
    random = np.random.default_rng(seed)
    columns = {f"x{at}": random.normal(size=rows).round(3) for at in range(8)}
    columns |= {f"amount{at}": random.lognormal(3, 1, rows).round(2) for at in range(4)}
    columns |= {f"count{at}": random.poisson(3 * at + 2, rows) for at in range(4)}
    columns |= {f"kind{at}": random.integers(0, 4 * at + 4, rows) for at in range(4)}
    c = columns
    positive = (c["x0"] > 0.5) & (c["amount0"] > 20) | (c["count0"] > 3) & (c["kind0"] < 2)
    positive |= (c["x1"] + c["x2"] > 1.5) & (c["kind1"] % 2 == 0)
    columns["label"] = (positive ^ (random.random(rows) < 0.1)).astype(np.int32)
    if words:
        for at in range(4):
            columns[f"kind{at}"] = pa.array(list("abcdefghijklmnop")).take(columns[f"kind{at}"])
        columns["amount0"] = pa.array(columns["amount0"], mask=random.random(rows) < 0.05)
    return pa.table(columns)


def write_parquet(path, rows, words=True):
    with pq.ParquetWriter(path, synthetic(1, 0, words).schema) as writer:
        for start in range(0, rows, BATCH_ROWS):
            writer.write_table(synthetic(min(BATCH_ROWS, rows - start), start, words))


def learn_from_file(path):
    start, stages = time.perf_counter(), []
    rules = rulekit.learn(rulekit.SqlTable.from_file(path), "label", progress=stages.append)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "seconds": time.perf_counter() - start,
        "peak GB": peak / 1e9,
        "levels": sum(stage.startswith("Counting level") for stage in stages),
        "rules": len(rules.rules),
        "accuracy": rules.training.accuracy,
    }


def parquet(sizes):
    rulekit.learn(synthetic(1000, 0), "label")  # so that no run has to compile
    results = {}
    for rows in sizes:
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            write_parquet(path := Path(folder) / "rows.parquet", rows)
            results[rows] = {"file GB": path.stat().st_size / 1e9} | fresh.submit(
                learn_from_file, path
            ).result()
    table = pd.DataFrame(results).T.rename_axis("rows")
    ratio = table.seconds.iloc[-1] / table.seconds.iloc[0]
    print(table.round(3).to_string())
    print(f"\n{sizes[-1] / sizes[0]:g} times the rows took {ratio:.1f} times as long.")
    return table["peak GB"].max() < MAX_GB and ratio <= MAX_SLOWDOWN * sizes[-1] / sizes[0]


def accuracy(names, seeds):
    """One set of folds moves the gap by some tenths of a point, so it is a mean over several."""
    from sklearn.model_selection import StratifiedKFold

    warnings.simplefilter("ignore")
    suite, connection, results = (
        json.loads((DATA / "suite.json").read_text())["datasets"],
        duckdb.connect(),
        {},
    )
    for name in names:
        about, scores = suite[name], []
        frame = pd.read_csv(DATA / about["file"], keep_default_na=False, na_values=[""])
        target = about["target"]
        draws = (StratifiedKFold(5, shuffle=True, random_state=seed) for seed in range(seeds))
        for train, test in (fold for draw in draws for fold in draw.split(frame, frame[target])):
            connection.register("fold", pa.Table.from_pandas(frame.iloc[train], preserve_index=False))
            connection.execute("CREATE OR REPLACE TABLE learning AS SELECT * FROM fold")
            scores.append([])
            for data in (frame.iloc[train], rulekit.SqlTable(connection, "learning")):
                start = time.perf_counter()
                rules = rulekit.learn(data, target, categorical=about["categorical"])
                seconds = time.perf_counter() - start
                hits = rules.predict(frame.iloc[test]) == frame[target].iloc[test]
                scores[-1] += [100 * hits.mean(), sum(len(rule.conditions) for rule in rules.rules), seconds]
        results[name] = np.mean(scores, axis=0)
    figures = pd.MultiIndex.from_product([["memory", "DuckDB"], ["accuracy", "conditions", "seconds"]])
    table = pd.DataFrame(results, figures).T
    table["gap"] = table["DuckDB", "accuracy"] - table["memory", "accuracy"]
    print(table.round(2).to_string())
    return table["gap"].abs().max() <= MAX_GAP


def main(args=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["accuracy", "parquet"])
    parser.add_argument("--sets", nargs="+", default=["adult", "telco-churn"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rows", nargs="+", type=int, default=[5_000_000, 50_000_000])
    args = parser.parse_args(args)
    met = True
    if args.only != "parquet":
        met &= accuracy(args.sets, args.seeds)
    if args.only != "accuracy":
        met &= parquet(args.rows)
    print("The target is met." if met else "The target is missed.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
