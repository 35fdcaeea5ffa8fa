"""The report's first screen. Its figures are recounted from the table, going only by the words around them."""

import html
import re
from dataclasses import replace
from statistics import fmean

import numpy as np
import pandas as pd
import pytest
from pages import customer_rows, customers, learned, opening, rule_rows, table, text, textbook
from shared import data_set

import rulekit
from rulekit.export.rulefile import loads
from rulekit.export.wording import percent

NUMBER, SHARE = r"([\d,]+)", r"([\d.]+%)"
# What follows a column's name, with @ for each value.
MEANINGS = {
    "is at most @": lambda cells, high: cells <= high,
    "is no later than @": lambda cells, high: cells <= high,
    "is at least @": lambda cells, low: cells >= low,
    "is above @": lambda cells, low: cells > low,
    "is after @": lambda cells, low: cells > low,
    "is from @ to @": lambda cells, low, high: (cells >= low) & (cells <= high),
    "is above @ and at most @": lambda cells, low, high: (cells > low) & (cells <= high),
    "is @": lambda cells, *values: cells.isin(values),
    "is not @": lambda cells, *values: cells.notna() & ~cells.isin(values),
    "is missing": lambda cells: cells.isna(),
    "is not missing": lambda cells: cells.notna(),
}


def selected(sentence, rows):
    """The rows that the conditions of a sentence describe."""
    chosen = pd.Series(True, rows.index)
    for name, said in re.findall(r"<b>(.*?)</b> (.*?)(?= and <b>|$)", sentence):
        cells = rows[html.unescape(name)]
        kind = float if cells.dtype.kind in "if" else pd.Timestamp if cells.dtype.kind == "M" else str
        values = [kind(html.unescape(value)) for value in re.findall("<em>(.*?)</em>", said)]
        form = re.sub(r"<em>.*?</em>(?:(?:, | or )<em>.*?</em>)*", "@", said).removesuffix(
            " <small>(or is missing)</small>"
        )
        passed = MEANINGS[form](cells, *values).fillna(False).astype(bool)
        chosen &= passed | cells.isna() if "(or is missing)" in said else passed
    return chosen


