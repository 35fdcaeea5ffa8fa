"""The words of one language, read from templates/wording, and conditions put into them."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any

from markupsafe import Markup, escape

from rulekit.errors import ExportError, OptionError, suggest
from rulekit.export.html.spacing import spaced
from rulekit.export.html.templates import Templates
from rulekit.export.wording import amount_text, clause_of, limit_text, printable, value_text, with_unit
from rulekit.model.columns import Column, Value, format_value
from rulekit.model.predicates import Predicate
from rulekit.notices import Notice

LISTED_VALUES = 12  # the rest are counted
FEW_VALUES = 3


@cache
def _entries(path: Path, text: str) -> dict[str, Any]:
    try:
        sections = tomllib.loads(text)
        return {f"{name}.{key}": entry for name, keys in sections.items() for key, entry in keys.items()}
    except (tomllib.TOMLDecodeError, AttributeError) as error:
        raise ExportError(f"{path} must be TOML with each phrase under a [section]: {error}") from None


class Words:
    """A phrase is HTML with {fields}. A pair of phrases is the singular and the plural, chosen by `n`."""

    def __init__(self, templates: Templates, lang: str) -> None:
        known = sorted({path.stem for folder in templates.folders for path in folder.glob("wording/*.toml")})
        if lang not in known:
            raise OptionError(f"The report has no language {lang!r}. {suggest(lang, known)}")
        self.entries: dict[str, Any] = {}
        files = templates.texts(f"wording/{lang}.toml")
        if not any(path.is_relative_to(templates.folders[-1]) for path, _ in files):
            files += templates.texts("wording/en.toml")  # for what a user's translation leaves out
        for path, text in reversed(files):
            self.entries |= _entries(path, text)
        self._chinese = str(self.entries.get("page.language")).startswith("zh")

    def text(self, key: str, /, **fields: Any) -> str:
        """A phrase as plain text."""
        if (entry := self.entries.get(key)) is None:
            raise ExportError(f"There is no phrase {key!r}. Add it to the language's file in wording/.")
        try:
            phrase = entry[fields.get("n") != 1] if isinstance(entry, list) else entry
            return _fill_evenly(phrase, fields) if self._chinese else phrase.format(**fields)
        except (LookupError, ValueError, AttributeError) as error:
            raise ExportError(
                f"The phrase {key} cannot be filled in ({error}). Its fields: {', '.join(fields) or 'none'}."
            ) from None

    def __call__(self, key: str, /, **fields: Any) -> Markup:
        """A phrase as HTML. Text among the fields stays text."""
        return Markup(
            self.text(key, **{k: escape(v) if isinstance(v, str) else v for k, v in fields.items()})
        )

    name = staticmethod(printable)

    @staticmethod
    def prose(text: str) -> str:
        """A note keeps its line breaks."""
        return "\n".join(map(printable, text.strip().splitlines()))

    @staticmethod
    def value(value: Value) -> str:
        """Markup sets values apart, so only those with something invisible need quotes."""
        text = format_value(value)
        return text if text and text == text.strip() and text == printable(text) else value_text(value)

    amount = staticmethod(amount_text)
    limit = staticmethod(limit_text)
    with_unit = staticmethod(with_unit)

    def weight(self, options: Mapping[str, Any]) -> str:
        """What the rows are weighted by."""
        column = options.get("weights")
        return printable(column) if isinstance(column, str) else self.text("common.weight")

    def sentences(self, *sentences: Markup | None) -> Markup:
        return self._joined([piece for each in sentences if each for piece in (Markup(" "), each)][1:])

    def _joined(self, pieces: Sequence[str]) -> Markup:
        """Items, with the wording's own words at the odd positions."""
        if not self._chinese:
            return Markup("").join(pieces)
        return Markup(spaced((str(escape(piece)), at % 2 == 1) for at, piece in enumerate(pieces)))

    def series(
        self, items: Sequence[str], last: str, total: int | None = None, between: str = "comma"
    ) -> Markup:
        """A, B and C. `last` is the word before the last item; `total` counts items that are not given."""
        shown = list(items)
        if total is not None and total > len(shown):
            shown.append(self("list.more", n=total - len(shown)))
        pieces = shown[:1]
        for at, item in enumerate(shown[1:], 2):
            pieces += [self(f"list.{last if at == len(shown) else between}"), item]
        return self._joined(pieces)

    def values(
        self, values: Sequence[Value], last: str = "or", most: int = LISTED_VALUES, unnamed: int = 0
    ) -> Markup:
        """`unnamed` counts rare values, which the rule set does not list."""
        shown = [self._marked(value) for value in values[:most]]
        if unnamed and len(values) <= most:
            return self.series([*shown, self("list.rare", n=unnamed)], last)
        return self.series(shown, last, len(values) + unnamed)

    def _marked(self, value: Value) -> Markup:
        return Markup(f"<em>{escape(self.value(value))}</em>")

    def clause(self, tests: Sequence[Predicate], column: Column, most: int = LISTED_VALUES) -> Markup:
        """One test, or a range as `clauses` pairs it, in plain words."""
        clause = clause_of(tests, column)
        fields = {"column": _bold(column.name)}
        if clause.shape in ("in", "not_in"):
            fields["values"] = self.values(clause.values, most=most, unnamed=clause.withheld)
        if clause.low is not None:
            fields["low"] = self._marked(self.limit(clause.low, column))
        if clause.high is not None:
            fields["high"] = self._marked(self.limit(clause.high, column))
        text = self(f"clause.{clause.shape}", **fields)
        if codes := clause.but_codes:
            text = self("clause.but_codes", clause=text, codes=self.values(codes), n=len(codes))
        return self("clause.or_missing", clause=text) if clause.or_missing else text

    def edge(
        self,
        test: Predicate,
        column: Column,
        with_missing: bool,
        most: int = LISTED_VALUES,
        spell: Callable[[Value], str] | None = None,
    ) -> str:
        """A branch's test without the column's name, as plain text. Values past `most` are counted."""
        clause = clause_of([test], column)
        end = clause.high if clause.low is None else clause.low
        if end is not None:
            text = self.text(f"edge.{clause.shape}", at=self.limit(end, column))
        elif clause.shape in ("in", "not_in"):
            text = self._edge_values(test, column, most, spell or self.value)
        else:
            text = self.text("edge.missing" if clause.shape == "missing" else "edge.known")
        return self.text("edge.or_missing", edge=text) if with_missing and clause.or_missing else text

    def _edge_values(self, test: Predicate, column: Column, most: int, spell: Callable[[Value], str]) -> str:
        """A branch for all values but some names those that are left, if they are few."""
        values, listed = test.values, test.op == "in"
        if not listed and not column.rare:
            excluded = set(values)
            left = tuple(value for value in column.categories or () if value not in excluded)
            if 0 < len(left) <= max(FEW_VALUES, len(values)):
                values, listed = left, True
        if not values:
            return self.text("list.rare" if listed else "edge.other", n=test.withheld, value="")
        text = self.text("list.comma").join(map(spell, values[:most]))
        if more := max(0, len(values) - most) + test.withheld:
            text = self.text("edge.more", values=text, n=more)
        return text if listed else self.text("edge.not", value=text)

    def notice(self, notice: Notice) -> Markup:
        """The language's phrase or else the notice's own English, with its column in bold."""
        key = f"notice.{notice.code}"
        if key in self.entries:
            fields = {"column": notice.column, **notice.details}
            return self(key, **{k: printable(v) if isinstance(v, str) else v for k, v in fields.items()})
        english = escape(printable(str(notice)))
        if notice.column is None:
            return english
        return english.replace(escape(repr(notice.column)), _bold(notice.column), 1)


def _fill_evenly(phrase: str, fields: Mapping[str, Any]) -> str:
    pieces = []
    for literal, name, form, conversion in Formatter().parse(phrase):
        pieces.append((literal, True))
        if name is not None:
            value = Formatter().convert_field(Formatter().get_field(name, (), fields)[0], conversion)
            pieces.append((format(value, form or ""), False))
    return spaced(pieces)


def _bold(name: str) -> Markup:
    return Markup("<b>{}</b>").format(printable(name))
