"""The search for ranked lists and policies, against a plain twin of its objective."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from risks import loans, size

import rulekit
from rulekit.learning import rated
from rulekit.learning.search.rates import problem as problems
from rulekit.learning.search.rates.axes import Order
from rulekit.learning.search.rates.moves import Search, falling
from rulekit.learning.search.rates.objective import ERROR_NATS, EXPECTED, POSITIVE, Objective
from rulekit.model.predicates import Predicate

PRICE, MIN_ROWS = 2.0, 5


def problem_of(frame, target, monkeypatch, **options):
    made = []
    monkeypatch.setattr(
        rated, "problem_of", lambda *given: made.append(problems.problem_of(*given)) or made[0]
    )
    rulekit.learn(frame, target, **options)
    return made[0]


def plain_loss(problem, matches):
    """The loss of a ranked list whose rules match these rows; infinite if it is not allowed."""
    left, loss, rates = np.ones(len(problem.sums), bool), 0.0, []
    for match in (*matches, left.copy()):
        own, left = problem.sums[left & match], left & ~match
        if len(own):
            p = own[:, EXPECTED].mean()
            loss += len(own) * (-p * np.log(p) - (1 - p) * np.log(1 - p) + ERROR_NATS * min(p, 1 - p))
            rates.append(own[:, POSITIVE].mean())
    is_falling = (np.diff(rates) <= 1e-9).all() and len(own)
    return loss if is_falling else np.inf


def matches_of(search, rules):
    return [np.all([search.pool[test].passes for test in rule], axis=0) for rule in rules]


def every_threshold(problem):
    for axis in problem.axes:
        if axis.order != Order.NONE:
            missing = axis.bins == axis.size - 1
            for edge, above, or_missing in product(range(len(axis.edges)), (False, True), (False, True)):
                yield ((axis.bins > edge) == above) & ~missing | missing & or_missing


@pytest.mark.parametrize("seed", range(3))
def test_a_scan_finds_the_best_threshold_and_place(seed, monkeypatch):
    problem = problem_of(loans(900, seed).drop(columns=["purpose", "branch"]), "bad", monkeypatch)
    search = Search(problem, Objective(False, PRICE, MIN_ROWS))
    search.max_rules = 2
    search.insert(thorough=False)
    listed = matches_of(search, search.rules)
    assert len(listed) == 2 and search.loss == pytest.approx(plain_loss(problem, listed), abs=0.01)

    for stem in ((), search.rules[0][:1]):
        rows = matches_of(search, [stem])[0] if stem else True
        losses = []
        for passes, position in product(every_threshold(problem), range(3)):
            matches = [*listed[:position], rows & passes, *listed[position:]]
            sizes = np.bincount(np.argmax([*matches, np.ones(900, bool)], axis=0), minlength=4)
            if sizes[position] >= MIN_ROWS and all(n == 0 or n >= MIN_ROWS for n in sizes[:3]):
                losses.append(plain_loss(problem, matches))
        [offer] = search.with_best_test(stem, search.listing)
        rules = [*search.rules[: offer.position], offer.rule, *search.rules[offer.position :]]
        claimed = offer.total - search.price(offer.rule)
        assert claimed == pytest.approx(plain_loss(problem, matches_of(search, rules)), abs=0.01)
        # A test that all of the stem's rows pass is none, but the twin tries it too.
        alone = [offer.total - search.price(stem) for offer in search.as_it_is(stem, search.listing)]
        assert min([claimed, *alone]) == pytest.approx(min(losses), abs=0.01)


def grid(rule):
    """Every combination of four flags, 20 times over."""
    frame = pd.DataFrame(list(product((0, 1), repeat=4)) * 20, columns=list("abcd"))
    return frame.assign(y=frame.eval(rule))


@pytest.mark.parametrize(
    ("start", "expected"),
    [("a", "ab"), ("abc", "ab"), ("ac", "ab")],
    ids=["add", "drop", "exchange"],
)
def test_revising_adds_drops_or_exchanges_a_test(start, expected, monkeypatch):
    problem = problem_of(grid("a == 1 and b == 1"), "y", monkeypatch)
    search = Search(problem, Objective(False, PRICE, 1))
    tests = [problem.pool.given(Predicate(name, ">", 0)) for name in start]
    search.adopt([tuple(tests)])
    assert search.revise(tuple(tests))
    assert [sorted(problem.pool[t].predicate.column for t in rule) for rule in search.rules] == [
        list(expected)
    ]


def test_revising_drops_a_rule_that_adds_nothing(monkeypatch):
    problem = problem_of(grid("a == 1 and b == 1"), "y", monkeypatch)
    a, b, c = (problem.pool.given(Predicate(name, ">", 0)) for name in "abc")
    search = Search(problem, Objective(False, PRICE, 1))
    search.adopt([(a, b), (c,)])
    assert search.revise((c,)) and search.rules == [(a, b)]


def test_a_disjunction_is_found_in_its_fewest_conditions():
    rules = rulekit.learn(grid("a == 1 and b == 1 or c == 1 and d == 0 and a == 0"), "y")
    assert (rules.training.accuracy, size(rules)) == (1, 5)


def test_the_teacher_makes_better_lists_than_the_classes_alone(monkeypatch):
    new = loans(20_000, seed=99)

    def mean_auc():
        return np.mean(
            [rulekit.learn(loans(800, seed), "bad").evaluate(new).scores.auc for seed in range(10)]
        )

    taught = mean_auc()
    monkeypatch.setattr(problems, "_trust", lambda *given: 1.0)
    assert taught > mean_auc() + 0.005


def test_rules_are_put_in_falling_order_or_dropped():
    own = {"a": 0.3, "b": 0.6, "c": 0.05, "d": None}
    assert falling("abcd", lambda rules: [*map(own.get, rules), 0.1]) == ["b", "a"]
    # Whichever comes first takes the shared rows and has the lower rate.
    assert len(falling("ab", lambda rules: [0.4, 0.5][: len(rules)] + [0.1])) == 1


def awkward(rng, rows):
    frame = pd.DataFrame(
        {
            "number": rng.choice([-np.inf, -1e300, -0.5, 0, 1e-9, 2.5, np.inf, np.nan], rows),
            "whole": pd.array(rng.choice([-9, -1, 0, 3, 2**62, 2**62 + 1], rows), "Int64"),
            "flag": pd.array(rng.choice([True, False, None], rows), "boolean"),
            "size": rng.choice(["S", "M", "L", None], rows),
            "day": pd.Timestamp("1990-01-01") + pd.to_timedelta(rng.integers(0, 9000, rows), "D"),
            "time": pd.Timestamp("1990-01-01", tz="UTC") + pd.to_timedelta(rng.integers(0, 10**9, rows), "s"),
            "shop": [f"s{n}" for n in rng.zipf(1.3, rows) % 90],
            "empty": np.nan,
        }
    )
    log_odds = np.zeros(rows)
    for name in frame.columns[:-1]:
        quarters = pd.factorize(frame[name], sort=True)[0] * 4 // frame[name].nunique()
        log_odds += 1.5 * rng.normal(size=4)[quarters]
    return frame.assign(y=rng.logistic(size=rows) < log_odds - log_odds.mean() - 1)


@pytest.mark.parametrize("seed", range(24))
def test_awkward_columns_give_rules_that_say_what_was_counted(seed, tmp_path):
    rng = np.random.default_rng(seed)
    frame = awkward(rng, [30, 150, 1200][seed % 3])
    options = [
        {},
        {"budget": 0.3},
        {"min_precision": 0.5, "threshold": "observed"},
        {"step": {"day": 30, "time": 1, "number": 0.1}, "monotone": {"flag": "down", "size": "up"}},
        {"weights": rng.integers(0, 4, len(frame)), "budget": 0.2},
        {"first_split": "number", "threshold": "midpoint"},
        {"algorithm": "c45", "style": "ranked"},
        {"max_rules": 2, "max_depth": 2},
    ][seed % 8]
    known = {
        "special": {"whole": [-9, -1]},
        "ordered": {"size": ["S", "M", "L"]},
        "include": list(frame)[:-1],
    }
    rules = rulekit.learn(frame, "y", **known, **options)
    decided = rules.apply(frame)["rule"].value_counts()
    assert [rule.rows for rule in rules.all_rules] == [decided.get(rule.id, 0) for rule in rules.all_rules]
    assert all(rule.rows >= 2 and all(c.split for c in rule.conditions) for rule in rules.rules)
    assert rules.rules or len(frame) < 1000
    rules.to_yaml(tmp_path / "rules.yaml")
    assert rulekit.load(tmp_path / "rules.yaml") == rules
    assert rulekit.verify(rules, frame).ok
