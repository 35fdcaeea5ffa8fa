"""What rulekit's SQL costs beside a plain CASE, on synthetic rows in DuckDB and PostgreSQL.

    python benchmarks/sql_cost.py [--rows 1000000]

It starts a throw-away PostgreSQL server, as the tests do. Each ratio is the median of alternating runs.
The target is for the bare CASE, which does the plain one's job. The SELECT also finds the rule's id.
"""

import argparse
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

import rulekit
from rulekit.export.sql import DIALECTS, literal
from rulekit.export.sql.statements import in_order

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from engines import KINDS

TARGET = 2.5
RUNS = 9
LEARNING_ROWS = 20_000


def synthetic(rows: int, seed: int = 11) -> pd.DataFrame:
    """Numbers, whole numbers, categories, Yes/No answers and a date, with 5% of most columns missing."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "charge": rng.gamma(4, 18, rows).round(2),
            "usage": rng.normal(size=rows),
            "tenure": pd.array(rng.integers(0, 72, rows), "Int64"),
            "calls": pd.array(rng.poisson(2, rows), "Int64"),
            "contract": rng.choice(["monthly", "one year", "two years"], rows),
            "region": rng.choice([f"region {at}" for at in range(12)], rows),
            "paperless": rng.choice(["Yes", "No"], rows),
            "joined": np.datetime64("2020-01-01") + rng.integers(0, 1500, rows).astype("timedelta64[D]"),
        }
    )
    risk = (
        2.0 * ((frame.contract == "monthly") & (frame.tenure < 12))
        + 2.0 * ((frame.charge > 90) & (frame.paperless == "Yes"))
        + 1.5 * (frame.calls > 3)
        + 1.5 * (frame.region.isin(["region 1", "region 4", "region 7"]) & (frame.usage < 0))
        + 1.0 * (frame.joined > "2023-06-01")
    ).to_numpy(float)
    for name in ("charge", "usage", "tenure", "contract", "region"):
        frame[name] = frame[name].mask(rng.random(rows) < 0.05)
    frame["joined"] = frame["joined"].dt.date
    return frame.assign(churn=np.where(risk + rng.normal(0, 0.6, rows) > 1.4, "yes", "no"))


def unguarded(rules, name: str) -> str:
    """The same rules in the same order, with bare columns and only the IS NULL that the rules ask for."""

    def written(value) -> str:
        return repr(value) if isinstance(value, int | float) else literal(value, DIALECTS[name])

    def test(condition) -> str:
        x, op = condition.column, condition.op
        if op in ("is missing", "is not missing"):
            return f"{x} {op.replace('missing', 'NULL')}"
        against = (
            f"({', '.join(map(written, condition.values))})" if "in" in op else written(condition.threshold)
        )
        return f"({x} {op} {against} OR {x} IS NULL)" if condition.or_missing else f"{x} {op} {against}"

    arms = (
        f"WHEN {' AND '.join(map(test, r.conditions))} THEN {written(r.outcome)}" for r in in_order(rules)
    )
    return f"CASE {' '.join(arms)} ELSE {written(rules.default.outcome)} END"


def seconds(engine, sql: str) -> float:
    start = time.perf_counter()
    engine.rows(sql)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    frame = synthetic(parser.parse_args().rows)
    sample = frame.head(LEARNING_ROWS)
    rule_sets = {
        "default": rulekit.learn(sample, target="churn", cv=0),
        "leaves": rulekit.learn(sample, target="churn", style="leaves", prune=False, max_depth=7, cv=0),
    }
    print(f"{'engine':18}{'rules':14}{'plain s':>9}{'bare CASE':>11}{'SELECT':>8}")
    worst = 0.0
    for name, jit in (("duckdb", True), ("postgres", True), ("postgres", False)):
        with ExitStack() as stack:
            engine = KINDS[name](name, stack)
            engine.load("customers", frame)
            engine.rows("VACUUM ANALYZE customers")
            engine.rows("CHECKPOINT")
            if not jit:
                engine.rows("SET jit = off")
            title = name if jit else f"{name}, no JIT"
            for label, rules in rule_sets.items():
                queries = [
                    f"SELECT SUM(LENGTH({unguarded(rules, name)})) FROM customers",
                    f"SELECT SUM(LENGTH({rules.to_sql(name)})) FROM customers",
                    f"SELECT SUM(LENGTH(prediction)) FROM ({rules.to_sql(name, table='customers')}) s",
                ]
                assert len({engine.rows(query)[0] for query in queries}) == 1
                times = [[seconds(engine, query) for query in queries] for _ in range(RUNS)]
                plain = median(run[0] for run in times)
                bare, select = (median(run[at] / run[0] for run in times) for at in (1, 2))
                worst = max(worst, bare)
                print(f"{title:18}{f'{len(rules.rules)} {label}':14}{plain:9.3f}{bare:11.2f}{select:8.2f}")
    print(f"Worst ratio of the bare CASE {worst:.2f}; the target is {TARGET}.")
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
