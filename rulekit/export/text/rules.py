"""A rule set as `print` and the command line show it."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from rulekit.export.text.scores import figures_label, scores_lines, scores_of
from rulekit.export.wording import (
    LISTED_VALUES,
    clause_text,
    count_text,
    evidence_text,
    interval_text,
    percent,
    printable,
    rate_text,
    value_text,
)
from rulekit.model.ruleset import Figures, Rule, RuleSet, clauses

CLAUSE_WIDTH = 48  # a longer clause has its evidence on the line below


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
        totals = ruleset.validation.totals if ruleset.validation else ()
        yield "unseen: " + _figures_text(rule.unseen) + _positive_text(rule, rule.unseen, ruleset, totals)
    for label, text in (("name", rule.name), ("note", rule.note), ("action", rule.action)):
        if text:
            yield f"{label}: {printable(text.strip())}"


def _figures_text(figures: Figures) -> str:
    if not figures.rows:
        return "no rows"
    return (
        f"{figures.hits:,} of {figures.rows:,}, confidence {percent(figures.confidence)} "
        f"({interval_text(figures.interval)}), lift {figures.lift:.2f}"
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
