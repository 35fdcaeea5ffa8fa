"""One row's explanation as text and as plain data."""

from collections.abc import Iterator, Sequence
from typing import Any

from rulekit.analysis.explain import Change, Explanation
from rulekit.export.monitoring import plain
from rulekit.export.text.layout import WIDTH, wrapped
from rulekit.export.text.rates import standings
from rulekit.export.text.summary import leads_with_rates
from rulekit.export.wording import (
    clause_text,
    condition_evidence,
    dated_columns,
    listed,
    outcome_text,
    percent,
    positive_words,
    printable,
    rate_text,
    read_out,
    value_text,
)
from rulekit.model.ruleset import Condition, clauses

LISTED_RULES = 12  # the data holds every earlier rule
LISTED_VALUES = 8


def explanation_text(explanation: Explanation) -> str:
    ruleset, rule = explanation.ruleset, explanation.rule
    by = "the default, as no rule fits" if rule is ruleset.default else f"rule {printable(rule.id)}"
    name = f" ({printable(rule.name)})" if rule.name else ""
    lines = [f"{outcome_text(ruleset.target, rule.outcome)}, by {by}{name}"]
    lines += [line for sentence in _about_the_rule(explanation) for line in wrapped(sentence)]
    if rule.conditions:
        lines += ["", "Because"]
    for group in read_out(rule.conditions):
        lines.append(f"  {_checked(group, explanation)}")
        lines += [f"      {condition_evidence(condition)}" for condition in group]
    if explanation.earlier and not (ruleset.exclusive and rule.conditions):
        lines += ["", "Earlier rules that do not fit", *_earlier_lines(explanation)]
    if explanation.changes:
        lines += ["", "The smallest changes to one column that alter the outcome"]
        lines += [f"  {_change_text(change, explanation)}" for change in explanation.changes]
    else:
        lines += ["", "No change to a single column alters the outcome."]
    return "\n".join(lines)


def _about_the_rule(explanation: Explanation) -> Iterator[str]:
    ruleset, rule = explanation.ruleset, explanation.rule
    if rule.figures and rule.figures.rows:
        standing = standings(ruleset)[len(explanation.earlier)] if leads_with_rates(ruleset) else None
        if standing and standing.lift is not None:
            yield (
                f"{percent(standing.rate)} of its {rule.figures.rows:,} rows are {positive_words(ruleset).defined}, "
                f"{standing.lift:.2f} times the rate of all rows."
            )
        right = f"It is right for {rate_text(rule.figures.hits, rule.figures.rows)} of its rows."
        if rule.figures.estimate is not None:
            right += f" Its confidence for new rows is {percent(rule.figures.confidence)}."
        yield right
    if rule.kept:
        yield "The rule was kept as it was given, and not learned."
    if rule.fragile:
        yield f"The rule is fragile: {rule.stability:.0%} of the validation folds found it again."
    if dates := dated_columns(rule, ruleset):
        yield f"The rule ages: it compares {' and '.join(map(printable, dates))} with a fixed date."
    for label, text in (("Note", rule.note), ("Action", rule.action)):
        if text:
            yield f"{label}: {printable(text.strip())}"


def _own(explanation: Explanation, column: str) -> str:
    value = explanation.values[column]
    if value is None:
        return "missing"
    return value_text(value) + (", never seen in learning" if column in explanation.unseen else "")


def _checked(group: Sequence[Condition], explanation: Explanation) -> str:
    name = group[0].column
    clause = clause_text(group, explanation.ruleset.by_name[name], LISTED_VALUES)
    return f"{clause} (here: {_own(explanation, name)})"


def _earlier_lines(explanation: Explanation) -> Iterator[str]:
    for rule, failed in explanation.earlier[:LISTED_RULES]:
        needs = " and ".join(_checked(group, explanation) for group in clauses(failed))
        first, *rest = wrapped(f"{printable(rule.id)} needs {needs}", WIDTH - 6, ") ")
        yield from (f"  {first}", *(f"      {more}" for more in rest))
    if more := explanation.earlier[LISTED_RULES:]:
        yield f"  and {len(more):,} more"


def _change_text(change: Change, explanation: Explanation) -> str:
    if change.value is None:
        new = "missing"
    elif change.above is not None:
        new = f"just above {value_text(change.above)}"
    elif change.below is not None:
        new = f"just below {value_text(change.below)}"
    else:
        new = "one of " * bool(change.others) + listed([change.value, *change.others], LISTED_VALUES)
    ruleset = explanation.ruleset
    by = "the default" if change.rule is ruleset.default else printable(change.rule.id)
    return (
        f"{printable(change.column)}: {_own(explanation, change.column)} -> {new} "
        f"gives {value_text(change.outcome)}, by {by}"
    )


def explanation_dict(explanation: Explanation) -> dict[str, Any]:
    rule = explanation.rule

    def checked(condition: Condition) -> dict[str, Any]:
        split = condition.split
        return {
            "column": condition.column,
            "value": plain(explanation.values[condition.column]),
            "condition": clause_text([condition], explanation.ruleset.by_name[condition.column]),
            "split": split and split.id,
            "rows": condition.rows,
            "gain": condition.gain,
            "gain_ratio": condition.gain_ratio,
            "decided_by": split and split.decided_by,
        }

    return {
        "target": explanation.ruleset.target.name,
        "outcome": plain(rule.outcome),
        "rule": rule.id,
        **{name: getattr(rule, name) for name in ("name", "note", "action", "rows", "confidence")},
        **{name: getattr(rule, name) for name in ("stability", "fragile", "kept")},
        "values": {name: plain(value) for name, value in explanation.values.items()},
        "unseen": list(explanation.unseen),
        "conditions": [checked(condition) for condition in rule.conditions],
        "earlier": [
            {"rule": other.id, "failed": list(map(checked, failed))} for other, failed in explanation.earlier
        ],
        "changes": [
            {
                "column": change.column,
                "from": plain(explanation.values[change.column]),
                "to": plain(change.value),
                "direction": change.direction,
                "above": plain(change.above),
                "below": plain(change.below),
                "others": list(map(plain, change.others)),
                "outcome": plain(change.outcome),
                "rule": change.rule.id,
            }
            for change in explanation.changes
        ],
    }
