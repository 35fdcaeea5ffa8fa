"""A rule set as `print` and the command line show it: an opening, a block for each rule, and the scores."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from rich.cells import cell_len

from rulekit.export.text.layout import WIDTH, padded, wrapped
from rulekit.export.text.rates import Standing, ratio, standings
from rulekit.export.text.scores import scores_lines, scores_of
from rulekit.export.text.summary import (
    closing_lines,
    leads_with_rates,
    opening_lines,
    period_lines,
    trade_off_lines,
)
from rulekit.export.wording import (
    LISTED_VALUES,
    amount_text,
    bits,
    clause_text,
    condition_evidence,
    count_text,
    dated_columns,
    interval_text,
    outcome_text,
    percent,
    positive_words,
    printable,
    rate_text,
    read_out,
)
from rulekit.model.figures import Coverage, Figures
from rulekit.model.ruleset import Condition, Rule, RuleSet

KEYWORD_WIDTH = len("ELSE IF")
ID_WIDTH = 8  # a longer id has a line of its own
GAP = 2  # between a clause and its evidence
NARROWEST_CLAUSES = 24  # however long the evidence is
LISTED_OVERLAPS = 4


class Line(NamedTuple):
    keyword: str
    text: str
    evidence: str = ""  # stands in a column to the right of the text, or below a long one


def rules_text(ruleset: RuleSet, *, notices: bool = True) -> str:
    """What `print(rules)` shows."""
    describer = _Describer(ruleset)
    bodies = [list(describer.body(position)) for position in range(len(ruleset.all_rules))]
    page = _Page(ruleset, bodies)
    blocks = [opening_lines(ruleset, describer.standings)]
    for position, (rule, body) in enumerate(zip(describer.rules, bodies, strict=True)):
        label = "" if rule is ruleset.default else printable(rule.id)
        blocks.append(page.block(label, describer.lead(position), body))
    blocks += [trade_off_lines(ruleset), period_lines(ruleset)]
    if scored := scores_of(ruleset):
        blocks.append(scores_lines(ruleset, scored))
    blocks.append(closing_lines(ruleset, describer.gains))
    if notices:
        blocks.append([line for n in ruleset.notices for line in wrapped(f"Note: {printable(str(n))}")])
    return "\n\n".join("\n".join(block) for block in blocks if block)


class _Page:
    """Sets the rules' lines in columns: id, keyword, clause and evidence."""

    def __init__(self, ruleset: RuleSet, bodies: Sequence[Sequence[Line]]) -> None:
        id_widths = (cell_len(printable(rule.id)) for rule in ruleset.rules)
        self.margin = max((width for width in id_widths if width <= ID_WIDTH), default=0)
        self.room = WIDTH - self.margin - KEYWORD_WIDTH - 2
        beside = [line for body in bodies for line in body if line.evidence]
        # A few lines of evidence are long, as where columns tied. Those wrap, and do not squeeze the others.
        lengths = sorted(cell_len(line.evidence) for line in beside)
        usual = lengths[len(lengths) * 3 // 4] if lengths else 0
        widest = max(self.room - GAP - usual, NARROWEST_CLAUSES)
        clause_widths = (cell_len(line.text) for line in beside)
        self.clause_width = max((width for width in clause_widths if width <= widest), default=0)

    def block(self, label: str, lead: str | None, body: Sequence[Line]) -> list[str]:
        lines = []
        if lead is not None or cell_len(label) > self.margin:
            first, *rest = wrapped(lead or "", WIDTH - max(self.margin, cell_len(label)) - 1)
            lines += [
                f"{padded(label, self.margin)} {first}",
                *(f"{' ' * self.margin} {more}" for more in rest),
            ]
            label = ""
        for line in body:
            keyword = line.keyword
            for text in self._texts(line):
                lines.append(f"{padded(label, self.margin)} {keyword:>{KEYWORD_WIDTH}} {text}")
                label = keyword = ""
        return [line.rstrip() for line in lines]

    def _texts(self, line: Line) -> Iterator[str]:
        text = line.text
        beside = padded(text, self.clause_width) + " " * GAP + line.evidence
        if line.evidence and cell_len(beside) <= self.room:
            yield beside
            return
        if not line.evidence or cell_len(text) > self.clause_width:
            yield from self._wrapped(text, is_clause=bool(line.keyword))
            text = ""
        if line.evidence:
            for part in wrapped(line.evidence, self.room - self.clause_width - GAP, ", "):
                yield padded(text, self.clause_width + GAP) + part
                text = ""

    def _wrapped(self, text: str, is_clause: bool) -> list[str]:
        """A clause breaks only between its values, and other text at a semicolon if it can."""
        if is_clause:
            return wrapped(text, self.room, ", ")
        return [line for part in wrapped(text, self.room, "; ") for line in wrapped(part, self.room)]


class _Describer:
    """What there is to say of each rule. Positions count the default last."""

    def __init__(self, ruleset: RuleSet) -> None:
        self.ruleset, self.rules = ruleset, ruleset.all_rules
        self.rates_first = leads_with_rates(ruleset)
        self.positive, self.positives, _ = positive_words(ruleset)
        self.standings, self.by_weight = standings(ruleset), standings(ruleset, by_weight=True)
        self.gains = ruleset.gains
        self._worded: dict[tuple, list[Line]] = {}  # leaf rules repeat the conditions near the root

    def lead(self, position: int) -> str | None:
        """The line above a ranked rule or a policy's."""
        figures, standing = self.rules[position].figures, self.standings[position]
        if not self.rates_first or figures is None or standing is None:
            return None
        if not figures.rows:
            return "no rows"
        counts = f" ({figures.counts[self._code]:,} of {figures.rows:,})"
        return self._standing_text(standing, counts, "rows", running=position < len(self.ruleset.rules))

    def _standing_text(self, standing: Standing, counts: str, whole: str, running: bool) -> str:
        text = f"{percent(standing.rate)} {self.positive}{counts}"
        if standing.lift is not None:
            text += f", lift {standing.lift:.2f}"
        if running and standing.running_share is not None:
            text += (
                f"; so far {percent(standing.running_share)} of the {whole}, "
                f"{percent(standing.running_caught)} of {self.positives} caught"
            )
        return text

    def body(self, position: int) -> Iterator[Line]:
        ruleset, rule = self.ruleset, self.rules[position]
        keyword = "ELSE IF" if position and not ruleset.exclusive else "IF"
        for group in read_out(rule.conditions):
            first, *ends = self._clause_lines(group)
            yield from (first._replace(keyword=keyword), *ends)
            keyword = "AND"
        keyword = "THEN" if rule.conditions else "ELSE" if ruleset.rules else "ALWAYS"
        outcome, worth = outcome_text(ruleset.target, rule.outcome), self._worth(position)
        if self.rates_first and rule.figures is not None and rule.figures.rows:
            worth.insert(0, f"confidence {percent(rule.figures.confidence)}")
        yield Line(keyword, outcome, ", ".join(worth))
        yield from (Line("", text) for text in (*self._figures(position), *self._remarks(rule)))

    def _clause_lines(self, group: Sequence[Condition]) -> list[Line]:
        key = tuple((c.key, c.limit, c.split and c.split.id, c.origin, c.division) for c in group)
        if key not in self._worded:
            clause = clause_text(group, self.ruleset.by_name[group[0].column], LISTED_VALUES)
            evidence = [condition_evidence(condition) for condition in group]
            if len(set(evidence)) == 1:
                self._worded[key] = [Line("", clause, evidence[0])]
            else:
                ends = [Line("", "  its lower end", evidence[0]), Line("", "  its upper end", evidence[1])]
                self._worded[key] = [Line("", clause), *ends]
        return self._worded[key]

    def _worth(self, position: int) -> list[str]:
        """What a rule adds to the list, and how surely it would be found again."""
        rule, parts = self.rules[position], []
        if self.gains and rule.conditions and not self.ruleset.exclusive:
            parts.append(f"adds {bits(self.gains[position])} bits")
        if rule.stability is not None:
            parts.append(f"stability {rule.stability:.0%}")
        return parts

    def _figures(self, position: int) -> Iterator[str]:
        ruleset, rule = self.ruleset, self.rules[position]
        if rule.figures is not None and not self.rates_first:
            yield self._hits_text(rule, rule.figures, ruleset.totals)
        if (weighted := self.by_weight[position]) and weighted.rate is not None:
            running = self.rates_first and rule is not ruleset.default
            yield "by weight: " + self._standing_text(weighted, "", "weight", running)
        if rule.unseen is not None and self.rates_first:
            rate = rate_text(rule.unseen.counts[self._code], rule.unseen.rows)
            yield f"unseen: {rate} {self.positive}" if rule.unseen.rows else "unseen: no rows"
        elif rule.unseen is not None:
            yield "unseen: " + self._hits_text(rule, rule.unseen, self._unseen_totals)
        if rule.coverage is not None and self.rates_first and ruleset.style == "policy":
            yield from self._coverage_lines(rule.coverage)
        for amount in rule.figures.amounts if rule.figures and rule.figures.rows else ():
            share = ratio(amount.total, self._amount_totals.get(amount.column, 0))
            of_all = "" if share is None else f" ({percent(share)} of all)"
            figures = f"mean {amount_text(amount.mean)}, sum {amount_text(amount.total)}"
            yield f"{printable(amount.column)}: {figures}{of_all}"

    def _hits_text(self, rule: Rule, figures: Figures, totals: Sequence[int]) -> str:
        if not figures.rows:
            return "no rows"
        text, interval = f"{figures.hits:,} of {figures.rows:,}", interval_text(figures.interval)
        if figures.estimate is None:
            text += f", confidence {percent(figures.confidence)} ({interval})"
        else:
            text += f" = {percent(figures.share)} ({interval}), confidence {percent(figures.confidence)}"
        text += f", lift {figures.lift:.2f}"
        if self.ruleset.positive in (None, rule.outcome) or not self.ruleset.rules:
            return text
        text += f"; {self.positive}: {rate_text(figures.counts[self._code], figures.rows)}"
        if totals and totals[self._code]:
            text += f", lift {Figures.of(figures.counts, self._code, totals).lift:.2f}"
        return text

    def _coverage_lines(self, coverage: Coverage) -> Iterator[str]:
        if not coverage.overlaps:
            if len(self.ruleset.rules) > 1:
                yield "overlaps no other rule"
            return
        yield (
            f"alone it would catch {coverage.alone[self._code]:,} in {count_text(sum(coverage.alone), 'row')}; "
            f"caught by this rule only: {coverage.only[self._code]:,}"
        )
        largest = sorted(coverage.overlaps, key=lambda overlap: -overlap[1])[:LISTED_OVERLAPS]
        overlaps = ", ".join(
            f"{printable(rule_id)} in {count_text(rows, 'row')}" for rule_id, rows in largest
        )
        more = len(coverage.overlaps) - len(largest)
        yield f"overlaps {overlaps}" + (f" and {more:,} more" if more else "")

    def _remarks(self, rule: Rule) -> Iterator[str]:
        if rule.kept:
            yield "kept: given in keep, and left as it was"
        if rule.fragile:
            yield "fragile: another sample of rows would probably give a different rule"
        if dates := dated_columns(rule, self.ruleset):
            yield f"ages: it compares {' and '.join(map(printable, dates))} with a fixed date"
        for label, text in (("name", rule.name), ("note", rule.note), ("action", rule.action)):
            if text:
                yield f"{label}: {printable(text.strip())}"

    @cached_property
    def _code(self) -> int:
        """The positive class's."""
        assert self.ruleset.positive is not None
        return self.ruleset.target.codes[self.ruleset.positive]

    @cached_property
    def _unseen_totals(self) -> tuple[int, ...]:
        return self.ruleset.validation.totals if self.ruleset.validation else ()

    @cached_property
    def _amount_totals(self) -> dict[str, float]:
        """Of the amounts that a share can be taken of: every rule has its sum, and none is negative."""
        sums: dict[str, list[float]] = {}
        for rule in self.rules:
            for amount in rule.figures.amounts if rule.figures else ():
                sums.setdefault(amount.column, []).append(amount.total)
        return {name: sum(own) for name, own in sums.items() if len(own) == len(self.rules) and min(own) >= 0}
