"""A diff, as text for people and as plain values for programs."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from rulekit.analysis.compare import RULE_FIELDS, Diff, RuleChange, identity
from rulekit.export.monitoring.records import plain
from rulekit.export.text.layout import table_lines
from rulekit.export.wording import (
    LISTED_VALUES,
    bits,
    clause_text,
    conditions_text,
    count_text,
    listed,
    outcome_text,
    percent,
    printable,
    rate_text,
    value_text,
)
from rulekit.model.ruleset import Rule, RuleSet

PRINTED_MOVES = 10


def diff_text(diff: Diff) -> str:
    lines = [f"Changed {printable(what)}: {_shown(old)} -> {_shown(new)}" for what, old, new in diff.settings]
    places = [{rule.id: at for at, rule in enumerate(side.rules, 1)} for side in (diff.old, diff.new)]
    relearned = diff.relearned
    # Learning again orders the rules by their new rates, which is one reason for all the moves.
    moved = [change for change in diff.rules if relearned and change.changed == ("position",)]
    for change in diff.rules:
        if change not in moved:
            lines += _change_lines(diff, change, *places)
            lines += _reason_lines(diff, change) if relearned else []
    if moved:
        why = ", to keep the highest rate first" if diff.new.style in ("ranked", "policy") else ""
        lines.append(
            f"Moved {listed([change.new.id for change in moved if change.new], LISTED_VALUES)}{why}."
        )
    if relearned and lines:
        altered = sum(
            old is not None and (new is None or "conditions" in how) for old, new, how, _ in diff.rules
        )
        rules = len(diff.old.rules)
        lines.append(f"{rules - altered:,} of the {count_text(rules, 'old rule')} kept their conditions.")
    blocks = [lines or ["The rules are the same."]]
    if diff.rows is not None:
        blocks.append(list(_move_lines(diff, diff.rows)))
    return "\n\n".join("\n".join(block) for block in blocks)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return listed(value, LISTED_VALUES) or "none"
    return "none" if value is None else value_text(value)


def _rule_text(rule: Rule, ruleset: RuleSet) -> str:
    outcome = outcome_text(ruleset.target, rule.outcome)
    return f"IF {conditions_text(rule, ruleset)} THEN {outcome}" if rule.conditions else f"ELSE {outcome}"


def _change_lines(
    diff: Diff, change: RuleChange, old_places: dict[str, int], new_places: dict[str, int]
) -> Iterator[str]:
    old, new, changed, _ = change
    if new is None:
        assert old is not None
        yield f"Removed {printable(old.id)}: {_rule_text(old, diff.old)}"
        return
    if old is None:
        yield f"Added {printable(new.id)} at position {new_places[new.id]}: {_rule_text(new, diff.new)}"
        return
    if changed == ("id",):
        yield f"Renamed {printable(old.id)} to {printable(new.id)}"
        return
    yield f"Changed {printable(new.id)}: {_rule_text(new, diff.new)}"
    for sign, rule, ruleset, other in (("-", old, diff.old, new), ("+", new, diff.new, old)):
        shared = set(map(identity, other.conditions))
        for test in rule.conditions:
            if identity(test) not in shared:
                yield f"  {sign} {clause_text([test], ruleset.by_name[test.column])}"
    if "position" in changed:
        yield f"  position: {old_places[old.id]} -> {new_places[new.id]}"
    for name in ("outcome", *RULE_FIELDS):
        if name in changed:
            yield f"  {name}: {_shown(getattr(old, name))} -> {_shown(getattr(new, name))}"


def _reason_lines(diff: Diff, change: RuleChange) -> Iterator[str]:
    old, new, changed, gained = change
    reasons = []
    if gained is not None and new is None:
        added = f"only {bits(gained)} bits of" if gained > 0 else "no"
        reasons.append(f"on the new rows it would add {added} information gain")
    elif gained is not None and gained > 0:
        reasons.append(
            f"{'it' if old is None else 'the change'} adds {bits(gained)} bits of information gain"
        )
    if new is not None and new.figures is not None and (gained is not None or "outcome" in changed):
        label = new.outcome if diff.new.positive is None else diff.new.positive
        rate = rate_text(new.figures.counts[diff.new.target.codes[label]], new.figures.rows)
        reasons.append(f"{rate} of its rows have {outcome_text(diff.new.target, label)}")
    if reasons:
        yield f"  why: {'; '.join(reasons)}"


def _outcome_moves(diff: Diff) -> list[tuple[tuple[Any, Any], int]]:
    rows: Counter[tuple[Any, Any]] = Counter()
    for move in diff.moves:
        rows[move.old.outcome, move.new.outcome] += move.rows
    return rows.most_common()


def _move_lines(diff: Diff, rows: int) -> Iterator[str]:
    changed = diff.changed_rows or 0
    yield f"{changed:,} of {count_text(rows, 'row')} change outcome ({percent(changed / max(rows, 1))})."
    if not changed:
        return
    outcomes = [
        [f"  {value_text(old)} -> {value_text(new)}", f"{n:,}"] for (old, new), n in _outcome_moves(diff)
    ]
    yield from table_lines(outcomes)
    yield "By old rule and new rule" + (
        f", the {PRINTED_MOVES} largest:" if len(diff.moves) > PRINTED_MOVES else ":"
    )
    yield from table_lines(
        [[printable(f"  {old.id} -> {new.id}"), f"{n:,}"] for old, new, n in diff.moves[:PRINTED_MOVES]]
    )


def diff_dict(diff: Diff) -> dict[str, Any]:
    def described(rule: Rule | None, ruleset: RuleSet) -> dict[str, Any] | None:
        if rule is None:
            return None
        fields = {name: getattr(rule, name) for name in RULE_FIELDS}
        return fields | {"conditions": conditions_text(rule, ruleset), "outcome": plain(rule.outcome)}

    return {
        "rules": [
            {
                "old": described(old, diff.old),
                "new": described(new, diff.new),
                "changed": list(changed),
                "bits": gained,
            }
            for old, new, changed, gained in diff.rules
        ],
        "settings": [
            {"what": what, "old": plain(old), "new": plain(new)} for what, old, new in diff.settings
        ],
        "rows": diff.rows,
        "changed_rows": diff.changed_rows,
        "outcomes": [
            {"old": plain(old), "new": plain(new), "rows": n} for (old, new), n in _outcome_moves(diff)
        ],
        "moves": [{"old": old.id, "new": new.id, "rows": n} for old, new, n in diff.moves],
    }
