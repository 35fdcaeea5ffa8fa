"""Evaluations and diffs, as text for people and as plain values for programs."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import islice
from math import isfinite
from typing import Any

from rulekit.analysis.compare import RULE_FIELDS, Diff, RuleChange, identity
from rulekit.analysis.evaluate import Evaluation, RuleCheck
from rulekit.export.text.scores import figures_label, scores_lines, scores_of, table_lines
from rulekit.export.wording import (
    LISTED_VALUES,
    clause_text,
    conditions_text,
    count_text,
    listed,
    percent,
    printable,
    rate_text,
    value_text,
)
from rulekit.model.columns import format_value
from rulekit.model.metrics import Scores
from rulekit.model.ruleset import Figures, Rule, RuleSet

PSI_BANDS = ((0.25, "large"), (0.1, "moderate"), (0.0, "small"))  # the usual reading in credit scoring
PRINTED_CATEGORIES, LISTED_CATEGORIES = 5, 100
PRINTED_MOVES = 10


def evaluation_text(evaluation: Evaluation) -> str:
    ruleset, scores = evaluation.ruleset, evaluation.scores
    target = printable(ruleset.target.name)
    heading = (
        f"{count_text(len(ruleset.rules), 'rule')} for {target} on {count_text(evaluation.rows, 'row')}."
    )
    if scores is None:
        heading += f" No row has a value in {target}, so only shares can be compared."
    elif scores.rows < evaluation.rows:
        heading += f" {evaluation.rows - scores.rows:,} have no class and count only in the shares."
    blocks = [[heading], _rule_table(evaluation)]
    if scores is not None:
        blocks.append(scores_lines(ruleset, [("this data", scores), *scores_of(ruleset)]))
    blocks.append(list(_findings(evaluation)))
    return "\n\n".join("\n".join(block) for block in blocks)


def _rule_table(evaluation: Evaluation) -> list[str]:
    ruleset = evaluation.ruleset
    earlier = f"({figures_label(ruleset)})"
    header = ["rule", "outcome", "rows", "share", earlier]
    if evaluation.scores is not None:
        header += ["confidence", earlier]
        if ruleset.positive is not None:
            header += [f"rate of {value_text(ruleset.positive)}", earlier]
    rows = []
    for check in evaluation.rules:
        rule, now = check.rule, check.figures
        row = [printable(rule.id), value_text(rule.outcome), f"{check.rows:,}"]
        row += [percent(check.share), percent(check.learned_share)]
        if now is not None:
            row += [rate_text(now.hits, now.rows), percent(_learned_confidence(rule))]
            if ruleset.positive is not None:
                row += [percent(_positive_rate(ruleset, figures)) for figures in (now, rule.figures)]
        rows.append(row)
    return table_lines([header, *rows], left=2)


def _learned_confidence(rule: Rule) -> float | None:
    return rule.confidence if rule.rows else None


def _positive_rate(ruleset: RuleSet, figures: Figures | None) -> float | None:
    if ruleset.positive is None or figures is None or not figures.rows:
        return None
    return figures.counts[ruleset.target.codes[ruleset.positive]] / figures.rows


def _findings(evaluation: Evaluation) -> Iterator[str]:
    if evaluation.psi is None:
        yield "Drift: not measured, because some rules have no earlier figures to compare with."
    else:
        band = next(word for floor, word in PSI_BANDS if evaluation.psi >= floor)
        yield f"Drift in the rules' shares: PSI {evaluation.psi:.4f} ({band})."
    for shift, word in ((-1, "lower"), (1, "higher")):
        if ids := [check.rule.id for check in evaluation.rules if check.shift == shift]:
            yield f"Confidence is clearly {word} than before for {listed(ids, LISTED_VALUES)}."
    for name, counts in evaluation.unseen.items():
        kind = "classes, counted as errors," if name == evaluation.ruleset.target.name else "categories"
        rows = rate_text(sum(counts.values()), evaluation.rows)
        values = listed(list(counts), PRINTED_CATEGORIES)
        yield f"Unseen {kind} in {printable(name)}: {values}, in {rows} of rows."
    for rule_id, cover in evaluation.never_fire.items():
        reason = (
            f"its rows all go to {listed(cover, LISTED_VALUES)}"
            if cover
            else "no row can pass all its conditions"
        )
        yield f"{printable(rule_id)} can never fire: {reason}."


def plain(value: Any) -> Any:
    """A value that JSON can hold."""
    unfit = isinstance(value, date) or (isinstance(value, float) and not isfinite(value))
    return format_value(value) if unfit else value


def evaluation_dict(evaluation: Evaluation) -> dict[str, Any]:
    ruleset = evaluation.ruleset
    return {
        "target": ruleset.target.name,
        "rows": evaluation.rows,
        "psi": evaluation.psi,
        "scores": _scores_dict(ruleset, evaluation.scores),
        "learned_scores": _scores_dict(ruleset, ruleset.training),
        "validation": _scores_dict(ruleset, ruleset.validation),
        "rules": [_check_dict(ruleset, check) for check in evaluation.rules],
        "unseen": [
            {
                "column": name,
                "rows": sum(counts.values()),
                "values": [
                    {"value": plain(v), "rows": n} for v, n in islice(counts.items(), LISTED_CATEGORIES)
                ],
            }
            for name, counts in evaluation.unseen.items()
        ],
        "never_fire": [{"rule": rule, "covered_by": list(by)} for rule, by in evaluation.never_fire.items()],
    }


def _scores_dict(ruleset: RuleSet, scores: Scores | None) -> dict[str, Any] | None:
    if scores is None:
        return None
    per_class = zip(ruleset.classes, scores.precision, scores.recall, strict=False)
    return {name: getattr(scores, name) for name in ("rows", "accuracy", "baseline", "balanced_accuracy")} | {
        "classes": [{"class": plain(label), "precision": p, "recall": r} for label, p, r in per_class],
        "confusion": list(map(list, scores.confusion)),
    }


def _check_dict(ruleset: RuleSet, check: RuleCheck) -> dict[str, Any]:
    return {
        "rule": check.rule.id,
        "outcome": plain(check.rule.outcome),
        "rows": check.rows,
        "share": check.share,
        "hits": check.figures and check.figures.hits,
        "confidence": check.confidence,
        "positive_rate": _positive_rate(ruleset, check.figures),
        "learned_rows": check.rule.rows,
        "learned_share": check.learned_share,
        "learned_confidence": _learned_confidence(check.rule),
        "learned_positive_rate": _positive_rate(ruleset, check.rule.figures),
    }


def diff_text(diff: Diff) -> str:
    lines = [f"Changed {printable(what)}: {_shown(old)} -> {_shown(new)}" for what, old, new in diff.settings]
    places = [{rule.id: at for at, rule in enumerate(side.rules, 1)} for side in (diff.old, diff.new)]
    for change in diff.rules:
        lines += _change_lines(diff, change, *places)
    blocks = [lines or ["The rules are the same."]]
    if diff.rows is not None:
        blocks.append(list(_move_lines(diff, diff.rows)))
    return "\n\n".join("\n".join(block) for block in blocks)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return listed(value, LISTED_VALUES) or "none"
    return "none" if value is None else value_text(value)


def _rule_text(rule: Rule, ruleset: RuleSet) -> str:
    outcome = f"{printable(ruleset.target.name)} = {value_text(rule.outcome)}"
    return f"IF {conditions_text(rule, ruleset)} THEN {outcome}" if rule.conditions else f"ELSE {outcome}"


def _change_lines(
    diff: Diff, change: RuleChange, old_places: dict[str, int], new_places: dict[str, int]
) -> Iterator[str]:
    old, new, changed = change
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
            {"old": described(old, diff.old), "new": described(new, diff.new), "changed": list(changed)}
            for old, new, changed in diff.rules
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
