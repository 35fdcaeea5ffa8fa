"""Saving and loading: what a file holds, what other readers see in it, and what is refused."""

import errno
import json
import os
import re
from datetime import date, datetime
from unittest.mock import Mock

import jsonschema
import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

import rulekit
from rulekit.errors import ExportError, RuleFileError
from rulekit.export import rulefile
from rulekit.export.rulefile import SCHEMA, loads
from tests.shared import EXAMPLES, ROOT

VALIDATOR = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_text()))
LOOKALIKES = [
    "NO",
    "ON",
    "Y",
    "N",
    "08",
    "010",
    "1E6",
    "12:30",
    "null",
    "~",
    "2024-13-45",
    "0o17",
    "-.5",
    "1_000",
]
AWKWARD = [
    "a,b",
    "c:d",
    "O'Brien",
    "A\\",
    "${x}",
    "*/",
    "two\nlines",
    " ",
    "",
    "#",
    '"',
    "\x85",
    "\u2028",
    "😀",
]
MINIMAL = """\
format: 1
target: churn
rules:
  - id: R1
    if:
      - {column: contract, in: [monthly], gain: 0.1342, gain_ratio: 0.1352, split: 1}
      - {column: tenure, at_most: 5, or_missing: true}
    then: "yes"
    rows: 812
    confidence: 0.754
default: {then: "no", rows: 6231, confidence: 0.799}
"""

texts = st.sampled_from(LOOKALIKES + AWKWARD) | st.text(max_size=5)
pools = st.one_of(
    st.lists(values, min_size=2, max_size=5, unique=True)
    for values in (
        texts,
        st.booleans(),
        st.integers(-(2**62), 2**62),
        st.floats(allow_nan=False),
        st.dates(date(1700, 1, 1), date(2200, 1, 1)),
        st.datetimes(datetime(1700, 1, 1), datetime(2200, 1, 1)),
        st.datetimes(datetime(1970, 1, 1), datetime(2100, 1, 1)).map(
            lambda at: pd.Timestamp(at, tz="Etc/GMT-9")
        ),
    )
)
option_sets = st.fixed_dictionaries(
    {
        "algorithm": st.sampled_from(["grouped", "c45", "id3"]),
        "style": st.sampled_from(["ranked", "compact", "leaves"]),
    },
    optional={
        "class_weight": st.just("balanced"),
        "threshold": st.sampled_from(["midpoint", "lower"]),
        "holdout": st.just(0.25),
        "cv": st.just("auto"),
    },
)


