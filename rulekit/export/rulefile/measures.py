"""What was measured of the list as a whole, and of the columns that it tests.

Each part carries a check, which ties its figures to what they were measured for. A part whose check fails
is left out.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from rulekit.export.rulefile.columns import as_value
from rulekit.export.rulefile.fingerprints import Fingerprints, fingerprint
from rulekit.export.rulefile.numbers import as_count, as_counts, as_figure, padded, row_of
from rulekit.export.rulefile.syntax import Fields, Problem, as_fields, as_text, each, flow, given
from rulekit.model.distribution import Distribution
from rulekit.model.figures import Breakdown, Group, Line
from rulekit.model.metrics import Validation
from rulekit.model.ranking import Ranking
from rulekit.model.ruleset import RuleSet

VALIDATION_KEYS = (
    "method",
    "folds",
    "confusion",
    "baseline_hits",
    "together",
    "design_effect",
    "check",
    "positive",
)


def measure_lines(ruleset: RuleSet, made_for: str, prints: Fingerprints) -> Iterator[str]:
    about = prints.of_positive(made_for)
    if (validation := ruleset.validation) is not None:
        yield f"  validation: {flow(_validation_fields(validation, made_for, about))}"
    if ruleset.trade_off:
        lines = [_plain_line(line) for line in ruleset.trade_off]
        yield f"  trade_off:\n    lines:  # {', '.join(Line._fields)}"
        yield from (f"      - {flow(line)}" for line in lines)
        yield f"    check: {flow(fingerprint(about, lines))}"
    if (periods := ruleset.periods) is not None:
        yield f"  periods:\n    column: {flow(periods.column)}\n    groups:  # label, rows per rule and class"
        yield from (f"      - {flow(group)}" for group in periods.groups)
        yield f"    check: {flow(fingerprint(made_for, periods))}"
    if distributions := [d for d in ruleset.distributions if d.column in ruleset.by_name]:
        yield "  distributions:"
        for distribution in distributions:
            yield f"    - {flow(distribution._asdict() | {'check': prints.of_distribution(distribution)})}"


def _validation_fields(validation: Validation, made_for: str, about: str) -> dict[str, Any]:
    """What is about the positive class has a check of its own, so that naming another class costs only that."""
    fields = given(
        method=validation.method,
        folds=validation.folds,
        confusion=validation.confusion,
        baseline_hits=validation.baseline_hits,
        together=validation.together,
        design_effect=None if validation.design_effect == 1 else float(validation.design_effect),
    )
    fields["check"] = fingerprint(made_for, *fields.values())
    positive = given(
        rankings=validation.rankings or None,
        agreement=None if validation.agreement is None else float(validation.agreement),
    )
    if positive:
        fields["positive"] = positive | {"check": fingerprint(about, positive)}
    return fields


def _plain_line(line: Line) -> Line:
    shares = map(float, (line.budget, line.flagged, line.caught, line.precision))
    return Line._make((*shares, int(line.rules), int(line.conditions)))


def read_validation(fields: Fields, made_for: str, about: str, classes: int) -> Validation | None:
    stored = given(
        method=fields.allow(VALIDATION_KEYS).read("method", as_text),
        folds=fields.read("folds", as_count),
        confusion=fields.read("confusion", each(as_counts)),
        baseline_hits=fields.read("baseline_hits", as_count),
        together=fields.optional("together", as_text),
        design_effect=fields.optional("design_effect", as_figure),
    )
    if fields.read("check", as_text) != fingerprint(made_for, *stored.values()):
        return None
    if part := fields.optional("positive", as_fields):
        part.allow(("rankings", "agreement", "check"))
        positive = given(
            rankings=part.optional("rankings", each(row_of(Ranking, as_counts, as_counts))),
            agreement=part.optional("agreement", as_figure),
        )
        if part.read("check", as_text) == fingerprint(about, positive):
            stored |= positive
    rows = (*stored["confusion"], *[()] * (classes - len(stored["confusion"])))
    stored["confusion"] = tuple(padded(row, classes, 0) for row in rows)
    return Validation(**stored)


def read_trade_off(fields: Fields, about: str) -> tuple[Line, ...]:
    as_line = row_of(Line, as_figure, as_figure, as_figure, as_figure, as_count, as_count)
    lines = fields.allow(("lines", "check")).read("lines", each(as_line))
    return lines if fields.read("check", as_text) == fingerprint(about, lines) else ()


def read_periods(fields: Fields, made_for: str, positions: Sequence[int], classes: int) -> Breakdown | None:
    """`positions` has the place that each rule had when the file was saved."""
    column = fields.allow(("column", "groups", "check")).read("column", as_text)
    groups = fields.optional("groups", each(row_of(Group, as_text, each(as_counts))), ())
    if fields.read("check", as_text) != fingerprint(made_for, Breakdown(column, groups)):
        return None
    if any(len(group.counts) <= max(positions) for group in groups):
        return None
    return Breakdown(
        column,
        tuple(
            Group(label, tuple(padded(counts[at], classes, 0) for at in positions))
            for label, counts in groups
        ),
    )


def read_distributions(node: Any, ruleset: RuleSet, prints: Fingerprints) -> tuple[Distribution, ...]:
    """Those of the columns that still mean what they meant."""
    distributions = []
    for entry in each(as_fields)(node):
        name = entry.allow((*Distribution._fields, "check")).read("column", as_text)
        counts, missing = entry.read("counts", as_counts), entry.read("missing", as_count)
        if (column := ruleset.by_name.get(name)) is None:
            continue
        try:
            edges = entry.read("edges", each(partial(as_value, column)))
        except Problem:  # the column has been given another type
            continue
        distribution = Distribution(name, edges, counts, missing)
        if entry.read("check", as_text) == prints.of_distribution(distribution):
            distributions.append(distribution)
    return tuple(distributions)