class Reader:
    """Checks each sentence of an opening against the rows that it names, and strikes it out."""

    def __init__(self, rules, page, target, **samples):
        self.rules, self.target, self.samples = rules, target, samples
        top = re.search(r'<div class="finding">.*?</figure>', page, re.S)[0]
        self.groups = re.findall(
            r'<li><b class="big">(.*?)</b><p><span>(.*?)</span> <small>(.*?) rows? ·', top
        )
        self.left = text(re.sub("<ol>.*?</ol>", "", top, flags=re.S))

    def take(self, pattern):
        found = re.search(pattern, self.left)
        if found:
            self.left = self.left.replace(found[0], "", 1)
        return found and (found.groups() or True)

    def named(self, count, kind):
        rows = self.samples[kind]
        assert int(count.replace(",", "")) == len(rows)
        return rows

    def in_groups(self, rows):
        taken = pd.Series(False, rows.index)
        for _, sentence, _ in self.groups:
            own = selected(sentence, rows) & (~taken if re.search("otherwise|the rest", sentence) else True)
            taken |= own
            yield own

    def is_class(self, rows, outcome):
        return rows[self.target].astype(str) == outcome

    def check(self):
        source = rf"the {NUMBER} (learning|test|new|recounted) rows"
        if said := self.take(rf"Among {source}, \S+ is “([^”]*)” for {SHARE}\."):
            *which, outcome, overall = said
            assert overall == percent(self.is_class(rows := self.named(*which), outcome).mean())
        else:
            outcome, rows = None, self.named(*self.take(f"among {source}:"))
        assert self.groups
        for (rate, sentence, tally), own in zip(self.groups, self.in_groups(rows), strict=True):
            hits = self.is_class(rows, outcome or html.unescape(re.match("are “(.*?)”", sentence)[1]))[own]
            assert (rate, tally) == (
                percent(hits.mean()) if len(hits) else "–",
                f"{hits.sum():,} of {len(hits):,}" if len(hits) else "no",
            )
        if more := self.take(r"(\d+) more rules"):
            assert int(more[0]) == len(self.rules.rules) - len(self.groups)

        def grouped(rows):
            return sum(self.in_groups(rows)) > 0

        def flagged(rows):
            return self.rules.predict(rows).astype(str) == outcome

        def shares(chosen, rows):
            return percent(chosen.mean()), percent(chosen[self.is_class(rows, outcome)].mean())

        for verb, chooser, count in (
            ("makes? up", grouped, len(self.groups)),
            ("flags?", flagged, sum(str(rule.outcome) == outcome for rule in self.rules.rules)),
        ):
            if said := self.take(
                rf"(\w+) (?:group|rule)s? {verb} {SHARE} of {source}, and \w+ {SHARE} of those"
            ):
                number, share, *which, caught = said
                rows = self.named(*which)
                assert (number.replace("One", "1"), share, caught) == (
                    str(count),
                    *shares(chooser(rows), rows),
                )
                assert self.take(rf"Of all rows ?{SHARE} Of all “.*?” ?{SHARE}") == (share, caught)
                self.take(f"these {count} groups")
                if said := self.take(rf"On {source}, (?:flagging )?{SHARE} (?:hold|catches) {SHARE}"):
                    before = self.named(*said[:2])
                    assert said[2:] == shares(chooser(before), before)
        if said := self.take(
            rf"Of the {NUMBER} flagged, {NUMBER} are “.*?”: {SHARE}, against {SHARE} of all"
        ):
            hits = self.is_class(rows, outcome)
            among = hits[flagged(rows)]
            assert said == (
                f"{len(among):,}",
                f"{among.sum():,}",
                percent(among.mean()),
                percent(hits.mean()),
            )
        if said := self.take(rf"(\d+) rules predict \S+ correctly for {SHARE} .*?against {SHARE} .*?“(.*?)”"):
            right = self.rules.predict(rows) == rows[self.target]
            figures = percent(right.mean()), percent(self.is_class(rows, said[3]).mean())
            assert said[:3] == (str(len(self.rules.rules)), *figures)
            assert self.take(rf"Always “.*?” ?{SHARE} These rules ?{SHARE}") == figures[::-1]
            # Wilson's interval ends where the count lies 1.96 standard errors from the share.
            for end in self.take(rf"95% interval {SHARE} to {SHARE}"):
                share = float(end[:-1]) / 100
                assert abs(right.mean() - share) == pytest.approx(
                    1.96 * (share * (1 - share) / len(rows)) ** 0.5, abs=1e-3
                )
        assert self.take(rf"Measured on (?:the )?{NUMBER}") == (f"{len(rows):,}",)
        if budget := self.take(r"The budget is (\d+)%"):
            assert int(budget[0]) / 100 == self.rules.options["budget"]
        assert not re.search(r"\d", self.left), self.left


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("titanic", {}),
        ("titanic", {"style": "compact"}),
        ("credit-g", {"budget": 0.1}),
        ("credit-a", {"class_weight": "balanced"}),
        ("soybean", {}),
        ("vote", {"algorithm": "c45"}),
    ],
)
def test_every_figure_of_the_opening_can_be_recounted_from_its_own_words(name, options):
    frame, target, categorical = data_set(name)
    learning, test, new = frame[frame.index % 4 < 2], frame[frame.index % 4 == 2], frame[frame.index % 4 == 3]
    rules = rulekit.learn(learning, target, categorical=categorical, test=test, **options)
    untested = replace(rules, validation=None)
    recounted = rules.evaluate(new).refreshed()
    Reader(untested, untested.to_html(), target, learning=learning).check()
    Reader(rules, rules.to_html(), target, learning=learning, test=test).check()
    Reader(rules, rules.to_html(data=new), target, learning=learning, new=new).check()
    Reader(recounted, recounted.to_html(), target, recounted=new).check()


def test_the_groups_with_the_highest_rates_are_named_in_words():
    rules = learned("telco-churn")
    reader = Reader(rules, rules.to_html(), "Churn", learning=data_set("telco-churn")[0])
    assert len(reader.groups) >= 3
    assert [sentence.split()[0] for _, sentence, _ in reader.groups[:2]] == ["where", "otherwise,"]
    reader.check()


def test_cross_validation_leads_as_what_to_expect():
    rules = rulekit.learn(customer_rows(), "churn", cv=3)
    said = opening(rules.to_html())
    count = int(re.search(r"(\d) groups", said)[1])
    share = sum(rule.rows for rule in rules.rules[:count]) / 4000
    expected = fmean(ranking.caught(share) for ranking in rules.validation.rankings)
    assert (
        f"{percent(share)} of the 4,000 learning rows. On new rows, expect them to hold {percent(expected)}"
        in said
    )


def test_the_figures_of_folds_are_not_given_as_those_of_the_policy_itself():
    rules = rulekit.learn(customer_rows(), "churn", budget=0.1, cv=3)
    (_, wrongly), (missed, caught) = rules.validation.confusion
    said = opening(rules.to_html())
    assert (
        f"to flag {percent((wrongly + caught) / 4000)} of them, and to catch {percent(caught / (missed + caught))}"
        in said
    )
    assert f"Of the 4,000 rows in cross-validation, {wrongly + caught:,} were flagged" in said


