import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from sklearn.metrics import mutual_info_score, roc_auc_score

import rulekit
from rulekit.export.rulefile import loads
from rulekit.export.text import rules_text
from rulekit.export.wording import percent
from rulekit.model.figures import Breakdown, Group
from tests.shared import EXAMPLES


def segments(**groups):
    """Each group is (bad rows, all rows)."""
    rows = [(name, "bad" if i < bad else "good") for name, (bad, n) in groups.items() for i in range(n)]
    return pd.DataFrame(rows, columns=["segment", "y"])


def test_textbook_rules_and_tree():
    frame = pd.read_csv(EXAMPLES / "allelectronics.csv")
    rules = rulekit.learn(frame, frame.columns[-1], algorithm="id3")
    text = str(rules)
    assert "No row matches two" in text and "ELSE IF" not in text
    assert "gain 0.2467 (decided), gain ratio 0.1564" in text
    assert "4 of 4, confidence 100.0% (51.0-100.0%), lift 1.56" in text
    assert "training" in text and "unseen" not in text
    assert "always the commonest class 64.3%" in " ".join(text.split())
    tree = str(rules.tree).splitlines()
    assert tree[0] == "[split 1, 14 rows: gain 0.2467 (decided), gain ratio 0.1564]"
    assert sum(" of " in line for line in tree) == 5

    table = rules.to_frame()
    assert table["rule"].tolist() == [rule.id for rule in rules.all_rules]
    assert table["rows"].sum() == 14
    assert table["gain"][0][0] == pytest.approx(0.2467, abs=1e-4)


def test_an_ordered_list_shows_its_order_and_its_unseen_figures():
    frame = pd.read_csv(EXAMPLES / "customers.csv", parse_dates=["last_login"])
    rules = rulekit.learn(frame, "churn", holdout=0.25)
    text = str(rules)
    assert "The first that matches decides" in text
    assert text.count("ELSE IF") == len(rules.rules) - 1
    assert text.count("unseen: ") == len(rules.all_rules)
    assert "unseen (holdout)" in text and percent(rules.validation.accuracy) in text
    assert "customer_id" in text and "customer_id" not in rules_text(rules, notices=False)


def test_close_rates_of_a_rare_class_are_told_apart():
    text = str(rulekit.learn(segments(A=(10, 1000), B=(14, 1000)), "y", algorithm="id3"))
    assert "bad: 1.0% (10 of 1,000)" in text and "bad: 1.4% (14 of 1,000)" in text


def test_where_no_rule_changes_the_outcome_the_text_names_budget():
    text = str(rulekit.learn(segments(A=(9, 900), B=(25, 100)), "y"))
    assert "25.0% bad (25 of 100), lift 7.35; so far 10.0% of the rows, 73.5% of bad caught" in text
    assert "No rule changes the outcome" in text and "budget" in text


KEPT = """
format: 2
target: churn
rules:
  - {id: late, if: {column: late_payments, at_least: 4}, then: "yes"}
default: "no"
"""


@pytest.fixture(scope="module")
def customers():
    """Without gaps, so that the printed conditions can be followed with plain comparisons."""
    return pd.read_csv(EXAMPLES / "customers.csv").drop(columns=["customer_id", "last_login"]).dropna()


@pytest.fixture(scope="module")
def learned(customers):
    return {
        "ranked": rulekit.learn(customers, "churn", cv=2),
        "compact": rulekit.learn(customers, "churn", style="compact"),
        "policy": rulekit.learn(customers, "churn", budget=0.2, keep=loads(KEPT), amounts=["age"]),
    }


def passes(clause, frame):
    if found := re.fullmatch(r"(\w+) is (not )?(?:one of )?(.+)", clause):
        return frame[found[1]].isin(found[3].split(", ")) ^ bool(found[2])
    return frame.eval(clause)


def information(one, other):
    return mutual_info_score(one, other) / np.log(2)


@pytest.mark.parametrize("style", ["ranked", "compact", "policy"])
def test_every_gain_can_be_recomputed_from_the_printed_rules(learned, customers, style):
    printed = re.sub(r"\n +(?=gain )", "  ", str(learned[style]))
    condition = re.compile(r"(?:IF|AND) (.+?)  +gain ([\d.]+), gain ratio ([\d.]+), ([\d,]+) rows")
    reaching, deciders, checked = customers, pd.Series(-1, customers.index), 0
    for number, block in enumerate(block for block in printed.split("\n\n") if " THEN " in block):
        rows = reaching
        for clause, gain, ratio, count in condition.findall(block):
            passed = passes(clause.removesuffix(" (or missing)"), rows)
            assert count == f"{len(rows):,}"
            assert float(gain) == pytest.approx(information(passed, rows["churn"]), abs=6e-5)
            assert float(ratio) == pytest.approx(
                information(passed, rows["churn"]) / information(passed, passed), abs=6e-5
            )
            rows, checked = rows[passed], checked + 1
        adds = (
            information(reaching.index.isin(rows.index), reaching["churn"]) * len(reaching) / len(customers)
        )
        assert float(re.search(r"adds ([\d.]+) bits", block)[1]) == pytest.approx(adds, abs=6e-5)
        reaching, deciders[rows.index] = reaching.drop(rows.index), number
    assert checked == sum(len(rule.conditions) for rule in learned[style].rules) > 3
    assert f"gain {information(deciders, customers['churn']):.4f} bits" in printed
    assert max(map(cell_len, str(learned[style]).splitlines())) <= 100


