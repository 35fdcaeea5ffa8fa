"""The verdict of `check` on the new rows, in the page's language: at the top, and on each rule's own row."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from rulekit.export.html.cautions import Mark
from rulekit.export.html.context import Context
from rulekit.export.wording import percent

if TYPE_CHECKING:
    from rulekit.analysis.findings import Finding

UNTOLD = ("no_figures",)  # the caution about edits says it once for all the rules
DETAILS = dict.fromkeys(("rate_rose", "rate_fell"), "rate")  # the phrase for a mark's two figures
DETAILS |= dict.fromkeys(("rule_stopped", "volume_rose", "volume_fell"), "share")
FOLLOW_FROM_SILENCE = ("rule_stopped", "volume_rose", "flagged_fell", "auc_fell")


def view(context: Context) -> dict[str, Any] | None:
    evaluation, words = context.samples.evaluation, context.words
    if evaluation is None:
        return None
    label, latest = evaluation.latest_period or ("", evaluation)
    lately = latest.alarms_beyond(evaluation)
    notes = [
        finding
        for finding in evaluation.findings
        if finding.severity == "note" and finding.code not in UNTOLD
    ]
    marks: dict[int, list[Mark]] = defaultdict(list)
    told: list[Markup] = []
    for findings, period in ((evaluation.alarms, None), (lately, words.name(label)), (notes, None)):
        silent = any(finding.code == "no_rule_fires" for finding in findings)
        for finding in findings:
            sentence, mark = _worded(context, finding, period)
            if not (silent and finding.code in FOLLOW_FROM_SILENCE):
                # That no class was found qualifies the whole page, so it must not be folded away.
                told.insert(0 if finding.code == "no_classes" else len(told), sentence)
            if finding.rule is not None and mark:
                marks[context.positions[finding.rule]].append(mark)
    comparable = [at for at, rule in enumerate(context.ruleset.all_rules) if rule.figures]
    for at in comparable:
        if at not in marks:
            marks[at].append(_unchanged(context, at))
    if evaluation.alarms:
        level, verdict = "bad", "check.changed"
    elif lately:
        level, verdict = "bad", "check.lately"
    elif evaluation.scores is None:
        level, verdict = "warn", "check.unlabelled"
    else:
        level, verdict = (
            ("good", "check.steady") if len(comparable) == len(evaluation.rules) else ("warn", "check.edited")
        )
    return {"level": level, "verdict": words(verdict, n=evaluation.rows), "findings": told, "marks": marks}


def _worded(context: Context, finding: "Finding", period: str | None) -> tuple[Markup, Mark | None]:
    """A finding as a sentence and, if it is about a rule, as a mark. `period` is set if it holds only there."""
    words, fields, code = context.words, _fields(context, finding), finding.code
    if "side" in finding.details:
        dated = context.ruleset.by_name[str(finding.column)].type in ("date", "datetime")
        code = f"{code}_{finding.details['side']}{'_date' if dated else ''}"
    elif finding.details.get("covered_by") == []:
        code = "contradicts"

    def placed(text: Markup) -> Markup:
        return text if period is None else words("check.in_period", period=period, text=text)

    sentence = placed(words(f"change.{code}", **fields))
    if finding.rule is None:
        return sentence, None
    key = f"status.{DETAILS.get(code, 'change')}"
    detail = placed(words(key, **fields)) if "before" in fields else None
    return sentence, Mark("bad" if finding.severity == "alarm" else "warn", words(f"status.{code}"), detail)


def _unchanged(context: Context, at: int) -> Mark:
    """No finding is not always good news: there may have been nothing to judge by."""
    sample, words = context.samples.new, context.words
    assert sample is not None
    if not sample.sizes[at]:
        return Mark("info", words("status.no_rows"))
    return (
        Mark("good", words("status.steady")) if sample.scores else Mark("info", words("status.steady_share"))
    )


def _fields(context: Context, finding: "Finding") -> dict[str, Any]:
    words, details = context.words, finding.details
    fields: dict[str, Any] = {"outcome": context.classes.positive_name or "", "n": details.get("rows", 0)}
    for name in ("before", "now"):
        if name in details:
            fields[name] = f"{details[name]:.3f}" if finding.code == "auc_fell" else percent(details[name])
    if finding.column is not None:
        fields["column"] = words.name(finding.column)
    if finding.rule is not None:
        at = context.positions[finding.rule]
        fields["rule"] = context.link(at) if at < len(context.ruleset.rules) else _default(context, at)
        misleads = finding.code == "rule_misleads"
        fields["outcome"] = context.classes.names[context.outcomes[at] if misleads else context.watched(at)]
    if "edge" in details:
        fields["edge"] = words.limit(details["edge"], context.ruleset.by_name[str(finding.column)])
    if "psi" in details:
        fields["psi"] = f"{details['psi']:.2f}"
    if "covered_by" in details:
        fields["rules"] = context.links([context.positions[other] for other in details["covered_by"]])
    return fields


def _default(context: Context, at: int) -> Markup:
    return Markup('<a href="#rule-{}">{}</a>').format(at + 1, context.words("check.default"))
