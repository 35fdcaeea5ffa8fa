"""`evaluate` and `check`, `diff`, and rules that can never fire."""

import io
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import product
from math import log
from random import Random

import pandas as pd
import pytest
from sklearn import metrics

import rulekit
from rulekit.analysis.batches import tally_batches
from rulekit.analysis.chance import psi
from rulekit.analysis.request import Request
from rulekit.errors import DataError
from rulekit.export.rulefile import loads
from rulekit.model.notation import Notation
from rulekit.model.regions import never_firing, overlaps
from tests.shared import EXAMPLES

COLUMNS = (
    "[{name: x, type: number, special: [-1]}, {name: n, type: integer}, {name: c, categories: [p, q, r]}]"
)


def written(*rules, default="low"):
    """Each rule is (id, conditions, outcome)."""
    lines = ", ".join(f"{{id: {id_}, if: [{conditions}], then: {then}}}" for id_, conditions, then in rules)
    top = f"format: 1, target: y, classes: [low, high], columns: {COLUMNS}"
    return loads(f"{{{top}, rules: [{lines}], default: {default}}}")


@pytest.fixture(scope="module")
def frame():
    return rulekit.read_table(EXAMPLES / "customers.csv")


@pytest.fixture(scope="module")
def rules(frame):
    return rulekit.learn(frame[:2000], "churn")


@pytest.fixture
def files(rules, tmp_path):
    rules.to_yaml(tmp_path / "rules.yaml")
    return tmp_path / "rules.yaml", EXAMPLES / "customers.csv"


def test_the_learning_rows_give_the_learning_figures(rules, frame):
    result = rules.evaluate(frame[:2000])
    assert [check.figures.counts for check in result.rules] == [
        rule.figures.counts for rule in rules.all_rules
    ]
    assert result.scores == rules.training and result.psi == 0 and not result.findings


def test_scores_equal_scikit_learns(rules, frame):
    new = frame[2000:]
    result, actual, predicted = rules.evaluate(new), new["churn"].tolist(), rules.predict(new).tolist()
    assert result.scores.accuracy == pytest.approx(metrics.accuracy_score(actual, predicted))
    assert result.scores.balanced_accuracy == pytest.approx(
        metrics.balanced_accuracy_score(actual, predicted)
    )
    assert result.scores.precision[1] == pytest.approx(
        metrics.precision_score(actual, predicted, pos_label="yes")
    )
    assert result.scores.baseline == actual.count("no") / len(actual)
    assert (
        result.to_frame().set_index("rule")["rows"].to_dict()
        == rules.apply(new)["rule"].value_counts().to_dict()
    )
    assert tally_batches(rules, [new[:7], new[7:7], new[7:]], Request()).evaluation() == result


def test_psi():
    assert psi([50, 50], [30, 70]) == pytest.approx(-0.2 * log(0.6) + 0.2 * log(1.4))
    assert psi([50, 50, 0], [100, 0, 0]) == pytest.approx(0.5 * log(2) - 0.495 * log(0.01))
    assert psi([99_999, 1], [100, 0]) < 1e-6


def test_rows_without_a_class_or_with_a_new_one():
    rules = written(("A", "{column: c, in: [p]}", "high"))
    frame = pd.DataFrame({"c": ["p", "p", "p", "new"], "y": ["high", None, "other", "low"]})
    result = rules.evaluate(frame)
    assert (result.rows, result.scores.rows, result.scores.hits) == (4, 3, 2)
    assert (result.rules[0].rows, result.rules[0].confidence) == (3, 0.5)
    assert result.unseen == {"c": {"new": 1}, "y": {"other": 1}}
    assert "counted as errors" in str(result)
    with pytest.raises(DataError, match="class that the rules do not know"):
        result.refreshed()

    blind = rules.evaluate(frame[["c"]])
    assert blind.scores is None and [check.share for check in blind.rules] == [0.75, 0.25]
    with pytest.raises(DataError, match="none of the rules' classes"):
        rules.evaluate(frame.assign(y=1))
    with pytest.raises(DataError, match="no rows"):
        rules.evaluate(frame[:0])


def test_rules_that_can_never_fire():
    rules = written(
        ("A", "{column: x, at_most: 5}", "high"),
        ("B", "{column: x, at_most: 3}, {column: c, in: [p]}", "low"),
        ("code", "{column: x, in: [-1]}", "low"),
        ("C", "{column: x, above: 5}, {column: c, in: [p, q]}", "low"),
        ("D", "{column: x, above: 0}, {column: c, in: [q]}", "low"),
        ("E", "{column: n, above: 5, at_most: 5}", "low"),
        ("gap", "{column: n, above: 5, at_most: 5, or_missing: true}", "low"),
    )
    result = rules.evaluate(pd.DataFrame({"x": [1.0], "n": [1], "c": ["r"]}))
    assert result.never_fire == {"B": ("A",), "D": ("A", "C"), "E": ()}
    assert "D can never fire: its rows all go to A, C." in str(result)
    assert len(result.failures(no_dead_rules=True)) == 3


