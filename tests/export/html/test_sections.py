"""Where to draw the line, each rule's way, figures by period or group, and the evidence of the splits."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pages import customer_rows, customers, learned, part, rule_rows, table, text, textbook

import rulekit
from rulekit.errors import OptionError
from rulekit.export.wording import bits, percent


def test_each_line_has_what_its_rules_flag_catch_and_cost():
    rows = customer_rows()
    rules = rulekit.learn(rows, "churn", budget=0.2, amounts=["monthly_charge"])
    said, decided = text(rules.to_html(), "line"), rules.apply(rows)["rule"]
    leaves = rows["churn"] == "yes"
    assert len(rules.rules) > 1
    for taken in range(1, len(rules.rules) + 1):
        flagged = decided.isin([rule.id for rule in rules.rules[:taken]])
        caught, charges = flagged & leaves, rows["monthly_charge"]
        figures = [
            percent(flagged.mean()),
            f"{flagged.sum():,}",
            percent(flagged[leaves].mean()),
            f"{caught.sum():,}",
        ]
        figures += [
            percent(leaves[flagged].mean()),
            f"{charges[flagged].sum():,.0f}",
            f"{charges[caught].sum():,.0f}",
        ]
        assert " ".join(figures) in said
    assert f"+ {rules.rules[-1].id} now" in said
    for line in rules.trade_off:
        assert (
            f"{percent(line.flagged)} {percent(line.caught)} {percent(line.precision)} {line.rules}" in said
        )
    assert f"{rows['monthly_charge'][decided == 'R1'].sum():,.0f} mean" in rule_rows(rules.to_html())[0]


def test_the_line_of_unranked_rules_takes_the_highest_rate_first():
    frame = table(
        (5, "a", "p"), (95, "a", "q"), (18, "b", "p"), (2, "b", "q"), (20, "c", "p"), (30, "c", "q")
    )
    said = text(rulekit.learn(frame, "y", algorithm="id3").to_html(), "line")
    assert re.search(r"R2 now .*? 90.0% \+ R3 .*? 54.3% \+ R1", said)


def test_a_way_narrows_the_rows_condition_by_condition_and_ends_on_its_own_result():
    rules, rows = rulekit.learn(customer_rows(), "churn"), customer_rows()
    page, left = rules.to_html(), rows
    for number, rule in enumerate(rules.rules, 1):
        way, passing = part(page, f"way-{number}"), left
        expected = [f"{(left['churn'] == 'yes').sum():,} of {len(left):,}"]
        for condition in rule.conditions:
            alone = replace(rules, rules=(replace(rule, conditions=(condition,)),))
            passing = passing[alone.apply(passing)["rule"] == rule.id]
            expected += [
                f"{(passing['churn'] == 'yes').sum():,} of {len(passing):,}",
                f"= {bits(condition.gain)}",
            ]
            assert f'href="#split-{condition.split.id}"' in way
        assert re.search(".*".join(map(re.escape, [*expected, f"Then churn is {rule.outcome}"])), text(way))
        assert f"it fits {sum(rule.coverage.alone):,} rows" in text(way)
        assert f'href="#rule-{number}"' in way
        left = left.drop(passing.index)


def test_a_leaf_rule_has_the_way_of_its_path():
    said = text(part(textbook().to_html(), "way-2"))
    assert re.search(
        r"All rows .*5 of 14 .*age is <=30 .*3 of 5 .*0.2467 .*student is .* 0.9710 .*Then", said
    )


def test_every_condition_of_a_long_list_leads_to_its_threshold_and_back():
    rules = learned("letter", algorithm="c45")
    page = rules.to_html()
    cards = dict(re.findall(r'<details id="split-(\d+)"(.*?)</details>', page, re.S))
    for rule in rules.rules[::40]:
        for split in (condition.split for condition in rule.conditions):
            card = cards[str(split.id)]
            assert f"≤ {split.branches[0].test.threshold}" in text(card)
            assert 'href="#rule-' in card and bits(split.gain_ratio) in card


def test_periods_and_groups_have_their_own_figures():
    rules, rows = customers(), customer_rows().copy()
    rows["month"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(rows)) % 90, "D")
    rows["region"] = np.where(rows.index < 3, "SECRET hamlet", np.where(rows.index % 3, "north", "south"))
    flagged, first = rules.predict(rows) == "yes", rules.apply(rows)["rule"] == "R1"
    by_month = rules.to_html(data=rows, by="month")
    shares = first.groupby(rows["month"].dt.strftime("%Y-%m")).mean()
    assert "; ".join(f"{month}: {percent(share)}" for month, share in shares.items()) in by_month
    by_region = rules.to_html(data=rows, by="region")
    south = rows["region"] == "south"
    figures = (
        f"{south.sum():,} {percent((rows['churn'] == 'yes')[south].mean())} {percent(flagged[south].mean())}"
    )
    assert f"south {figures}" in text(by_region, "breakdown")
    assert "smaller groups 3" in text(by_region, "breakdown") and "SECRET" not in by_region
    assert percent(flagged[south].mean()) in text(
        rules.to_html(data=rows.drop(columns="churn"), by="region"), "breakdown"
    )
    with pytest.raises(OptionError, match="needs data"):
        rules.to_html(by="month")


def test_learning_by_time_shows_each_rule_period_by_period():
    rows = customer_rows().assign(
        month=lambda rows: pd.to_datetime([f"2024-0{1 + n % 6}-15" for n in rows.index])
    )
    assert "from 2024-01 to 2024-06" in text(
        rulekit.learn(rows, "churn", time="month").to_html(), "breakdown"
    )


def test_an_evaluation_can_stand_for_its_rows():
    rules, rows = customers(), customer_rows()
    assert rules.to_html(data=rules.evaluate(rows)) == rules.to_html(data=rows)
    with pytest.raises(OptionError, match="other rules"):
        textbook().to_html(data=rules.evaluate(rows))


def test_a_split_says_what_the_rules_do_with_a_missing_value():
    rules = rulekit.learn(table((40, 1, "a"), (20, 9, "b")), "y")
    for passes, said in ((False, "In R1, a missing x fails."), (True, "In R1, a missing x passes.")):
        rule = replace(rules.rules[0], conditions=(replace(rules.rules[0].conditions[0], or_missing=passes),))
        edited = replace(rules, rules=(rule,))
        assert (edited.apply(pd.DataFrame({"x": [np.nan]}))["rule"][0] == "R1") == passes
        assert said in text(edited.to_html(), "splits")
        assert "takes the branch" not in text(edited.to_html(), "splits")


def test_each_rival_has_what_its_ratio_is_made_of():
    page = learned("credit-a", style="compact").to_html()
    rivals = re.findall(r"<td>([\d.]+)<td>([\d.]+)<td>([\d.]+)<td>(-?[\d.]+)<td>(.*)", page)
    checked = [(*map(float, figures), result) for *figures, result in rivals if float(figures[2]) > 0.2]
    assert any("after its penalty" in result for *_, result in checked)
    for gain, penalty, split_info, ratio, result in checked:
        assert max(ratio, 0) == pytest.approx(max(gain - penalty, 0) / split_info, abs=1e-3), result


def test_rows_with_no_value_explain_the_gap_between_bars_and_arithmetic():
    said = text(part(learned("vote", algorithm="c45").to_html(), "split-1"))
    assert "Rows with no value: 11." in said
    assert "scales the gain by 424/435" in said and "= 424/435 × (" in said


def test_a_shortened_label_counts_its_values_and_leads_to_all_of_them():
    names = [f"a long way of paying, number {n}" for n in range(8)]
    frame = table(*((30, name, "pq"[n % 2]) for n, name in enumerate(names)))
    page = rulekit.learn(frame, "y", style="leaves").to_html()
    labels = re.findall(r'<span class="edge"><a href="#(.*?)">(.*?)</a>', page)
    assert [label[-2:] for _, label in labels] == ["+3", "+3"]
    whole = " ".join(text(part(page, target)) for target, _ in labels)
    assert all(name in whole for name in names)


def test_a_branch_names_no_value_that_cannot_reach_it():
    frame = table((60, "a", "p"), (30, "b", "q"), (30, "c", "r"), (30, "d", "r"))
    page = rulekit.learn(frame, "y", style="leaves").to_html()
    edges = re.findall(r'<span class="edge">(.*?)</span>', page)
    assert len(edges) == 4 and all(sum(value in edge for edge in edges) <= 2 for value in "abcd")
    assert sum(len(edge.split(", ")) for edge in edges) in (6, 7)
