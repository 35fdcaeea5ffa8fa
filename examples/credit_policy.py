"""A credit policy: decline at most a tenth of the applicants, on top of two rules that are in force."""

import sqlite3
from contextlib import closing
from pathlib import Path

import rulekit

here = Path(__file__).parent
applicants = rulekit.read_table(here / "applicants.csv")  # synthetic
policy = rulekit.learn(
    applicants,
    target="bad",
    budget=0.1,
    keep=here / "existing_rules.yaml",
    monotone={
        "income": "down",
        "debt_ratio": "up",
        "arrears": "up",
        "searches": "up",
        "months_employed": "down",
    },
    step={"income": 250, "debt_ratio": 0.05, "months_employed": 6},
    min_cases=0.005,
    amounts=["loss"],
    exclude=["region", "month"],
    cv=5,
)
print(policy)

# What the committee reads, and the file that it signs.
policy.to_html("policy.html", title="Knock-out rules")
policy.to_yaml("policy.yaml")

# The view is made from the signed file, and checked against it on every row.
signed = rulekit.load("policy.yaml")
Path("decisions.sql").write_text(signed.to_sql("sqlite", table="applicants", view="decisions", reasons=2))
with closing(sqlite3.connect(":memory:")) as database:
    applicants.to_sql("applicants", database, index=False)
    database.execute(Path("decisions.sql").read_text())
    print(rulekit.verify(signed, database, "applicants", sql="decisions.sql"))
