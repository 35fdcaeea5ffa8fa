"""Writes applicants.csv: synthetic loans, each with whether it went bad and what it lost. No row is a real person."""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 6000


def applicants(seed=7):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "month": np.sort(rng.choice(pd.date_range("2025-01-01", periods=12, freq="MS").date, ROWS)),
            "income": (rng.lognormal(8, 0.45, ROWS) // 10 * 10).astype(int),
            "debt_ratio": rng.beta(2, 4, ROWS).round(3),
            "arrears": rng.poisson(0.45, ROWS),
            "months_employed": rng.gamma(1.6, 36, ROWS).astype(int),
            "searches": rng.poisson(1.8, ROWS),
            "housing": rng.choice(["owner", "tenant", "family"], ROWS, p=[0.4, 0.45, 0.15]),
            "region": rng.choice(["north", "east", "south", "west"], ROWS),
            "amount": (rng.lognormal(8.7, 0.5, ROWS) // 100 * 100).astype(int),
        }
    )
    log_odds = (
        -4.0
        + 0.7 * table["arrears"]
        + 1.2 * table["debt_ratio"]
        + 2.3 * ((table["debt_ratio"] > 0.55) & (table["income"] <= 3000))
        + 2.2 * ((table["months_employed"] <= 12) & (table["housing"] == "tenant"))
        + 2.0 * (table["searches"] >= 5)
        + 1.0 * (table["income"] < 1200)
    )
    bad = rng.random(ROWS) < 1 / (1 + np.exp(-log_odds))
    table["loss"] = (bad * table["amount"] * rng.uniform(0.3, 0.9, ROWS)).round().astype(int)
    return table.assign(bad=np.where(bad, "yes", "no"))


if __name__ == "__main__":
    applicants().to_csv(Path(__file__).with_name("applicants.csv"), index=False)
