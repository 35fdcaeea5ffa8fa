"""What the report says. test_browser.py has how it behaves."""

import re
import subprocess
import sys
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from pages import (
    awkward,
    code,
    customer_rows,
    customers,
    learned,
    random_rules,
    rule_rows,
    table,
    text,
    textbook,
    written,
)
from shared import EXAMPLES, ROOT

import rulekit
from rulekit.errors import ExportError
from rulekit.export.rulefile import loads
from rulekit.export.wording import bits, percent
from rulekit.model.columns import Column
from rulekit.model.notation import Notation
from rulekit.model.ruleset import Condition, Rule


def test_each_rule_has_its_figures_and_each_condition_its_own_gain():
    rules = customers()
    page, yes = rules.to_html(), rules.target.codes["yes"]
    totals, caught = rules.validation.totals, 0
    for rule, row in zip(rules.all_rules, rule_rows(page), strict=True):
        held_out, learning = (
            f"{each.counts[yes]:,} of {each.rows:,}" for each in (rule.unseen, rule.figures)
        )
        assert row.index(held_out) < row.index(learning)
        lift = rule.unseen.counts[yes] / rule.unseen.rows / (totals[yes] / sum(totals))
        caught += rule.unseen.counts[yes]
        assert f"{lift:.2f}×" in row and percent(caught / totals[yes]) in row
        for condition in rule.conditions:
            assert f"{bits(condition.gain)} {bits(condition.gain_ratio)}" in row
    assert "ELSE IF" in rule_rows(page)[1]
    assert "Figures are of the 1,000 held-out rows" in text(page, "rules")


@pytest.mark.parametrize("rules", [customers, lambda: learned("letter", algorithm="c45")])
def test_every_link_has_one_target(rules):
    page = rules().to_html()
    ids = re.findall(r'<[^>]* id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'<a [^>]*href="#([^"]+)"', page)) <= set(ids)


def test_conditions_read_as_plain_words():
    columns = (
        Column("calls", "integer", special=(-1, 99)),
        Column("rate", "number"),
        Column("day", "date"),
        Column("plan", "text", ("a", "b ", "")),
    )
    day = pd.Timestamp("2024-03-01").date()
    conditions = [
        (Condition("calls", "<=", 5), Condition("calls", ">", 2)),
        (Condition("calls", "<=", 3),),
        (Condition("rate", ">", 2.5, or_missing=True), Condition("rate", "<=", 7.0, or_missing=True)),
        (Condition("day", ">", day),),
        (Condition("plan", "not in", values=("a", "b ", "")),),
    ]
    said = text(
        written([Rule(f"R{n}", c, "b") for n, c in enumerate(conditions)], columns).to_html(), "rules"
    )
    for phrase in (
        "calls is from 3 to 5",
        "calls is at most 3 (but not the code -1)",
        "rate is above 2.5 and at most 7 (or is missing)",
        "day is after 2024-03-01",
        'plan is not a, "b " or ""',
    ):
        assert phrase in said


def test_the_textbook_example_reads_as_its_worked_solution():
    said = text(textbook().to_html(), "splits")
    for line in (
        "I(9, 5) = −9/14 log₂(9/14) − 5/14 log₂(5/14) = 0.9403",
        "5/14 × I(2, 3)",
        "4/14 × I(4, 0)",
        "5/14 × 0.9710 = 0.6935",
        "Gain(age) = 0.9403 − 0.6935 = 0.2467",
        "GainRatio(age) = 0.2467 / 1.5774 = 0.1564",
        "student 0.1518 1.0000 0.1518 Lower gain",
        "credit_rating 0.0481 0.9852 0.0488 Lower gain",
        "income 0.0292 1.5567 0.0188 Lower gain",
    ):
        assert line in said


def entropy(*weights):
    shares = np.array([weight for weight in weights if weight]) / sum(weights)
    return -(shares * np.log2(shares)).sum()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("credit-a", {}),
        ("credit-a", {"class_weight": "balanced", "first_split": "A2"}),
        ("labor", {"algorithm": "c45"}),
        ("hypothyroid", {"algorithm": "c45"}),
        ("soybean", {}),
    ],
)
def test_an_auditor_can_recompute_the_arithmetic_from_the_page(name, options):
    lines = re.findall(r"<dd>(<span>.*?</b>)", learned(name, **options).to_html())
    sums = 0
    for line in lines:
        *forms, result = text(line).split(" = ")
        for form in forms:
            if not re.match(r"(E|Gain|SplitInfo|GainRatio)\(", form):
                python = form.replace("−", "-").replace("×", "*").replace(" log₂", " * log₂")
                value = eval(python.replace("log₂", "log2"), {"I": entropy, "log2": np.log2})
                # A rounded gain over a small split information is further off than its last digit.
                divisor = re.search(r"/ (0\.\d+)", forms[-1])
                slack = 3e-4 / (float(divisor[1]) if divisor else 1)
                assert value == pytest.approx(float(result), rel=2e-3, abs=slack), line
                sums += 1
    assert sums >= 8


