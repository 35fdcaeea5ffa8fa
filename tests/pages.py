"""Rule sets, rows and page readers for the tests of the report and of explanations."""

import html
import random
import re
from datetime import UTC, date, datetime, timedelta
from functools import cache

import pandas as pd
from shared import EXAMPLES, data_set

import rulekit
from rulekit.model.columns import Column
from rulekit.model.evidence import Tree
from rulekit.model.ruleset import Condition, Rule, RuleSet

BIG = 2**53
NOON = datetime(2024, 2, 29, 12)
MICROSECOND = timedelta(microseconds=1)
TOWNS = tuple(f"town {n}" for n in range(150))
# Every kind of column, with values on and beside the thresholds that rules may use.
_KINDS = [
    (Column("plan", "text", ("a", "", " a", "</script>", "R&D")), ["a", "", " a", "</script>", "R&D", "new"]),
    (Column("size", "text", ("S", "M", "L", "XL"), ordered=True), ["S", "M", "L", "XL"]),
    (Column("member", "boolean", (False, True)), [False, True]),
    (Column("grade", "integer", (1, 2, 30)), [1, 2, 30, 4]),
    (
        Column("town", "text", TOWNS, spellings={"TOWN 1": "town 1"}),
        [*TOWNS[:4], "TOWN 1", "Town 2", "nowhere"],
    ),
    (Column("shop", "integer", tuple(range(BIG, BIG + 150))), [BIG, BIG + 1, BIG + 2, BIG + 149, 7]),
    (Column("months", "integer", special=(-9, -1, 3)), [-9, -2, -1, 0, 1, 2, 3, 4, 5]),
    (Column("serial", "integer"), [BIG - 1, BIG, BIG + 1, BIG + 2, BIG + 3]),
    (Column("rate", "number", special=(999.0,)), [-0.5, 1e-06, 2e-06, 0.3, 0.1 + 0.2, 999.0, 1e22]),
    (Column("day", "date"), [date(1969, 12, 30), date(1969, 12, 31), date(2024, 2, 29), date(2024, 3, 1)]),
    (
        Column("seen", "datetime"),
        [NOON - MICROSECOND, NOON, NOON + MICROSECOND, datetime(1960, 1, 1, 0, 0, 1)],
    ),
    (
        Column("paid", "datetime", zoned=True),
        [(NOON + n * MICROSECOND).replace(tzinfo=UTC) for n in range(3)],
    ),
]
COLUMNS = tuple(column for column, _ in _KINDS)
VALUES = {column.name: values for column, values in _KINDS}


def written(rules, columns, classes=("a", "b", "c")):
    """A rule set as a person would write it, with no figures and no tree."""
    target = Column("class", "text", classes)
    nothing = (0,) * len(classes)
    tree = Tree(target, columns, nothing, classes[0])
    return RuleSet(target, columns, tuple(rules), Rule("default", (), classes[0]), nothing, tree)


def random_rules(seed, count=14):
    pick = random.Random(seed)

    def condition(column):
        missing = pick.random() < 0.3
        if pick.random() < 0.1:
            return Condition(column.name, pick.choice(["is missing", "is not missing"]))
        listable = [v for v in VALUES[column.name] if v in (column.categories or column.special)]
        if column.categories or (listable and pick.random() < 0.3):
            values = tuple(pick.sample(listable, pick.randint(1, max(1, len(listable) - 1))))
            return Condition(column.name, pick.choice(["in", "not in"]), None, values, missing)
        return Condition(column.name, pick.choice(["<=", ">"]), pick.choice(VALUES[column.name]), (), missing)

    rules = [
        Rule(f"R{n}", tuple(map(condition, pick.choices(COLUMNS, k=3))), pick.choice("abc"))
        for n in range(1, count + 1)
    ]
    return written(rules, COLUMNS)


def random_rows(seed, count):
    pick = random.Random(seed)
    rows = [{name: pick.choice([*values, None]) for name, values in VALUES.items()} for _ in range(count)]
    return pd.DataFrame(rows, dtype=object)


def table(*groups):
    """Rows from (how many, x, class) triples."""
    return pd.DataFrame([(x, y) for count, x, y in groups for _ in range(count)], columns=["x", "y"])


@cache
def customer_rows():
    return rulekit.read_table(EXAMPLES / "customers.csv")


@cache
def customers():
    return rulekit.learn(customer_rows(), "churn", holdout=0.25)


@cache
def textbook(name="allelectronics", **options):
    frame = rulekit.read_table(EXAMPLES / f"{name}.csv")
    return rulekit.learn(frame, frame.columns[-1], **({"algorithm": "id3"} | options))


@cache
def learned(name, **options):
    frame, target, categorical = data_set(name)
    return rulekit.learn(frame, target, categorical=categorical, **options)


def awkward():
    frame = table((20, "<0", "R&D"), (20, "0<=X<200", "<b>x</b>"), (20, "<!--<script>", "{{ 7 * 7 }}"))
    return rulekit.learn(frame.rename(columns={"x": "</script>"}), "y", algorithm="id3")


def text(page, section=None):
    """What a reader sees of a page, or of the section with this id."""
    if section:
        page = re.search(f'<section id="{section}">.*?</section>', page, re.S)[0]
    page = re.sub(r"<(script|style)\b.*?</\1>", "", page, flags=re.S)
    page = re.sub(r"</?(b|em|a|span|small)\b[^>]*>", "", page)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def code(page, name):
    return html.unescape(re.search(f'<pre id="{name}"[^>]*>(.*?)</pre>', page, re.S)[1])


def opening(page):
    return text(re.search("<header>.*?</header>", page, re.S)[0])


def rule_rows(page):
    """The text of each row of the table of rules."""
    return [text(row) for row in re.findall(r'<tr id="rule-\d+".*?</tr>', page, re.S)]


def part(page, name):
    """The HTML of the element with this id, which must hold none of its own kind."""
    return re.search(rf'<(\w+) id="{name}".*?</\1>', page, re.S)[0]
