"""The report in headless Chromium."""

from contextlib import ExitStack
from itertools import combinations

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from pages import awkward, customer_rows, customers, learned, random_rules, table, textbook
from playwright.sync_api import expect

import rulekit
from rulekit.export.html.classes import PALETTE, SHADES

PHONE = {"width": 360, "height": 740}
SIDEWAYS = "document.documentElement.scrollWidth - innerWidth"


@pytest.fixture
def visit(chromium, tmp_path):
    """Open a page. The test fails if the page logs an error or asks for anything but itself."""
    trouble = []
    with ExitStack() as stack:

        def open_page(html, **context):
            path = tmp_path / "report.html"
            path.write_text(html if isinstance(html, str) else html.to_html(), "utf-8")
            options = {"viewport": {"width": 1280, "height": 900}} | context
            page = stack.enter_context(chromium.new_context(**options)).new_page()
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


def drifted():
    rows = customer_rows().assign(month=lambda rows: [f"2024-0{1 + n % 4}" for n in rows.index])
    return rows.assign(support_calls=0)


def shown_rules(page):
    return page.locator(".rules tbody tr:visible .id").all_inner_texts()


@pytest.mark.parametrize(
    "make",
    [
        lambda: customers().to_html(data=drifted(), by="month"),
        lambda: rulekit.learn(customer_rows(), "churn", budget=0.1, amounts=["monthly_charge"]).to_html(),
        lambda: textbook("allelectronics_zh").to_html(lang="zh"),
        lambda: learned("soybean", max_rules=6).to_html(),
        lambda: random_rules(0, 6).to_html(),
        lambda: rulekit.learn(table((3, 1, "a")), "y").to_html(),
        lambda: rulekit.learn(long_names(), "y" * 90).to_html(),
    ],
    ids=["new rows", "policy", "chinese", "many classes", "hand-written", "default only", "long names"],
)
def test_axe_finds_nothing_serious_and_no_screen_scrolls_sideways(visit, make):
    page = visit(make())
    page.evaluate("document.querySelectorAll('.code, #split-1, .more').forEach(card => card.open = true)")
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
    testing = [rule.id for rule in rules.rules if any(c.column == "contract" for c in rule.conditions)]
    assert shown_rules(page) == testing
    expect(page.locator("#shown")).to_have_text(f"Showing {len(testing)} of {len(rules.rules)} rules.")
    page.fill("#filter", "")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    staying = [rule.id for rule in rules.rules if rule.outcome == "no"]
    assert shown_rules(page) == [*staying, "default"]
    expect(page.locator("#shown")).to_have_text(
        f"Showing {len(staying)} of {len(rules.rules)} rules, and the default."
    )
    page.keyboard.press("ArrowUp")
    page.get_by_role("button", name="Share of rows").press("Enter")
    by_rows = sorted(rules.all_rules, key=lambda rule: -rule.unseen.rows)
    assert shown_rules(page) == [rule.id for rule in by_rows] != ids
    expect(page.locator("#shown")).to_contain_text("still apply in their own order")
    page.keyboard.press("Space")
    assert shown_rules(page)[-1] == by_rows[0].id
    page.get_by_role("button", name="Rule", exact=True).press("Enter")
    assert shown_rules(page) == ids


def test_an_id_finds_its_own_rule_alone(visit):
    page = visit(random_rules(0))
    for typed, found in (("R1", ["R1"]), ("r1 R12", ["R1", "R12"]), ("default", ["default"])):
        page.fill("#filter", typed)
        assert shown_rules(page) == found


def test_a_cost_and_a_gain_choose_the_best_line(visit):
    rules, rows = rulekit.learn(customer_rows(), "churn", amounts=["monthly_charge"]), customer_rows()
    page, leaves = visit(rules), rows["churn"] == "yes"
    ids, decided = [rule.id for rule in rules.all_rules], rules.apply(rows)["rule"]
    lines = [decided.isin(ids[:taken]) for taken in range(len(ids) + 1)]
    bests = set()
    for cost, gain, basis in ((10, 20, 0), (1, 100, 0), (10, 9, 0), (40, 1, 1)):
        page.fill("#cost", str(cost))
        page.fill("#benefit", str(gain))
        page.select_option("#basis", index=basis)
        worth = leaves * (rows["monthly_charge"].fillna(0) if basis else 1)
        nets = [gain * worth[flagged].sum() - cost * flagged.sum() for flagged in lines]
        shown = page.locator(".lines td.net").all_inner_texts()
        assert [float(net.replace(",", "").replace("−", "-")) for net in shown] == pytest.approx(
            nets, abs=0.51
        )
        expect(page.locator("#acting")).to_have_value(str(best := np.argmax(nets)))
        expect(page.locator("#best")).to_contain_text(shown[best] if best else "no line pays")
        bests.add(best)
    assert len(bests) >= 3
    page.locator("#acting").press("Home")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#acting-on")).to_have_text("R1 alone")
    expect(page.locator(".lines .chosen")).to_contain_text(f"{lines[1].sum():,}")
    page.fill("#cost", "-1")
    expect(page.locator("#best")).to_contain_text("0 or more")


