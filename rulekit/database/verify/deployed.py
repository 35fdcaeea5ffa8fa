"""A deployed SQL file, read just far enough to run it as a subquery and to see which literals changed."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from os import PathLike
from os.path import isfile
from pathlib import Path

from rulekit.database.verify.tokens import Token, tokenize
from rulekit.errors import DataError
from rulekit.export.sql import Dialect

_COMMANDS = {"ALTER", "CREATE", "DELETE", "DROP", "INSERT", "MERGE", "TRUNCATE", "UPDATE"}


def read_sql(sql: str | PathLike[str]) -> str:
    """The text of a file, or the SQL itself."""
    if isinstance(sql, str) and re.search(r"(?i)\n|\b(case|select)\s", sql) and not isfile(sql):
        return sql
    try:
        return Path(sql).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f"{sql} is not UTF-8 text. Save it as UTF-8.") from None


def declared_dialect(sql: str) -> str | None:
    found = re.search(r"(?m)^-- Dialect: (\w+)", sql)
    return found[1] if found else None


class Deployed:
    """A bare CASE, a SELECT, a CREATE VIEW or a dbt model."""

    def __init__(self, sql: str, dialect: Dialect) -> None:
        self.sql, self.dialect = sql.replace("{{ '{' }}", "{"), dialect
        statements: list[list[Token]] = [[]]
        for token in tokenize(self.sql, dialect):
            if token.text == ";":
                statements.append([])
            else:
                statements[-1].append(token)
        # A script often drops the old view first. That statement is passed over, never run.
        statements = [s for s in statements if s and [token.word for token in s[:2]] != ["DROP", "VIEW"]]
        if len(statements) != 1:
            raise DataError(f"The SQL holds {len(statements)} statements. Give one CASE, SELECT or view.")
        self.tokens = statements[0]
        words = [token.word for token in self.tokens]
        if words[0] == "CREATE" and "AS" in words[:-1]:
            self.tokens = self.tokens[words.index("AS") + 1 :]
        first = next((token for token in self.tokens if token.text != "("), self.tokens[0])
        self.is_query = first.word in ("SELECT", "WITH")
        self.has_case = "CASE" in words
        if first.word in _COMMANDS:
            raise DataError(f"The SQL starts with {first.text}. Give one CASE, SELECT or view.")

    @property
    def table(self) -> str | None:
        """The table that it reads, as written, if there is just one."""
        names = {token.text for token in self._sources()}
        return names.pop() if len(names) == 1 else None

    @property
    def last_value(self) -> str:
        """What a bare CASE gives when no rule matches."""
        return self.tokens[-2 if self.tokens[-1].word == "END" else -1].text

    def reading(self, table: str) -> str:
        """The query or expression alone, with `table` in the place of its own."""
        at, pieces = self.tokens[0].start, []
        for source in self._sources() if self.table else ():
            pieces += [self.sql[at : source.start], table]
            at = source.end
        return "".join([*pieces, self.sql[at : self.tokens[-1].end]])

    def giving(self, values: Sequence[str], otherwise: str) -> str | None:
        """A bare CASE with these results in place of its own. None unless it has as many WHENs."""
        tests, depth, start = [], 0, 0
        for token, following in zip(self.tokens, self.tokens[1:], strict=False):
            depth += (token.word == "CASE") - (token.word == "END")
            if depth == 1 and token.word == "CASE" and following.word != "WHEN":
                return None
            if depth == 1 and token.word == "WHEN":
                start = token.start
            elif depth == 1 and token.word == "THEN" and following.text != "json_extract":  # SQLite's refusal
                tests.append(self.sql[start : token.start])
        if not tests or len(tests) != len(values):
            return None
        arms = " ".join(f"{test} THEN {value}" for test, value in zip(tests, values, strict=True))
        return f"CASE {arms} ELSE {otherwise} END"

    def alterations(self, fresh: str) -> list[str]:
        """Where the conditions are those of `fresh` but for a value. No row need lie between the two."""
        ours, theirs = (list(_conditions(tokens)) for tokens in (tokenize(fresh, self.dialect), self.tokens))
        if len(ours) != len(theirs) or any(
            a.kind != b.kind or (a.kind == "mark" and a.text != b.text)
            for a, b in zip(ours, theirs, strict=True)
        ):
            return []
        changed = [(a, b) for a, b in zip(ours, theirs, strict=True) if _value(a) != _value(b)]
        if sorted(_value(a) for a, _ in changed) == sorted(_value(b) for _, b in changed):
            return []  # only their order differs, and the rows will tell whether that matters
        return [
            f"line {self.sql.count(chr(10), 0, b.start) + 1} has {b.text} where the rules have {a.text}"
            for a, b in changed
        ]

    def _sources(self) -> list[Token]:
        return [
            token
            for before, token in zip(self.tokens, self.tokens[1:], strict=False)
            if before.word == "FROM" and token.kind == "name" and token.word != "DUAL"
        ]


def _conditions(tokens: list[Token]) -> Iterator[Token]:
    """The tokens between WHEN and THEN, in each CASE that has no operand."""
    searched = inside = False
    for token, following in zip(tokens, tokens[1:], strict=False):
        if token.word == "CASE":
            searched = following.word == "WHEN"
        elif token.word in ("WHEN", "THEN"):
            inside = searched and token.word == "WHEN"
        elif inside:
            yield token


def _value(token: Token) -> str:
    if token.kind == "number":
        with suppress(InvalidOperation):
            return str(Decimal(token.text).normalize())
    return token.text if token.kind in ("text", "number") else ""