@pytest.mark.filterwarnings("ignore::rulekit.notices.UnseenCategoryWarning")
@pytest.mark.parametrize("seed", range(25))
def test_regions_agree_with_every_possible_row(seed):
    random = Random(seed)
    tests = [f"{column}, {op}: {at}" for column in "xn" for op in ("above", "at_most") for at in (0, 1, 2)]
    tests += [f"c, {op}: [{values}]" for op in ("in", "not_in") for values in ("p", "q, r", "p, q, r")]
    tests += [f"{test}, or_missing: true" for test in tests] + [
        "x, in: [-1]",
        "x, missing: true",
        "c, missing: false",
    ]
    conditions = [
        ", ".join(f"{{column: {t}}}" for t in random.sample(tests, random.randint(1, 3))) for _ in range(10)
    ]
    listed = [(f"R{at}", text, "high") for at, text in enumerate(conditions)]
    numbers = [-2, -1, 0, 0.5, 1, 1.5, 2, 3, None]
    grid = pd.DataFrame(product(numbers, numbers, ["p", "q", "r", "new", None]), columns=["x", "n", "c"])

    rules = written(*listed)
    assert set(never_firing(rules, range(10))) == {rule.id for rule in rules.rules} - set(
        rules.apply(grid)["rule"]
    )
    covers = [written(rule).predict(grid) == "high" for rule in listed]
    assert overlaps(rules, [0]) == {at for at in range(1, 10) if (covers[0] & covers[at]).any()}


def test_check_passes_and_fails(cli, files, rules, frame):
    passed = cli(
        "check", *files, "--max-psi", 0.1, "--min-accuracy", 0.8, "--max-drop", 0.2, "--max-unseen", 0
    )
    assert passed == (0, f"{rules.evaluate(frame)}\n", "")
    failed = cli(
        "check", *files, "--json", "--max-psi", 0, "--min-accuracy", 0.999, "--min-balanced-accuracy", 1
    )
    report = json.loads(failed.out)
    assert failed.status == 1 and failed.err.count("Failed: ") == len(report["failures"]) == 3
    assert report["rows"] == len(frame) and report["rules"][-1]["rule"] == "default"
    assert cli("check", *files, "--min-accuracy", 80).status == 2
    assert cli("check", files[0]).status == 2


def test_check_notices_what_has_changed(cli, files, frame, tmp_path):
    changed = frame.assign(
        churn="no", contract=frame["contract"].astype(object).mask(frame.index < 400, "weekly")
    )
    changed.to_csv(tmp_path / "new.csv", index=False)
    result = cli("check", files[0], tmp_path / "new.csv", "--max-drop", 0.2, "--max-unseen", 0.05)
    assert result.status == 1 and "fell from" in result.err and "fill 0.1 of 'contract'" in result.err
    assert "Precision fell" in result.out and "Unseen categories in contract: weekly, in 10.0%" in result.out