def test_a_split_says_how_it_was_chosen_and_where_missing_values_go():
    spread = text(textbook("insurance_missing", algorithm="c45", prune=False).to_html())
    assert "Gain(age) = 13/14 × (0.9612 − 0.6231) = 0.3140" in spread
    assert "The rules send them down the heaviest, >50." in spread
    forced = text(textbook(first_split="income").to_html())
    assert "income was set as the first split" in forced
    assert "age 0.2467 1.5774 0.1564 Better, but overruled" in forced
    assert "pruning raised it here" in text(learned("labor", algorithm="c45").to_html())
    rules = customers()
    binned = tuple(replace(split, binned=True) for split in rules.tree.splits)
    assert "at quantiles" in text(replace(rules, tree=replace(rules.tree, splits=binned)).to_html())


def test_the_chosen_cut_is_marked_on_the_curve_of_gains():
    page = textbook("continuous", max_depth=1, threshold="midpoint").to_html()
    points = [
        tuple(map(float, pair.split(","))) for pair in re.search('"main" points="(.*?)"', page)[1].split()
    ]
    x, y, label = re.search(r'<circle cx="(.*?)" cy="(.*?)".*?>([^<]+)</text>', page).groups()
    assert (len(points), label) == (8, "82.5")
    assert (float(x), float(y)) == min(points, key=lambda point: point[1])


def test_quality_has_the_confusion_matrix_and_importance():
    said = text(textbook().to_html(), "quality")
    assert "no 5 0 100.0% yes 0 9 100.0%" in said
    # 14 x 0.2467 at the root, and 5 x 0.9710 at each of the two splits below it.
    assert "36.9% age 26.2%" in said


def test_tiny_units_keep_their_cut():
    rules = rulekit.learn(table((20, 0.000001, "good"), (20, 0.000003, "bad")), "y")
    cut = re.search(r"x is (?:at most|above) (\S+)", text(rules.to_html(), "rules"))[1]
    assert 0.000001 <= float(cut) < 0.000003


def test_small_rates_keep_their_digits_and_get_a_scale_of_their_own():
    frame = table((10, "A", "bad"), (990, "A", "good"), (14, "B", "bad"), (986, "B", "good"))
    said = text(rulekit.learn(frame, "y", algorithm="id3").to_html())
    assert "1.0% 10 of 1,000" in said
    assert "1.4% 14 of 1,000" in said
    assert "0%2.5%" in said


def test_users_text_stays_text():
    rules = awkward()
    noted = replace(rules.rules[0], id="<i>", name="<img src=x>", note="<u>1</u>", action="<s>2</s>")
    rules = replace(rules, rules=(noted, *rules.rules[1:]))
    for page in (rules.to_html(title="<hr>"), rules.to_html(lang="zh"), rules._repr_html_()):
        for literal in (
            "R&D",
            "<0",
            "0<=X<200",
            "</script>",
            "{{ 7 * 7 }}",
            "<img src=x>",
            "<u>1</u>",
            "<s>2",
        ):
            assert literal in text(page)
        assert not re.search("<img|<u>|<s>|<hr>|<!--|<b>x</b>", page)
        assert page.count("</script>") == page.count("<script")


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (table((5, 1, "a"), (5, 2, "a")), "Every row has the same class"),
        (table((1, 1, "a")), "Every row has the same class"),
        (table((6, 1, "a"), (4, 1, "b")), "No usable column varies"),
        (table((6, None, "a"), (4, None, "b")), "No usable column varies"),
    ],
)
def test_a_default_only_set_gives_its_reason(frame, reason):
    page = rulekit.learn(frame, "y").to_html()
    assert f"There are no rules for y: every row gets the answer “a”. {reason}" in text(page)
    assert 'id="tree"' not in page
    assert loads(code(page, "yaml")).default.outcome == "a"


def test_an_edit_takes_the_old_figures_off_the_page():
    rules = rulekit.learn(table((30, 1, "a"), (17, 9, "b"), (3, 9, "a")), "y", algorithm="id3")
    edited = loads(re.sub(r"(at_most|above): \d+", r"\1: 7", rules.to_yaml(), count=2))
    said = text(edited.to_html())
    assert "has not been measured" in said
    assert "by hand" in said
    assert "17 of 20" in text(rules.to_html(), "rules")
    assert "17 of 20" not in text(edited.to_html(), "rules")
    measured = text(edited.to_html(data=table((4, 1, "a"), (1, 9, "a"))))
    assert "correctly for 80.0% of the new rows" in measured