def steps(high, low):
    """200 rows with x above 5 and 600 with x below it, and so many bad ones in each."""
    return table((high, 9, "bad"), (200 - high, 9, "good"), (low, 1, "bad"), (600 - low, 1, "good"))


def test_a_rule_that_fails_on_the_test_rows_is_not_praised():
    page = rulekit.learn(steps(148, 30), "y", test=steps(3, 30)).to_html()
    assert "25.0% of the 800 test rows, and holds 9.1%" in opening(page)
    assert "1.5%" in opening(page) and "74.0%" not in opening(page)
    assert opening(page).index("R1 does clearly worse on unseen rows") < opening(page).index("One group")
    assert "Did not hold 74.0% in learning, 1.5% on unseen rows" in rule_rows(page)[0]


def test_balanced_classes_are_answered_with_what_is_caught_and_flagged():
    said = opening(rulekit.learn(steps(60, 12), "y", class_weight="balanced").to_html())
    assert (
        "One rule flags 25.0% of the 800 learning rows, and catches 83.3% of those where y is “bad”" in said
    )
    assert "always answering" not in said
    assert "on average, over the 19 classes" in opening(learned("soybean", class_weight="balanced").to_html())


def test_only_the_rules_that_flag_are_said_to():
    rows = table((150, 9, "bad"), (50, 9, "good"), (40, 5, "bad"), (360, 5, "good"), (600, 1, "good"))
    rules = rulekit.learn(rows, "y", class_weight={"bad": 2})
    assert [rule.outcome for rule in rules.rules] == ["bad", "good"]
    assert "One rule flags 16.7% of the 1,200 learning rows" in opening(rules.to_html())


def test_knock_out_rules_written_by_hand_are_judged_by_what_they_catch():
    rules = loads(
        "{format: 2, target: y, positive: bad, rules: [{if: [{column: x, above: 5}], then: bad}], "
        "default: {then: good}}"
    )
    said = opening(rules.to_html(data=steps(60, 12)))
    assert "One rule flags 25.0% of the 800 new rows, and catches 83.3%" in said
    assert "accurate" not in said


def test_new_rows_with_no_positive_one_are_not_answered_with_an_accuracy():
    said = opening(rulekit.learn(steps(60, 12), "y", budget=0.25).to_html(data=steps(0, 0)))
    assert "y is “bad” in none of the 800 new rows" in said
    assert "correctly" not in said


def test_ranked_groups_are_also_given_in_weight():
    rows = steps(100, 20).assign(loan=lambda rows: np.where(rows["x"] == 9, 1.0, 3.0))
    said = opening(rulekit.learn(rows, "y", weights="loan").to_html())
    assert "makes up 25.0% of the 800 learning rows, and holds 83.3%" in said
    assert "By loan, it is 10.0% of the 800 learning rows, holding 62.5% of “bad”" in said


def test_a_budget_in_weight_is_shown_in_weight():
    rows = steps(100, 20).assign(loan=lambda rows: np.where(rows["x"] == 9, 1.0, 3.0))
    page = rulekit.learn(rows, "y", budget=0.1, weights="loan").to_html()
    said = opening(page)
    assert "By loan" in text(page, "rules") and "Flagged loan" in text(page, "line")
    assert "By loan, the rules flag 10.0% of the 800 learning rows and catch 62.5% of “bad”" in said


def test_rules_that_change_no_outcome_are_not_sold_as_predictions():
    said = opening(rulekit.learn(steps(50, 6), "y", cv=3).to_html())
    assert "No rule changes the likeliest answer, which is “good” for every row" in said
    assert "budget" in said and "correctly" not in said


def test_new_rows_get_a_verdict_and_each_rule_a_status():
    rules = rulekit.learn(steps(160, 30), "y")
    steady = rules.to_html(data=steps(158, 32))
    assert opening(steady).startswith("What predicts y On the 800 new rows, nothing has clearly changed.")
    assert all("No clear change" in row for row in rule_rows(steady))

    worse = rules.to_html(data=steps(160, 402))
    assert "Check before you rely on these rules" in opening(worse)
    assert "Under the default, 67.0% of the new rows are “bad”, up from" in opening(worse)
    assert "No clear change" in rule_rows(worse)[0]
    assert re.search(
        r"Rate rose 67.0%, against an expected .*67.0% 402 of 600 5.0% 30 of 600", rule_rows(worse)[1]
    )

    silent = rules.to_html(data=steps(160, 30).assign(x=1))
    assert "No rule fits any new row" in opening(silent)
    assert "Stopped firing" in rule_rows(silent)[0]
    assert "x has no value in any new row" in opening(rules.to_html(data=steps(160, 30).assign(x=None)))