@st.composite
def tables(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    *names, target = draw(st.lists(texts, min_size=2, max_size=5, unique=True))
    frame, signal = pd.DataFrame(index=range(120)), random.random(120) < 0.1
    for name in names:
        pool = draw(pools)
        picks = random.integers(len(pool) + draw(st.booleans()), size=120)
        frame[name] = pd.Series([[*pool, None][pick] for pick in picks], dtype=object)
        signal = signal + (picks % 2)
    classes = draw(
        st.sampled_from([["no", "yes"], [False, True], [1, 2, 3], ["08", "1E6", "null"], [0.0, 1.0]])
    )
    frame[target] = [classes[value % len(classes)] for value in signal]
    return frame, target


@settings(max_examples=80)
@given(tables(), option_sets)
def test_round_trip(table, options):
    frame, target = table
    if options["style"] == "ranked" and frame[target].nunique() > 2:
        options = options | {"positive": frame[target].iloc[0]}
    rules = rulekit.learn(frame, target, **options)
    text = rules.to_yaml()
    again = loads(text)
    assert again == rules
    assert again.to_yaml() == text
    assert str(again) == str(rules) and str(again.tree) == str(rules.tree)
    assert again.evaluate(frame).to_dict() == rules.evaluate(frame).to_dict()

    document = YAML(typ="safe", pure=True).load(text)  # YAML 1.2
    assert repr(document) == repr(yaml.load(text, yaml.CSafeLoader))  # YAML 1.1; repr tells 1 from true
    assert document["target"] == target and document["classes"]["categories"] == list(rules.classes)
    VALIDATOR.validate(document)


@pytest.mark.parametrize("dropped", [False, True], ids=["as saved", "quotes dropped"])
def test_types_survive(dropped):
    frame = pd.DataFrame(
        [
            (code, x, "yes" if (i % 2) == (x > 1e-05) else "no")
            for i, code in enumerate(LOOKALIKES)
            for x in (1e-05, 3e-05)
        ]
        + [("NO", 3e-05, "no")] * 3,
        columns=["on", "x", "y"],
    )
    rules = rulekit.learn(frame, "y", algorithm="id3", threshold="lower", include=["on"])
    text = rules.to_yaml()
    for document in (yaml.safe_load(text), YAML(typ="safe", pure=True).load(text)):
        conditions = [condition for rule in document["rules"] for condition in rule["if"]]
        assert {value for c in conditions for value in c.get("in", ())} == set(LOOKALIKES)
        assert {c["at_most"] for c in conditions if "at_most" in c} == {1e-05}
        assert {rule["then"] for rule in document["rules"]} == {"yes", "no"}
    again = loads(text.replace('"', "").replace("1.0e-05", "1e-05") if dropped else text)
    assert again == rules
    assert again.predict(frame).tolist() == frame["y"].tolist()


def test_a_file_written_again_by_another_tool_keeps_its_figures():
    rules = rulekit.learn(pd.read_csv(EXAMPLES / "customers.csv", parse_dates=["last_login"]), "churn", cv=2)
    document = yaml.safe_load(rules.to_yaml())
    assert loads(yaml.safe_dump(document)) == rules
    assert loads(json.dumps(document)) == rules


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(tmp_path, encoding):
    frame = pd.read_csv(EXAMPLES / "allelectronics_zh.csv")
    rules = rulekit.learn(frame, frame.columns[-1], algorithm="id3")
    (tmp_path / "r.yaml").write_text(f"---\n{rules.to_yaml()}\n\n", encoding, newline="\r\n")
    assert rulekit.load(tmp_path / "r.yaml") == rules


@pytest.mark.parametrize(
    ("style", "rows", "gain", "unseen_hits", "deciders"),
    [
        ("compact", [111, 70, 57, 29, 453], 0.1696174352, 166, ["R1", "R2", "R3", "R4", "default"]),
        (
            "leaves",
            [30, 158, 30, 13, 154, 19, 76, 185, 20, 45, 19, 134, 17, 0],
            0.0329041217,
            729,
            ["R2", "R4", "R7", "R13", "R8"],
        ),
    ],
)
def test_format_1_opens_for_ever(style, rows, gain, unseen_hits, deciders):
    """These files, learned from synthetic rows, stand for those that users keep. Never rewrite them."""
    path = ROOT / "tests" / "fixtures" / f"format_1_{style}.yaml"
    rules = rulekit.load(path)
    assert [rule.rows for rule in rules.all_rules] == rows and rules.exclusive == (style == "leaves")
    assert rules.tree.splits[0].gain == gain and rules.validation.hits == unseen_hits
    assert all(condition.split for rule in rules.rules for condition in rule.conditions)
    origins = {condition.origin for rule in rules.rules for condition in rule.conditions}
    assert origins == {"path" if style == "leaves" else "tree"}
    assert [notice.code for notice in rules.notices] == ["spellings", "identifier"]
    assert not rulefile.is_edited(path) and loads(rules.to_yaml()) == rules
    VALIDATOR.validate(yaml.safe_load(path.read_bytes()))
    frame = pd.DataFrame(
        {
            "plan": ["NO", "a,b", "Basic ", "高级", None],
            "months": [5, -1, 9, 10, None],
            "rate": [None, 1e-05, 1e-05, 8e-05, 7e-05],
            "vip": [False, False, False, True, False],
            "joined": pd.to_datetime(["2024-10-13"] * 4 + ["2024-10-12"]),
            "seen": pd.Timestamp("2024-06-01 13:00+09:00"),
        }
    )
    assert rules.apply(frame)["rule"].tolist() == deciders


def test_a_deep_tree():
    frame = pd.DataFrame({"x": np.arange(1501) + 0.5, "y": ["a", "b"] * 750 + ["a"]})
    rules = rulekit.learn(frame, "y", algorithm="id3", include=["x"])
    text = rules.to_yaml()
    again = loads(text)
    assert len(again.tree.splits[-1].path) > 1400
    assert again.tree == rules.tree and again.to_yaml() == text
    assert len(text) < 1500 * 2000 and len(str(rules.tree)) < 1500 * 500


def test_a_minimal_file_loads_without_its_unproven_figures():
    rules = loads(MINIMAL)
    frame = pd.DataFrame({"contract": ["monthly"] * 3, "tenure": [5, 6, None]})
    assert rules.predict(frame).tolist() == ["yes", "no", "yes"]
    assert rules.rules[0].rows is None and rules.rules[0].conditions[0].split is None
    assert "812" not in str(rules) and "0.1342" not in rules.to_yaml()
    assert loads(rules.to_yaml()) == rules
    VALIDATOR.validate(yaml.safe_load(MINIMAL))
    VALIDATOR.validate(yaml.safe_load(rules.to_yaml()))


def test_short_forms_and_inferred_types():
    text = """
    format: 1
    target: band
    rules:
      - if: {column: age, above: 17, at_most: 65}
        then: 1
      - if: [{column: joined, above: 2024-01-31}, {column: zip, in: 007}, {column: vip, in: true}]
        then: 2
    default: 0
    """
    rules = loads(text)
    assert [rule.id for rule in rules.rules] == ["R1", "R2"] and rules.classes == (1, 2, 0)
    assert [column.type for column in rules.columns] == ["number", "date", "text", "boolean"]
    frame = pd.DataFrame({"age": [65, 66, 17], "joined": pd.to_datetime(["2024-02-01"] * 2 + ["2024-01-31"])})
    assert rules.predict(frame.assign(zip="007", vip=True)).tolist() == [1, 2, 0]
    VALIDATOR.validate(yaml.load(text.replace("2024-01-31", '"2024-01-31"'), yaml.SafeLoader))


DECLARED = MINIMAL + (
    "classes: [no, yes]\ncolumns:\n"
    "  - {name: contract, type: text, categories: [monthly, yearly]}\n  - {name: tenure, type: integer}\n"
)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1", "format: 3\nnew_key: 1", "line 1: .*format 3.*Upgrade"),
        ("format: 1\n", "", "line 1: this is not a rule file"),
        (
            "confidence: 0.754",
            "confidense: 0.754",
            "line 10: unknown key 'confidense'. Did you mean 'confidence'",
        ),
        ("rows: 812", "then: no", "line 9: the key 'then' appears twice"),
        ("[monthly]", "&a [monthly]", "line 6: aliases"),
        ('"yes"\n', "*a\n", "line 8: aliases"),
        ("target: churn", "target: !!python/name:os.getcwd x", "line 2: aliases, anchors and tags"),
        ("at_most: 5", "at_most: five", "line 7: at_most: 'five' is not a number"),
        ("at_most: 5", "at_most: .nan", "line 7: .*not a number"),
        ("at_most: 5", "at_most: 1,000", "line 7: .*write numbers as 1234.5"),
        ("at_most: 5", "at_most: ", "line 7: 'at_most' is missing or has no value"),
        ("at_most: 5", "min: 5", "line 7: .*Use at_least"),
        ("at_most: 5, ", "", "line 7: a condition needs one of"),
        ("in: [monthly]", "in: [montly]", "line 6: .*Did you mean 'monthly'"),
        ("in: [monthly]", "in: []", "line 6: in lists no value"),
        ("in: [monthly]", "above: 3", "line 6: 'contract' has categories"),
        ("column: tenure", "column: tenur", "line 7: .*Did you mean 'tenure'"),
        ('then: "yes"', "then: maybe", "line 8: .*no value 'maybe'.*add it"),
        ("id: R1", "id: default", "line 4: the id 'default'"),
        (
            "default:",
            "  - {id: R1, if: {column: tenure, above: 1}, then: no}\ndefault:",
            "line 11: the id 'R1'",
        ),
        ("default:", "  - {then: no}\ndefault:", "line 11: this rule has no conditions"),
        (
            "      - {column: tenure",
            "      - tenure <= 5\n      - {column: tenure",
            "line 7: write each condition",
        ),
        ("    rows: 812", "\trows: 812", "line 9: this is not YAML.*Indent with spaces"),
        ("or_missing: true}", "or_missing: true", "line 8: this is not YAML.*starts on line 7"),
        ("format: 1", "```yaml\nformat: 1", "line 1: .*Markdown"),
        ("format: 1", "format:\xa01", "line 2: .*no-break space"),
        ("classes:", "---\nclasses:", "line 13: a second document"),
        ("type: integer", "type: int", "line 15: .*not a type"),
        ("monthly, yearly", "monthly, monthly", "line 14: 'monthly' is listed twice"),
        ("rows: 812", "rows: " + "[" * 20, "line 9: nested more than 16 deep"),
        ("rows: 812", "rows: " + "[" * 100_000, "line 9: .*nest"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_reported_with_its_line(old, new, message):
    assert old in DECLARED
    with pytest.raises(RuleFileError, match=message):
        loads(DECLARED.replace(old, new, 1))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("rows: 812", "rowz: 812"),
        ("format: 1", "format: 3"),
        ("at_most: 5", "at_most: 5, in: [1]"),
        ("[monthly]", "[]"),
    ],
)
def test_the_schema_refuses_too(old, new):
    assert not VALIDATOR.is_valid(yaml.safe_load(MINIMAL.replace(old, new)))


