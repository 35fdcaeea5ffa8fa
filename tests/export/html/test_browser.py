"""The report in headless Chromium."""

import re
import shutil
import subprocess
from contextlib import ExitStack
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from axe_playwright_python.sync_playwright import Axe
from pages import awkward, customer_rows, customers, learned, random_rows, random_rules, table, textbook
from playwright.sync_api import expect, sync_playwright
from shared import unavailable

import rulekit
from rulekit.export.html.classes import PALETTE, SHADES
from rulekit.export.html.wording import Words
from rulekit.model.columns import format_value
from rulekit.model.ruleset import Condition, Rule

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PHONE = {"width": 360, "height": 740}
SIDEWAYS = "document.documentElement.scrollWidth - innerWidth"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        unavailable("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page. The test fails if the page logs an error or asks for anything but itself."""
    trouble = []
    with ExitStack() as stack:

        def open_page(html, **context):
            path = tmp_path / "report.html"
            path.write_text(html if isinstance(html, str) else html.to_html(), "utf-8")
            options = {"viewport": {"width": 1280, "height": 900}} | context
            page = stack.enter_context(browser.new_context(**options)).new_page()
            page.on("pageerror", trouble.append)
            page.on("console", lambda line: line.type in ("error", "warning") and trouble.append(line.text))
            page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
            page.goto(path.as_uri())
            return page

        yield open_page
    assert trouble == []


def long_names():
    frame = table((20, "a" * 90, "p" * 90), (30, "b" * 90, "q" * 90))
    return frame.set_axis(["x" * 90, "y" * 90], axis=1)


def shown_rules(page):
    return page.locator(".rules tbody tr:visible .id").all_inner_texts()


@pytest.mark.parametrize(
    "make",
    [
        lambda: customers().to_html(data=customer_rows()),
        lambda: textbook("allelectronics_zh").to_html(lang="zh"),
        lambda: learned("soybean", max_rules=6).to_html(),
        lambda: random_rules(0, 6).to_html(),
        lambda: rulekit.learn(table((3, 1, "a")), "y").to_html(),
        lambda: rulekit.learn(long_names(), "y" * 90).to_html(),
    ],
    ids=["customers", "chinese", "many classes", "hand-written", "default only", "long names"],
)
def test_axe_finds_nothing_serious_and_no_screen_scrolls_sideways(visit, make):
    page = visit(make())
    page.evaluate("document.querySelectorAll('.code').forEach(card => card.open = true)")
    page.evaluate("document.querySelector('.rules a.id')?.click()")
    for size in (page.viewport_size, PHONE):
        page.set_viewport_size(size)
        found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
        serious = [v for v in found if v["impact"] in ("serious", "critical")]
        assert [(v["id"], v["nodes"][0]["html"], v["nodes"][0]["failureSummary"]) for v in serious] == []
    for width in (320, 700, 900, 1280):
        page.set_viewport_size(PHONE | {"width": width})
        assert page.evaluate(SIDEWAYS) <= 0, width


def test_the_table_sorts_and_filters_by_keyboard(visit):
    rules = customers()
    page = visit(rules)
    ids = [rule.id for rule in rules.all_rules]
    page.focus("#filter")
    page.keyboard.type("CONTRACT")
    assert shown_rules(page) == [
        r.id for r in rules.rules if any(c.column == "contract" for c in r.conditions)
    ]
    expect(page.locator("#shown")).to_contain_text(f"of {len(rules.rules)} rules")
    page.fill("#filter", "")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    assert shown_rules(page) == [rule.id for rule in rules.all_rules if rule.outcome == "no"]
    page.keyboard.press("ArrowUp")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    by_rate = sorted(rules.all_rules, key=lambda rule: -rule.figures.counts[1] / rule.rows)
    assert shown_rules(page) == [rule.id for rule in by_rate] != ids
    expect(page.locator("#shown")).to_contain_text("still apply in their own order")
    page.keyboard.press("Space")
    assert shown_rules(page) == [rule.id for rule in reversed(by_rate)]
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    assert shown_rules(page) == ids


def test_a_condition_opens_its_split_and_a_rule_lights_its_own(visit):
    rules = customers()
    page = visit(rules)
    split = rules.rules[0].conditions[-1].split
    page.locator(f'#rule-1 a[href="#split-{split.id}"]').press("Enter")
    expect(page.locator(f"#split-{split.id} .verdict")).to_be_in_viewport()
    for number, rule in enumerate(rules.rules, 1):
        page.locator(f"#rule-{number} .id").press("Enter")
        lit = page.locator(".cited > div > a").evaluate_all("cards => cards.map(card => card.hash)")
        assert set(lit) == {f"#split-{condition.split.id}" for condition in rule.conditions}
    page.locator("#lit-rule").press("Home")
    expect(page.locator(".cited")).to_have_count(0)


def test_the_lit_branch_is_the_one_that_the_condition_selects(visit):
    rules = rulekit.learn(table((30, "a", "p"), (30, "b", "q"), (30, "c", "q")), "y")
    restated = [("in", ("a",)), ("not in", ("a",)), ("in", ("b", "c")), ("not in", ("b", "c"))]
    cited = [Condition("x", op, None, values, split=rules.tree.splits[0]) for op, values in restated]
    page = visit(replace(rules, rules=tuple(Rule(f"R{n}", (c,), "p") for n, c in enumerate(cited))))
    for number, label in enumerate(["a", "b, c", "b, c", "a"], 1):
        page.click(f"#rule-{number} .id")
        expect(page.locator(".taken > .edge")).to_have_text(label)


def test_the_tree_folds_by_keyboard(visit):
    page = visit(textbook())
    expect(page.locator(".tree .card:visible")).to_have_count(8)
    page.locator("#root > input").press("Space")
    expect(page.locator(".tree .card:visible")).to_have_count(1)
    page.locator("#unfold").press("Enter")
    expect(page.locator(".tree .card:visible")).to_have_count(8)


@pytest.mark.parametrize("name", ["telco-churn", "soybean"])
def test_the_tree_opens_whole_with_nothing_overlapping(visit, name):
    rules = learned(name)
    page = visit(rules)
    assert page.locator(".canvas").evaluate("canvas => canvas.scrollWidth - canvas.clientWidth") <= 0
    cited = {f"#split-{c.split.id}" for rule in rules.rules for c in rule.conditions}
    assert cited <= set(page.locator(".tree a:visible").evaluate_all("cards => cards.map(card => card.hash)"))
    page.click("#unfold")
    expect(page.locator(".tree a:visible")).to_have_count(len(rules.tree.splits))
    boxes = page.locator(".tree .card").evaluate_all("cards => cards.map(c => c.getBoundingClientRect())")
    for a, b in combinations(boxes, 2):
        assert (
            a["right"] <= b["left"]
            or b["right"] <= a["left"]
            or a["bottom"] <= b["top"]
            or b["bottom"] <= a["top"]
        )


FILL_IN = """rows => rows.map(row => {
  const form = document.querySelector("#case form");
  for (const label of form.querySelectorAll("label")) {
    const field = label.control, value = row[label.textContent];
    const options = [...field.options ?? []].slice(1);
    if (value === null) field.value = "";
    else if (field.options) field.value = (options.find(each => each.text === value) ?? options.at(-1)).value;
    else field.value = value;
  }
  form.dispatchEvent(new Event("input"));
  const text = selector => document.querySelector(selector).textContent;
  const earlier = document.querySelectorAll("#passed-over > li").length;
  return [text("#verdict .chip"), text("#verdict .id"), earlier];
})"""


def assert_cases_equal_predict(page, rules, rows):
    typed = [
        {name: None if pd.isna(value) else Words.value(value) for name, value in row.items()}
        for row in rows.astype(object).to_dict("records")
    ]
    with pytest.warns(rulekit.notices.UnseenCategoryWarning):
        decided = rules.apply(rows)
    ids = [rule.id for rule in rules.all_rules]
    expected = [[format_value(row.prediction), row.rule, ids.index(row.rule)] for row in decided.itertuples()]
    assert page.evaluate(FILL_IN, typed) == expected
    assert decided["rule"].nunique() > 3


@pytest.mark.parametrize("seed", range(4))
def test_try_a_case_equals_predict_on_every_kind_of_column(visit, seed):
    rules = random_rules(seed)
    assert_cases_equal_predict(visit(rules), rules, random_rows(seed, 250))


def test_try_a_case_equals_predict_on_learned_rules(visit):
    rules, random = customers(), np.random.default_rng(0)
    rows = customer_rows().head(250)[[column.name for column in rules.used_columns]].copy()
    for column in rules.used_columns:
        if column.type == "date":
            rows[column.name] = pd.to_datetime(rows[column.name]).dt.date
    rows = rows.astype(object).mask(random.random(rows.shape) < 0.15)
    rows.loc[::9, "contract"] = "weekly"
    assert_cases_equal_predict(visit(rules), rules, rows)


def test_try_a_case_by_keyboard_says_why_and_refuses_to_guess(visit):
    rules = rulekit.learn(table((20, 1_000, "low"), (20, 3_000, "high")), "y", algorithm="id3")
    page = visit(rules)
    page.get_by_label("x", exact=True).focus()
    page.keyboard.type("2500")
    expect(page.locator("#verdict")).to_contain_text("Decided by R2")
    expect(page.locator("#passed-over")).to_contain_text(re.compile(r"R1x is at most \d+.*here: 2500"))
    page.keyboard.type(",5")
    expect(page.locator("#verdict")).to_have_text("x needs a number such as 1234.5, without thousands marks.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#met")).to_contain_text("here: missing")


