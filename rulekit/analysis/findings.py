"""What has changed since learning. A change is found only if it is both large and more than chance.

A finding's `details` hold `before` and `now`, which are shares unless it says otherwise here:

    blank_column     a tested column has no value in any row; no `before` if learning's gaps were not saved
    no_rule_fires    the share of the rows that any rule decides
    out_of_range     a column's values past `edge`, on the `side` above or below
    more_gaps        a column's rows with no value
    rule_stopped     the rule decides no row
    rate_rose, rate_fell   the rule's rate of `label`: the positive class, or else its outcome. Also `rows`
    precision_fell, accuracy_fell, auc_fell
    flagged_rose, flagged_fell
    rule_misleads    a rule without learning figures: `now` is its confidence, `before` its outcome's share of all
    volume_rose, volume_fell   the rule's share of the rows
    new_class, new_values      only `now`, and `rows`
    column_drift     only `psi`

And those that are only ever notes:

    never_fires      `covered_by` lists the rules above that take all its rows; empty if it contradicts itself
    no_classes       the data has no value in the target, which is the `column`
    no_figures       an edit has left the rule without learning figures, so it cannot be compared
    few_rows         `rows`: too few to show any but a large change
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from math import hypot, inf
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from rulekit.analysis.chance import Rate, bar, deviation
from rulekit.analysis.columns import FEWEST_ROWS, ColumnCheck
from rulekit.analysis.summary import Summary
from rulekit.model.columns import format_value
from rulekit.model.ruleset import DEFAULT_ID, Rule

if TYPE_CHECKING:
    from rulekit.analysis.evaluate import Evaluation

# Worst first. A broken column comes before what it does to the rules, since it is the thing to mend.
ORDER = (
    *("blank_column", "no_rule_fires", "out_of_range", "more_gaps", "new_class", "new_values"),
    *("rule_stopped", "default_rate_rose"),
    *("precision_fell", "accuracy_fell", "auc_fell", "flagged_rose", "flagged_fell", "rule_misleads"),
    *("rate_fell", "rate_rose", "volume_fell", "volume_rose", "column_drift"),
    *("no_classes", "never_fires", "no_figures", "few_rows"),
)

# With nothing changed, chance may raise an alarm in 1 batch of 20. Most of that allowance goes to the change that
# is hardest to see, more positives under the default. The rest is shared out among all the other comparisons.
DEFAULT_RISK, STOPPED_RISK, OTHER_RISK = 0.04, 0.005, 0.005
SMALLEST_RISE = 0.05  # in the share of a rule's other classes: 99% to 98% is no change worth the name
FEW_ROWS = 200
ENOUGH_POSITIVES = 30  # under the default, for their doubling to be found 19 times in 20


@dataclass(frozen=True)
class Finding:
    code: str
    rule: str | None = None  # its id
    column: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    severity: Literal["alarm", "note"] = "alarm"  # an alarm fails the sensible limits

    @property
    def subject(self) -> tuple[str, str | None, str | None]:
        """What was found, without its figures."""
        return self.code, self.rule, self.column


@dataclass(frozen=True)
class Tolerances:
    """How large a change must be to count. The defaults are the sensible set, and None turns a watch off."""

    max_volume_change: float | None = 2.0  # these three are factors, up or down
    max_rate_change: float | None = 1.4
    max_flagged_change: float | None = 1.5
    max_precision_drop: float | None = 0.1
    max_auc_drop: float | None = 0.05
    max_gaps: float | None = 0.1
    max_drift: float | None = 0.25  # a column's PSI, which credit scoring calls large from here
    max_unseen: float | None = 0.05


def alarms(evaluation: Evaluation, tolerances: Tolerances) -> list[Finding]:
    """Worst first."""
    ruleset = evaluation.ruleset
    comparisons = 4 * len(ruleset.all_rules) + 4 * len(evaluation.columns) + 4
    clear = bar(OTHER_RISK / comparisons)
    first, *others = (
        list(_Watch(evaluation, before, now, tolerances, clear).findings())
        for before, now in evaluation.pairs
    )
    agreed = [{(finding.code, finding.rule) for finding in other} for other in others]
    found = [finding for finding in first if all((finding.code, finding.rule) in keys for keys in agreed)]
    for check in evaluation.columns:
        found += _column_alarms(check, tolerances, clear)
    strangers = evaluation.other_class_rows
    if tolerances.max_unseen is not None and strangers / evaluation.rows > tolerances.max_unseen:
        found.append(_new("new_class", ruleset.target.name, strangers, evaluation.rows, "alarm"))
    return _worst_first(found)


def verdict(evaluation: Evaluation) -> tuple[Finding, ...]:
    """The alarms under the sensible tolerances, then the notes."""
    found = alarms(evaluation, Tolerances())
    raised = {(finding.code, finding.column) for finding in found}
    notes = [note for note in _notes(evaluation) if (note.code, note.column) not in raised]
    return (*found, *_worst_first(notes))


def _worst_first(findings: Iterable[Finding]) -> list[Finding]:
    def place(finding: Finding) -> tuple[int, float]:
        details, code = finding.details, finding.code
        size = abs(details.get("now", 0) - details.get("before", 0)) * details.get("rows", 1)
        missed = (code, finding.rule) == ("rate_rose", DEFAULT_ID)
        return ORDER.index("default_rate_rose" if missed else code), -details.get("psi", size)

    return sorted(findings, key=place)


def _change(code: str, before: Rate, now: Rate, rule: str | None = None, **more: Any) -> Finding:
    return Finding(code, rule, None, {"before": before.share, "now": now.share, **more})


def _factor(one: float, other: float) -> float:
    low, high = sorted((one, other))
    return high / low if low > 0 else inf if high > 0 else 1.0


def _way(before: Rate, now: Rate) -> str:
    return "rose" if now.share > before.share else "fell"


@dataclass(frozen=True)
class _Watch:
    """Compares the rules on the new rows with what is expected of them."""

    evaluation: Evaluation
    before: Summary
    now: Summary
    tolerances: Tolerances
    clear: float  # the deviation that is more than chance

    def findings(self) -> Iterator[Finding]:
        ruleset = self.evaluation.ruleset
        for at, rule in enumerate(ruleset.all_rules):
            if rule.figures is None:
                yield from self._unproven(at, rule)
            else:
                yield from self._volume(at, rule)
                yield from self._rate(at, rule)
        if all(rule.figures for rule in ruleset.all_rules):
            yield from self._silence()
            yield from self._flagged()
            yield from self._precision()
            yield from self._auc()

    def _volume(self, at: int, rule: Rule) -> Iterator[Finding]:
        before, now, limit = self.before.share(at), self.now.share(at), self.tolerances.max_volume_change
        if limit is None or _factor(before.share, now.share) <= limit:
            return
        if not self.evaluation.rules[at].rows:
            if deviation(before, now) > bar(STOPPED_RISK / len(self.evaluation.rules)):
                yield _change("rule_stopped", before, now, rule.id)
        elif deviation(before, now) > self.clear:
            yield _change(f"volume_{_way(before, now)}", before, now, rule.id)

    def _silence(self) -> Iterator[Finding]:
        if self.tolerances.max_volume_change is None or any(
            check.rows for check in self.evaluation.rules[:-1]
        ):
            return
        rules = np.arange(len(self.evaluation.rules) - 1)
        before, now = self.before.share(rules), self.now.share(rules)
        if deviation(before, now) > bar(STOPPED_RISK):
            yield _change("no_rule_fires", before, now)

    def _rate(self, at: int, rule: Rule) -> Iterator[Finding]:
        ruleset, limit = self.evaluation.ruleset, self.tolerances.max_rate_change
        label = rule.outcome if ruleset.positive is None else ruleset.positive
        before, now = (side.rate(at, ruleset.target.codes[label]) for side in (self.before, self.now))
        way = _way(before, now)
        if limit is None or (ruleset.positive is None and way == "rose"):
            return
        factor = _factor(before.share, now.share)
        if abs(now.share - before.share) > SMALLEST_RISE:
            factor = max(factor, _factor(before.rest.share, now.rest.share))
        clear = deviation(before, now) > self.clear
        mistakes = (now.rest if label == rule.outcome else now).share * now.rows
        if rule is ruleset.default and (way == "rose") == (label != rule.outcome) and mistakes >= FEWEST_ROWS:
            clear = deviation(before, now, correction=0) > bar(DEFAULT_RISK)
        if factor > limit and clear:
            rows = self.evaluation.rules[at].labelled_rows
            yield _change(f"rate_{way}", before, now, rule.id, label=format_value(label), rows=rows)

    def _unproven(self, at: int, rule: Rule) -> Iterator[Finding]:
        """With nothing to compare it with, a rule should at least do better than chance."""
        code = self.evaluation.ruleset.target.codes[rule.outcome]
        everyone, own = self.now.rate(slice(None), code), self.now.rate(at, code)
        watched = self.tolerances.max_rate_change is not None
        if watched and own.share < everyone.share and deviation(everyone, own) > self.clear:
            rows = self.evaluation.rules[at].labelled_rows
            yield _change(
                "rule_misleads", everyone, own, rule.id, label=format_value(rule.outcome), rows=rows
            )

    def _flagged(self) -> Iterator[Finding]:
        before, now, limit = self.before.flagged, self.now.flagged, self.tolerances.max_flagged_change
        if (
            limit is not None
            and _factor(before.share, now.share) > limit
            and deviation(before, now) > self.clear
        ):
            yield _change(f"flagged_{_way(before, now)}", before, now)

    def _precision(self) -> Iterator[Finding]:
        """Without a positive class, accuracy stands in. Where validation gave less, that is what was promised."""
        ruleset, limit = self.evaluation.ruleset, self.tolerances.max_precision_drop
        name = "accuracy" if ruleset.positive is None else "precision"
        before, now = getattr(self.before, name), getattr(self.now, name)
        before = Rate(self.evaluation.promised(name, before.share), before.rows)
        if limit is not None and before.share - now.share > limit and deviation(before, now) > self.clear:
            yield _change(f"{name}_fell", before, now)

    def _auc(self) -> Iterator[Finding]:
        limit, now = self.tolerances.max_auc_drop, self.now.auc
        if limit is None or now is None or self.before.auc is None:
            return
        before = self.evaluation.promised("auc", self.before.auc)
        middle = (before + now) / 2  # a perfect AUC has no error by the formula, however few its rows
        error = hypot(self.before.auc_error(middle), self.now.auc_error(middle))
        if before - now > max(limit, self.clear * error):
            yield Finding("auc_fell", details={"before": before, "now": now})


def _column_alarms(check: ColumnCheck, tolerances: Tolerances, clear: float) -> Iterator[Finding]:
    name, learned, now = check.column.name, check.learned, check.now
    if tolerances.max_gaps is not None:
        gaps = {"now": check.gaps} | ({} if learned is None else {"before": check.learned_gaps})
        if check.has_gone_blank(clear):
            yield Finding("blank_column", None, name, gaps)
        elif check.has_more_gaps(tolerances.max_gaps, clear):
            yield Finding("more_gaps", None, name, gaps)
    if tolerances.max_unseen is not None and check.unseen_rows:
        # A column with many rare categories keeps meeting new ones, but no more often than it met the rare ones.
        usual = Rate.of(learned.counts[-1], learned.rows) if learned else Rate(0.0, now.rows)
        unseen = Rate.of(check.unseen_rows, now.rows)
        if unseen.share > max(tolerances.max_unseen, usual.share) and deviation(usual, unseen) > clear:
            yield _new("new_values", name, check.unseen_rows, now.rows, "alarm")
            return
    if tolerances.max_drift is None or (drift := check.drift_past(tolerances.max_drift, clear)) is None:
        return
    if excess := check.far_outside(clear):
        shares = {"before": excess.before.share, "now": excess.now.share}
        yield Finding(
            "out_of_range", None, name, shares | {"side": excess.side, "edge": format_value(excess.edge)}
        )
    else:
        yield Finding("column_drift", None, name, {"psi": drift})


def _new(code: str, column: str, rows: int, among: int, severity: Literal["alarm", "note"]) -> Finding:
    return Finding(code, None, column, {"now": rows / among, "rows": rows}, severity)


def _notes(evaluation: Evaluation) -> Iterator[Finding]:
    target = evaluation.ruleset.target.name
    if evaluation.other_class_rows:
        yield _new("new_class", target, evaluation.other_class_rows, evaluation.rows, "note")
    for check in evaluation.columns:
        if check.unseen_rows:
            yield _new("new_values", check.column.name, check.unseen_rows, evaluation.rows, "note")
    if evaluation.scores is None:
        yield Finding("no_classes", None, target, severity="note")
    for rule_id, cover in evaluation.never_fire.items():
        yield Finding("never_fires", rule_id, None, {"covered_by": list(cover)}, "note")
    for rule in evaluation.ruleset.all_rules:
        if rule.figures is None:
            yield Finding("no_figures", rule.id, severity="note")
    if evaluation.rows < FEW_ROWS:
        yield Finding("few_rows", details={"rows": evaluation.rows}, severity="note")
