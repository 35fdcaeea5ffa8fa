"""Ordered lists of rules, drawn from one tree and fitted to one set of rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulekit.learning.search.branches import in_tree_order, rows_of, tests_of
from rulekit.learning.search.candidates import MAX_TESTS, Candidates, shorten
from rulekit.learning.search.extend import Covered, extend
from rulekit.learning.search.state import DEFAULT, State
from rulekit.learning.search.tidy import tidy
from rulekit.learning.search.vary import vary
from rulekit.model.scoring import first_cover, pack
from rulekit.tree.counts import UNIT_WEIGHTS
from rulekit.tree.criteria import SLACK
from rulekit.tree.features import Encoded
from rulekit.tree.nodes import Nodes
from rulekit.tree.outline import labels_of
from rulekit.tree.search import PRESENCE

MAX_RULES = 2000
MAX_CANDIDATES = 200_000
VARIED_TESTS = 512  # the best founded tests, which a rule may take up from anywhere in the tree
THIN_SUPPORT = 40  # a test costs 1 more if its split was measured on this many times the price in rows
CLUSTERED_ROWS = 4096  # from here, rows are put in tree order, so that a rule's rows fill few words


class Effort(NamedTuple):
    reach: float  # how far paths are shortened
    schedule: tuple[float, ...]  # times the price: broad rules first, then too many, then the best of those
    vary_from: int  # the step from which the rules' tests are varied too
    rounds: int
    defaults: int  # how many of two classes are tried as the default


THOROUGH = Effort(2 / 3, (8, 3, 1.5, 0.35, 0.6, 1), vary_from=3, rounds=3, defaults=2)
QUICK = Effort(0.2, (4, 1.5, 1), vary_from=2, rounds=1, defaults=1)


def effort_for(rows: int) -> Effort:
    """More rows make each move dearer, and leave less to gain from a longer search."""
    return THOROUGH if rows < 12_000 else QUICK._replace(rounds=2) if rows < 40_000 else QUICK


class Constraints(NamedTuple):
    losses: np.ndarray  # [actual][predicted]
    effort: Effort
    min_rows: int
    max_tests: int
    locked: bool  # every rule tests the root's column
    default: int | None = None  # if given, it stays, and so does every rule's outcome


class Plan(NamedTuple):
    """A list in terms of tests and class numbers."""

    rules: tuple[tuple[tuple[int, ...], int], ...]
    default: int
    loss: float = 0.0
    squared_loss: float = 0.0
    cost: float = 0.0

    def total(self, price: float) -> float:
        return round(self.loss + price * self.cost, 6)

    @property
    def tests(self) -> list[int]:
        return sorted({test for picked, _ in self.rules for test in picked})


class Lists:
    def __init__(self, tree: Nodes, data: Encoded, limits: Constraints) -> None:
        if len(data) >= CLUSTERED_ROWS:
            data = data.take(in_tree_order(tree, data))
        self.tree, self.data, self.limits = tree, data, limits
        self.tests, paths = tests_of(tree, data, limits.locked)
        self.by_word = np.ascontiguousarray(self.tests.passes[:VARIED_TESTS].T)
        self.class_rows = np.array([pack(data.classes == c) for c in range(data.n_classes)])
        self.capacity = min(MAX_RULES, 2 * len(paths.nodes))
        ranked = np.argsort(data.class_weights() @ limits.losses, kind="stable").tolist()
        tried = limits.effort.defaults if np.count_nonzero(tree.weights[0]) == 2 else 1
        self.defaults: list[int] = ranked[:tried] if limits.default is None else [limits.default]

        labels = labels_of(tree.weights[paths.nodes], limits.losses)
        found = Candidates.room_for(min(MAX_CANDIDATES, MAX_TESTS * len(labels)))
        seen = np.zeros(2 * len(found.lengths), np.uint64)
        work = np.zeros((4, self.class_rows.shape[1]), np.uint64)
        work[0] = self.everyone = np.bitwise_or.reduce(self.class_rows)
        stakes = limits.losses.sum(1)[data.classes] * (1.0 if data.weights is None else data.weights)
        weights = UNIT_WEIGHTS if np.ptp(stakes) < SLACK else stakes / stakes.mean()
        size = shorten(
            self.tests, paths, labels, self.class_rows, weights, found, seen, work, limits.effort.reach
        )
        self.candidates = Covered.of(found.first(size), self.tests, self.everyone)

    def rows_of(self, data: Encoded, picked: Sequence[int]) -> dict[int, np.ndarray]:
        passes, _ = rows_of(self.tree, self.tests.splits[picked], self.tests.branches[picked], data)
        return dict(zip(picked, passes, strict=True))

    def positions(self, plan: Plan, data: Encoded) -> np.ndarray:
        """The position of the rule that decides each row."""
        passes = self.rows_of(data, plan.tests)
        covers = (np.bitwise_and.reduce([passes[test] for test in picked]) for picked, _ in plan.rules)
        return first_cover(covers, len(plan.rules), len(data))

    def row_losses(self, plan: Plan, data: Encoded) -> np.ndarray:
        outcomes = np.array([outcome for _, outcome in plan.rules] + [plan.default])
        losses = self.limits.losses[data.classes, outcomes[self.positions(plan, data)]]
        return losses if data.weights is None else losses * data.weights

    def negations(self, plan: Plan) -> int:
        """How many tests say `is not missing`. Of two equal lists, the one with fewer reads better."""
        kinds = self.tree.splits["kind"][self.tests.splits[plan.tests]]
        return int(np.count_nonzero((kinds == PRESENCE) & (self.tests.branches[plan.tests] == 0)))

    def improve(
        self, plan: Plan, prices: Sequence[float], vary_from: int, max_rules: int = MAX_RULES
    ) -> Plan:
        """Search from a plan at each price in turn, also varying the rules' tests from step `vary_from` on."""
        data, limits = self.data, self.limits
        support = self.tests.support * len(data) / self.tree.weights[0].sum()
        tests = self.tests._replace(doubts=self.tests.doubts + THIN_SUPPORT * prices[-1] / support)
        weights = np.ones(len(data)) if data.weights is None else data.weights
        state = State.of(
            plan.rules, plan.default, self.capacity, data.classes, weights, self.class_rows, limits.losses
        )
        capped, max_rules = max_rules < MAX_RULES, min(max_rules, self.capacity)
        room = Candidates.room_for(self.capacity * (MAX_TESTS + 1))  # for a variation of every test and rule
        for step, price in enumerate(prices):
            # While the price is high the list is too short to judge its default by.
            terms = (price, max_rules, limits.min_rows, limits.default is None and price < 2 * prices[-1])
            tidy(tests, state, *terms, step == 0)
            for _ in range(limits.effort.rounds):
                moves = extend(tests, state, self.candidates, price, max_rules, capped)
                if moves:
                    tidy(tests, state, *terms, False)
                for _ in range(limits.effort.rounds if step >= vary_from else 0):
                    found = room.first(vary(tests, self.by_word, state, price, limits.max_tests, room))
                    covered = Covered.of(found, tests, self.everyone)
                    if not extend(tests, state, covered, price, max_rules, True):
                        break
                    tidy(tests, state, *terms, False)
                    moves += 1
                if not moves:
                    break
        numbers, (picked, lengths, outcomes) = state.order[: state.size[0]], state.rules
        listed = zip(
            picked[numbers].tolist(), lengths[numbers].tolist(), outcomes[numbers].tolist(), strict=True
        )
        rules = tuple((tuple(own[:length]), outcome) for own, length, outcome in listed)
        loss, cost = state.rows["loss"], state.figures["cost"][numbers]
        return Plan(
            rules, int(outcomes[DEFAULT]), float(loss.sum()), float(np.square(loss).sum()), float(cost.sum())
        )
