"""A report to share: one offline page, with each rule's figures on rows that it has never seen."""

from pathlib import Path

import rulekit

customers = rulekit.read_table(Path(__file__).with_name("customers.csv"))  # synthetic
rules = rulekit.learn(customers, target="churn", holdout=0.25, min_cases=20)
rules.to_html("report.html", title="Who leaves, and why")
print(f"Wrote report.html: {len(rules.rules)} rules, AUC {rules.validation.auc:.3f} on unseen rows")
