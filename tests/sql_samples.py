"""Hand-built and seeded rule sets, with synthetic rows that sit where engines and Python tend to part."""

import math
import random
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from rulekit.data.conform import conform
from rulekit.model.columns import Column
from rulekit.model.evidence import Tree
from rulekit.model.notation import PADDING, Notation
from rulekit.model.ruleset import DEFAULT_ID, Condition, Figures, Rule, RuleSet
from rulekit.model.scoring import decide

AWKWARD = (
    *("a,b", "c:d", "O'Brien", "A\\", "\\n", "${x}", "$(x)", "*/", "/* x", "-- y", "two\nlines", "cr\r\nlf"),
    *("50%", "%s", ":x", "?", '"', "`", "x;y", "{{ x }}", "{% y", "R&D", "中文", "😀", "NULL", "tab\t"),
)
TWINS = ("a", "A", "á", "a ", " a", "ß", "ss", "😀", "😁", "e\u0301", "é", " ")
OUTCOMES = {
    "text": ("no", "it's\\", "Ünï"),
    "boolean": (False, True),
    "integer": (0, 7, 2**53 + 1),
    "number": (0.1, 0.1 + 0.2, 2.0),
    "date": (date(2024, 1, 31), date(1999, 12, 31)),
}


def rule_set(columns, rules, default, classes=("bad", "good"), kind="text", **fields):
    """`rules` are Rule objects, or (conditions, outcome) pairs that get ids R1, R2, ..."""
    target = Column("target", kind, tuple(classes))
    rules = [
        rule if isinstance(rule, Rule) else Rule(f"R{at}", tuple(rule[0]), rule[1])
        for at, rule in enumerate(rules, 1)
    ]
    totals = (100,) * len(classes)
    last = default if isinstance(default, Rule) else Rule(DEFAULT_ID, (), default)
    tree = Tree(target, tuple(columns), totals, last.outcome)
    return RuleSet(target, tuple(columns), tuple(rules), last, totals, tree, **fields)


def deciding(ruleset, frame):
    """The rule that decides each row in Python."""
    positions = decide(ruleset.rules, conform(frame, ruleset.used_columns), len(frame))
    return [ruleset.all_rules[position] for position in positions]


