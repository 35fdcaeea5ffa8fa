import pandas as pd
import pytest

import rulekit
from rulekit.export.text import rules_text
from rulekit.export.wording import percent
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


def test_a_segment_with_the_default_outcome_shows_its_rate_and_lift():
    text = str(rulekit.learn(segments(A=(9, 900), B=(25, 100)), "y"))
    assert "bad: 25.0% (25 of 100), lift 7.35" in text and "class_weight" in text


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
