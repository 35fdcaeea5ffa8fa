"""Learning inside an engine gives what learning in memory gives."""

from dataclasses import fields, is_dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from shared import data_set

import rulekit
from rulekit import SqlTable
from rulekit.data.conform import conform
from rulekit.errors import OptionError
from rulekit.model.scoring import holds

pytest_plugins = ["engines"]

THREE = ["duckdb", "postgres", "spark"]
WIDE_BOUNDS = {"max_levels": 200, "max_nodes": 4096}


def on(*names):
    return pytest.mark.parametrize("engine", names, indirect=True)


def synthetic(rows, seed=0):
    """Every type of column, each with few values and some missing, and three classes that depend on them."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": np.arange(rows),
            "age": pd.array(random.integers(18, 70, rows), "Int64"),
            "spend": random.choice(np.round(random.lognormal(3, 2, 40), 2), rows),
            "plan's": random.choice(
                ["basic", "Basic ", "plus", "pro", "", "100%", "a\\b", "${x}", "月"], rows
            ),
            "size": random.choice(["S", "M", "L", "XL"], rows),
            "score": random.choice([-9, -1, 10, 20, 30, 45], rows).astype(float),
            "member": pd.array(random.random(rows) < 0.4, "boolean"),
            "joined": [date(2024, 1, 1) + timedelta(int(days)) for days in random.integers(0, 30, rows)],
            "seen": pd.Timestamp("2024-03-01", tz="UTC") + pd.to_timedelta(random.integers(0, 9, rows), "h"),
            "zone": random.choice([10, 20, 30, 40], rows),
            "weight": random.choice([0, 0.5, 1, 3.25], rows),
        }
    )
    signs = [
        frame.age > 45,
        frame.spend > 20,
        frame["plan's"].isin(["basic", "Basic ", "a\\b", "${x}"]),
        frame["size"].isin(["L", "XL"]),
        frame.score.isin([-9, 45]),
        frame.member,
        frame.joined > date(2024, 1, 20),
        frame.seen.dt.hour > 4,
        frame.zone.isin([10, 30]),
    ]
    risk = sum(sign.astype(float) for sign in signs) + random.normal(0, 0.4, rows)
    frame["risk"] = np.select([risk < 3.5, risk < 5], ["low", "mid"], "high")
    for name in frame.columns.drop(["id", "weight", "zone"]):
        frame[name] = frame[name].mask(random.random(rows) < 0.06)
    return frame


def assert_same(ours, theirs, where="rules"):
    """Equal in every field, except that fractions summed in another order may differ in their last digits."""
    if is_dataclass(ours):
        for field in fields(ours):
            if field.compare and field.name != "split":  # the tree holds each split once
                assert_same(getattr(ours, field.name), getattr(theirs, field.name), f"{where}.{field.name}")
    elif isinstance(ours, float):
        assert abs(ours - theirs) < 1e-7 or ours == theirs, where
    elif hasattr(ours, "index") and not isinstance(ours, str):
        assert len(ours) == len(theirs), where
        for at, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{where}[{at}]")
    else:
        assert ours == theirs, where


def learn_both(engine, frame, target, bounds=None, **options):
    engine.load("rows", frame)
    table = SqlTable(engine.connection, "rows", **WIDE_BOUNDS | (bounds or {}))
    return rulekit.learn(table, target, **options), rulekit.learn(frame, target, **options)


DESCRIBED = {
    "ordered": {"size": ["S", "M", "L", "XL"]},
    "special": {"score": [-9, -1]},
    "categorical": ["zone"],
}
OPTIONS = {
    "default": {},
    "leaves": {"style": "leaves", **DESCRIBED},
    "c45": {"algorithm": "c45"},
    "id3": {"algorithm": "id3", "exclude": ["age", "spend", "joined"], **DESCRIBED},
    "c45 described": {"algorithm": "c45", **DESCRIBED},
    "weights": {"weights": "weight", **DESCRIBED},
    "weighted c45": {"algorithm": "c45", "weights": "weight", "class_weight": "balanced"},
    "costs": {"costs": {"high": {"low": 5}}, "keep_spellings": True, "first_split": "member"},
    "ignored class": {"class_weight": {"mid": 0}, "style": "leaves", "threshold": "midpoint"},
}


@on("duckdb", "postgres")
@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_rules_tree_and_evidence_equal_those_in_memory(engine, options):
    ours, theirs = learn_both(engine, synthetic(600), "risk", **options)
    assert len(theirs.tree.splits) > 3
    assert_same(ours, theirs)


@on("duckdb")
@pytest.mark.parametrize(
    "options", [{}, {"style": "leaves", "class_weight": "balanced", "max_depth": 4}], ids=str
)
def test_an_interaction_and_a_long_tail_are_found_in_an_engine(engine, options):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, 40, (1500, 5)), columns=list("abcde"))
    frame["shop"] = [f"shop {at}" for at in random.integers(0, 120, len(frame))]
    frame["y"] = ((frame.b < 20) != (frame.d < 20)) | frame.shop.isin(["shop 1", "shop 2", "shop 3"])
    ours, theirs = learn_both(engine, frame.assign(b=frame.b.mask(frame.index % 50 == 0)), "y", **options)
    assert "lookahead" in {split.origin for split in theirs.tree.splits}
    assert_same(ours, theirs)


POLICIES = {
    "ranked": {"min_cases": 0.05, "monotone": {"age": "up"}, "step": {"age": 5}, "amounts": ["spend"]},
    "budget": {"budget": 0.2, "weights": "weight", "keep": "old"},
    "precision": {"min_precision": 0.6, "start": "old"},
}


@pytest.mark.parametrize(
    ("engine", "name"),
    [*((engine, name) for engine in ("duckdb", "postgres") for name in POLICIES), ("spark", "budget")],
    indirect=["engine"],
)
def test_ranked_lists_and_policies_equal_those_in_memory(engine, name):
    frame, shared = (
        synthetic(700).drop(columns="seen"),
        {"positive": "high", "style": "ranked", "max_depth": 3},
    )
    old = rulekit.learn(synthetic(500, seed=1).drop(columns="seen"), "risk", positive="high", budget=0.05)
    options = {option: old if value == "old" else value for option, value in POLICIES[name].items()}
    ours, theirs = learn_both(engine, frame, "risk", **shared, **options)
    assert old.rules and any(not rule.kept for rule in theirs.rules)
    assert_same(ours, theirs)


def count_table(rows):
    frame = synthetic(rows).drop(columns=["id", "seen"]).dropna(subset=["risk", "age"])
    return frame.assign(n=np.random.default_rng(0).integers(0, 6, len(frame)), spend=frame.spend.round())


ROLES = {
    "frequency": ("risk", {"frequency": "n", "amounts": ["spend", "age"]}),
    "fractions": ("risk", {"frequency": "weight", "weights": "zone", "style": "leaves", "max_depth": 3}),
    "above": (
        "age",
        {"above": 45, "frequency": "n", "amounts": ["spend"], "style": "leaves", "max_depth": 3},
    ),
}


@on("duckdb", "postgres")
@pytest.mark.parametrize(("target", "options"), ROLES.values(), ids=ROLES)
def test_frequencies_amounts_and_a_numeric_target(engine, target, options):
    ours, theirs = learn_both(engine, count_table(300), target, **options)
    assert theirs.rules
    assert_same(ours, theirs)


@on("duckdb")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frequency": "score"}, "'score' is missing, negative or infinite"),
        ({"frequency": "size"}, "frequency must be numbers"),
        ({"amounts": ["size"]}, "amounts must be numbers"),
        ({"amounts": ["sped"]}, "Did you mean 'spend'"),
        ({"above": 3}, "above must be numbers"),
    ],
)
def test_a_column_that_cannot_play_its_role(engine, options, message):
    engine.load("rows", count_table(50))
    with pytest.raises(OptionError, match=message):
        rulekit.learn(SqlTable(engine.connection, "rows"), "risk", **options)


@on("spark")
def test_spark_goes_on_uncached_where_it_may_not_cache(engine, monkeypatch):
    from pyspark.errors import AnalysisException

    def refuse(frame):
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS] PERSIST TABLE is not supported")

    monkeypatch.setattr(type(engine.connection.range(1)), "persist", refuse)
    target, options = ROLES["above"]
    assert_same(*learn_both(engine, count_table(200), target, **options))


@on("spark")
@pytest.mark.parametrize("name", ["default", "c45 described"])
def test_spark_gives_the_same(engine, name):
    frame = synthetic(600)
    frame["seen"] = frame.seen.dt.tz_localize(None)
    ours, theirs = learn_both(engine, frame, "risk", max_depth=4, **OPTIONS[name])
    assert len(theirs.tree.splits) > 3
    assert_same(ours, theirs)


@on("duckdb")
@pytest.mark.parametrize(("name", "algorithm"), [("vote", "c45"), ("soybean", "id3"), ("titanic", "grouped")])
def test_public_data_gives_the_same(engine, name, algorithm):
    frame, target, categorical = data_set(name)
    assert_same(*learn_both(engine, frame, target, algorithm=algorithm, categorical=categorical))


@on("duckdb", "postgres")
@pytest.mark.parametrize("algorithm", ["grouped", "c45"])
def test_a_pruned_tree_is_the_same_when_the_table_exceeds_the_sample(engine, algorithm):
    options = {"algorithm": algorithm, "style": "leaves", "max_depth": 5, **DESCRIBED}
    both = learn_both(engine, synthetic(900), "risk", {"sample_rows": 200}, **options)
    assert_same(*(replace(rules, distributions=()) for rules in both))  # those are the sample's


def measurements(rows, seed=0):
    """Synthetic numbers with many values each, and a class that depends on two of them."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": random.lognormal(3, 2, rows) * (random.random(rows) < 0.7),
            "days": random.integers(-500, 3000, rows),
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 10**13, rows), "us"),
            "region": random.choice(list("abcde"), rows),
        }
    )
    frame["late"] = ((frame.amount > 50) & (frame.days < 2000)) ^ (random.random(rows) < 0.05)
    return frame.assign(amount=frame.amount.mask(random.random(rows) < 0.05))


