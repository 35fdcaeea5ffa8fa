"""An ordered list under search, and what it does to each row.

A move edits the list and marks the rows that it may affect. `refresh` then decides those rows again.
"""

from typing import Any, NamedTuple

import numpy as np

from rulekit.learning.search.bits import ONE, intersect, lowest
from rulekit.learning.search.lists import RULE, Plan
from rulekit.learning.search.objective import Errors, cost_of, loss_of, weights_of
from rulekit.learning.search.pool import Pool
from rulekit.tree.features import Encoded
from rulekit.tree.jit import inner, record

DEFAULT = 0  # the default's rule number

ROW = record(
    loss="f8",
    fallback="f8",  # its loss if its rule were gone
    weight="f8",
    actual="i4",  # its class
    rule="i4",  # the number of the rule that decides it
)
FIGURES = record(
    cost="f8",
    worth="f8",  # how much the loss would rise if the rule were gone
    saved="f8",  # while a candidate is weighed: the loss that it saves by taking rows from this rule
    rescued="f8",  # and the part of this rule's worth that lies in those rows
    rows="i8",  # how many it decides
    position="i8",
)
LISTED = record(count="i8")


class Scratch(NamedTuple):
    """Sets of rows that a function may overwrite, since only kernels can allocate."""

    cover: np.ndarray
    near: np.ndarray
    undecided: np.ndarray
    unbacked: np.ndarray
    open_words: np.ndarray  # not a set, but the numbers of some words


class State(NamedTuple):
    """A rule keeps its number as the list changes. Its position is its place in `order`."""

    listed: Any  # LISTED: the number of rules, which is also the default's position
    order: np.ndarray  # rule numbers: the list, then the default, then those that are free

    # By rule number.
    rules: np.ndarray  # RULE
    figures: np.ndarray  # FIGURES
    covers: np.ndarray  # the rows that it would decide if it came first; none for a free number
    tallies: np.ndarray  # per class, the weight that it decides

    rows: np.ndarray  # ROW

    # Sets of rows.
    actual: np.ndarray  # per class, the rows that have it
    predicted: np.ndarray  # per class, the rows that get it
    critical: np.ndarray  # those whose outcome would change if their rule were gone
    safe: np.ndarray  # those that the default decides rightly
    changed: np.ndarray  # those that wait for `refresh`

    scratch: Scratch

    @classmethod
    def of(cls, plan: Plan, capacity: int, data: Encoded, class_rows: np.ndarray) -> "State":
        """Every row starts with the default, until the first `tidy` applies the rules."""
        n_rules, places = len(plan.rules), capacity + 2
        listed = np.array([(n_rules,)], LISTED)[0]
        order = np.arange(places)
        order[: n_rules + 1] = [*range(1, n_rules + 1), DEFAULT]
        rules = np.zeros(places, RULE)
        tests, lengths, outcomes = rules["tests"], rules["length"], rules["outcome"]
        outcomes[DEFAULT] = plan.default
        for number, (own, outcome) in enumerate(plan.rules, 1):
            tests[number, : len(own)] = own
            lengths[number], outcomes[number] = len(own), outcome

        everyone = np.bitwise_or.reduce(class_rows)
        rows = np.zeros(len(data), ROW)
        rows["weight"], rows["actual"] = weights_of(data), data.classes
        figures = np.zeros(places, FIGURES)
        figures["rows"][DEFAULT] = len(data)
        covers = np.zeros((places, len(everyone)), np.uint64)
        covers[DEFAULT] = everyone
        tallies = np.zeros((places, data.n_classes))
        tallies[DEFAULT] = data.class_weights()

        def no_rows() -> np.ndarray:
            return np.zeros(len(everyone), np.uint64)

        return cls(
            listed,
            order,
            rules,
            figures,
            covers,
            tallies,
            rows,
            actual=class_rows,
            predicted=np.zeros_like(class_rows),
            critical=no_rows(),
            safe=no_rows(),
            changed=everyone,
            scratch=Scratch(no_rows(), no_rows(), no_rows(), no_rows(), np.empty(len(everyone), np.int64)),
        )

    def plan(self) -> Plan:
        numbers = self.order[: self.listed.count]
        fields = (self.rules[field][numbers].tolist() for field in ("tests", "length", "outcome"))
        losses = self.rows["loss"]
        return Plan(
            tuple((tuple(tests[:length]), outcome) for tests, length, outcome in zip(*fields, strict=True)),
            default=int(self.rules["outcome"][DEFAULT]),
            loss=float(losses.sum()),
            squared_loss=float(np.square(losses).sum()),
            cost=float(self.figures["cost"][numbers].sum()),
        )


