"""How often the sensible limits of `check` fail on monthly batches, with nothing changed and with a fault put in.

python benchmarks/monitoring.py [--rows 500 2000] [--batches 40] [--seeds 1 2 3]

Rules are learned from each table, and batches are drawn from rows that learning never saw. Two tables are
synthetic, and the others are from ../shared/data. It exits with 1 if a mean over the tables misses its target.

A ranked list can leave its default with a handful of positive rows, and no test can tell 6 from 12 in 19 batches
of 20. That counts as a miss all the same, and `best_possible` is the most that `doubled_default` could be.
"""

import argparse
import json
import runpy
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binom

import rulekit

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
PUBLIC = ["adult", "bank-marketing", "telco-churn", "spambase"]
STYLES = {"ranked": {}, "budget": {"budget": 0.1}}
LEARNING_ROWS, LATER_ROWS = 5000, 50_000
MOST_FALSE_ALARMS, FEWEST_CAUGHT = 0.05, 0.95


def customers(seed):
    make = runpy.run_path(str(ROOT / "examples" / "make_customers.py"))["make_customers"]
    return make(LEARNING_ROWS + LATER_ROWS, seed).drop(columns="customer_id"), "churn"


def loans(seed):
    """Skewed amounts, gaps, and a class of about 13% that varies smoothly with them."""
    random, rows = np.random.default_rng(seed), LEARNING_ROWS + LATER_ROWS
    income, debt = random.lognormal(10.5, 0.5, rows).round(-2), random.beta(2, 5, rows).round(3)
    arrears, home = (
        random.poisson(0.3, rows),
        random.choice(["own", "rent", "other"], rows, p=[0.5, 0.4, 0.1]),
    )
    odds = np.exp(-3.6 + 3.5 * debt - np.log(income / 36_000) + 0.7 * arrears + 0.4 * (home == "rent"))
    income = np.where(random.random(rows) < 0.05, np.nan, income)
    bad = random.random(rows) < odds / (1 + odds)
    return pd.DataFrame({"income": income, "debt": debt, "arrears": arrears, "home": home, "bad": bad}), "bad"


def tables(seed):
    yield "customers (synthetic)", *customers(seed)
    yield "loans (synthetic)", *loans(seed)
    suite = json.loads((DATA / "suite.json").read_text())["datasets"]
    for name in PUBLIC:
        frame = pd.read_csv(DATA / suite[name]["file"], keep_default_na=False, na_values=[""])
        yield name, frame.sample(frac=1, random_state=seed), suite[name]["target"]


class Months:
    """Each method draws a batch with one fault, or none."""

    def __init__(self, rules, later, rows, seed):
        self.rules, self.later, self.rows = rules, later.reset_index(drop=True), rows
        self.random = np.random.default_rng(seed)
        self.deciding = rules.apply(self.later)["rule"].to_numpy()

    def unchanged(self, among=None):
        among = np.arange(len(self.later)) if among is None else among
        return self.later.take(self.random.choice(among, min(self.rows, len(among)), replace=False))

    def blank_column(self):
        name = self.random.choice([column.name for column in self.rules.used_columns])
        return self.unchanged().assign(**{name: None})

    def changed_unit(self):
        numeric = [
            c.name for c in self.rules.used_columns if c.type in ("integer", "number") and not c.categories
        ]
        name, batch = self.random.choice(numeric), self.unchanged()
        return batch.assign(**{name: batch[name] * self.random.choice([100, 12, 1 / 12, 1 / 100])})

    def stopped_rule(self):
        """One of the two rules that hold the most positive rows."""
        code = self.rules.target.codes[self.rules.positive]
        main = sorted(self.rules.rules, key=lambda rule: -rule.figures.counts[code])[:2]
        return self.unchanged(np.flatnonzero(self.deciding != main[self.random.integers(len(main))].id))

    def doubled_default(self):
        target, positive, batch = self.rules.target.name, self.rules.positive, self.unchanged()
        turned = (self.deciding[batch.index] == "default") & (
            self.random.random(len(batch)) < self.default_rate / (1 - self.default_rate)
        )
        return batch.assign(**{target: batch[target].mask(turned, positive)})

    @property
    def default_rate(self):
        return (self.later[self.rules.target.name][self.deciding == "default"] == self.rules.positive).mean()

    def best_possible(self):
        """How often the best test would see the default's rate double, by Neyman and Pearson's lemma.

        It knows the true rate, and spends every false alarm on this one fault.
        """
        rows = round((self.deciding == "default").mean() * min(self.rows, len(self.later)))
        rate = self.default_rate
        edge = binom.isf(MOST_FALSE_ALARMS, rows, rate)
        at_edge = (MOST_FALSE_ALARMS - binom.sf(edge, rows, rate)) / binom.pmf(edge, rows, rate)
        return binom.sf(edge, rows, 2 * rate) + at_edge * binom.pmf(edge, rows, 2 * rate)


FAULTS = ["blank_column", "changed_unit", "stopped_rule", "doubled_default"]


def simulate(sizes, batches, seeds):
    for seed in seeds:
        for (name, frame, target), (style, options) in product(tables(seed), STYLES.items()):
            cut = min(LEARNING_ROWS, len(frame) // 2)
            rules = rulekit.learn(frame[:cut], target, cv=5, **options)
            for rows in sizes:
                months = Months(rules, frame[cut:], rows, seed)
                found = {"rows": rows, "rules": style, "table": name}
                for kind in ["unchanged", *FAULTS]:
                    drawn = (getattr(months, kind)() for _ in range(batches))
                    found[kind] = np.mean(
                        [bool(rules.evaluate(batch).failures(sensible=True)) for batch in drawn]
                    )
                yield found | {"best_possible": months.best_possible()}


def main(args=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[500, 2000])
    parser.add_argument("--batches", type=int, default=20)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    args = parser.parse_args(args)
    found = pd.DataFrame(simulate(args.rows, args.batches, args.seeds))
    means = found.drop(columns="table").groupby(["rows", "rules"]).mean()
    print("The share of batches that fail")
    print(
        found.groupby(["rows", "rules", "table"]).mean().round(3).to_string(),
        means.round(3).to_string(),
        sep="\n\n",
    )
    misses = (means[FAULTS] < FEWEST_CAUGHT).assign(unchanged=means["unchanged"] > MOST_FALSE_ALARMS).stack()
    missed = [f"{kind} at {rows:,} rows, for {style} rules" for rows, style, kind in misses.index[misses]]
    print(*(f"Missed: {line}" for line in missed), sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
