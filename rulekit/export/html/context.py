"""What every part of the page is made from, and the names that the parts share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from markupsafe import Markup

from rulekit.export.html.classes import Classes
from rulekit.export.html.samples import Sample, Samples
from rulekit.export.html.wording import LISTED_VALUES, Words
from rulekit.export.wording import is_for_flagging, weighs_classes
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import RuleSet, clauses

NAMED_RULES = 6


class Detail(NamedTuple):
    """How much the page holds of what can be long."""

    ways: int = 400  # the rules that are shown step by step
    tree_nodes: int = 240
    all_code: bool = True  # the YAML, and the comments of the SQL
    listed_values: int = 300  # of a condition, in its rule's way
    # The class counts in a way's arithmetic, and what each rule would be without a condition.
    working: bool = True


@dataclass(frozen=True)
class Context:
    """A rule is known by its position, `at`. The default's is the last."""

    ruleset: RuleSet
    samples: Samples
    words: Words
    classes: Classes
    linked: bool = True  # a notebook's cell has no sections to link to
    detail: Detail = Detail()

    @cached_property
    def positions(self) -> dict[str, int]:
        return {rule.id: at for at, rule in enumerate(self.ruleset.all_rules)}

    @cached_property
    def outcomes(self) -> list[int]:
        return [self.classes.codes[rule.outcome] for rule in self.ruleset.all_rules]

    @cached_property
    def flagging(self) -> list[int]:
        """The rules that conclude the positive class, with the default if it does."""
        return [at for at, outcome in enumerate(self.outcomes) if outcome == self.classes.positive]

    @cached_property
    def decisive(self) -> bool:
        """Whether any rule changes the outcome."""
        return len(set(self.outcomes)) > 1

    @cached_property
    def ranks(self) -> bool:
        """Whether the first rules are the ones to act on."""
        return self.classes.positive is not None and self.ruleset.style in ("ranked", "policy")

    @cached_property
    def seeks_accuracy(self) -> bool:
        return not (self.ranks or is_for_flagging(self.ruleset) or weighs_classes(self.ruleset))

    @cached_property
    def target(self) -> str:
        return self.words.name(self.ruleset.target.name)

    def watched(self, at: int) -> int:
        """The class whose rate is shown for a rule: the positive one, or else the rule's own outcome."""
        return self.outcomes[at] if self.classes.positive is None else self.classes.positive

    def baseline(self, sample: Sample) -> tuple[str, float]:
        """The commonest class of the rules' own rows, and its share of a sample."""
        totals = self.ruleset.totals if any(self.ruleset.totals) else sample.totals[: len(self.classes.names)]
        code = totals.index(max(totals))
        return self.classes.names[code], sample.overall(code)

    def label(self, at: int) -> str:
        rules = self.ruleset.rules
        return self.words.name(rules[at].id) if at < len(rules) else self.words.text("rules.default")

    def link(self, at: int) -> Markup:
        """A rule's id, which leads to its row of the table."""
        if not self.linked:
            return Markup("{}").format(self.label(at))
        return Markup('<a href="#rule-{}">{}</a>').format(at + 1, self.label(at))

    def links(self, positions: Sequence[int]) -> Markup:
        return self.words.series([self.link(at) for at in positions[:NAMED_RULES]], "and", len(positions))

    def rows_of(self, sample: Sample) -> Markup:
        """The rows behind a sample's rates, as words within a sentence: "the 500 test rows"."""
        rows = sum(sample.totals) or sample.rows
        return self.words(f"source.{sample.method if rows == sample.rows else 'labelled'}", n=rows)

    def where(self, tests: Sequence[Predicate], most: int = LISTED_VALUES) -> Markup:
        """Tests that must all hold, in words."""
        columns = self.ruleset.by_name
        told = [self.words.clause(group, columns[group[0].column], most) for group in clauses(tests)]  # type: ignore[arg-type]
        return self.words.series(told, "also", between="also")