@pytest.mark.parametrize("day", ["31/01/2024", "31.01.2024", "2024/01/31", "31 Jan 2024", "2024-13-45"])
def test_dates_must_be_iso(day):
    with pytest.raises(RuleFileError, match="line 7: .* is not a date. Write it like 2024-01-31"):
        loads(MINIMAL.replace("at_most: 5", f"at_most: {day}"))


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch, fault):
    (tmp_path / "rules.yaml").write_text("earlier")
    monkeypatch.setattr(os, "fsync", Mock(side_effect=fault))
    with pytest.raises(type(fault)):
        loads(MINIMAL).to_yaml(tmp_path / "rules.yaml")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_unreadable_files(tmp_path, monkeypatch):
    path = tmp_path / "rules.yaml"
    with pytest.raises(RuleFileError, match="Cannot read the rule file .*rules.yaml"):
        rulekit.load(path)
    for content, message in [
        (b"", "not a rule file"),
        (b"a,b\n1,2\n", "not a rule file"),
        (MINIMAL.replace("monthly", "café").encode("cp1252"), "rules.yaml, line 6: .*UTF-8"),
    ]:
        path.write_bytes(content)
        with pytest.raises(RuleFileError, match=message):
            rulekit.load(path)
    os.truncate(path, rulefile.MAX_BYTES + 1)
    with pytest.raises(RuleFileError, match="larger than 128 MB"):
        rulekit.load(path)

    rules = loads(MINIMAL)
    monkeypatch.setattr(rulefile, "MAX_BYTES", 100)
    with pytest.raises(ExportError, match="the most that can be loaded"):
        rules.to_yaml(path)
    assert path.stat().st_size > 2**27


def test_a_slip_anywhere_gives_a_message_or_a_usable_rule_set():
    frame = pd.read_csv(EXAMPLES / "insurance_missing.csv")
    text = rulekit.learn(frame, frame.columns[-1], algorithm="c45", prune=False, holdout=0.2).to_yaml()
    random, words, loaded = np.random.default_rng(0), list(re.finditer(r'[\w."]+', text)), 0
    for _ in range(1200):
        word = words[random.integers(len(words))]
        slip = random.choice(["", "x", "-1", "0", "1", "2.5", "1e999", "[]", "[1]", "{}", "true", "null"])
        try:
            rules = loads(text[: word.start()] + slip + text[word.end() :])
        except RuleFileError as error:
            assert re.search(r"line \d+", str(error))
        else:
            assert str(rules) and str(rules.tree) and loads(rules.to_yaml()) == rules
            loaded += 1
    assert 100 < loaded < 1100
