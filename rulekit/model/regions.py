"""Which rows a rule could match, whatever the data: rules that overlap, and rules that can never fire.

A column's possible values fall into a few cells that no test tells apart. One sample value stands for each
cell, so a test is a bit set of cells, and a rule is a bit set for each column that it tests.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from math import floor

import numpy as np

from rulekit.model.columns import Column, Vector
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import Rule, RuleSet
from rulekit.model.scoring import decide, holds, pack

Region = dict[str, int]

MAX_PAIRS = 2_000_000  # pairs of rules compared before all the rest are assumed to overlap
MAX_STEPS = 20_000  # whether several rules together cover another is NP-hard, so that search is bounded
_INT64 = np.iinfo(np.int64)


def _samples(column: Column, tests: Sequence[Predicate]) -> Vector:
    """A value from each cell. The last is missing."""
    if column.categories is not None:
        can_be_new = column.type != "boolean" or len(column.categories) < 2
        values = np.append(np.arange(len(column.categories) + can_be_new), -1)
    else:
        named = {v for test in tests for v in (test.values if test.threshold is None else [test.threshold])}
        points = [0, *column.special, *map(column.to_scalar, named)]
        # A whole-number column may hold fractions when it is scored, but floats cannot tell huge ones apart.
        if column.type == "number" or (column.type == "integer" and max(map(abs, points)) < 2**52):
            exact = np.array(points, float)
            values = np.concatenate([np.nextafter(exact, -np.inf), exact, np.nextafter(exact, np.inf)])
        else:
            near = (floor(point) + step for point in points for step in (-1, 0, 1))
            values = np.array([min(max(value, _INT64.min), _INT64.max) for value in near], np.int64)
        values = np.append(np.unique(values), 0)
    return Vector(column, values, np.arange(len(values)) == len(values) - 1)


class _Space:
    def __init__(self, ruleset: RuleSet) -> None:
        tests = defaultdict(list)
        for rule in ruleset.rules:
            for test in rule.conditions:
                tests[test.column].append(test)
        self.samples = {name: _samples(ruleset.by_name[name], found) for name, found in tests.items()}
        self.everything = {name: (1 << len(vector.values)) - 1 for name, vector in self.samples.items()}
        self._cells: dict[tuple, int] = {}
        self.regions = [self._region(rule) for rule in ruleset.rules]

    def _region(self, rule: Rule) -> Region:
        region: Region = {}
        for test in rule.conditions:
            key = test.key
            if key not in self._cells:
                passed = pack(holds(test, self.samples[test.column]))
                self._cells[key] = int.from_bytes(passed.tobytes(), "little")
            region[test.column] = region.get(test.column, -1) & self._cells[key]
        return region

    def corners(self, positions: Sequence[int]) -> dict[str, Vector]:
        """A row inside each of these rules' regions. Columns that a rule does not test are missing."""
        return {
            name: vector.take(
                np.array([self.regions[at].get(name, 0).bit_length() - 1 for at in positions], int)
            )
            for name, vector in self.samples.items()
        }

    def covering(self, position: int) -> list[int] | None:
        """Rules above that between them match every row of this one, if they do."""
        own = self.regions[position]
        above = [at for at in range(position) if _meet(self.regions[at], own)]
        for at in above:
            if not self._outside(own, self.regions[at]):
                return [at]
        used: set[int] = set()
        pending = [(own, 0)]
        for _ in range(MAX_STEPS):
            if not pending:
                return sorted(used)
            piece, start = pending.pop()
            hit = next((i for i in range(start, len(above)) if _meet(self.regions[above[i]], piece)), None)
            if hit is None:
                return None
            used.add(above[hit])
            pending += [(rest, hit + 1) for rest in self._outside(piece, self.regions[above[hit]])]
        return None

    def _outside(self, region: Region, other: Region) -> list[Region]:
        """The pieces of a region that another leaves uncovered."""
        pieces, inside = [], dict(region)
        for name, cells in other.items():
            own = inside.get(name, self.everything[name])
            if own & ~cells:
                pieces.append(inside | {name: own & ~cells})
            inside[name] = own & cells
        return pieces


def _meet(one: Region, other: Region) -> bool:
    return all(cells & other.get(name, -1) for name, cells in one.items()) and all(other.values())


def overlaps(ruleset: RuleSet, positions: Collection[int]) -> set[int]:
    """Of each pair of rules that one row could match, one of them at these positions: the later one."""
    if not positions:
        return set()
    if len(positions) * len(ruleset.rules) > MAX_PAIRS:
        return set(range(min(positions), len(ruleset.rules)))
    regions = _Space(ruleset).regions
    return {
        max(position, at)
        for position in positions
        for at, region in enumerate(regions)
        if at != position and _meet(regions[position], region)
    }


def never_firing(ruleset: RuleSet, positions: Sequence[int]) -> dict[str, tuple[str, ...]]:
    """The ids of the rules at these positions that no row can reach.

    Each comes with the rules above that take all its rows: none if its own conditions contradict each other.
    """
    if not positions:
        return {}
    space, rules = _Space(ruleset), ruleset.rules
    dead: dict[str, tuple[str, ...]] = {}
    # One row that a rule decides clears it, which spares most rules the search.
    deciders = decide(rules, space.corners(positions), len(positions))
    for position, decider in zip(positions, deciders, strict=True):
        if not all(space.regions[position].values()):
            dead[rules[position].id] = ()
        elif decider != position and (cover := space.covering(position)):
            dead[rules[position].id] = tuple(rules[at].id for at in cover)
    return dead