def test_awkward_text_is_shown_literally_and_the_page_works(visit):
    page = visit(awkward())
    page.get_by_label("</script>", exact=True).select_option(label="<0")
    expect(page.locator("#verdict .chip")).to_have_text("R&D")
    expect(page.locator("#met")).to_contain_text("</script> is <0")


def test_copying_gives_the_sql_exactly(visit):
    rules = rulekit.learn(table((20, "a\r\nb", "p"), (20, "c\rd", "q")), "y")
    page = visit(rules, permissions=["clipboard-read", "clipboard-write"])
    page.locator(".code summary").first.press("Enter")
    page.locator('[data-copy="sql"]').press("Enter")
    expect(page.get_by_text("Copied.")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == rules.to_sql("postgres")


@pytest.mark.parametrize("size", [{"width": 1280, "height": 900}, PHONE])
def test_rules_tree_and_evidence_need_no_script(visit, size):
    rules = customers()
    page = visit(rules, java_script_enabled=False, viewport=size)
    assert shown_rules(page) == [rule.id for rule in rules.all_rules]
    expect(page.locator(".tree a:visible")).to_have_count(len(rules.tree.splits))
    expect(page.locator(".tools:visible, #case form:visible")).to_have_count(0)
    split = rules.rules[0].conditions[-1].split
    page.click(f'#rule-1 a[href="#split-{split.id}"]')
    expect(page.locator(f"#split-{split.id} .steps")).to_be_visible()


def test_a4_has_the_rules_the_tree_and_the_evidence(visit, tmp_path):
    if not shutil.which("pdftotext"):
        unavailable("pdftotext is not on PATH")
    rules = customers()
    visit(rules).pdf(path=tmp_path / "report.pdf", prefer_css_page_size=True)
    printed = subprocess.check_output(["pdftotext", "-bbox", tmp_path / "report.pdf", "-"], encoding="utf-8")
    assert {round(float(width)) for width in re.findall('<page width="(.*?)"', printed)} == {595}
    assert max(map(float, re.findall('xMax="(.*?)"', printed))) < 565
    words = " ".join(re.findall(">([^<]*)</word>", printed))
    assert "The tree behind the rules" in words
    for rule in rules.rules:
        assert f"{rule.figures.counts[1]:,} of {rule.rows:,}" in words
        for condition in rule.conditions:
            assert f"= {condition.split.expected_entropy:.4f}" in words


def test_a_thousand_rules_stay_usable(visit):
    rules = learned("letter", algorithm="c45")
    page = visit(rules)
    assert page.locator(".canvas").evaluate("canvas => canvas.scrollWidth - canvas.clientWidth") <= 0
    expect(page.locator("#shown")).to_have_text(f"Showing 50 of {len(rules.rules):,} rules.")
    page.fill("#filter", "r1000")
    expect(page.locator("#rule-1000")).to_be_visible()
    page.evaluate("location.hash = 'rule-900'")
    expect(page.locator("#rule-900")).to_be_in_viewport()


def test_a_notebook_cell_styles_nothing_outside_itself(visit):
    probe = "<!doctype html><p id=probe><em>a</em></p><table class=rules><td>b</table>"
    style = "[...document.querySelectorAll('#probe *, body > table td')].map(e => e.getBoundingClientRect())"
    alone = visit(probe).evaluate(style)
    page = visit(probe + textbook()._repr_html_())
    assert page.evaluate(style) == alone
    expect(page.locator(".rulekit .id").first).to_have_css("color", "rgb(255, 255, 255)")


@pytest.mark.parametrize("colours", [PALETTE, SHADES])
def test_colours_differ_for_colour_blind_readers(visit, colours):
    page = visit("".join(f'<div style="height:20px;background:{colour}"></div>' for colour in colours))
    session = page.context.new_cdp_session(page)
    read = """async ([shot, count]) => {
      const bytes = Uint8Array.from(atob(shot), letter => letter.charCodeAt());
      const canvas = new OffscreenCanvas(50, 200).getContext("2d", {willReadFrequently: true});
      canvas.drawImage(await createImageBitmap(new Blob([bytes])), 0, 0);
      return Array.from({length: count}, (_, at) => [...canvas.getImageData(20, 18 + 20 * at, 1, 1).data]);
    }"""
    seen = set()
    for kind in ("protanopia", "deuteranopia", "tritanopia"):
        session.send("Emulation.setEmulatedVisionDeficiency", {"type": kind})
        pixels = np.array(page.evaluate(read, [session.send("Page.captureScreenshot")["data"], len(colours)]))
        assert min(np.linalg.norm(a - b) for a, b in combinations(pixels, 2)) > 35, kind
        seen.add(pixels.tobytes())
    assert len(seen) == 3