@pytest.mark.parametrize("name", ["telco-churn", "soybean"])
def test_a_rule_shows_its_own_way_and_the_tree_marks_only_the_splits_that_it_cites(visit, name):
    rules = learned(name)
    page = visit(rules)
    for number in (3, len(rules.rules)):
        rule = rules.rules[number - 1]
        page.locator(f"#rule-{number} .id").press("Enter")
        expect(page.locator(f"#way-{number} .end")).to_be_in_viewport()
        expect(page.locator(f"#way-{number} .end .chip")).to_have_text(rule.outcome)
        page.locator(f'#way-{number} a[href="#tree"]').press("Enter")
        expect(
            page.locator(f'.cited > div > a[href="#split-{rule.conditions[0].split.id}"]')
        ).to_be_in_viewport()
        marked = page.locator(".cited > div > .card").evaluate_all("cards => cards.map(card => card.hash)")
        assert set(marked) == {f"#split-{condition.split.id}" for condition in rule.conditions}
        expect(page.locator(".tree .path")).to_have_count(0)
        expect(page.locator("#lit-status .chip")).to_be_in_viewport()
        expect(page.locator("#lit-status .chip")).to_have_text(rule.outcome)
    page.locator("#lit-rule").press("Home")
    expect(page.locator(".cited")).to_have_count(0)


def test_a_leaf_rule_lights_the_path_to_its_own_leaf(visit):
    rules = learned("vote", algorithm="c45")
    page = visit(rules)
    for rule in rules.rules:
        page.select_option("#lit-rule", label=rule.id)
        expect(page.locator(".path > div > .id")).to_have_text([rule.id])
        expect(page.locator(".path > div > span.card b")).to_have_text([rule.outcome])


SMALLEST_TEXT = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), sizes = [];
  while (walker.nextNode()) {
    const element = walker.currentNode.parentElement;
    if (!walker.currentNode.data.trim() || !element.checkVisibility()) continue;
    sizes.push([parseFloat(getComputedStyle(element).fontSize) * (element.getScreenCTM?.().a ?? 1), element.outerHTML]);
  }
  return sizes.sort(([a], [b]) => a - b)[0];
}"""


def test_phones_and_tablets_get_the_menu_the_classes_and_the_tree_whole(visit):
    page = visit(learned("soybean"))
    for width in (360, 820):
        page.set_viewport_size(PHONE | {"width": width})
        for whole in ("nav div", ".canvas", "table.by-class"):
            assert page.locator(whole).evaluate("each => each.scrollWidth - each.clientWidth") <= 0, whole
        expect(page.locator("table.by-class tbody th:visible")).to_have_count(19)
        size, element = page.evaluate(SMALLEST_TEXT)
        assert size >= 11, element


def test_a_phone_s_first_screen_names_groups(visit):
    page = visit(learned("telco-churn"), viewport=PHONE)
    expect(page.locator(".groups li").nth(1)).to_be_in_viewport(ratio=1)


def test_a_shortened_label_opens_by_keyboard(visit):
    names = [f"a long way of paying, number {n}" for n in range(8)]
    page = visit(rulekit.learn(table(*((30, name, "pq"[n % 2]) for n, name in enumerate(names))), "y"))
    page.evaluate("document.querySelector('.labels').open = false")
    page.locator(".edge a").first.press("Enter")
    expect(page.locator(".labels :target")).to_be_in_viewport()
    assert sum(name in page.locator(".labels :target").inner_text() for name in names) == 4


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
    page.click("#unfold")
    expect(page.locator(".tree a.card:visible")).to_have_count(len(rules.tree.splits))
    boxes = page.locator(".tree .card").evaluate_all("cards => cards.map(c => c.getBoundingClientRect())")
    for a, b in combinations(boxes, 2):
        assert (
            a["right"] <= b["left"]
            or b["right"] <= a["left"]
            or a["bottom"] <= b["top"]
            or b["bottom"] <= a["top"]
        )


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
    assert page.evaluate("navigator.clipboard.readText()") == rules.to_sql("postgres", table="your_table")


@pytest.mark.parametrize("size", [{"width": 1280, "height": 900}, PHONE])
def test_rules_tree_and_evidence_need_no_script(visit, size):
    rules = customers()
    page = visit(rules, java_script_enabled=False, viewport=size)
    assert shown_rules(page) == [rule.id for rule in rules.all_rules]
    expect(page.locator(".tree a.card").first).to_be_visible()
    expect(page.locator(".lines tbody tr:visible")).to_have_count(len(rules.rules) + 2)
    expect(page.locator(".tools:visible, #case form:visible")).to_have_count(0)
    split = rules.rules[1].conditions[-1].split
    page.locator("#rule-2 .why a").first.click()
    page.click(f'#way-2 a[href="#split-{split.id}"]')
    expect(page.locator(f"#split-{split.id} .steps")).to_be_visible()


def test_a_thousand_rules_stay_usable(visit):
    rules = learned("letter", algorithm="c45")
    page = visit(rules)
    assert page.locator(".canvas").evaluate("canvas => canvas.scrollWidth - canvas.clientWidth") <= 0
    expect(page.locator("#shown")).to_have_text(f"Showing 50 of {len(rules.rules):,} rules, and the default.")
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
