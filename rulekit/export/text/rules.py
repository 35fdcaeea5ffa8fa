"""Rules and trees as text for people, and the wording that the other exports share."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from math import floor, log10
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

from rulekit.model.columns import Column, Value, format_value
from rulekit.model.evidence import Split, Tree
from rulekit.model.metrics import Scores, Validation
from rulekit.model.predicates import Predicate
from rulekit.model.ruleset import Figures, Rule, RuleSet, clauses

if TYPE_CHECKING:
    import pandas as pd

LISTED_VALUES = 50  # a printed condition counts the rest; the rule file and to_frame hold them all
LISTED_TIES = 3
CLAUSE_WIDTH = 48  # a longer clause has its evidence on the line below
INDENTED_LEVELS = 20  # deeper levels of a tree are numbered, or its text would grow quadratically

# Controls, line separators, direction overrides and lone surrogates: a terminal would obey or refuse them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Text that could be mistaken for nothing, for several values or for the words around it.
_AMBIGUOUS = re.compile(r'^$|^\s|\s$|[,"]|^(missing$|not |one of )|\(or missing\)| AND ')


def printable(text: str) -> str:
    """Text with each control character spelled as its escape."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def value_text(value: Value) -> str:
    """A value as it stands in a sentence: in quotes only where it could be misread."""
    text = format_value(value)
    if _AMBIGUOUS.search(text) or _UNPRINTABLE.search(text):
        return '"' + printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'
    return text


def _decimals(distance: float, least: int) -> int:
    """Enough decimals to show two digits of a small distance, so that it does not read as zero."""
    return max(least, 1 - floor(log10(distance))) if 0 < distance < 1 else least


def percent(share: float | None) -> str:
    """One decimal, and more close to the ends: only none is 0.0% and only all is 100.0%."""
    if share is None:
        return "-"
    points = round(100 * share, 10)
    digits = f"{points:.{_decimals(points if points < 1 else 10 * (100 - points), 1)}f}".rstrip("0")
    return f"{digits}0%" if digits.endswith(".") else f"{digits}%"


def bits(figure: float) -> str:
    """A gain or a gain ratio."""
    return f"{figure:.{_decimals(abs(figure), 4) if abs(figure) < 0.0001 else 4}f}"


