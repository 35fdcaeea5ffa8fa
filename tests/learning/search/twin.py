"""The compact objective in plain NumPy, with nothing kept from one list to the next, and cases to try it on.

A list is a Plan: rules, each its tests and its outcome, and a default.
"""

from dataclasses import dataclass

import numpy as np

from rulekit.learning.search.compact.state import State, refresh, update_cover
from rulekit.learning.search.covers import Candidates
from rulekit.learning.search.lists import RULE, Plan
from rulekit.learning.search.objective import Errors
from rulekit.learning.search.pool import TEST, Pool
from rulekit.model.scoring import pack
from rulekit.tree.features import Encoded


@dataclass
class Case:
    passes: np.ndarray  # bool, per test and row
    slots: np.ndarray
    doubts: np.ndarray
    classes: np.ndarray
    weights: np.ndarray
    losses: np.ndarray
    price: float

    # The twin.

    def positions(self, plan):
        covers = [self.passes[list(tests)].all(0) for tests, _ in plan.rules]
        return np.argmax([*covers, np.ones(len(self.classes), bool)], axis=0)

    def row_losses(self, plan):
        outcomes = np.array([outcome for _, outcome in plan.rules] + [plan.default])
        return self.weights * self.losses[self.classes, outcomes[self.positions(plan)]]

    def cost(self, plan):
        return sum(
            len(set(self.slots[list(tests)])) + self.doubts[list(tests)].sum() for tests, _ in plan.rules
        )

    def total(self, plan):
        return self.row_losses(plan).sum() + self.price * self.cost(plan)

    def saving(self, before, after):
        return self.total(before) - self.total(after)

    # The same case as the kernels take it.

    @property
    def objective(self):
        return Errors.of(self.losses, self.weights, self.price)

    @property
    def pool(self):
        tests = np.zeros(len(self.slots), TEST)
        tests["slot"] = self.slots
        return Pool(tests, self.doubts, np.array([pack(rows) for rows in self.passes]))

    def new_state(self, plan):
        n_classes = len(self.losses)
        data = Encoded((), np.empty((0, len(self.classes)), np.int32), self.classes, n_classes, self.weights)
        return State.of(plan, 40, data, np.array([pack(self.classes == c) for c in range(n_classes)]))

    def state(self, plan):
        """With the rules applied, and no move made."""
        state, pool = self.new_state(plan), self.pool
        for number in state.order[: len(plan.rules)]:
            update_cover(pool, state, number)
        refresh(self.objective, state)
        return state

    def candidates(self, rules):
        records = np.zeros(len(rules), RULE)
        for record, (tests, outcome) in zip(records, rules, strict=True):
            record.tests[: len(tests)] = tests
            record.length, record.outcome = len(tests), outcome
        return Candidates.of(records, self.pool, pack(np.ones(len(self.classes), bool)))


def as_rule(record):
    return tuple(record.tests[: record.length].tolist()), int(record.outcome)


def inserted(plan, rule, position):
    return Plan((*plan.rules[:position], rule, *plan.rules[position:]), plan.default)


def without_rule(plan, position):
    return Plan((*plan.rules[:position], *plan.rules[position + 1 :]), plan.default)


def with_rule(plan, position, rule):
    return inserted(without_rule(plan, position), rule, position)


def without_test(plan, position, at):
    tests, outcome = plan.rules[position]
    return with_rule(plan, position, ((*tests[:at], *tests[at + 1 :]), outcome))


def relabelled(plan, position, outcome):
    if position == len(plan.rules):
        return Plan(plan.rules, outcome)
    return with_rule(plan, position, (plan.rules[position][0], outcome))


def random_rule(rng, n_tests, n_classes):
    return tuple(rng.choice(n_tests, rng.integers(1, 4), replace=False).tolist()), int(
        rng.integers(n_classes)
    )


def random_case(seed, costs=False):
    """A case, a list that partly fits it, and some candidates. Odd seeds have row weights."""
    rng = np.random.default_rng(seed)
    rows, n_tests, n_classes = int(rng.integers(70, 200)), 8, int(rng.integers(2, 5))
    case = Case(
        passes=rng.random((n_tests, rows)) < rng.uniform(0.3, 0.7, (n_tests, 1)),
        slots=rng.integers(0, 6, n_tests),
        doubts=rng.random(n_tests),
        classes=np.zeros(rows, np.int32),
        weights=rng.uniform(0.2, 2, rows) if seed % 2 else np.ones(rows),
        losses=(1 - np.eye(n_classes)) * (rng.uniform(0.3, 3, (n_classes, n_classes)) if costs else 1),
        price=rng.uniform(0.2, 1.5),
    )
    truth = [random_rule(rng, n_tests, n_classes) for _ in range(4)]
    others = [random_rule(rng, n_tests, n_classes) for _ in range(6)]
    labels = np.array([outcome for _, outcome in truth] + [0])[case.positions(Plan(tuple(truth), 0))]
    case.classes[:] = np.where(rng.random(rows) < 0.15, rng.integers(0, n_classes, rows), labels)
    plan = Plan((others[0], truth[1], others[1], truth[3]), int(rng.integers(n_classes)))
    return case, plan, truth + others[2:]


def truth_table(label, n_tests=4, copies=10, price=1.0):
    """Every combination of some independent tests, with the class that `label` gives it. Each test costs 1."""
    passes = np.tile((np.arange(2**n_tests) >> np.arange(n_tests)[:, None]) & 1, copies).astype(bool)
    classes = np.asarray(label(*passes), np.int32)
    losses = 1 - np.eye(max(classes.max() + 1, 2))
    return Case(passes, np.arange(n_tests), np.zeros(n_tests), classes, np.ones(len(classes)), losses, price)