def passing(rules, frame, tests):
    vectors = conform(frame, rules.columns)
    return np.logical_and.reduce([np.ones(len(frame), bool), *(holds(t, vectors[t.column]) for t in tests)])


@on(*THREE)
def test_figures_are_exact_over_the_whole_table_though_rules_are_chosen_on_a_sample(engine):
    frame = measurements(12_000)
    engine.load("rows", frame)
    table = SqlTable(engine.connection, "rows", sample_rows=1500, max_levels=5)
    rules = rulekit.learn(table, "late")

    def counts(rows):
        return tuple(np.bincount(frame.late[rows], minlength=2))

    assert "sampled" in [notice.code for notice in rules.notices]
    assert rules.training.accuracy > 0.94
    for split in rules.tree.splits:
        assert split.binned == (split.column != "region" and split.branches[0].test.threshold is not None)
        sides = [counts(passing(rules, frame, [*split.path, branch.test])) for branch in split.branches]
        assert [branch.counts for branch in split.branches] == sides
        after = sum(sum(side) * entropy(side) for side in sides) / split.rows
        assert split.gain == pytest.approx(entropy(split.counts) - after)
    undecided = np.ones(len(frame), bool)
    for rule in rules.all_rules:
        decided = undecided & passing(rules, frame, rule.conditions)
        assert rule.figures.counts == counts(decided)
        for condition in rule.conditions:
            wider = undecided & passing(rules, frame, [c for c in rule.conditions if c is not condition])
            assert condition.effect[2:] == (wider.sum(), (frame.late[wider] != rule.outcome).sum())
        undecided &= ~decided