def test_new_values_and_classes_are_counted_and_not_named():
    rules, rows = customers(), customer_rows().head(500).copy()
    rows.loc[:6, "contract"] = "weekly"
    rows.loc[:9, "churn"] = "paused"
    page = rules.to_html(data=rows)
    assert "contract holds a value never seen in learning in 7 of the new rows" in text(page)
    assert "another class" in text(page, "quality")
    assert "weekly" not in page and "paused" not in page


def test_recounted_figures_are_not_called_learning_figures():
    rules = textbook().evaluate(pd.read_csv(EXAMPLES / "allelectronics.csv")).refreshed()
    said = text(rules.to_html())
    assert "of the rows they were last checked on" in said
    assert "Learning rows" not in said


@pytest.mark.parametrize("options", [{}, {"algorithm": "c45"}, {"algorithm": "id3", "threshold": "lower"}])
def test_the_page_holds_no_row_extreme_or_left_out_value(options):
    random = np.random.default_rng(5)
    income = random.integers(20_000, 60_000, 300)
    income[:2] = 987_654_321, -7_654_321
    frame = pd.DataFrame(
        {
            "customer_id": [f"SECRET{n}" for n in range(300)],
            "illness": random.choice(["SECRET-a", "SECRET-b"], 300),
            "employer": random.choice(["SECRET-c", "SECRET-d"], 300),
            "income": income,
            "y": np.where(income > 40_000, "high", "low"),
        }
    )
    page = rulekit.learn(frame, "y", exclude=["illness"], **options).to_html(data=frame)
    assert "income is" in text(page)
    assert not re.search("SECRET|654,?32", page)


def test_size_follows_the_rules_and_not_the_rows():
    few, many = (len(rulekit.learn(table((n, 1, "a"), (n, 2, "b")), "y").to_html()) for n in (50, 50_000))
    assert many < few + 1_000
    for rules in (learned("letter", max_rules=20), learned("soybean", max_rules=20), learned("telco-churn")):
        for lang in ("en", "zh"):
            page = rules.to_html(lang=lang)
            assert len(page.encode()) < 300_000
            assert len(rule_rows(page)) == len(rules.all_rules) <= 21
            assert f"'{rules.rules[-1].id}'" in code(page, "sql")
    assert len(loads(code(page, "yaml")).rules) == len(rules.rules)


def shops(count):
    codes = np.arange(6 * count) % count
    return pd.DataFrame({"shop": [f"shop {n}" for n in codes], "y": codes % 3 == 0})


def test_ten_thousand_categories_are_counted_and_not_listed():
    page = rulekit.learn(shops(10_000), "y", include=["shop"]).to_html()
    assert re.search(r"or [\d,]+ more", text(page, "rules"))
    assert len(page.encode()) < 300_000


def test_a_branch_per_category_grows_the_page_no_faster_than_its_rules():
    few, many = (
        rulekit.learn(shops(n), "y", include=["shop"], algorithm="id3").to_html() for n in (300, 3_000)
    )
    assert "2,970 smaller branches" in text(many, "tree")
    assert len(many) < 10 * len(few)


def test_a_long_report_says_what_it_leaves_out():
    rules = learned("letter", algorithm="c45")
    page = rules.to_html()
    assert len(rules.rules) > 1_000
    assert page.count('<tr id="rule-') == len(rules.all_rules)
    brief = len(re.findall(r'<details id="split-', page)) - page.count('class="steps"')
    assert f"{brief:,} minor splits" in text(page, "splits")
    assert f"The last {len(rules.rules) - 400:,} rules have no steps here" in text(page, "ways")
    assert "it also leaves out the splits" in text(page, "about")


@pytest.mark.parametrize(
    "rules",
    [
        customers,
        awkward,
        lambda: random_rules(1),
        lambda: textbook("allelectronics_zh"),
        lambda: learned("labor", algorithm="c45", cv=3),
        lambda: learned("soybean", class_weight="balanced"),
    ],
)
def test_a_reloaded_rule_file_gives_the_same_report(rules):
    rules = rules()
    reloaded = loads(rules.to_yaml())
    if rules.default.figures is None:  # loading notes that no learner wrote it
        rules = replace(rules, notices=reloaded.notices)
    assert reloaded.to_html() == rules.to_html()