class Sample:
    """Columns of every kind, with the values that tests cite and a table of rows on and beside them."""

    def __init__(self, seed, rows=400, notations=False):
        self.random = rng = random.Random(seed)
        self.columns, self.cited, self.arrays, self.size = [], {}, {}, rows
        specials = [math.nan, math.inf, -math.inf]

        short = [round(rng.uniform(-100, 100), rng.randint(0, 6)) for _ in range(4)]
        long = [rng.uniform(-1, 1) * 10 ** rng.randint(-20, 20) for _ in range(4)]
        cuts = [0.3, 0.1 + 0.2, 44.269482, 1e-05, 0.0, 1700000000000002.0, *short, *long]
        near = [math.nextafter(cut, end) for cut in cuts if cut for end in (-math.inf, math.inf)]
        self.add(Column("select", "number"), cuts, [*cuts, *near, -0.0, *specials], pa.float64())

        narrow = [np.float32(cut) for cut in [0.3, 0.1, 1234567.875, *short]]
        near = [float(np.nextafter(cut, np.float32(end))) for cut in narrow for end in (-9e9, 9e9)]
        cuts = [0.3, 0.1, 1234567.9, *short, *map(float, narrow)]
        self.add(Column("float 32", "number"), cuts, [*map(float, narrow), *near, *specials], pa.float32())

        cuts = [0.3, 19.99, -5.0, 0.305, *(round(cut, 2) for cut in short)]
        cents = [Decimal(f"{cut + step:.2f}") for cut in cuts for step in (-0.01, 0, 0.01)]
        self.add(Column("price ($)", "number"), cuts, cents, pa.decimal128(10, 2))
        cuts = [0.3, *(rng.uniform(1, 100) for _ in range(6))]
        wide = [Decimal(repr(cut)) + step * Decimal("1e-18") for cut in cuts for step in (-1, 0, 1, 9000)]
        self.add(Column("wide", "number"), cuts, wide, pa.decimal128(38, 18))

        cuts = [0, -3, 2.5, 2**24 + 1, 2**53, 2**53 + 1, -(2**53) - 1, 2**62 + 1]
        whole = [int(cut) + step for cut in cuts for step in (-1, 0, 1)]
        self.add(Column('big "id"', "integer"), cuts, whole, pa.int64())
        self.add(Column("whole as number", "number"), [2.0**53, 0.5], whole, pa.int64())
        cuts = [3, 2**24 + 3]
        self.add(
            Column("gappy", "integer"), cuts, [2, 3, 3.5, 4, 2**24 + 2, 2**24 + 4, *specials], pa.float32()
        )
        months = Column("月份", "integer", special=(-9, -1, 999))
        self.add(months, [-5, 0, 3], [-9, -2, -1, 0, 3, 4, 999, 1000], pa.int64())
        self.add(Column("code", "integer", (0, 1, 2)), None, [0, 1, 2, 3, 1.5, math.nan], pa.float64())
        self.add(Column("dose", "number", (0.1, 0.5)), None, [0.1, 0.5, 0.25, math.nan], pa.float32())
        self.add(Column("is`on", "boolean", (False, True)), None, [False, True], pa.bool_())

        days = [date(2024, 1, 31), date(1969, 12, 31), date(2024, 2, 29)]
        near = [day + timedelta(step) for day in days for step in (-1, 0, 1)]
        self.add(Column("day", "date"), days, near, pa.date32())
        self.add(Column("holiday", "date", tuple(days)), None, near, pa.date32())
        midnights = [datetime(day.year, day.month, day.day) for day in near]
        times = [time + timedelta(microseconds=step) for time in midnights for step in (-1, 0, 1)]
        self.add(Column("day, timed", "date"), days, times, pa.timestamp("us"))
        cuts = [datetime(2024, 3, 10, 2, 30), datetime(2024, 1, 31, 23, 59, 59, 999999), datetime(2001, 1, 1)]
        near = [cut + timedelta(microseconds=step) for cut in cuts for step in (-1, 0, 1, 3600e6, -3600e6)]
        self.add(Column("at", "datetime"), cuts, near, pa.timestamp("us"))
        east = timezone(timedelta(hours=9))
        cuts, near = [cut.replace(tzinfo=UTC) for cut in cuts], [time.replace(tzinfo=UTC) for time in near]
        cuts[0] = cuts[0].astimezone(east)
        self.add(Column("zoned", "datetime", zoned=True), cuts, near, pa.timestamp("us", "+09:00"))

        self.add(Column("it's -- %s */ \\", "text", AWKWARD), None, [*AWKWARD, "A"], pa.string())
        self.add(Column("Twins", "text", TWINS[::2] + ("",)), None, [*TWINS, ""], pa.string())
        spellings = {"NORTH": "north", " north": "north", "Sud": "sud"}
        region = Column("value", "text", ("north", "sud"), spellings=spellings)
        self.add(region, None, [*region.codes, "North", "süd"], pa.string())
        answers = Column("answer", "text", ("No", "Yes", "maybe", "9:30"))
        self.add(answers, None, [*answers.codes, "YES", "true", "false", "09:30:00"], pa.string())
        codes = Column("zip", "text", ("007", "7", "12", "n/a"))
        self.add(codes, None, [*codes.codes, "07", "12 ", "12.0"], pa.string())
        self.loose = ["Twins", "value", "answer", "zip"]
        if notations:
            self.add_notations()

    def add_notations(self):
        """Columns with a notation: as the text of a file, and as a table that was typed afterwards."""

        def written(name, kind, thresholds, texts, typed=(), **notation):
            column = Column(name, kind, notation=Notation(**notation))
            self.add(column, thresholds, [*texts, "", " ", "N/A", "#DIV/0!"], pa.string())
            if typed:
                self.add(replace(column, name=f"{name} typed"), thresholds, typed, None)

        texts = ["1.234,50", "2.500", "2,5", "-1.250 €", "€ 3,10", "(4,20)", "1 234,5", "\xa07,0\t", "-999"]
        euros = {"decimal": ",", "currency": "€", "missing": ("-999",)}
        written("amount", "number", [2.5, 1234.5, -5.0], texts, [2.5, 1234.5, 1.25, -999.0], **euros)
        texts = ["$1,234", "-$5", "1,234,567.25", "12", "1e3", "Unknown", "$-2.50"]
        dollars = {"decimal": ".", "currency": "$", "grouped": True, "missing": ("unknown",)}
        written("income", "number", [12.0, 1233.0, -3.0], texts, **dollars)
        texts = ["7%", "7.01 %", "0.7%", "-14.3%"]
        written("rate", "number", [0.07, 0.007], texts, [0.07, 0.08], decimal=".", unit="%")
        written("area", "integer", [30], ["30 m2", "31m2", "2 m2"], unit="m2")
        scores = Column("score", "integer", notation=Notation(missing=("-999",)))
        self.add(scores, [0], [-999, -998, 0, 1], pa.int64())

        days = [date(1964, 2, 1), date(2024, 2, 1)]
        texts = [
            "01.02.24",
            "2.2.2024",
            "1/2/64",
            "02/01/1964",
            "31.12.26",
            "01.01.27",
            "2024-02-02",
            "09.09.9999",
        ]
        short_years = {"date_order": "dmy", "last_year": 2026, "missing": ("09.09.9999",)}
        written("born", "date", days, texts, [*days, date(2024, 2, 2), date(9999, 9, 9)], **short_years)
        texts = [
            "01/05/2024 9:30:00",
            "1/5/2024 09:30:01",
            "05/01/2024 00:00:00",
            "2024-01-05T09:30:00+02:00",
        ]
        written("seen", "datetime", [datetime(2024, 1, 5, 9, 30)], texts, date_order="mdy")

        names = ("İzmir", "Köln", "Οδός", "Москва Щёлково Южный", "gold")
        cities = Column("city", "text", names, notation=Notation(missing=("Néant",)))
        texts = [*names, *map(str.upper, names), "izmir", "Koln", "\u212aöln", "Ko\u0308ln", "οδόσ"]
        self.add(
            cities, None, [*texts, *(f"{pad}GOLD{pad}" for pad in PADDING), "NÉANT", "", " \t"], pa.string()
        )
        exact = Column("grade", "text", ("a", "B"), notation=Notation(exact=True, missing=("x",)))
        self.add(exact, None, ["a", "A", "a ", "B", "X ", "", " "], pa.string())
        self.loose += ["city", "grade"]

        stars = Column("stars", "number", notation=Notation(precision="single"))
        near = [0.2, 4.4, 0.3, float(np.float32(0.2)), float(np.float32(4.4)), 4.41]
        self.add(stars, [0.2, 4.4], near, pa.float32())
        self.add(replace(stars, name="stars as doubles"), [0.2, 4.4], near, pa.float64())

    def add(self, column, thresholds, values, kind):
        self.columns.append(column)
        self.cited[column.name] = thresholds
        # Every value at least once, where there is room.
        cells = [None, *values][: self.size]
        cells += self.random.choices([None, *values], k=self.size - len(cells))
        self.random.shuffle(cells)
        self.arrays[column.name] = pa.array(
            [float(c) if c is not None and kind and pa.types.is_floating(kind) else c for c in cells], kind
        )

    @property
    def table(self):
        return pa.table({"n": range(self.size), **self.arrays})

    @property
    def frame(self):
        return pd.DataFrame(self.table.to_pydict(), dtype=object)

    def frame_in(self, engine):
        """The rows as an engine holds them: one with no float32 has widened those."""
        frame = self.frame
        singles = [name for name, array in self.arrays.items() if array.type == pa.float32()]
        return frame.astype(dict.fromkeys(singles, "float32")) if engine.has_singles else frame

    def every_test(self):
        """Each operator on each column and threshold, with and without missing values."""
        for column in self.columns:
            listed = column.categories or column.special
            lists = [*((value,) for value in listed), listed[:2], listed[1:]] if listed else []
            yield Condition(column.name, "is missing")
            yield Condition(column.name, "is not missing")
            for or_missing in (False, True):
                for values in lists:
                    for op in ("in", "not in"):
                        yield Condition(column.name, op, values=values, or_missing=or_missing)
                for threshold in self.cited[column.name] or ():
                    for op in ("<=", ">"):
                        yield Condition(column.name, op, threshold, or_missing=or_missing)

    def rules(self, kind, count=20):
        rng, classes, by_column = self.random, OUTCOMES[kind], {}
        for test in self.every_test():
            by_column.setdefault(test.column, []).append(test)

        def rule(id_, tests):
            outcome = rng.randrange(len(classes))
            figures = Figures.of([rng.randint(1, 99) for _ in classes], outcome, [100] * len(classes))
            note = rng.choice([None, *AWKWARD])
            return Rule(id_, tuple(tests), classes[outcome], rng.choice([figures, figures, None]), note=note)

        rules = []
        for at in range(count):
            names = rng.sample(list(by_column), 2)
            tests = [rng.choice(by_column[name]) for name in [*names, names[0]]]  # often a range
            rules.append(rule(f"{rng.choice('Rr')}{at}" if at > 1 else "Aa"[at], tests))
        return rule_set(self.columns, rules, rule(DEFAULT_ID, ()), classes, kind)
