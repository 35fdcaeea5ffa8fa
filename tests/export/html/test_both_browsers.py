"""What browsers do differently, in Chromium and in Firefox: Back, print, and the fields of "Try a case"."""

import re
import shutil
import subprocess
import warnings
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache

import numpy as np
import pandas as pd
from pages import customer_rows, customers, learned, random_rows, random_rules, written
from shared import unavailable

from rulekit.errors import DataError
from rulekit.export.html.wording import Words
from rulekit.model.columns import Column, format_value
from rulekit.model.notation import Notation
from rulekit.model.ruleset import Condition, Rule

SHOWN = "() => [...document.querySelectorAll('.rules tbody tr')].filter(r => r.offsetParent).map(r => r.id)"


def text_of(browser, selector):
    return browser.run("selector => document.querySelector(selector).textContent", selector)


def test_back_returns_to_the_same_place_filter_and_focus(browse):
    browser = browse(learned("soybean"))
    browser.click('nav a[href="#rules"]')
    browser.type("#filter", "leaf")
    browser.click('[data-sort="4"]')
    shown = browser.run(SHOWN)
    gain = f"#{shown[-1]} .why a"
    browser.run("link => document.querySelector(link).scrollIntoView({block: 'center'})", gain)
    place = browser.run("() => scrollY")
    browser.click(gain)
    browser.until("() => document.querySelector('.way:target')?.open")
    # A link to a rule that the filter hides must lift the filter, and Back must then put it back.
    hidden = next(f"rule-{n}" for n in range(1, 21) if f"rule-{n}" not in shown)
    browser.run("id => document.getElementById(id).open = true", hidden.replace("rule", "way"))
    browser.click(f"#{hidden.replace('rule', 'way')} .links a")
    browser.until(f"() => document.getElementById('{hidden}').offsetParent")
    browser.back()
    browser.until("() => document.activeElement.matches('.links a')")
    browser.back()
    browser.until(f"() => document.activeElement.matches('{gain}') && Math.abs(scrollY - {place}) < 2")
    assert browser.run(SHOWN) == shown
    assert browser.run("() => document.getElementById('filter').value") == "leaf"


def test_paper_has_every_rule_in_order_with_headings_legible_text_and_no_controls(browse, tmp_path):
    if not shutil.which("pdftotext"):
        unavailable("pdftotext is not on PATH")
    rules = learned("soybean")
    browser = browse(rules)
    browser.click('[data-sort="4"]')
    browser.type("#filter", "leaf")
    shown = browser.run(SHOWN)
    (tmp_path / "report.pdf").write_bytes(browser.pdf())
    assert browser.run(SHOWN) == shown

    def printed(*options):
        return subprocess.check_output(
            ["pdftotext", *options, tmp_path / "report.pdf", "-"], encoding="utf-8"
        )

    said = printed("-layout")
    table = said[said.index("Read from the top") : said.index("Each rule, step by step")]
    assert re.findall(r"^\s*(R\d+)\b", table, re.M) == [rule.id for rule in rules.rules]
    sheets = [sheet for sheet in table.split("\f") if re.search(r"\bR\d", sheet)]
    assert len(sheets) > 1
    for sheet in sheets:
        assert all(heading in sheet for heading in ("Rule", "Conditions", "Lift", "Expect", "Share"))
    for section in ("The tree behind the rules", "Most often taken for", "Expected entropy", "Glossary"):
        assert section in said
    assert not re.search("Highlight a|Unfold all|Show the|Filter the|Back to its|Try a case|Copy the", said)
    boxes = printed("-bbox")
    assert {round(float(width)) for width in re.findall('<page width="(.*?)"', boxes)} <= {595, 596}
    assert max(map(float, re.findall('xMax="(.*?)"', boxes))) < 575
    heights = [
        (float(low) - float(top), word)
        for top, low, word in re.findall(r'yMin="(.*?)".*yMax="(.*?)">(\w.*)<', boxes)
    ]
    assert min(heights)[0] > 7, min(heights)  # points, from the top of a line's letters to their foot


FILL_IN = """rows => rows.map(row => {
  const form = document.querySelector("#case form");
  for (const label of form.querySelectorAll("label")) {
    const field = label.control, value = row[label.textContent];
    const options = [...field.options ?? []].slice(1);
    if (value === null || value === undefined) field.value = "";
    else if (field.options) field.value = (options.find(each => each.text === value) ?? options.at(-1)).value;
    else field.value = value;
  }
  form.dispatchEvent(new Event("input"));
  return document.querySelector("#verdict .id")?.textContent ?? "refused";
})"""


def assert_cases_equal_predict(browser, rules, rows):
    def typed(name, value):
        column = rules.by_name[name]
        chosen = column.categories is not None and len(column.categories) <= 100
        return None if pd.isna(value) else Words.value(value) if chosen else format_value(value)

    cases = [{name: typed(name, value) for name, value in row.items()} for row in rows.to_dict("records")]
    with warnings.catch_warnings(action="ignore"):
        decided = rules.apply(rows)["rule"]
    assert browser.run(FILL_IN, cases) == decided.tolist()
    assert decided.nunique() > 3


def test_try_a_case_equals_predict_on_every_kind_of_column(browse):
    for seed in range(3):
        rules = random_rules(seed)
        assert_cases_equal_predict(browse(rules), rules, random_rows(seed, 200))


def test_try_a_case_equals_predict_on_learned_rules(browse):
    rules, random = customers(), np.random.default_rng(0)
    rows = customer_rows().head(200)[[column.name for column in rules.used_columns]]
    rows = rows.astype(object).mask(random.random(rows.shape) < 0.15)
    rows.loc[::9, "contract"] = "weekly"
    assert_cases_equal_predict(browse(rules), rules, rows)


