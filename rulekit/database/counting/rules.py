"""What model/counts.py counts of a list of rules, from sums that an engine makes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rulekit.database.counting.relation import MAX_SUMS, Relation
from rulekit.export.sql import Operand
from rulekit.model.columns import Column
from rulekit.model.counts import RowSets, RuleCounts, amounts_of, coverages_of, divisions_of, effects_of
from rulekit.model.figures import Coverage
from rulekit.model.ruleset import Rule
from rulekit.model.scoring import pack

RULES_PER_QUERY = 250  # Spark plans a CASE of 1,000 rules, and runs out of memory on 5,000
RULES_PER_WORD = 30  # so that a word fits any engine's plain integer


def _all(tests: Sequence[str]) -> str:
    return " AND ".join(tests) or "1 = 1"


@dataclass(frozen=True)
class RuleCounter:
    relation: Relation  # with the class's code as y
    target: Column
    operands: Mapping[str, Operand]
    weight: str | None  # the SQL of a row's weight
    amounts: Mapping[str, str]  # the SQL of each, by name; NULL where it has no value

    def count(self, rules: Sequence[Rule], detail: bool, exclusive: bool) -> RuleCounts:
        tests = [[self.operands[test.column].test(test) for test in rule.conditions] for rule in rules]
        sums = {"rows": "1"} | ({} if self.weight is None else {"weight": self.weight})
        for name, amount in self.amounts.items():
            sums |= {f"sum {name}": amount, f"count {name}": f"CASE WHEN {amount} IS NOT NULL THEN 1 END"}
        # Of a rule's conditions: each beginning, and all but each one. Equal tests are summed once.
        beginnings = [[_all(own[:end]) for end in range(len(own) + 1)] for own in tests if detail]
        withouts = [[_all(own[:at] + own[at + 1 :]) for at in range(len(own))] for own in tests if detail]
        sums |= {test: f"CASE WHEN {test} THEN 1 END" for own in beginnings + withouts for test in own}
        by_rule = self._by_batches if exclusive else self._by_rule
        found = dict(zip(sums, by_rule([_all(own) for own in tests], list(sums.values())), strict=True))

        def rows(key: str) -> np.ndarray:
            return np.rint(found[key]).astype(np.int64)

        amounts = [(name, found[f"sum {name}"], rows(f"count {name}")) for name in self.amounts]
        counts = RuleCounts(
            rows("rows"), found.get("weight"), amounts_of(amounts, len(rules) + 1), [], [], []
        )
        if not detail or not rules:
            return counts
        for at, rule in enumerate(rules):
            # The rows that reach a rule are those that it or a later one decides.
            counts.divisions.append(divisions_of([rows(test)[at:].sum(0) for test in beginnings[at]]))
            without = np.array([rows(test)[at:].sum(0) for test in withouts[at]], np.int64)
            without, outcome = without.reshape(-1, counts.rows.shape[1]), self.target.codes[rule.outcome]
            counts.effects.append(effects_of(counts.rows[at], outcome, without.sum(1), without[:, outcome]))
        return counts._replace(coverages=self._coverages(rules, [_all(own) for own in tests]))

    def _by_rule(self, matches: Sequence[str], values: Sequence[str]) -> np.ndarray:
        """The sum of each value, per deciding rule (the default last) and class."""
        relation = self.relation
        arms = " ".join(f"WHEN {match} THEN {at}" for at, match in enumerate(matches))
        placed = relation.adding("decider", f"CASE {arms} ELSE {len(matches)} END" if arms else "0").sql
        sums = np.zeros((len(values), len(matches) + 1, len(self.target.categories or ())))
        double = relation.engine.dialect.number
        for first in range(0, len(values), MAX_SUMS):
            own = values[first : first + MAX_SUMS]
            items = ", ".join(double.format(x=f"SUM({relation.n} * ({value}))") for value in own)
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
