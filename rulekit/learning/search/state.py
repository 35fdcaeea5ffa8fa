"""An ordered list under search, and what it does to each row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rulekit.learning.search.bits import ONE, intersect, lowest
from rulekit.learning.search.branches import Tests, cost_of
from rulekit.learning.search.candidates import Candidates
from rulekit.tree.jit import inner

DEFAULT = 0  # the default's rule number
# Sets of rows in `State.sets`. The last four are scratch.
CRITICAL, SAFE, CHANGED, COVER, NEAR, SCOPE, STAKE = range(7)

ROW = np.dtype(
    [("loss", "f8"), ("fallback", "f8"), ("weight", "f8"), ("actual", "i4"), ("rule", "i4")], align=True
)
RULE = np.dtype(
    [(name, "f8") for name in ("cost", "worth", "saved", "rescued")] + [("rows", "i8"), ("position", "i8")],
    align=True,
)


class State(NamedTuple):
    """Rules keep their numbers as the list changes. `order` holds the list, then the default, then free numbers.

    A row's fallback is its loss if its rule were gone, and a rule's worth is the loss that it saves so.
    CRITICAL holds the rows whose outcome would then change; SAFE those that the default decides rightly.
    """

    size: np.ndarray
    order: np.ndarray
    rules: Candidates
    figures: np.ndarray  # RULE; saved and rescued are scratch
    covers: np.ndarray  # per rule, the rows that it would decide if it came first
    tallies: np.ndarray  # per rule and class, the weight that it decides
    rows: np.ndarray  # ROW
    predicted: np.ndarray  # per class, the rows that get it
    class_rows: np.ndarray
    sets: np.ndarray
    words: np.ndarray  # scratch
    losses: np.ndarray  # [actual][predicted]
    most: float  # the most that a row loses by a mistake
    least: float

    @classmethod
    def of(
        cls,
        listed: Sequence[tuple[Sequence[int], int]],
        default: int,
        capacity: int,
        classes: np.ndarray,
        weights: np.ndarray,
        class_rows: np.ndarray,
        losses: np.ndarray,
    ) -> "State":
        """Every row starts with the default, until `tidy` applies the rules."""
        places, (n_classes, n_words) = capacity + 2, class_rows.shape
        rules = Candidates.room_for(places)
        for number, (tests, outcome) in enumerate((((), default), *listed)):
            rules.tests[number, : len(tests)], rules.lengths[number], rules.outcomes[number] = (
                tests,
                len(tests),
                outcome,
            )
        order = np.arange(places)
        order[: len(listed) + 1] = [*range(1, len(listed) + 1), DEFAULT]
        rows, figures = np.zeros(len(classes), ROW), np.zeros(places, RULE)
        rows["weight"], rows["actual"] = weights, classes
        covers, tallies = np.empty((places, n_words), np.uint64), np.zeros((places, n_classes))
        covers[DEFAULT] = np.bitwise_or.reduce(class_rows)
        figures["rows"][DEFAULT], tallies[DEFAULT] = len(rows), np.bincount(classes, weights, n_classes)
        mistakes = losses[~np.eye(n_classes, dtype=bool)]
        return cls(
            np.array([len(listed)]),
            order,
            rules,
            figures,
            covers,
            tallies,
            rows,
            np.zeros_like(class_rows),
            class_rows,
            np.zeros((STAKE + 1, n_words), np.uint64),
            np.empty(n_words, np.int64),
            losses,
            weights.max() * mistakes.max(),
            weights.min() * mistakes.min(),
        )


@inner
def touch(state: State, rows: np.ndarray) -> None:
    """Mark rows for `refresh`."""
    changed = state.sets[CHANGED]
    for w in range(len(rows)):
        changed[w] |= rows[w]


@inner
def recover(tests: Tests, state: State, number: int, is_new: bool) -> None:
    """Bring a rule's cover and cost up to date with its tests."""
    cover, new, changed = state.covers[number], state.sets[COVER], state.sets[CHANGED]
    intersect(
        tests.passes, state.rules.tests[number, : state.rules.lengths[number]], state.covers[DEFAULT], new
    )
    for w in range(len(cover)):
        changed[w] |= new[w] if is_new else new[w] ^ cover[w]
        cover[w] = new[w]
    state.figures[number].cost = cost_of(tests, state.rules.tests[number, : state.rules.lengths[number]])


@inner
def remove(state: State, position: int) -> None:
    number = state.order[position]
    touch(state, state.covers[number])
    for at in range(position, state.size[0]):
        state.order[at] = state.order[at + 1]
    state.order[state.size[0]] = number
    state.size[0] -= 1


@inner
def insert(state: State, position: int) -> int:
    """Make room for a rule, and return its number."""
    state.size[0] += 1
    number = state.order[state.size[0]]
    for at in range(state.size[0], position, -1):
        state.order[at] = state.order[at - 1]
    state.order[position] = number
    return number


@inner
def refresh(state: State) -> None:
    """Decide the changed rows again."""
    changed, undecided, unbacked = state.sets[CHANGED], state.sets[SCOPE], state.sets[STAKE]
    critical, safe, figures, n_words = state.sets[CRITICAL], state.sets[SAFE], state.figures, 0
    for w in range(len(changed)):
        if changed[w]:
            undecided[w], unbacked[w], state.words[n_words] = changed[w], 0, w
            n_words += 1
            critical[w] &= ~changed[w]
            safe[w] &= ~changed[w]
            for c in range(len(state.predicted)):
                state.predicted[c, w] &= ~changed[w]
            changed[w] = 0
    for position in range(state.size[0] + 1):
        number = state.order[position]
        figures[number].position = position
        cover, outcome, remaining = state.covers[number], state.rules.outcomes[number], 0
        predicted = state.predicted[outcome]
        for i in range(n_words):
            w = state.words[i]
            if cover[w] & (undecided[w] | unbacked[w]):
                decided, differing = cover[w] & undecided[w], cover[w] & unbacked[w] & ~predicted[w]
                unbacked[w] = unbacked[w] & ~cover[w] | decided
                undecided[w] &= ~decided
                predicted[w] |= decided
                critical[w] |= differing
                if number == DEFAULT:
                    safe[w] |= decided & state.class_rows[outcome, w]
                while decided:
                    row = state.rows[64 * w + lowest(decided)]
                    figures[row.rule].worth -= row.fallback - row.loss
                    if row.rule != number:
                        figures[row.rule].rows -= 1
                        figures[number].rows += 1
                        state.tallies[row.rule, row.actual] -= row.weight
                        state.tallies[number, row.actual] += row.weight
                        row.rule = number
                    row.loss = row.weight * state.losses[row.actual, outcome]
                    row.fallback = row.loss
                    decided &= decided - ONE
                while differing:
                    row = state.rows[64 * w + lowest(differing)]
                    row.fallback = row.weight * state.losses[row.actual, outcome]
                    figures[row.rule].worth += row.fallback - row.loss
                    differing &= differing - ONE
            state.words[remaining] = w
            remaining += (undecided[w] | unbacked[w]) != 0
        n_words = remaining
