import numpy as np
import pandas as pd
import pytest

import rulekit


def make_loans(rows, seed):
    """Synthetic: two small risky groups, and 8% bad among the rest."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": random.lognormal(10.5, 0.5, rows).round(-1),
            "arrears": random.poisson(0.25, rows),
            "home": random.choice(["own", "rent", "family"], rows, p=[0.5, 0.4, 0.1]),
            "region": random.choice(["north", "south", "east"], rows),
            "day": pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 120, rows), "D"),
            "loss": random.gamma(2, 500, rows).round(),
            "w": random.integers(1, 5, rows),
        }
    )
    risky = (frame["arrears"] >= 2) | ((frame["income"] <= 20_000) & (frame["home"] == "rent"))
    frame["bad"] = np.where(random.random(rows) < np.where(risky, 0.75, 0.08), "yes", "no")
    frame.loc[random.random(rows) < 0.03, "income"] = np.nan
    return frame


@pytest.fixture(scope="session")
def loans():
    return make_loans


@pytest.fixture(scope="session")
def policy():
    return rulekit.learn(make_loans(12_000, 0)[["income", "arrears", "home", "bad"]], "bad")