NUMBERS = [
    *("5", "5%", "2,5 %", "2.5%", "$2900", "2.900 €", "€ 2.900,50", "2,900", "2.900", "1 234,5", "1'234.5"),
    *("12,34,567", "(5)", "-$5", "−5", "５", "3 kg", "20 g", "12k", "1e3", "inf", "NA", "n/a", "?", " "),
    *("-999", "-999.0", "unknown", "0.2", "0.20000000298", "1.2.3", "5 5", "$5€", "five"),
]
DATES = [
    *(
        "2024-03-01",
        "2024/3/1",
        "20240301",
        "01/03/2024",
        "03/01/2024",
        "13/03/2024",
        "03/13/2024",
        "01.03.2024",
    ),
    *("1 Mar 2024", "March 1st, 2024", "2024年3月1日", "2024-03-01 23:30", "2024-03-01T23:30:00-05:00", "NA"),
    *(
        "2024-03-01 11:30 pm",
        "2024-03-02T00:30:00+02:00",
        "2024-02-30",
        "2024-03-01 25:00",
        "45352",
        "9999-12-31",
    ),
]
CITIES = tuple(f"City {n}" for n in range(120)) + ("ΟΔΟΣ", "İzmir")
SPELLINGS = [
    "City 3",
    "city 3",
    " CITY 3\u00a0",
    "City  3",
    "City 4",
    "οδος",
    "izmir",
    " ",
    "?",
    "NA",
    "nowhere",
]
DAYS = [date(2024, 1, 3), date(2024, 3, 1), date(2024, 3, 2)]
MOMENTS = [datetime(2024, 1, 3), datetime(2024, 3, 1), datetime(2024, 3, 1, 23), datetime(2024, 3, 2)]
LIMITS = [-6.0, 0.0, 0.03, 0.2, 2.95, 5.0, 1234.5, 2900.0, 5000.0]
NOTATIONS = [
    Notation(),
    Notation(".", unit="%"),
    Notation(",", unit="%"),
    Notation(".", currency="$", missing=("-999", "unknown")),
    Notation(",", currency="€"),
    Notation(".", unit="kg", missing=("-999",)),
    Notation(precision="single"),
]
CELLS = [
    *((Column("", "number", notation=notation), LIMITS, NUMBERS) for notation in NOTATIONS),
    *(
        (Column("", "date", notation=Notation(date_order=order)), DAYS, DATES)
        for order in (None, "dmy", "mdy")
    ),
    (Column("", "date", notation=Notation(date_order="dmy", last_year=2030)), DAYS, ["01/03/24", "01/03/64"]),
    (Column("", "date", notation=Notation(missing=("9999-12-31",))), DAYS, DATES),
    (Column("", "datetime"), MOMENTS, DATES),
    (Column("", "datetime", zoned=True), [moment.replace(tzinfo=UTC) for moment in MOMENTS], DATES),
    (Column("", "text", CITIES, notation=Notation(missing=("?",))), ["City 3", "ΟΔΟΣ", "İzmir"], SPELLINGS),
    (Column("", "text", CITIES, notation=Notation(exact=True)), ["City 3", "ΟΔΟΣ", "İzmir"], SPELLINGS),
]


@cache
def ladders():
    """For each column: rules that tell its readings apart, and the rule that `apply` gives each text."""
    found = []
    for column, limits, texts in CELLS:
        column = replace(column, name="x")
        tests = [
            Condition("x", "in", values=(at,)) if column.categories else Condition("x", "<=", at)
            for at in limits
        ]
        tests.append(Condition("x", "is missing"))
        rules = written([Rule(f"R{n}", (test,), "b") for n, test in enumerate(tests)], (column,))
        found.append((rules, {text: rule_for(rules, text) for text in texts}))
    return found


def rule_for(rules, text):
    try:
        with warnings.catch_warnings(action="ignore"):
            return rules.apply(pd.DataFrame({"x": [text]}))["rule"][0]
    except DataError:
        return "refused"


def test_a_typed_value_is_read_as_a_cell_of_its_column(browse):
    for rules, expected in ladders():
        answers = browse(rules).run(FILL_IN, [{"x": text} for text in expected])
        assert dict(zip(expected, answers, strict=True)) == expected, rules.columns[0].notation
        assert len(set(answers)) > 1


def test_a_value_that_cannot_be_meant_gets_a_message_at_its_field(browse):
    columns = (Column("day", "date", notation=Notation(date_order="mdy")), Column("calls", "integer"))
    rule = Rule("R1", (Condition("day", ">", date(2025, 1, 1)), Condition("calls", ">", 3)), "b")
    browser = browse(written([rule], columns))
    for typed in ("02/30/2025", "02/", "2025-02", "02/03/25", "0025-02-03"):
        browser.type("#field-0", typed)
        assert (
            text_of(browser, "#field-0-note") == "Needs a real date with its whole year, such as 03/31/2024."
        )
        assert text_of(browser, "#verdict") == "Correct day to get an answer."
    browser.type("#field-0", "02/03/2025")
    assert text_of(browser, "#field-0-note") == "Read as 2025-02-03"
    browser.type("#field-1", "3.5")
    assert text_of(browser, "#field-1-note") == "Needs a whole number such as 1234."
    browser.type("#field-1", "3")
    assert text_of(browser, "#passed-over") == "R1calls is at least 4 here: 3"
    browser.type("#field-1", "4")
    assert "Decided by R1" in text_of(browser, "#verdict")
    browser.click('#case [type="reset"]')
    browser.until("() => document.querySelector('#verdict .id').textContent === 'default'")
