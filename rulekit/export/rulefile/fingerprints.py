"""Fingerprints tie each stored figure to the rules it was measured for, so that loading can tell what an edit
has made untrue.

What goes into them is part of the format. Change it, and every file already saved loses its figures. What format 2
added goes in only where it is present, so the fingerprints of format 1 still hold.
"""

import json
from collections.abc import Iterator, Sequence
from datetime import date
from hashlib import blake2b
from typing import Any

from rulekit.export.rulefile.columns import notation_fields
from rulekit.model.columns import Column, Value
from rulekit.model.distribution import Distribution
from rulekit.model.evidence import Split
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import Origin, Rule, RuleSet

SPLIT_FIGURES = (
    "entropy",
    "expected_entropy",
    "known_fraction",
    "gain",
    "penalty",
    "split_info",
    "gain_ratio",
)
ORIGIN_MARKS: dict[Origin, str] = {"tree": "", "path": "p", "moved": "m", "written": "w"}  # after a citation

_to_json = json.JSONEncoder(separators=(",", ":"), default=lambda number: number.item()).encode


def digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=6).hexdigest()


def fingerprint(*parts: Any) -> str:
    return digest(_to_json(parts))


def _canonical(value: Value | None) -> Any:
    """5 and 5.0 are one value, however an editor spells them."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value.isoformat() if isinstance(value, date) else value


def _all_canonical(values: Sequence[Value] | None) -> list[Any]:
    return [_canonical(value) for value in values or ()]


def _meaning(column: Column) -> str:
    """All that decides which rows pass a test of this column."""
    special, spellings = sorted(_all_canonical(column.special)), sorted(column.spellings.items())
    return fingerprint(
        column.name, column.type, column.zoned, special, spellings, *notation_fields(column).items()
    )


def of_classes(target: Column, totals: Sequence[int], *figures: Any) -> str:
    """Ties counts to the order of the classes. Classes added at the end have no rows, and change nothing."""
    classes = _all_canonical(target.categories)[: len(totals)]
    line = () if target.above is None else (_canonical(target.above),)
    return fingerprint(classes, totals, *figures, *line)


class Fingerprints:
    def __init__(self, ruleset: RuleSet) -> None:
        self._ruleset = ruleset
        self._columns = {column.name: _meaning(column) for column in ruleset.columns}
        self._tests: dict[tuple, str] = {}

    def of_test(self, test: Predicate) -> str:
        key = test.key
        if (known := self._tests.get(key)) is None:
            values = sorted(_all_canonical(test.values))
            known = self._tests[key] = fingerprint(
                self._columns[test.column], test.op, _canonical(test.threshold), values, test.or_missing
            )
        return known

    def of_citation(self, test: Predicate, split_id: int) -> str:
        return f"{split_id}-{self.of_test(test)[:8]}"

    def of_citations(self, rule: Rule) -> str:
        """Each condition that cites a split, with the mark of its origin."""
        return " ".join(
            f"{self.of_citation(c, c.split.id)}/{ORIGIN_MARKS[c.origin]}".removesuffix("/")
            for c in rule.conditions
            if c.split
        )

    def of_positive(self, made_for: str) -> str:
        """For figures that are about the positive class."""
        return fingerprint(made_for, _canonical(self._ruleset.positive))

    def of_distribution(self, distribution: Distribution) -> str:
        column, edges, counts, missing = distribution
        return fingerprint(self._columns[column], _all_canonical(edges), counts, missing)

    def of_split(self, split: Split, parent: str) -> str:
        """Includes the parent's, because a split's rows are those that the tests above it select."""
        branches = [
            (self.of_test(b.test), b.counts, list(map(float, b.weights)), _canonical(b.outcome), b.child)
            for b in split.branches
        ]
        figures = [float(getattr(split, name)) for name in SPLIT_FIGURES]
        missing = [(code, float(weight)) for code, weight in enumerate(split.missing_weights) if weight]
        return fingerprint(
            parent, split.id, branches, figures, missing, split.missing, split.decided_by, split.origin
        )

    def _of_conditions(self, rule: Rule) -> str:
        return digest("".join(map(self.of_test, rule.conditions)))

    def of_ruleset(self, exclusive: bool) -> str:
        """Changes with any edit but one to a name, a note or an action."""
        ruleset = self._ruleset
        return fingerprint(
            [(_meaning(c), _all_canonical(c.categories)) for c in (ruleset.target, *ruleset.columns)],
            [(rule.id, self._of_conditions(rule), _canonical(rule.outcome)) for rule in ruleset.all_rules],
            _canonical(ruleset.positive),
            exclusive,
        )

    def of_rules(self, exclusive: bool) -> Iterator[str]:
        """For each rule and then the default: the rule, and the rules that can take rows from it.

        Those are the rules above it, whatever their order and outcomes; none, if the rules are exclusive.
        """
        above = 0
        for rule in self._ruleset.all_rules:
            own = self._of_conditions(rule)
            yield fingerprint(own, _canonical(rule.outcome), None if exclusive and rule.conditions else above)
            above += int(own, 16)
