"""rulekit beside MLlib's DecisionTreeClassifier, on a standalone Spark cluster of two workers on loopback.

python benchmarks/database_spark.py [--rows 5000000] [--depth 8] [--bins 256] [--runs 3]

Both learn from the same cached synthetic table, by entropy, to the same depth and with as many bins.
rulekit's time includes choosing its short list of rules and counting their rows.
"""

import argparse
import os
import socket
import statistics
import subprocess
import sys
import time
import warnings
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pyspark
from database import write_parquet
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession

import rulekit

HOST, WORKERS, MEMORY, START_SECONDS = "127.0.0.1", 2, "4g", 120
TARGET = 2  # times MLlib's speed


def start_cluster(stack, folder):
    """A master and its workers, each a process, and a session once every worker has an executor."""
    home = Path(pyspark.__file__).parent
    os.environ.update(SPARK_HOME=str(home), SPARK_LOCAL_IP=HOST, PYSPARK_PYTHON=sys.executable)
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    url, cores = f"spark://{HOST}:{port}", max((os.cpu_count() or 1) // WORKERS, 1)
    settings = folder / "spark.properties"
    settings.write_text("spark.master.rest.enabled false\n")

    def launch(kind, *arguments):
        command = [home / "bin" / "spark-class", f"org.apache.spark.deploy.{kind}", "--host", HOST]
        command += ["--webui-port", 0, "--properties-file", settings, *arguments]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        stack.callback(stack.enter_context(subprocess.Popen(list(map(str, command)), **quiet)).terminate)

    launch("master.Master", "--port", port)
    for worker in range(WORKERS):
        launch("worker.Worker", "--cores", cores, "--memory", MEMORY, "--work-dir", folder / str(worker), url)
    config = {
        "spark.master": url,
        "spark.driver.host": HOST,
        "spark.executor.memory": MEMORY,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.warehouse.dir": str(folder),
    }
    spark = stack.enter_context(SparkSession.builder.config(map=config).getOrCreate())
    deadline = time.monotonic() + START_SECONDS
    while spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() <= WORKERS:  # the driver is one
        if time.monotonic() > deadline:
            sys.exit("The workers did not start.")
        time.sleep(0.5)
    return spark


def compare(table, depth, bins, runs):
    def ours():
        sql_table = rulekit.SqlTable(table, cut_points=bins - 1, max_nodes=min(2**depth, 4096))
        return rulekit.learn(sql_table, "label", max_depth=depth, criterion="gain")

    assembled = VectorAssembler(inputCols=table.drop("label").columns, outputCol="features").transform(table)

    def theirs():
        return DecisionTreeClassifier(maxDepth=depth, maxBins=bins, impurity="entropy").fit(assembled)

    seconds, models = {"rulekit": [], "MLlib": []}, {}
    for _ in range(runs + 1):
        for name, learn in (("rulekit", ours), ("MLlib", theirs)):
            start = time.perf_counter()
            models[name] = learn()
            seconds[name].append(time.perf_counter() - start)
    rules, tree = models.values()
    hits = tree.transform(assembled).where("prediction = label").count()
    about = {
        "rulekit": f"{len(rules.rules)} rules, {rules.training.accuracy:.2%} right",
        "MLlib": f"{(tree.numNodes + 1) // 2} leaves, {hits / table.count():.2%} right",
    }
    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    for name, (first, *later) in seconds.items():
        times = ", ".join(f"{run:.1f}" for run in later)
        print(f"{name:8} median {medians[name]:.1f} s of {times}; first run {first:.1f} s; {about[name]}")
    return medians["MLlib"] / medians["rulekit"]


def main(args=None):
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"rows": 5_000_000, "depth": 8, "bins": 256, "runs": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args(args)
    warnings.simplefilter("ignore")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        write_parquet(folder / "rows.parquet", args.rows, words=False)
        spark = start_cluster(stack, folder)
        table = spark.read.parquet(str(folder / "rows.parquet")).cache()
        print(f"{table.count():,} rows in {table.rdd.getNumPartitions()} partitions on {WORKERS} workers")
        speed = compare(table, args.depth, args.bins, args.runs)
    print(f"rulekit is {speed:.2f} times as fast. The target is {'met' if speed >= TARGET else 'missed'}.")
    return 0 if speed >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
