"""All that a search needs of a table and its tree, whatever the objective."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import log
from typing import Any, NamedTuple

import numpy as np

from rulekit.learning.search.rates.axes import Axis, Grid, Order, axis_of
from rulekit.learning.search.rates.objective import SUMS
from rulekit.learning.search.rates.pool import CACHED_RULES, Pool, Tests
from rulekit.learning.search.rates.sample import Sample
from rulekit.learning.search.rates.scan import add_rows
from rulekit.learning.search.rates.screen import explains_residuals, screen
from rulekit.learning.search.rates.teacher import Teacher, teach
from rulekit.model.information import entropy
from rulekit.tree.nodes import Nodes

SCREENED_AXES = 64  # of a wider table, those that gained most in the tree
SEARCHED_AXES = 20
PATH_SPLITS = 24  # the tree's largest splits, whose paths are the first candidates
SURE_SPLITS = 48
MAX_TESTS = 8
TEACHING_ROWS = 20  # so few rows are described as they are
SMALL_TRUST = 0.5  # in any other small table, the teacher and the classes count alike


class Controls(NamedTuple):
    """What the user asked of the list."""

    simplicity: float
    min_rows: float
    max_rules: int | None
    max_tests: int
    required: str | None  # the column that every rule must test
    orders: Mapping[str, Order]
    steps: Mapping[str, Any]
    threshold: str


@dataclass(frozen=True)
class Problem:
    sample: Sample
    controls: Controls
    pool: Pool
    all_axes: list[Axis]
    axes: list[Axis]  # those that a rule may test
    grid: Grid | None  # of those axes, if there are any
    candidates: list[Tests]  # from the tree's paths
    sums: np.ndarray  # per row, what the objective adds up
    chances: np.ndarray  # per row, the teacher's
    information: float  # the nats that the teacher explains
    noise: float  # the nats that it leaves
    trust: float  # from 0 to 1, the part that a row's own class has in what is expected of it

    @cached_property
    def histogram(self) -> Callable[[Tests], np.ndarray]:
        """Per bin, the sums of the rows that match a rule."""
        grid, pool, sums = self.grid, self.pool, self.sums

        @lru_cache(CACHED_RULES)
        def of(rule: Tests) -> np.ndarray:
            assert grid is not None
            add_rows(histogram := np.zeros((grid.n_bins, 1, SUMS)), grid, sums, pool.rows(rule))
            return histogram

        return of


def problem_of(sample: Sample, tree: Nodes, controls: Controls, given: Sequence[str] = ()) -> Problem:
    """`given` names the columns that the rules to start from test."""
    reached = np.concatenate([np.empty(0, np.intp), *tree.levels()])
    sizes = tree.weights[tree.splits["node"][reached]].sum(1).round(6)
    by_size = reached[np.argsort(-sizes, kind="stable")]
    bits = np.round((tree.splits["gain"] - tree.splits["penalty"])[reached] * sizes, 6)
    gained = np.bincount(tree.splits["feature"][reached], bits + 1, len(sample.source.rows.features))
    axes = all_axes = _axes(sample, tree, reached[np.argsort(-bits, kind="stable")], gained, controls)

    pool, positive = Pool(sample), sample.positive.astype(np.float64)
    teacher, sure = Teacher(positive, np.empty(0)), reached[:0]
    if not len(reached):
        axes = []
    elif sample.is_small:
        teacher = teach(Grid.of(axes), sample, [])
    else:
        screening = screen(all_axes, sample, tree)
        wanted = [*given, controls.required] if screening.admitted else given
        axes = [axis for axis in all_axes if axis in screening.admitted or axis.feature.column.name in wanted]
        sure = screening.splits
        if axes:
            largest = tree.with_ancestors(by_size[np.isin(by_size, sure)][:SURE_SPLITS])
            paths = [pool.rows(tuple(sorted(set(p)))) for p in pool.paths(tree, largest, axes).values()]
            teacher = teach(Grid.of(axes), sample, paths)
            wider = [
                axis
                for axis in all_axes
                if axis in axes or explains_residuals(axis, sample, teacher.chances, screening.bar)
            ]
            if len(wider) > len(axes):
                axes, teacher = wider, teach(Grid.of(wider), sample, paths)

    chances, importance = teacher
    total = sample.weights.sum() * entropy((sample.rate, 1 - sample.rate)) * log(2)
    likelihoods = np.where(sample.positive, chances, 1 - chances).clip(1e-12)
    noise = min(-float((sample.weights * np.log(likelihoods)).sum()), total)
    # With more than two classes, the tree's gain is not about the positive one.
    sure_bits = float(bits[np.isin(reached, sure)].sum()) if np.count_nonzero(tree.weights[0]) == 2 else 0.0
    trust = _trust(
        sample, total, total - noise, sure_bits * log(2) * sample.weights.sum() / tree.weights[0].sum()
    )
    expected = trust * positive + (1 - trust) * chances
    sums = np.stack(
        [sample.weights, sample.weights * expected, sample.weights * positive, sample.stands_for], 1
    )

    axes = _searched(axes, importance, gained, trust, controls)
    paths_to = pool.paths(tree, tree.with_ancestors(by_size[:PATH_SPLITS]), axes) if axes else {}
    ends = (path[-length:] for path in paths_to.values() for length in (2, controls.max_tests))
    candidates = list(dict.fromkeys(tuple(sorted(set(end[-controls.max_tests :]))) for end in ends))
    grid = Grid.of(axes) if axes else None
    return Problem(
        sample, controls, pool, all_axes, axes, grid, candidates, sums, chances, total - noise, noise, trust
    )


def _trust(sample: Sample, total: float, taught: float, found: float) -> float:
    """How far to go by the rows' own classes. Of the `total` nats, the teacher and the tree explain these.

    Classes that are nearly certain hold little noise, and details that the teacher has smoothed away. They are also
    all there is to go by for a pattern that the tree has found and the teacher has not.
    """
    if sample.is_small:
        return min(max(TEACHING_ROWS / len(sample), SMALL_TRUST), 1.0)
    missed = 1 - (taught / found) ** 2 if found > taught else 0.0
    return round(max((taught / total) ** 2, missed), 6)


def _axes(
    sample: Sample, tree: Nodes, splits: np.ndarray, gained: np.ndarray, controls: Controls
) -> list[Axis]:
    """`splits` are strongest first, and `gained` has what each feature gained in them."""
    features, tested, axes = sample.source.rows.features, tree.splits["feature"][splits], []
    first = np.array([feature.column.name == controls.required for feature in features], bool)
    for number in np.sort(np.lexsort((-gained, ~first))[:SCREENED_AXES]).tolist():
        name = features[number].column.name
        order, step = controls.orders.get(name, Order.BOTH), controls.steps.get(name)
        axes.append(axis_of(sample, tree, number, splits[tested == number], order, step))
    return axes


def _searched(
    axes: list[Axis],
    importance: np.ndarray,
    gained: np.ndarray,
    trust: float,
    controls: Controls,
) -> list[Axis]:
    """The most important of those that the tree splits on, so that every condition has a split to cite."""
    merits = {}
    for axis, own in zip(axes, importance.tolist(), strict=False):
        merit = own + trust * gained[axis.number]
        if axis.feature.column.name == controls.required:
            merit = np.inf
        if gained[axis.number] and merit:
            merits[axis] = round(merit, 6)
    best = sorted(merits, key=lambda axis: -merits[axis])[: round(SEARCHED_AXES * (1 + trust))]
    return [axis for axis in axes if axis in best]
