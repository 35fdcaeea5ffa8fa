"""One row's explanation as text and as plain data."""

from collections.abc import Iterator, Sequence
from typing import Any

from rulekit.analysis.explain import Change, Explanation
from rulekit.export.monitoring import plain
from rulekit.export.wording import (
    clause_text,
    evidence_text,
    listed,
    printable,
    rate_text,
    value_text,
)
from rulekit.model.ruleset import Condition, clauses

LISTED_RULES = 12  # the data holds every earlier rule
LISTED_VALUES = 8


def explanation_text(explanation: Explanation) -> str:
    ruleset, rule = explanation.ruleset, explanation.rule
    by = "the default, as no rule fits" if rule is ruleset.default else f"rule {printable(rule.id)}"
    name = f" ({printable(rule.name)})" if rule.name else ""
    lines = [f"{printable(ruleset.target.name)} = {value_text(rule.outcome)}, by {by}{name}"]
    if rule.figures and rule.figures.rows:
        lines.append(f"It is right for {rate_text(rule.figures.hits, rule.figures.rows)} of its rows.")
    remarks = (("Note", rule.note), ("Action", rule.action))
    lines += [f"{label}: {printable(text.strip())}" for label, text in remarks if text]
    if rule.conditions:
        lines += ["", "Because"]
    for group in clauses(rule.conditions):
        lines.append(f"  {_checked(group, explanation)}")
        lines += [f"      {evidence_text(condition.split)}" for condition in group]
    if explanation.earlier and not (ruleset.exclusive and rule.conditions):
        lines += ["", "Earlier rules that do not fit", *_earlier_lines(explanation)]
    if explanation.changes:
        lines += ["", "The smallest changes to one column that alter the outcome"]
        lines += [f"  {_change_text(change, explanation)}" for change in explanation.changes]
    else:
        lines += ["", "No change to a single column alters the outcome."]
    return "\n".join(lines)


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
        yield f"  {printable(rule.id)} needs {needs}"
    if more := explanation.earlier[LISTED_RULES:]:
        yield f"  and {len(more):,} more"


def _change_text(change: Change, explanation: Explanation) -> str:
    if change.value is None:
        new = "missing"
    elif change.above is not None:
        new = f"just above {value_text(change.above)}"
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
            **{name: split and getattr(split, name) for name in ("gain", "gain_ratio", "decided_by")},
        }

    return {
        "target": explanation.ruleset.target.name,
        "outcome": plain(rule.outcome),
        "rule": rule.id,
        **{name: getattr(rule, name) for name in ("name", "note", "action", "rows", "confidence")},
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
                "others": list(map(plain, change.others)),
                "outcome": plain(change.outcome),
                "rule": change.rule.id,
            }
            for change in explanation.changes
        ],
    }
