"""For each move, a list that only it can mend. The rows are ten of each combination of four tests."""

from learning.search.twin import as_rule, truth_table

from rulekit.learning.search.compact.extend import extend
from rulekit.learning.search.compact.tidy import Terms, tidy
from rulekit.learning.search.compact.vary import Bench, variations
from rulekit.learning.search.lists import MAX_TESTS, Plan

A, B, C, D = range(4)
NO, YES = range(2)
BOTH = truth_table(lambda a, b, c, d: a & b)  # 40 of the 160 rows


def tidied(case, *rules, default=NO, max_rules=9, min_rows=1, may_relabel=False):
    state = case.new_state(Plan(rules, default))
    tidy(case.objective, case.pool, state, Terms(max_rules, min_rows, may_relabel), True)
    return state.plan()


def extended(case, rules, candidates, max_rules=9, may_replace=False):
    state = case.state(Plan(tuple(rules), NO))
    extend(case.objective, case.pool, state, case.candidates(candidates), max_rules, may_replace)
    return state.plan()


def varied(case, *rules, max_tests=MAX_TESTS):
    state = case.state(Plan(rules, NO))
    return [
        as_rule(rule) for rule in variations(case.objective, case.pool, state, Bench.of(case.pool), max_tests)
    ]


def test_an_exception_is_inserted_above_its_rule():
    case = truth_table(lambda a, b, c, d: a & ~(b & c))
    plan = extended(case, [((A,), YES)], [((B, C), NO), ((D,), YES)])
    assert plan == Plan((((B, C), NO), ((A,), YES)), NO, loss=0, squared_loss=0, cost=3)


def test_the_best_candidate_goes_in_first():
    assert extended(BOTH, [], [((A, B, C), YES), ((A, B), YES)]).rules == (((A, B), YES),)


def test_a_candidate_must_save_more_than_its_price():
    for price, size in [(19.9, 1), (20, 0)]:  # two tests mend 40 rows
        case = truth_table(lambda a, b, c, d: a & b, price=price)
        assert len(extended(case, [], [((A, B), YES)]).rules) == size


def test_a_rule_is_replaced_in_a_full_list():
    narrow, right = ((A, B, C), YES), ((A, B), YES)
    assert extended(BOTH, [narrow], [right], max_rules=1).rules == (narrow,)
    assert extended(BOTH, [narrow], [right], max_rules=1, may_replace=True).rules == (right,)


def test_a_rule_that_does_not_pay_is_dropped():
    assert tidied(BOTH, ((A, B), YES), ((C,), NO)).rules == (((A, B), YES),)


def test_rules_past_the_limits_are_dropped():
    case = truth_table(lambda a, b, c, d: a | b)
    rules = ((A,), YES), ((B,), YES)
    assert tidied(case, *rules).rules == rules
    assert len(tidied(case, *rules, max_rules=1).rules) == 1
    assert tidied(case, *rules, min_rows=41).rules == rules[:1]


def test_a_test_that_does_not_pay_is_dropped():
    assert tidied(BOTH, ((A, C, B), YES)).rules == (((A, B), YES),)


def test_a_failing_rule_is_saved_by_dropping_a_test():
    case = truth_table(lambda a, b, c, d: a & b, price=8)  # three tests cost 24 and mend 20 rows
    assert tidied(case, ((A, C, B), YES)).rules == (((A, B), YES),)


def test_a_required_test_stays():
    state, pool = BOTH.new_state(Plan((((A, C, B), YES),), NO)), BOTH.pool
    pool.tests["required"][C] = True
    tidy(BOTH.objective, pool, state, Terms(9, 1, False), True)
    assert state.plan().rules == (((A, C, B), YES),)


def test_the_default_is_relabelled():
    case = truth_table(lambda a, b, c, d: 2 * a)
    assert tidied(case, ((A,), 2), default=1).loss == 80
    assert tidied(case, ((A,), 2), default=1, may_relabel=True) == Plan((((A,), 2),), 0, cost=1)


def test_a_test_is_added():
    assert ((A, B), YES) in varied(BOTH, ((A,), YES))
    assert ((A, B), YES) not in varied(BOTH, ((A,), YES), max_tests=1)


def test_a_test_is_exchanged():
    assert ((A, B), YES) in varied(BOTH, ((A, C), YES), max_tests=2)
