"""A rule's record under `evidence`: all that was measured of it, and what that was measured for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from rulekit.export.rulefile.fingerprints import fingerprint
from rulekit.export.rulefile.numbers import as_count, as_counts, as_figure, as_figures, padded, row_of
from rulekit.export.rulefile.syntax import Fields, as_fields, as_number, as_text, each, given
from rulekit.model.figures import Amount, Coverage, Division, Effect, Figures
from rulekit.model.ruleset import Rule

# What format 2 added. A record's check covers each of these that it has.
FIGURES_KEYS = ("estimate", "weights", "amounts")
RULE_KEYS = ("divisions", "coverage", "stability")
RECORD_KEYS = ("id", "counts", *FIGURES_KEYS, "unseen", "effects", *RULE_KEYS, "cites", "for", "check")


def record_fields(rule: Rule, cites: str, key: str, made_for: str) -> dict[str, Any]:
    """`key` is the fingerprint of the rule and those above it; `made_for` is the whole rule set's."""
    effects = [condition.effect for condition in rule.conditions]
    divisions = [condition.division for condition in rule.conditions]
    fields = {"id": rule.id} | _figures_fields(rule.figures)
    if (unseen := rule.unseen) is not None:
        fields["unseen"] = _figures_fields(unseen) | {"confidence": unseen.confidence, "lift": unseen.lift}
    fields |= given(
        effects=effects if any(effects) else None,
        divisions=divisions if any(divisions) else None,
        coverage=rule.coverage and rule.coverage._asdict(),
        stability=None if rule.stability is None else float(rule.stability),
        cites=cites or None,
    )
    return fields | {"for": key, "check": _check(fields, key, made_for)}


def _figures_fields(figures: Figures | None) -> dict[str, Any]:
    if figures is None:
        return {}
    return given(
        counts=figures.counts,
        estimate=figures.estimate and tuple(map(float, figures.estimate)),
        weights=figures.weights and tuple(map(float, figures.weights)),
        amounts=[a._replace(sums=tuple(map(float, a.sums))) for a in figures.amounts] or None,
    )


def _check(fields: Mapping[str, Any], key: str, made_for: str) -> str:
    unseen = fields.get("unseen", {})
    added: list[tuple] = [(name, fields[name]) for name in (*FIGURES_KEYS, *RULE_KEYS) if name in fields]
    added += [("unseen", name, unseen[name]) for name in FIGURES_KEYS if name in unseen]
    return fingerprint(made_for, key, fields.get("counts"), unseen.get("counts"), *added)


def _or_null(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda node: None if node in (None, "null", "~") else convert(node)


def _as_sum(node: Any) -> float:
    return float(as_number(node))


def _as_coverage(node: Any) -> dict[str, Any]:
    fields = as_fields(node).allow(Coverage._fields)
    return {
        "alone": fields.read("alone", as_counts),
        "only": fields.read("only", as_counts),
        "overlaps": fields.read("overlaps", each(row_of(lambda *pair: pair, as_text, as_count))),
    }


def _as_unseen(node: Any) -> dict[str, Any]:
    fields = as_fields(node).allow((*_FIGURES, "confidence", "lift"))
    required = {"counts": as_counts, "confidence": as_figure, "lift": as_figure}
    return _converted(fields, _FIGURES) | {
        key: fields.read(key, convert) for key, convert in required.items()
    }


def _converted(fields: Fields, converters: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
    return {key: fields.read(key, convert) for key, convert in converters.items() if key in fields}


_FIGURES: dict[str, Callable[[Any], Any]] = {
    "counts": as_counts,
    "estimate": as_figures,
    "weights": as_figures,
    "amounts": each(row_of(Amount, as_text, each(_as_sum), as_counts)),
}
_MEASURED = _FIGURES | {
    "unseen": _as_unseen,
    "effects": each(_or_null(row_of(Effect, as_count, as_count, as_count, as_count))),
    "divisions": each(_or_null(row_of(Division, as_counts, as_counts))),
    "coverage": _as_coverage,
    "stability": as_figure,
}


@dataclass(frozen=True)
class Record:
    position: int  # of its rule, when the file was saved
    id: str
    key: str
    cites: str
    measured: Mapping[str, Any]
    intact: bool  # its figures are as they were saved, and were saved with this rule set

    @classmethod
    def read(cls, position: int, fields: Fields, made_for: str) -> "Record":
        key = fields.allow(RECORD_KEYS).read("for", as_text)
        measured = _converted(fields, _MEASURED)
        intact = fields.read("check", as_text) == _check(measured, key, made_for)
        cites = fields.optional("cites", as_text, "")
        return cls(position, fields.read("id", as_text), key, cites, measured, intact)

    def with_figures(self, rule: Rule, outcome: int, totals: tuple[int, ...]) -> Rule:
        figures = _figures(self.measured, outcome, totals) if "counts" in self.measured else None
        unseen = None
        if stored := self.measured.get("unseen"):
            # Its rates are stored because the totals of the unseen rows go with the validation.
            unseen = _figures(stored, outcome, totals)._replace(
                confidence=stored["confidence"], lift=stored["lift"]
            )
        return replace(rule, figures=figures, unseen=unseen, stability=self.measured.get("stability"))

    def effects(self, conditions: int) -> tuple[Effect | None, ...]:
        effects = self.measured.get("effects", ())
        return effects if len(effects) == conditions else (None,) * conditions

    def divisions(self, conditions: int, classes: int) -> tuple[Division | None, ...]:
        return tuple(
            division and Division(padded(division.passed, classes, 0), padded(division.failed, classes, 0))
            for division in self.measured.get("divisions", (None,) * conditions)
        )

    def coverage(self, ids: Mapping[str, str], classes: int) -> Coverage | None:
        """`ids` has each rule's id of today, under the one that it was saved with."""
        if (stored := self.measured.get("coverage")) is None:
            return None
        overlaps = tuple((ids.get(rule_id, rule_id), rows) for rule_id, rows in stored["overlaps"])
        return Coverage(padded(stored["alone"], classes, 0), padded(stored["only"], classes, 0), overlaps)


def _figures(stored: Mapping[str, Any], outcome: int, totals: tuple[int, ...]) -> Figures:
    classes = len(totals)
    estimate, weights = stored.get("estimate"), stored.get("weights")
    amounts = [
        Amount(column, padded(sums, classes, 0.0), padded(counts, classes, 0))
        for column, sums, counts in stored.get("amounts", ())
    ]
    return Figures.of(
        padded(stored["counts"], classes, 0),
        outcome,
        totals,
        estimate and padded(estimate, classes, 0.0),
        weights and padded(weights, classes, 0.0),
        amounts,
    )