def test_new_rows_with_no_class_column_do_not_pass_for_a_test():
    page = rulekit.learn(steps(160, 30), "y").to_html(data=steps(160, 30).rename(columns={"y": "outcome"}))
    assert "cannot show whether the rules are still right" in opening(page)
    assert "no values in a column named y" in opening(page)
    assert "of the 800 learning rows" in opening(page)
    assert "No clear change" not in text(page)


def test_changed_rows_with_no_classes_withdraw_the_expectation():
    rows = customer_rows()
    rules = rulekit.learn(rows, "churn", cv=3)
    later = rows.assign(last_login=rows["last_login"] + pd.Timedelta(days=400), monthly_charge=500.0)
    page = rules.to_html(data=later.drop(columns="churn"))
    assert "no values in a column named <b>churn</b>" in page[: page.index('<details class="more">')]
    assert "Do not expect that of the 4,000 rows just checked" in opening(page)
    assert "last_login is after 2025-" in opening(page)
    assert "Do not expect" not in opening(rules.to_html(data=rows.drop(columns="churn")))


def test_a_group_of_the_opening_carries_the_marks_of_its_rule():
    rules = rulekit.learn(steps(160, 30), "y")
    assert "40 of 200 rows · R1 Rate fell" in opening(rules.to_html(data=steps(40, 30)))
    assert "no rows · R1 Stopped firing" in opening(rules.to_html(data=steps(160, 30).assign(x=1)))
    assert "No clear change" not in opening(rules.to_html(data=steps(160, 30)))
    assert "R1 Kept" in opening(replace(rules, rules=(replace(rules.rules[0], kept=True),)).to_html())


def test_an_accuracy_below_the_baseline_is_explained_where_it_was_not_the_aim():
    policy = rulekit.learn(steps(60, 12), "y", budget=0.25, step={"x": 1}).to_html()
    assert "Accuracy need not beat the baseline" in text(policy, "quality")
    assert "step x: 1" in text(policy, "about")
    assert "need not beat" not in text(rulekit.learn(steps(160, 30), "y").to_html())


def test_an_edited_rule_that_fails_is_marked():
    rules = rulekit.learn(steps(160, 30), "y")
    edited = loads(rules.to_yaml().replace("above:", "at_most:", 1))
    assert "Worse than chance" in rule_rows(edited.to_html(data=steps(160, 30)))[0]


def test_a_change_in_the_latest_period_alone_is_told():
    months = [steps(160, 30).assign(month=f"2024-0{n}") for n in range(1, 10)]
    rows = pd.concat([*months, steps(160, 30).tail(600).assign(month="2024-10")])
    page = rulekit.learn(steps(160, 30), "y").to_html(data=rows, by="month")
    assert "In 2024-10 alone: No rule fits any new row" in opening(page)
    assert "Stopped firing In 2024-10 alone" in rule_rows(page)[0]


def test_a_recount_leads_and_not_the_older_validation():
    rules = rulekit.learn(steps(160, 30), "y", style="compact", cv=3)
    page = rules.evaluate(steps(100, 300)).refreshed().to_html()
    assert "correctly for 50.0% of the rows it was last checked on" in opening(page)
    assert "Recounted rows: right answers are on the diagonal" in text(page, "quality")
    assert "Learning rows" not in text(page)


def test_the_baseline_is_one_figure():
    rules = learned("soybean", cv=5)
    page = rules.to_html()
    assert "against 13.5% for always" in opening(page)
    assert "Baseline 13.5% 13.5%" in text(page, "quality")


def test_cautions_name_untested_tiny_and_fragile_rules_and_leaks():
    said = opening(textbook().to_html())
    assert "have not been tested on unseen rows" in said
    assert "R1, R2, R3, R4 and R5 rest on fewer than 10 rows" in said
    assert "not been tested" not in opening(customers().to_html())
    leaky = customer_rows().assign(closed=lambda rows: rows["churn"] == "yes")
    assert "closed alone predicts the class" in opening(rulekit.learn(leaky, "churn").to_html())
    rules = rulekit.learn(steps(160, 30), "y", cv=5)
    page = replace(rules, rules=(replace(rules.rules[0], stability=0.2, kept=True),)).to_html()
    assert "R1 is fragile" in opening(page)
    assert "Fragile found again in 1 of 5 folds Kept" in rule_rows(page)[0]


def test_a_numeric_target_names_its_limit():
    rows = table((90, 9, 700), (10, 9, 100), (10, 1, 700), (190, 1, 100))
    assert "where y is “above 500”" in opening(rulekit.learn(rows, "y", above=500).to_html())