def entropy(counts):
    shares = np.array([count for count in counts if count]) / sum(counts)
    return -(shares * np.log2(shares)).sum()


@on("duckdb", "postgres")
def test_the_order_of_the_rows_does_not_matter(engine):
    frame, files = measurements(12_000), []
    for rows in (frame, frame[::-1]):
        engine.load("rows", rows)
        table = SqlTable(engine.connection, "rows", sample_rows=1000, max_levels=4)
        files.append(rulekit.learn(table, "late", holdout=0.25).to_yaml())
    assert files[0] == files[1]


@on("duckdb", "postgres")
def test_columns_are_typed_and_screened_by_all_their_values_and_not_by_the_sample(engine):
    rows, random = 20_000, np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "line": np.arange(rows),
            "seats": random.integers(0, rows, rows),
            "email": [f"{at}@example.org" for at in range(rows)],
            "shop": random.integers(0, 900, rows).astype(str),
            "price": random.integers(0, 5000, rows).astype(float),
            "paid": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
            "plan": random.choice(["basic", "pro"], rows),
            "rare": None,
            "empty": pd.array([None] * rows, "string"),
            "y": random.choice(["no", "yes"], rows),
        }
    )
    frame.loc[7, ["price", "paid", "plan", "rare"]] = 0.5, pd.Timestamp("2020-01-01 12:00"), "PRO", "once"
    frame.loc[8, ["plan", "y"]] = "trial", "maybe"
    ours, theirs = learn_both(engine, frame, "y", {"sample_rows": 200}, max_depth=1)
    assert ours.columns == theirs.columns and ours.totals == theirs.totals
    assert {column.name: column.type for column in ours.columns}["price"] == "number"
    assert [notice for notice in ours.notices if notice.column] == [n for n in theirs.notices if n.column]