@inner
def update_cover(pool: Pool, state: State, number: int) -> None:
    """Bring a rule's cover and cost up to date with its tests."""
    rule, cover, new = state.rules[number], state.covers[number], state.scratch.cover
    intersect(pool.passes, rule.tests[: rule.length], state.covers[DEFAULT], new)
    for w in range(len(cover)):
        state.changed[w] |= new[w] ^ cover[w]
        cover[w] = new[w]
    state.figures[number].cost = cost_of(pool, rule)


@inner
def drop_rule(state: State, position: int) -> None:
    number = state.order[position]
    cover = state.covers[number]
    for w in range(len(cover)):
        state.changed[w] |= cover[w]
        cover[w] = 0
    for at in range(position, state.listed.count):
        state.order[at] = state.order[at + 1]
    state.order[state.listed.count] = number
    state.listed.count -= 1


@inner
def refresh(objective: Errors, state: State) -> None:
    """Decide the changed rows again.

    Going down the list, a row is undecided until a rule covers it. It is then unbacked until a second rule covers
    it, which gives its fallback. Only the words that still hold such rows are open.
    """
    undecided, unbacked, open_words = (
        state.scratch.undecided,
        state.scratch.unbacked,
        state.scratch.open_words,
    )
    n_open = 0
    for w in range(len(state.changed)):
        changed = state.changed[w]
        if changed:
            undecided[w], unbacked[w] = changed, 0
            state.critical[w] &= ~changed
            state.safe[w] &= ~changed
            for c in range(len(state.predicted)):
                state.predicted[c, w] &= ~changed
            state.changed[w] = 0
            open_words[n_open] = w
            n_open += 1

    figures = state.figures
    for position in range(state.listed.count + 1):
        number = state.order[position]
        figures[number].position = position
        cover, outcome = state.covers[number], state.rules[number].outcome
        predicted, still_open = state.predicted[outcome], 0
        for i in range(n_open):
            w = open_words[i]
            if cover[w] & (undecided[w] | unbacked[w]):
                decided = cover[w] & undecided[w]
                differing = cover[w] & unbacked[w] & ~predicted[w]
                undecided[w] &= ~decided
                unbacked[w] = (unbacked[w] & ~cover[w]) | decided
                predicted[w] |= decided
                state.critical[w] |= differing
                if number == DEFAULT:
                    state.safe[w] |= decided & state.actual[outcome, w]
                while decided:
                    row = state.rows[64 * w + lowest(decided)]
                    figures[row.rule].worth -= row.fallback - row.loss
                    if row.rule != number:
                        _hand_over(row, number, figures, state.tallies)
                    row.loss = loss_of(objective, row.weight, row.actual, outcome)
                    row.fallback = row.loss
                    decided &= decided - ONE
                while differing:
                    row = state.rows[64 * w + lowest(differing)]
                    row.fallback = loss_of(objective, row.weight, row.actual, outcome)
                    figures[row.rule].worth += row.fallback - row.loss
                    differing &= differing - ONE
            open_words[still_open] = w
            still_open += (undecided[w] | unbacked[w]) != 0
        n_open = still_open


@inner
def _hand_over(row: Any, number: int, figures: np.ndarray, tallies: np.ndarray) -> None:
    """Count a row with another rule."""
    figures[row.rule].rows -= 1
    figures[number].rows += 1
    tallies[row.rule, row.actual] -= row.weight
    tallies[number, row.actual] += row.weight
    row.rule = number
