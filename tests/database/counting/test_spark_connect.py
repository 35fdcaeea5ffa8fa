"""Learning through Spark Connect. It runs in a process of its own, since one cannot also hold a classic session."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

from shared import unavailable
from tables import mixed

import rulekit

LEARN = """
import sys
import pandas as pd
from pyspark.sql import SparkSession
import rulekit

settings = {
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.connect.grpc.binding.address": "127.0.0.1",
}
spark = SparkSession.builder.remote("local[1]").config(map=settings).getOrCreate()
try:
    rows = spark.createDataFrame(pd.read_pickle("rows"))
    assert ".connect." in type(rows).__module__
    rules = rulekit.learn(rows, "y", max_depth=3)
    assert rules.evaluate(rows).scores.confusion == rules.training.confusion
    rules.to_yaml("rules.yaml")
finally:
    spark.stop()
"""


def test_the_rules_are_those_learned_in_memory(tmp_path):
    if not (all(map(find_spec, ("pyspark", "grpc", "grpc_status"))) and shutil.which("java")):
        unavailable("needs pyspark[connect] and Java")
    frame = mixed(1, rows=240, n_classes=2, blank=0.05)
    frame.to_pickle(tmp_path / "rows")
    environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    done = subprocess.run(
        [sys.executable, "-c", LEARN],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    ours, theirs = rulekit.load(tmp_path / "rules.yaml"), rulekit.learn(frame, "y", max_depth=3)
    assert theirs.rules
    assert str(ours.to_frame()) == str(theirs.to_frame())