def count_text(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(values: Sequence[Value], limit: int | None = None) -> str:
    shown = values[:limit]
    more = f" and {len(values) - len(shown):,} more" if len(shown) < len(values) else ""
    return ", ".join(map(value_text, shown)) + more


def clause_text(conditions: Sequence[Predicate], column: Column, limit: int | None = None) -> str:
    """One test, or a range as `clauses` pairs it. `limit` shortens a long list of values."""
    name, test = printable(column.name), conditions[0]
    if test.op in ("is missing", "is not missing"):
        return f"{name} {test.op}"
    remarks = ["or missing"] if all(condition.or_missing for condition in conditions) else []
    if test.op in ("in", "not in"):
        verb = ("is not" if test.op == "not in" else "is") + ("" if len(test.values) == 1 else " one of")
        text = f"{name} {verb} {listed(test.values, limit)}"
    else:
        bounds = {condition.op: condition.threshold for condition in conditions}
        above, at_most = bounds.get(">"), bounds.get("<=")
        text = _range_text(name, above, at_most, column)
        if codes := [code for code in column.special if _within(code, above, at_most)]:
            remarks.insert(0, f"except the code{'s' * (len(codes) > 1)} {listed(codes)}")
    return text + "".join(f" ({remark})" for remark in remarks)


def _within(code: float, above: Any, at_most: Any) -> bool:
    return (above is None or code > above) and (at_most is None or code <= at_most)


def _range_text(name: str, above: Value | None, at_most: Value | None, column: Column) -> str:
    if column.type in ("date", "datetime"):
        upper = "on or before" if column.type == "date" else "at or before"
        ends = (("after", above), (upper, at_most))
        return f"{name} is " + " and ".join(
            f"{word} {format_value(at)}" for word, at in ends if at is not None
        )
    equal = ""
    if column.type == "integer" and isinstance(above, int | float) and above % 1 == 0:
        above, equal = int(above) + 1, "="
        if above == at_most:
            return f"{name} = {above}"
    if above is None:
        assert at_most is not None
        return f"{name} <= {format_value(at_most)}"
    if at_most is None:
        return f"{name} >{equal} {format_value(above)}"
    return f"{format_value(above)} <{equal} {name} <= {format_value(at_most)}"


def conditions_text(rule: Rule, ruleset: RuleSet, limit: int | None = None) -> str:
    """All of a rule's conditions on one line."""
    groups = clauses(rule.conditions)
    return " AND ".join(clause_text(group, ruleset.by_name[group[0].column], limit) for group in groups)


def evidence_text(split: Split | None) -> str:
    """The gain and gain ratio behind a condition, which of them decided, and any tie."""
    if split is None:
        return "written by hand, no gain measured"
    figures = {"gain": f"gain {bits(split.gain)}", "gain_ratio": f"gain ratio {bits(split.gain_ratio)}"}
    if split.origin != "forced":
        figures[split.decided_by] += " (decided)"
    parts = list(figures.values())
    if split.origin != "best":
        parts.append("set by first_split" if split.origin == "forced" else "raised by pruning")
    if ties := split.ties:
        parts.append(f"tied with {listed(ties, LISTED_TIES)}")
    return ", ".join(parts)


def rate_text(count: int, rows: int) -> str:
    return f"{percent(count / rows)} ({count:,} of {rows:,})" if rows else "-"


def table_lines(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """Cells in columns: the first `left` of them aligned to the left, the others to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(at: int, cell: str) -> str:
        gap = " " * (widths[at] - cell_len(cell))
        return cell + gap if at < left else gap + cell

    return ["  ".join(padded(at, cell) for at, cell in enumerate(row)).rstrip() for row in rows]


def scores_lines(ruleset: RuleSet, scored: Sequence[tuple[str, Scores]]) -> list[str]:
    """A column per labelled set of scores. Precision and recall are the positive class's, or each class's."""
    labels, scores = zip(*scored, strict=True)
    rows = [
        ["", *labels],
        ["rows", *(f"{s.rows:,}" for s in scores)],
        ["accuracy", *(percent(s.accuracy) for s in scores)],
        ["  95% interval", *(_interval_text(s.interval) for s in scores)],
        ["  always the commonest class", *(percent(s.baseline) for s in scores)],
        ["balanced accuracy", *(percent(s.balanced_accuracy) for s in scores)],
    ]
    for at, label in enumerate(ruleset.classes):
        if ruleset.positive is None or label == ruleset.positive:
            cells = (f"{percent(s.precision[at])}, {percent(s.recall[at])}" for s in scores)
            rows.append([f"precision, recall of {value_text(label)}", *cells])
    return table_lines(rows)


def _interval_text(interval: tuple[float, float]) -> str:
    return f"{percent(interval[0])[:-1]}-{percent(interval[1])}"


def figures_label(ruleset: RuleSet) -> str:
    """Which rows the rules' figures were counted on."""
    return "recounted" if any(notice.code == "refreshed" for notice in ruleset.notices) else "training"


def scores_of(ruleset: RuleSet) -> list[tuple[str, Scores]]:
    """The scores that a rule set carries, each with its label."""
    scored: list[tuple[str, Scores]] = []
    if (training := ruleset.training) and training.rows:
        scored.append((figures_label(ruleset), training))
    if ruleset.validation:
        scored.append((_validation_label(ruleset.validation), ruleset.validation))
    return scored


def _validation_label(validation: Validation) -> str:
    if validation.method == "cv":
        return f"unseen ({validation.folds}-fold cv)"
    return "unseen (one split)" if validation.method == "split" else f"unseen ({validation.method})"


def rules_text(ruleset: RuleSet, *, notices: bool = True) -> str:
    """What `print(rules)` shows."""
    tests = [list(_test_lines(rule, ruleset)) for rule in ruleset.rules]
    width = max(
        (w for lines in tests for _, text, _ in lines if (w := cell_len(text)) <= CLAUSE_WIDTH), default=0
    )
    id_width = max((cell_len(printable(rule.id)) for rule in ruleset.rules), default=0)
    blocks = [_heading(ruleset)]
    for position, (rule, lines) in enumerate(zip(ruleset.all_rules, [*tests, []], strict=True)):
        default = rule is ruleset.default
        outcome = f"{printable(ruleset.target.name)} = {value_text(rule.outcome)}"
        body = []
        for word, text, evidence in lines:
            if word == "IF" and position and not ruleset.exclusive:
                word = "ELSE IF"
            if cell_len(text) > width:
                body.append((word, text))
                word = text = ""
            body.append((word, text + " " * (width - cell_len(text) + 3) + evidence))
        body.append((("ELSE" if ruleset.rules else "ALWAYS") if default else "THEN", outcome))
        body += [("", line) for line in _result_lines(rule, ruleset)]
        margins = ["" if default else printable(rule.id)] + [""] * (len(body) - 1)
        blocks.append(
            "\n".join(
                f"{margin}{' ' * (id_width - cell_len(margin))} {word:>7} {text}".rstrip()
                for margin, (word, text) in zip(margins, body, strict=True)
            )
        )
    if scored := scores_of(ruleset):
        blocks.append("\n".join(scores_lines(ruleset, scored)))
    if notices and ruleset.notices:
        blocks.append("\n".join(f"Note: {printable(str(notice))}" for notice in ruleset.notices))
    return "\n\n".join(blocks)


def _heading(ruleset: RuleSet) -> str:
    rules = count_text(len(ruleset.rules), "rule") if ruleset.rules else "No rules"
    heading = f"{rules} for {printable(ruleset.target.name)}."
    if len(ruleset.rules) > 1:
        heading += " No row matches two." if ruleset.exclusive else " The first that matches decides."
    if any(rule.figures is None for rule in ruleset.all_rules):
        heading += " Rules that were edited, or that an edit affects, have no figures."
    if rows := sum(ruleset.totals):
        heading += f"\nCounts are of the {count_text(rows, figures_label(ruleset) + ' row')}"
        if ruleset.positive is not None:
            share = ruleset.totals[ruleset.target.codes[ruleset.positive]] / rows
            heading += f", {percent(share)} of them {value_text(ruleset.positive)}"
        heading += "; ranges are 95% intervals."
    return heading


def _test_lines(rule: Rule, ruleset: RuleSet) -> Iterator[tuple[str, str, str]]:
    """The keyword, clause and evidence of each line. A range has a line of evidence for each end."""
    for at, group in enumerate(clauses(rule.conditions)):
        word, text = (
            "AND" if at else "IF",
            clause_text(group, ruleset.by_name[group[0].column], LISTED_VALUES),
        )
        if len(group) == 1:
            yield word, text, evidence_text(group[0].split)
        else:
            yield word, text, f"{evidence_text(group[0].split)}, for the lower end"
            yield "", "", f"{evidence_text(group[1].split)}, for the upper end"


def _result_lines(rule: Rule, ruleset: RuleSet) -> Iterator[str]:
    if rule.figures is not None:
        yield _figures_text(rule.figures) + _positive_text(rule, rule.figures, ruleset, ruleset.totals)
    if rule.unseen is not None:
        totals = [sum(row) for row in ruleset.validation.confusion] if ruleset.validation else ()
        yield "unseen: " + _figures_text(rule.unseen) + _positive_text(rule, rule.unseen, ruleset, totals)
    for label, text in (("name", rule.name), ("note", rule.note), ("action", rule.action)):
        if text:
            yield f"{label}: {printable(text.strip())}"


def _figures_text(figures: Figures) -> str:
    if not figures.rows:
        return "no rows"
    return (
        f"{figures.hits:,} of {figures.rows:,}, confidence {percent(figures.confidence)} "
        f"({_interval_text(figures.interval)}), lift {figures.lift:.2f}"
    )


def _positive_text(rule: Rule, figures: Figures, ruleset: RuleSet, totals: Sequence[int]) -> str:
    """The rate of the positive class, where the confidence is not already that rate."""
    if ruleset.positive is None or rule.outcome == ruleset.positive or not figures.rows:
        return ""
    code = ruleset.target.codes[ruleset.positive]
    text = f"; {value_text(ruleset.positive)}: {rate_text(figures.counts[code], figures.rows)}"
    if totals and totals[code]:
        text += f", lift {Figures.of(figures.counts, code, totals).lift:.2f}"
    return text


def tree_text(tree: Tree) -> str:
    """A line per split with its evidence, and below it a line per branch."""
    columns = {column.name: column for column in tree.columns}

    def leaf(outcome: Value, counts: Sequence[int]) -> str:
        hits = f" ({counts[tree.target.codes[outcome]]:,} of {sum(counts):,})" if any(counts) else ""
        return f"{printable(tree.target.name)} = {value_text(outcome)}{hits}"

    if not tree.splits:
        return leaf(tree.outcome, tree.counts)
    lines = []
    pending: list[tuple[int, str | Split]] = [(0, tree.splits[0])]
    while pending:
        depth, item = pending.pop()
        indent = "|   " * min(depth, INDENTED_LEVELS) + (f"[{depth}] " if depth > INDENTED_LEVELS else "")
        if isinstance(item, str):
            lines.append(indent + item)
            continue
        lines.append(f"{indent}[split {item.id}, {count_text(item.rows, 'row')}: {evidence_text(item)}]")
        for branch in reversed(item.branches):
            text = clause_text([branch.test], columns[item.column], LISTED_VALUES)
            if branch.child is None:
                pending.append((depth, f"{text}: {leaf(branch.outcome, branch.counts)}"))
            else:
                pending += [(depth + 1, tree.by_id[branch.child]), (depth, text)]
    return "\n".join(lines)


def rules_frame(ruleset: RuleSet) -> pd.DataFrame:
    """A row per rule. `gain` and `gain_ratio` hold a figure for each condition, in order."""
    import pandas as pd

    rules = ruleset.all_rules
    data: dict[str, Any] = {
        "rule": [rule.id for rule in rules],
        "conditions": [conditions_text(rule, ruleset) for rule in rules],
        "outcome": [rule.outcome for rule in rules],
    }

    def add(name: str, figures: Sequence[Figures | None], pick: Any, dtype: str = "float64") -> None:
        data[name] = pd.Series([None if f is None else pick(f) for f in figures], dtype=dtype)

    learned, unseen = [rule.figures for rule in rules], [rule.unseen for rule in rules]
    add("rows", learned, lambda f: f.rows, "Int64")
    add("hits", learned, lambda f: f.hits, "Int64")
    add("confidence", learned, lambda f: f.confidence)
    add("confidence_low", learned, lambda f: f.interval[0])
    add("confidence_high", learned, lambda f: f.interval[1])
    add("lift", learned, lambda f: f.lift)
    if ruleset.positive is not None:
        code = ruleset.target.codes[ruleset.positive]
        add("positive_rate", learned, lambda f: f.counts[code] / f.rows if f.rows else None)
    if any(unseen):
        add("unseen_rows", unseen, lambda f: f.rows, "Int64")
        add("unseen_confidence", unseen, lambda f: f.confidence if f.rows else None)
    splits = [[c.split for group in clauses(rule.conditions) for c in group] for rule in rules]
    for name in ("gain", "gain_ratio", "decided_by"):
        data[name] = [tuple(split and getattr(split, name) for split in cited) for cited in splits]
    for name in ("name", "note", "action"):
        if any(getattr(rule, name) for rule in rules):
            data[name] = [getattr(rule, name) for rule in rules]
    return pd.DataFrame(data)