def test_the_report_does_not_depend_on_the_process_or_load_numba(tmp_path):
    customers().to_yaml(tmp_path / "rules.yaml")
    script = "import rulekit, sys; rulekit.load(sys.argv[1]).to_html(sys.argv[2]); "
    script += "assert 'numba' not in sys.modules"
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "rules.yaml", tmp_path / "r.html"], cwd=ROOT, check=True
    )
    assert (tmp_path / "r.html").read_bytes() == customers().to_html().encode()


def test_the_code_to_copy_is_the_rules():
    rules, rows = customers(), customer_rows()
    page = rules.to_html(dialect="mysql", table="people")
    assert code(page, "sql") == rules.to_sql("mysql", table="people")
    assert loads(code(page, "yaml")).apply(rows).equals(rules.apply(rows))
    with pytest.raises(ExportError, match="no SQL dialect"):
        rules.to_html(dialect="postgress")


def test_a_value_that_sql_cannot_hold_does_not_stop_the_report():
    rules = rulekit.learn(table((20, "a\0b", "p"), (20, "c\0d", "q")), "y")
    with pytest.raises(ExportError):
        rules.to_sql("postgres")
    page = rules.to_html()
    assert "\0" not in page
    assert '<pre id="sql"' not in page


def test_a_notebook_gets_the_finding_and_the_first_rules():
    cell = learned("letter", algorithm="c45")._repr_html_()
    assert "rules predict" in text(cell)
    assert "more rules are not shown here" in text(cell)
    assert not re.search("<script|<html|href=| id=", cell)


def test_the_command_writes_the_report(cli, tmp_path):
    rules, out = tmp_path / "rules.yaml", tmp_path / "report.html"
    customers().to_yaml(rules)
    assert cli("report", rules).out == customers().to_html()
    result = cli(
        "report", rules, "--out", out, "--data", EXAMPLES / "customers.csv", "--lang", "zh", "--title", "T"
    )
    assert (result.status, result.out) == (0, "")
    assert out.read_text("utf-8") == customers().to_html(data=customer_rows(), lang="zh", title="T")
    refused = cli("report", rules, "--out", rules)
    assert (refused.status, rules.read_text("utf-8")) == (2, customers().to_yaml())
    by_contract = cli("report", rules, "--data", EXAMPLES / "customers.csv", "--by", "contract")
    assert "By contract" in by_contract.out


def test_the_command_writes_no_page_under_another_format_s_name(cli, tmp_path):
    textbook().to_yaml(tmp_path / "rules.yaml")
    result = cli("report", tmp_path / "rules.yaml", "--out", tmp_path / "r.xlsx")
    assert result.status == 2 and "rulekit export" in result.err
    assert not (tmp_path / "r.xlsx").exists()


def test_the_sql_runs_once_its_table_is_named():
    rules, people = customers(), customer_rows()
    sql = code(rules.to_html(dialect="duckdb"), "sql").replace("your_table", "people")
    with duckdb.connect() as connection:
        connection.register("people", people)
        scored = connection.sql(sql).df().set_index("customer_id")["rule"]
    assert scored[people["customer_id"]].tolist() == rules.apply(people)["rule"].tolist()


def test_the_page_names_no_rare_value_that_only_the_tree_tests():
    random = np.random.default_rng(1)
    mails = np.array([f"SECRET{n}@example.com" for n in range(300)])[np.arange(900) % 300]
    frame = pd.DataFrame({"mail": mails, "x": random.integers(0, 100, 900)})
    frame["y"] = (frame["x"] > 60) ^ (random.random(900) < 0.15)
    rules = rulekit.learn(frame, "y", include=["mail"])
    named = {value for rule in rules.rules for condition in rule.conditions for value in condition.values}
    assert set(re.findall(r"SECRET\d+@example.com", rules.to_html(data=frame))) <= named


def test_thresholds_are_on_the_scale_that_their_column_is_written_in():
    columns = (
        Column("rate", "number", notation=Notation(unit="%")),
        Column("mass", "number", notation=Notation(unit="kg")),
    )
    rule = Rule("R1", (Condition("rate", ">", 0.075), Condition("mass", "<=", 20.0)), "b")
    assert "rate is above 7.5% " in (said := text(written([rule], columns).to_html(), "rules"))
    assert "mass is at most 20 kg" in said


def test_an_older_rule_file_shows_the_gains_of_its_splits_and_says_so():
    rules = rulekit.load(ROOT / "tests/fixtures/format_1_compact.yaml")
    page, split = rules.to_html(), rules.rules[0].conditions[0].split
    assert f"{bits(split.gain)} {bits(split.gain_ratio)}" in rule_rows(page)[0]
    assert "are those of the condition’s split" in text(page, "rules")
    assert "have not been counted one by one" in text(page, "ways")
