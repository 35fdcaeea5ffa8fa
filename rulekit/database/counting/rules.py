"""What model/counts.py counts of a list of rules, from sums that an engine makes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulekit.database.counting.relation import MAX_SUMS, Relation
from rulekit.export.sql import Operand
from rulekit.model.columns import Column, Vector
from rulekit.model.counts import (
    Labelled,
    RowSets,
    RuleCounts,
    amounts_of,
    count_rules,
    coverages_of,
    divisions_of,
    effects_of,
)
from rulekit.model.figures import Coverage
from rulekit.model.ruleset import Condition, Rule
from rulekit.model.scoring import decide, pack

RULES_PER_QUERY = 250  # Spark plans a CASE of 1,000 rules, and runs out of memory on 5,000
# Up to here the rows are grouped by the tests that they pass, unless that makes too many groups.
FEW_TESTS = 24
MAX_PATTERNS = 200_000
RULES_PER_WORD = 30  # so that a word fits any engine's plain integer


def _all(tests: Sequence[str]) -> str:
    return " AND ".join(tests) or "1 = 1"


def _whole(sums: np.ndarray) -> np.ndarray:
    return np.rint(sums).astype(np.int64)


class _Patterns(NamedTuple):
    """The rows, grouped by their class and by which of some tests they pass."""

    flags: dict[tuple, Vector]  # by a test's key: 1 where a group passes it
    target: Vector
    sums: dict[str, np.ndarray]  # per group


@dataclass
class RuleCounter:
    relation: Relation  # with the class's code as y
    target: Column
    operands: Mapping[str, Operand]
    weight: str | None  # the SQL of a row's weight
    amounts: Mapping[str, str]  # the SQL of each, by name; NULL where it has no value
    _patterns: _Patterns | None = None

    def count(self, rules: Sequence[Rule], detail: bool, exclusive: bool) -> RuleCounts:
        if (patterns := self._patterns_for(rules)) is not None:
            return self._from_patterns(rules, patterns, detail)
        tests = [[self.operands[test.column].test(test) for test in rule.conditions] for rule in rules]
        # Of a rule's conditions: each beginning, and all but each one. Equal tests are summed once.
        beginnings = [[_all(own[:end]) for end in range(len(own) + 1)] for own in tests if detail]
        withouts = [[_all(own[:at] + own[at + 1 :]) for at in range(len(own))] for own in tests if detail]
        sums = self._values | {
            test: f"CASE WHEN {test} THEN 1 END" for own in beginnings + withouts for test in own
        }
        by_rule = self._by_batches if exclusive else self._by_rule
        found = dict(zip(sums, by_rule([_all(own) for own in tests], list(sums.values())), strict=True))
        counts = self._counts(found)
        if not detail or not rules:
            return counts
        for at, rule in enumerate(rules):
            # The rows that reach a rule are those that it or a later one decides.
            counts.divisions.append(
                divisions_of([_whole(found[test])[at:].sum(0) for test in beginnings[at]])
            )
            without = np.array([_whole(found[test])[at:].sum(0) for test in withouts[at]], np.int64)
            without, outcome = without.reshape(-1, counts.rows.shape[1]), self.target.codes[rule.outcome]
            counts.effects.append(effects_of(counts.rows[at], outcome, without.sum(1), without[:, outcome]))
        return counts._replace(coverages=self._coverages(rules, [_all(own) for own in tests]))

    @cached_property
    def _values(self) -> dict[str, str]:
        """What is summed for each rule and class."""
        values = {"rows": "1"} | ({} if self.weight is None else {"weight": self.weight})
        for name, amount in self.amounts.items():
            values |= {f"sum {name}": amount, f"count {name}": f"CASE WHEN {amount} IS NOT NULL THEN 1 END"}
        return values

    def _summed(self, values: Iterable[str]) -> str:
        double = self.relation.engine.dialect.number
        return ", ".join(double.format(x=f"SUM({self.relation.n} * ({value}))") for value in values)

    def _counts(self, found: Mapping[str, np.ndarray]) -> RuleCounts:
        """From each of `_values`, per rule and class."""
        amounts = [(name, found[f"sum {name}"], _whole(found[f"count {name}"])) for name in self.amounts]
        rows = _whole(found["rows"])
        return RuleCounts(rows, found.get("weight"), amounts_of(amounts, len(rows)), [], [], [])

    def _patterns_for(self, rules: Sequence[Rule]) -> _Patterns | None:
        """A search counts a short list again and again, with rules dropped or reordered. One query serves all."""
        tests = {test.key: test for rule in rules for test in rule.conditions}
        if self._patterns is not None and tests.keys() <= self._patterns.flags.keys():
            return self._patterns
        if len(tests) > FEW_TESTS:
            return None
        passes = (self.operands[test.column].test(test) for test in tests.values())
        word = " + ".join(f"CASE WHEN {test} THEN {1 << at} ELSE 0 END" for at, test in enumerate(passes))
        rows = self.relation.adding("pattern", word or "0").sql
        items = self._summed(self._values.values())
        found = self.relation.engine.frame(
            f"SELECT pattern, y, {items} FROM ({rows}) r GROUP BY pattern, y LIMIT {MAX_PATTERNS + 1}",
            len(self._values) + 2,
        ).sort_values([0, 1])
        if len(found) > MAX_PATTERNS:
            return None
        words = found[0].to_numpy(np.int64)
        self._patterns = _Patterns(
            {key: Vector(Column(str(at), "integer"), words >> at & 1, None) for at, key in enumerate(tests)},
            Vector(self.target, found[1].to_numpy(np.int64), None),
            {name: found[at].to_numpy(np.float64, na_value=0) for at, name in enumerate(self._values, 2)},
        )
        return self._patterns

    def _from_patterns(self, rules: Sequence[Rule], patterns: _Patterns, detail: bool) -> RuleCounts:
        def on_flags(rule: Rule) -> Rule:
            names = (patterns.flags[test.key].column.name for test in rule.conditions)
            return replace(rule, conditions=tuple(Condition(name, ">", 0) for name in names))

        rules, classes = list(map(on_flags, rules)), patterns.target.values
        vectors = {flag.column.name: flag for flag in patterns.flags.values()}
        cells = decide(rules, vectors, len(classes)), classes
        found = {}
        for name, sums in patterns.sums.items():
            found[name] = np.zeros((len(rules) + 1, len(self.target.categories or ())))
            np.add.at(found[name], cells, sums)
        counts = self._counts(found)
        if not detail:
            return counts
        detailed = count_rules(
            rules, Labelled(vectors, patterns.target, frequency=_whole(patterns.sums["rows"]))
        )
        return detailed._replace(weights=counts.weights, amounts=counts.amounts)

    def _by_rule(self, matches: Sequence[str], values: Sequence[str]) -> np.ndarray:
        """The sum of each value, per deciding rule (the default last) and class."""
        relation = self.relation
        arms = " ".join(f"WHEN {match} THEN {at}" for at, match in enumerate(matches))
        placed = relation.adding("decider", f"CASE {arms} ELSE {len(matches)} END" if arms else "0").sql
        sums = np.zeros((len(values), len(matches) + 1, len(self.target.categories or ())))
        for first in range(0, len(values), MAX_SUMS):
            own = values[first : first + MAX_SUMS]
            items = self._summed(own)
            found = relation.engine.frame(
                f"SELECT decider, y, {items} FROM ({placed}) r GROUP BY decider, y", len(own) + 2
            )
            positions, classes = found[0].to_numpy(np.int64), found[1].to_numpy(np.int64)
            sums[first : first + len(own), positions, classes] = (
                found.iloc[:, 2:].to_numpy(np.float64, na_value=0).T
            )
        return sums

    def _by_batches(self, matches: Sequence[str], values: Sequence[str]) -> np.ndarray:
        """The same for rules that exclude each other, which can be counted a few at a time."""
        firsts = range(0, max(len(matches), 1), RULES_PER_QUERY)
        first, *later = (self._by_rule(matches[at : at + RULES_PER_QUERY], values) for at in firsts)
        rest = first[:, -1:] - sum(batch[:, :-1].sum(1, keepdims=True) for batch in later)
        rest *= rest[0] > 0  # the first value counts rows; where there are none, drop what rounding left
        return np.concatenate([*(batch[:, :-1] for batch in (first, *later)), rest], axis=1)

    def _coverages(self, rules: Sequence[Rule], matches: Sequence[str]) -> list[Coverage]:
        """The rows are grouped by which rules they match, a bit for each."""
        bits = [
            f"CASE WHEN {match} THEN {1 << at % RULES_PER_WORD} ELSE 0 END"
            for at, match in enumerate(matches)
        ]
        words = [" + ".join(bits[at : at + RULES_PER_WORD]) for at in range(0, len(bits), RULES_PER_WORD)]
        keys, rows = self.relation.sums(["1 = 1"], [*words, "y"])
        sets = RowSets(keys[:, -1], len(self.target.categories or ()), rows[:, 0])
        places = (divmod(at, RULES_PER_WORD) for at in range(len(rules)))
        return coverages_of(rules, [pack(keys[:, word] >> bit & 1 > 0) for word, bit in places], sets)