@on("duckdb")
def test_a_rare_class_is_found_though_an_even_sample_would_miss_it(engine):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.integers(0, 200, 60_000), "z": random.random(60_000)})
    frame["fraud"] = (frame.x == 199) & (frame.z > 0.8)
    engine.load("rows", frame)
    table = SqlTable(engine.connection, "rows", sample_rows=1000)
    rules = rulekit.learn(table, "fraud", class_weight="balanced")
    assert rules.predict(frame)[frame.fraud].all() and rules.training.accuracy > 0.99


@on("duckdb", "postgres")
@pytest.mark.parametrize("rows", [900, 40_000])
def test_identical_rows_are_dealt_among_folds_and_samples(engine, rows):
    frame = pd.DataFrame({"x": np.arange(rows) % 3, "y": np.arange(rows) % 30 % 12 == 0})
    engine.load("rows", frame)
    table = SqlTable(engine.connection, "rows", sample_rows=500)
    ours, theirs = (rulekit.learn(data, "y", cv=3, class_weight="balanced") for data in (table, frame))
    assert ours.validation.confusion == theirs.validation.confusion and ours.validation.rows == rows
    held = rulekit.learn(table, "y", holdout=0.25)
    assert held.validation.rows == pytest.approx(rows / 4, abs=4)
    assert sum(held.totals) + held.validation.rows == rows


@on(*THREE)
def test_a_holdout_and_the_rows_learned_from_make_up_the_table(engine):
    frame = measurements(11_000)
    engine.load("rows", frame)
    rules = rulekit.learn(SqlTable(engine.connection, "rows"), "late", holdout=0.3, max_depth=2)
    assert rules.validation.rows == pytest.approx(3300, rel=0.05)
    for rule, check in zip(rules.all_rules, rules.evaluate(frame).rules, strict=True):
        assert tuple(np.add(rule.figures.counts, rule.unseen.counts)) == check.figures.counts


@on("duckdb")
def test_growth_stops_at_its_bounds_and_says_so(engine):
    engine.load("rows", synthetic(600))
    stages = []
    table = SqlTable(engine.connection, "rows", max_levels=5, max_nodes=3)
    rules = rulekit.learn(table, "risk", algorithm="id3", progress=stages.append)
    widths = np.bincount([len(split.path) for split in rules.tree.splits])
    assert len(widths) == 5 and widths.max() == 3
    assert sorted(n.details["bound"] for n in rules.notices if n.code == "growth_bound") == [
        "max_levels",
        "max_nodes",
    ]
    assert [stage for stage in stages if "level" in stage] == [f"Counting level {n}" for n in range(1, 6)]


@on("spark")
def test_a_spark_frame_stays_cached_and_nothing_is_left_behind(engine, monkeypatch):
    monkeypatch.setattr("rulekit.database.counting.spark.FAN_IN", 2)
    spark, frame = engine.connection, synthetic(400).drop(columns="seen")
    engine.load("rows", frame)
    cached = spark.table("rows").repartition(3).cache()
    cached.count()

    def state():
        held = spark.sparkContext._jsc.getPersistentRDDs().size()
        return held, cached.storageLevel, len(spark.catalog.listTables()), spark.conf.getAll

    before, options = state(), {"weights": "weight", "max_depth": 2, "style": "leaves"}
    assert_same(rulekit.learn(cached, "risk", **options), rulekit.learn(frame, "risk", **options))
    assert state() == before
    cached.unpersist()
