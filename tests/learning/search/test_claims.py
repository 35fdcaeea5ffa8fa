"""The loss that the search keeps, and the saving that each move claims, against a twin that recounts every row."""

import numpy as np
import pytest
from learning.search.twin import inserted, random_case, relabelled, without_rule, without_test

from rulekit.learning.search.compact.extend import best_entry, extend
from rulekit.learning.search.compact.state import refresh
from rulekit.learning.search.compact.tidy import Terms, relabel, tidy, weakest_rule, weakest_test
from rulekit.learning.search.lists import NOWHERE
from rulekit.model.scoring import unpack

seeds = pytest.mark.parametrize("seed", range(12))
with_costs = pytest.mark.parametrize("costs", [False, True], ids=["errors", "costs"])
ROOMY = 30


def close(value):
    return pytest.approx(value, abs=1e-5)


def assert_up_to_date(case, state):
    plan = state.plan()
    positions, losses = case.positions(plan), case.row_losses(plan)
    assert state.order[positions].tolist() == state.rows["rule"].tolist()
    assert state.rows["loss"] == close(losses)
    assert (plan.loss, plan.squared_loss) == close((losses.sum(), (losses**2).sum()))
    assert case.objective.total(plan) == close(case.total(plan))
    outcomes = np.array([outcome for _, outcome in plan.rules] + [plan.default])[positions]
    for outcome, rows in enumerate(state.predicted):
        assert unpack(rows)[: len(outcomes)].tolist() == (outcomes == outcome).tolist()
    for position, number in enumerate(state.order[: len(plan.rules)]):
        own, figures = positions == position, state.figures[number]
        assert (figures.position, figures.rows) == (position, own.sum())
        assert figures.worth == close(case.row_losses(without_rule(plan, position)).sum() - losses.sum())
        assert state.tallies[number] == close(np.bincount(case.classes, case.weights * own, len(case.losses)))


def entries(plan, rule, may_grow, may_replace):
    """Every list that a candidate can make."""
    for position in range(len(plan.rules) + 1):
        if may_grow:
            yield inserted(plan, rule, position)
        if may_replace:
            for replaced in range(position, len(plan.rules)):
                yield inserted(without_rule(plan, replaced), rule, position)


@seeds
@with_costs
def test_the_state_stays_true_as_the_list_changes(seed, costs):
    case, plan, rules = random_case(seed, costs)
    state = case.new_state(plan)
    tidy(case.objective, case.pool, state, Terms(ROOMY, 1, True), True)
    assert_up_to_date(case, state)
    assert case.total(state.plan()) <= case.total(plan) + 1e-5
    for may_replace in (False, True):
        before = state.plan()
        entered = extend(case.objective, case.pool, state, case.candidates(rules), ROOMY, may_replace)
        assert_up_to_date(case, state)
        assert (case.saving(before, state.plan()) > 0) == (entered > 0)


@seeds
@with_costs
@pytest.mark.parametrize(
    ("may_grow", "may_replace"),
    [(True, False), (False, True), (True, True)],
    ids=["insert", "replace", "either"],
)
def test_a_candidate_saves_what_it_claims(seed, costs, may_grow, may_replace):
    case, plan, rules = random_case(seed, costs)
    state, candidates = case.state(plan), case.candidates(rules)
    max_rules = ROOMY if may_grow else len(plan.rules)
    for c, rule in enumerate(rules):
        entry = best_entry(case.objective, case.pool, state, candidates, c, max_rules, may_replace)
        if entry.saved:
            rest = plan if entry.replaced == NOWHERE else without_rule(plan, entry.replaced)
            assert entry.saved == close(case.saving(plan, inserted(rest, rule, entry.position)))
        # The quick bounds overlook a row that gains by going from one mistake to a cheaper one.
        if may_replace or not costs:
            savings = [case.saving(plan, after) for after in entries(plan, rule, may_grow, may_replace)]
            assert entry.saved == close(max(0, *savings))


@seeds
@with_costs
def test_dropping_a_rule_saves_what_it_claims(seed, costs):
    case, plan, _ = random_case(seed, costs)
    drop = weakest_rule(case.objective, case.state(plan), 0)
    savings = [case.saving(plan, without_rule(plan, position)) for position in range(len(plan.rules))]
    assert drop.saved == close(savings[drop.at])
    assert drop.saved == close(max(savings))


@seeds
@with_costs
def test_dropping_a_test_saves_what_it_claims(seed, costs):
    case, plan, _ = random_case(seed, costs)
    state = case.state(plan)
    for position, (tests, _) in enumerate(plan.rules):
        drop = weakest_test(case.objective, case.pool, state, state.order[position])
        if len(tests) == 1:
            assert drop.at == NOWHERE
            continue
        savings = [case.saving(plan, without_test(plan, position, at)) for at in range(len(tests))]
        assert drop.saved == close(0 if drop.at == NOWHERE else savings[drop.at])
        assert costs or drop.saved == close(max(0, *savings))


@seeds
@with_costs
def test_relabelling_picks_the_cheapest_outcome(seed, costs):
    case, plan, _ = random_case(seed, costs)
    state = case.state(plan)
    for position in range(len(plan.rules) + 1):
        before = state.plan()
        best = min(case.total(relabelled(before, position, outcome)) for outcome in range(len(case.losses)))
        assert relabel(case.objective, state, state.order[position]) == (best < case.total(before) - 1e-5)
        refresh(case.objective, state)
        assert case.objective.total(state.plan()) == close(best)


@seeds
def test_a_tidy_list_gains_by_no_drop_and_no_other_outcome(seed):
    case, plan, _ = random_case(seed)
    state = case.new_state(plan)
    tidy(case.objective, case.pool, state, Terms(ROOMY, 1, True), True)
    plan = state.plan()
    neighbours = [
        relabelled(plan, at, c) for at in range(len(plan.rules) + 1) for c in range(len(case.losses))
    ]
    for position, (tests, _) in enumerate(plan.rules):
        neighbours.append(without_rule(plan, position))
        if len(tests) > 1:
            neighbours += [without_test(plan, position, at) for at in range(len(tests))]
    assert max(case.saving(plan, neighbour) for neighbour in neighbours) < 1e-5
