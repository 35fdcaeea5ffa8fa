"""The words of one language, read from templates/wording, and conditions put into them."""

import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from markupsafe import Markup, escape

from rulekit.errors import ExportError, OptionError, suggest
from rulekit.export.html.templates import Templates
from rulekit.export.wording import clause_of, printable, value_text
from rulekit.model.columns import Column, Value, format_value
from rulekit.model.predicates import Predicate
from rulekit.notices import Notice

LISTED_VALUES, EDGE_VALUES = 12, 3  # the rest are counted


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

    def text(self, key: str, /, **fields: Any) -> str:
        """A phrase as plain text."""
        if (entry := self.entries.get(key)) is None:
            raise ExportError(f"There is no phrase {key!r}. Add it to the language's file in wording/.")
        try:
            return (entry[fields.get("n") != 1] if isinstance(entry, list) else entry).format(**fields)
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

    def series(self, items: Sequence[str], last: str, total: int | None = None) -> Markup:
        """A, B and C. `last` is the word before the last item; `total` counts items that are not given."""
        shown = list(items)
        if total is not None and total > len(shown):
            shown.append(self("list.more", n=total - len(shown)))
        if len(shown) < 2:
            return Markup("").join(shown)
        return self(f"list.{last}").join([self("list.comma").join(shown[:-1]), shown[-1]])

    def values(self, values: Sequence[Value], last: str = "or") -> Markup:
        return self.series([self._marked(value) for value in values[:LISTED_VALUES]], last, len(values))

    def _marked(self, value: Value) -> Markup:
        return Markup(f"<em>{escape(self.value(value))}</em>")

    def clause(self, tests: Sequence[Predicate], column: Column) -> Markup:
        """One test, or a range as `clauses` pairs it, in plain words."""
        clause = clause_of(tests, column)
        fields = {"column": _bold(column.name)}
        if clause.shape in ("in", "not_in"):
            fields["values"] = self.values(clause.values)
        if clause.low is not None:
            fields["low"] = self._marked(clause.low)
        if clause.high is not None:
            fields["high"] = self._marked(clause.high)
        text = self(f"clause.{clause.shape}", **fields)
        if codes := clause.but_codes:
            text = self("clause.but_codes", clause=text, codes=self.values(codes), n=len(codes))
        return self("clause.or_missing", clause=text) if clause.or_missing else text

    def edge(self, test: Predicate, column: Column, with_missing: bool) -> str:
        """A branch's test without the column's name, as plain text."""
        clause = clause_of([test], column)
        end = clause.high if clause.low is None else clause.low
        if end is not None:
            text = self.text(f"edge.{clause.shape}", at=format_value(end))
        elif clause.shape in ("in", "not_in"):
            text = self._edge_values(clause.values, clause.shape == "in", column)
        else:
            text = self.text("edge.missing" if clause.shape == "missing" else "edge.known")
        return self.text("edge.or_missing", edge=text) if with_missing and clause.or_missing else text

    def _edge_values(self, values: Sequence[Value], listed: bool, column: Column) -> str:
        """A branch for all values but some names those that are left, if they are few."""
        categories = column.categories or ()
        if not listed and 0 < len(categories) - len(values) <= EDGE_VALUES:
            excluded = set(values)
            values, listed = [value for value in categories if value not in excluded], True
        text = self.text("list.comma").join(map(self.value, values[:EDGE_VALUES]))
        if len(values) > EDGE_VALUES:
            text = self.text("edge.more", values=text, n=len(values) - EDGE_VALUES)
        return text if listed else self.text("edge.not" if len(values) == 1 else "edge.other", value=text)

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


def _bold(name: str) -> Markup:
    return Markup("<b>{}</b>").format(printable(name))
