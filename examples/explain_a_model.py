"""Explain a boosted model: learn rules on its predictions, and see how often the two agree on new rows."""

from pathlib import Path

from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split

import rulekit

customers = rulekit.read_table(Path(__file__).with_name("customers.csv"))  # synthetic
inputs = customers.drop(columns=["customer_id", "churn"]).select_dtypes(exclude="datetime")
inputs = inputs.astype(dict.fromkeys(inputs.select_dtypes(exclude="number"), "category"))
old, new, old_churn, new_churn = train_test_split(inputs, customers["churn"], random_state=0)

model = HistGradientBoostingClassifier(max_depth=4, random_state=0).fit(old, old_churn)

# The target is what the model says, so the rules describe the model, its mistakes included.
rules = rulekit.learn(
    old.assign(model_says=model.predict(old)), target="model_says", style="compact", max_rules=6
)
print(rules)

by_model, by_rules = model.predict(new), rules.predict(new)
flagged = by_model == "yes"
print(f"\nOn {len(new):,} new rows, the rules agree with the model on {(by_rules == by_model).mean():.1%}.")
print(f"Always saying no would agree on {1 - flagged.mean():.1%}.")
print(
    f"Of the {flagged.sum():,} rows that the model flags, the rules flag {(by_rules[flagged] == 'yes').mean():.1%}."
)
print(
    f"The model is right on {(by_model == new_churn).mean():.1%}, the rules on {(by_rules == new_churn).mean():.1%}."
)
