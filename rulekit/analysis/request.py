"""What an evaluation reads besides the tested columns, and what the data calls each column."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rulekit.errors import DataError, OptionError, suggest
from rulekit.model.columns import Column
from rulekit.model.ruleset import RuleSet

_CASES: dict[str, Callable[[str], str]] = {"keep": str, "upper": str.upper, "lower": str.lower}


@dataclass(frozen=True)
class Request:
    """The options of `evaluate`.

    `weights`, `frequency` and `amounts` are by default those of learning, where the data has them. The empty
    text turns one off.
    """

    by: str | None = None
    weights: str | None = None
    frequency: str | None = None
    amounts: Sequence[str] | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # the rules' name for a column -> the data's
    name_case: str = "keep"
    date_order: str | None = None  # for dates in `by` that are text, such as 01/02/2024

    @classmethod
    def of(cls, ruleset: RuleSet, given: Mapping[str, Any]) -> "Request":
        for name in given:
            if name not in cls.__dataclass_fields__:
                raise OptionError(
                    f"evaluate has no option {name!r}. {suggest(name, cls.__dataclass_fields__)}"
                )
        request = cls(**{name: value for name, value in given.items() if value is not None})
        for name in ("by", "weights", "frequency"):
            if not isinstance(getattr(request, name), str | None):
                raise OptionError(f"{name} must be the name of one column of the data.")
        if request.name_case not in _CASES:
            raise OptionError(
                f"name_case cannot be {request.name_case!r}. {suggest(request.name_case, _CASES)}"
            )
        if request.date_order not in (None, "dmy", "mdy"):
            raise OptionError(f"date_order must be dmy or mdy, not {request.date_order!r}.")
        if request.amounts is not None:
            names = [request.amounts] if isinstance(request.amounts, str) else request.amounts
            request = replace(request, amounts=tuple(dict.fromkeys(filter(None, map(str, names)))))
        known = [*ruleset.by_name, ruleset.target.name, *(column.name for column in request.wanted(ruleset))]
        known += [notice.column for notice in ruleset.notices if notice.column is not None]
        for name in request.columns:
            if name not in known:
                raise OptionError(f"The rules have no column {name!r} to map. {suggest(name, known)}")
        return request

    def name_in_data(self, name: str) -> str:
        return self.columns.get(name, self.cased(name))

    def cased(self, name: str) -> str:
        return _CASES[self.name_case](name)

    def wanted(self, ruleset: RuleSet) -> list[Column]:
        """All the columns to read where the data has them, each once: the tested ones, the target and the rest."""
        filled = self._with_defaults(ruleset)
        numbers = [name for name in (filled.weights, filled.frequency, *(filled.amounts or ())) if name]
        columns = {column.name: column for column in (*ruleset.used_columns, ruleset.target)}
        for name in numbers:
            columns.setdefault(name, number_column(ruleset, name))
        if self.by:
            learned = ruleset.by_name.get(self.by)
            typed = learned is not None and learned.categories is None
            columns.setdefault(self.by, learned if learned and typed else Column(self.by, "text", ()))
        return list(columns.values())

    def settled(self, ruleset: RuleSet, found: Collection[str], names: Collection[str]) -> "Request":
        """With the defaults filled in. `found` are the wanted columns that the data has, among its `names`."""
        asked = [("by", self.by), ("weights", self.weights), ("frequency", self.frequency)]
        asked += [("amounts", name) for name in self.amounts or ()]
        asked += [("the class", ruleset.target.name)] if ruleset.target.name in self.columns else []
        for option, name in asked:
            if name and name not in found:
                name = self.name_in_data(name)
                raise DataError(f"The data has no column {name!r} for {option}. {suggest(name, names)}")
        filled = self._with_defaults(ruleset)
        return replace(
            self,
            weights=filled.weights if filled.weights and filled.weights in found else None,
            frequency=filled.frequency if filled.frequency and filled.frequency in found else None,
            amounts=tuple(name for name in filled.amounts or () if name in found),
        )

    def _with_defaults(self, ruleset: RuleSet) -> "Request":
        learned: dict[str, Any] = {}
        for option in ("weights", "frequency"):
            if getattr(self, option) is None and isinstance(name := ruleset.options.get(option), str):
                learned[option] = name
        if self.amounts is None:
            counted = (rule.figures.amounts for rule in ruleset.all_rules if rule.figures)
            learned["amounts"] = [amount.column for amount in next(counted, ())]
        return replace(self, **learned)


def number_column(ruleset: RuleSet, name: str) -> Column:
    """A column of weights or amounts, in the notation that learning met if it knows the column."""
    learned = ruleset.target if name == ruleset.target.name else ruleset.by_name.get(name)
    return Column(name, "number") if learned is None else Column(name, "number", notation=learned.notation)