def test_check_counts_in_a_database(cli, files, rules, frame, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        frame.astype({"last_login": "string"}).to_sql("customers", connection, index=False)
    result = cli("check", files[0], "--db", f"sqlite:///{tmp_path}/shop.db", "--table", "customers")
    assert result == (0, f"{rules.evaluate(frame)}\n", "")


def test_check_without_classes(cli, files, frame, tmp_path):
    frame.drop(columns="churn").to_csv(tmp_path / "new.csv", index=False)
    result = cli("check", files[0], tmp_path / "new.csv", "--max-psi", 0.1)
    assert result.status == 0 and "PSI" in result.out and "accuracy" not in result.out
    for option in (["--min-accuracy", 0.5], ["--out", tmp_path / "copy.yaml"]):
        refused = cli("check", files[0], tmp_path / "new.csv", *option)
        assert refused.status == 2 and "'churn'" in refused.err


def test_check_gives_edited_rules_fresh_figures(cli, files, frame, tmp_path):
    path, data = files
    mine = "rules:\n  - {id: mine, if: [{column: age, above: 70}], then: no, note: Retired}  # agreed\n"
    path.write_text(path.read_text().replace("rules:\n", mine, 1))
    assert cli("check", path, data, "--max-psi", 1).status == 2
    assert "--force" in cli("check", path, data, "--out", path).err and "# agreed" in path.read_text()

    assert cli("check", path, data, "--out", tmp_path / "copy.yaml").status == 0
    copy = rulekit.load(tmp_path / "copy.yaml")
    assert copy.rules[0].rows == (frame["age"] > 70).sum() and copy.rules[0].note == "Retired"
    assert copy.rules[0].conditions[0].split is None and copy.rules[1].conditions[0].split
    assert copy.evaluate(frame).psi == 0 and len(copy.predict_proba(frame)) == len(frame)
    assert "4,000 recounted rows" in str(copy) and "training" not in str(copy)


A, B, C = (
    ("A", "{column: x, at_most: 5}", "high"),
    ("B", "{column: c, in: [p, q]}, {column: n, above: 3}", "low"),
    ("C", "{column: n, missing: true}", "high"),
)


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ([A, ("B", "{column: n, above: 3}, {column: c, in: [q, p]}", "low"), C], "The rules are the same."),
        ([A, C], "Removed B: IF c is one of p, q AND n >= 4 THEN y = low"),
        ([A, ("D", "{column: c, in: r}", "low"), B, C], "Added D at position 2: IF c is r THEN y = low"),
        ([B, C, A], "Changed A: IF x <= 5 (except the code -1) THEN y = high\n  position: 1 -> 3"),
        ([("first", *A[1:]), B, C], "Renamed A to first"),
        ([A, B, (*C[:2], "low")], "Changed C: IF n is missing THEN y = low\n  outcome: high -> low"),
        (
            [A, ("B", "{column: c, in: [p, q]}, {column: n, above: 5}", "low"), C],
            "Changed B: IF c is one of p, q AND n >= 6 THEN y = low\n  - n >= 4\n  + n >= 6",
        ),
        (
            [A, ("D", "{column: n, above: 3}", "low"), C],
            "Changed D: IF n >= 4 THEN y = low\n  - c is one of p, q\n  id: B -> D",
        ),
    ],
)
def test_diff(new, expected):
    changes = rulekit.diff(written(A, B, C), written(*new))
    assert str(changes) == expected
    assert bool(changes) != expected.endswith("the same.")


def test_diff_sees_the_default_and_the_columns():
    old = written(A)
    assert "outcome: low -> high" in str(rulekit.diff(old, written(A, default="high")))
    new = loads(old.to_yaml().replace("special: [-1]", "special: [-1, 0]"))
    assert str(rulekit.diff(old, new)) == "Changed special codes of x: -1 -> -1, 0"


def test_diff_counts_the_rows_that_change(cli, files, rules, frame, tmp_path, monkeypatch):
    other = rulekit.learn(frame, "churn", max_rules=2)
    other.to_yaml(tmp_path / "other.yaml")
    expected = (rules.predict(frame) != other.predict(frame)).sum()
    assert rulekit.diff(rules, other, frame).changed_rows == expected > 0
    result = cli("diff", files[0], tmp_path / "other.yaml", "--data", files[1])
    assert result.status == 0 and f"{expected:,} of 4,000 rows change outcome" in result.out

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(files[1].read_bytes())))
    report = json.loads(cli("diff", files[0], tmp_path / "other.yaml", "--data", "-", "--json").out)
    assert report["changed_rows"] == sum(move["rows"] for move in report["outcomes"]) == expected


def test_diff_gives_the_reasons_after_a_start(policy, loans):
    frame = loans(12_000, 1)[["income", "arrears", "home", "region", "bad"]]
    frame.loc[(frame["region"] == "east") & (frame["home"] == "family"), "bad"] = "yes"
    new = rulekit.learn(frame, "bad", start=policy)
    changes = rulekit.diff(policy, new)
    told = {
        notice.details["rule"]: notice.details["bits"] for notice in new.notices if "bits" in notice.details
    }
    assert told and {(c.new or c.old).id: c.bits for c in changes.rules if c.bits is not None} == told
    assert "why: it adds" in str(changes) and str(changes).endswith("kept their conditions.")
    # The reasons are about the rules that learning started from, and no others.
    assert "why" not in str(rulekit.diff(replace(policy, rules=policy.rules[1:]), new))


def test_diff_sees_how_a_column_is_written(policy):
    columns = [
        replace(c, notation=Notation(missing=("-9",))) if c.name == "income" else c for c in policy.columns
    ]
    changes = rulekit.diff(policy, replace(policy, columns=tuple(columns)))
    assert str(changes) == "Changed missing codes of income: none -> -9"