def test_ranked_rules_lead_with_their_rates(learned, customers):
    rules, left = learned["ranked"], customers["churn"] == "yes"
    text, table, decided = str(rules), rules.to_frame(), rules.apply(customers)["rule"]
    so_far = pd.Series(False, customers.index)
    for at, rule in enumerate(rules.rules):
        own = decided == rule.id
        so_far |= own
        assert (
            f"{rule.id} {percent(left[own].mean())} yes ({left[own].sum():,} of {own.sum():,}), "
            f"lift {left[own].mean() / left.mean():.2f}; so far {percent(so_far.mean())} of the rows, "
            f"{percent(so_far[left].mean())} of yes caught"
        ) in text
        assert table["running_caught"][at] == pytest.approx(so_far[left].mean())
        assert table["gain"][at] == tuple(condition.gain for condition in rule.conditions)
    auc = roc_auc_score(left, rules.predict_proba(customers)["yes"])
    assert re.search(rf"AUC +{auc:.3f} +{rules.validation.auc:.3f}", text)
    assert "highest rate of yes first" in text and "No rule changes" not in text
    assert "highest rate" not in str(replace(rules, rules=rules.rules[::-1]))


def test_a_policy_leads_with_what_it_flags_and_catches(learned, customers):
    rules, left = learned["policy"], customers["churn"] == "yes"
    text, flagged = str(rules), rules.predict(customers) == "yes"
    opening = " ".join(text.split("\n\n")[0].split())
    assert f"flag {percent(flagged.mean())} of the rows ({flagged.sum():,} of {len(customers):,})" in opening
    assert f"catch {percent(flagged[left].mean())} of yes" in opening
    assert f"{percent(left[flagged].mean())} of the flagged rows are yes" in opening
    assert re.search(rf"20% +{percent(flagged.mean())} .*<- these rules", text)
    assert text.count("kept: ") == 1 and "late_payments >= 4" in text
    late = customers[customers["late_payments"] >= 4]
    assert f"age: mean {late['age'].mean():.4g}, sum {late['age'].sum():,.0f}" in text
    assert rules.to_frame()["sum_age"].sum() == customers["age"].sum()


def test_a_fragile_rule_is_marked_in_every_view(learned, customers):
    rules = learned["ranked"]
    marked = [replace(rule, stability=0.8 if at else 0.2) for at, rule in enumerate(rules.rules)]
    rules = replace(rules, rules=tuple(marked))
    assert str(rules).count("fragile: ") == rules.to_yaml().count("fragile: true") == 1
    assert rules.to_frame()["fragile"].tolist() == [True] + [False] * len(rules.rules)
    row = customers[rules.apply(customers)["rule"] == rules.rules[0].id].iloc[0]
    assert "fragile: 20% of the validation folds" in str(rules.explain(row))


def test_periods_are_a_table_that_fits(learned):
    rules = learned["ranked"]
    groups = [Group(f"2024-{month:02}", ((1000, 3000),) * len(rules.all_rules)) for month in range(1, 4)]
    text = str(replace(rules, periods=Breakdown("month", tuple(groups))))
    assert re.search(r"2024-03 +75.0% of 4,000", text)
    assert max(map(cell_len, text.splitlines())) <= 100


def test_a_class_that_is_no_word_is_defined_once():
    frame = segments(A=(9, 900), B=(25, 100))
    text = str(rulekit.learn(frame.assign(y=(frame["y"] == "bad").astype(int)), "y"))
    assert "3.4% of them positive (y = 1)" in text and "25.0% positive (25 of 100)" in text


def test_a_rule_on_a_date_is_said_to_age():
    dated = KEPT.replace("late_payments, at_least: 4", "joined, below: 2024-01-01")
    assert "ages: it compares joined with a fixed date" in str(loads(dated))
    assert "ages" not in str(loads(KEPT))


def test_a_tie_between_columns_is_stated():
    frame = pd.DataFrame({"a": ["p", "q"] * 20, "b": ["r", "s"] * 20, "y": ["good", "bad"] * 20})
    assert "tied with b" in str(rulekit.learn(frame, "y"))


def test_control_characters_do_not_reach_the_terminal():
    frame = pd.DataFrame({"a\x1b[2J": ["p\x07", "q\r\u202e"] * 20, "y\x9b": ["go\nod", "b\x00ad"] * 20})
    rules = rulekit.learn(frame, "y\x9b", algorithm="id3")
    other = rulekit.learn(frame.iloc[:1], "y\x9b")
    for shown in (rules, rules.tree, rules.evaluate(frame), rulekit.diff(rules, other, frame)):
        assert all(line.isprintable() for line in str(shown).split("\n"))
    assert r'a\x1b[2J is "q\r\u202e"' in str(rules)
