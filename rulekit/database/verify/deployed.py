"""A deployed SQL file, read just far enough to run it as a subquery and to see which literals changed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from os import PathLike
from os.path import isfile
from pathlib import Path

from rulekit.database.verify.tokens import Token, tokenize
from rulekit.errors import DataError
from rulekit.export.sql import Dialect

_COMMANDS = {"ALTER", "CREATE", "DELETE", "DROP", "INSERT", "MERGE", "TRUNCATE", "UPDATE"}
_REFUSALS = {"NULL", "JSON_EXTRACT"}  # what follows THEN in an arm that only stops at unreadable text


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
        ends = [at for at, token in enumerate(self.tokens) if token.word == "END"]
        return self.tokens[ends[-1] - 1 if ends else -1].text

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
            elif depth == 1 and token.word == "THEN" and following.word not in _REFUSALS:
                tests.append(self.sql[start : token.start])
        if not tests or len(tests) != len(values):
            return None
        arms = " ".join(f"{test} THEN {value}" for test, value in zip(tests, values, strict=True))
        return f"CASE {arms} ELSE {otherwise} END"

    def alterations(self, fresh: Iterable[str]) -> list[str]:
        """Where the conditions are those of one of `fresh` but for a value. No row need lie between the two."""
        theirs = list(_conditions(self.tokens))
        candidates = (list(_conditions(tokenize(sql, self.dialect))) for sql in fresh)
        ours = next((own for own in candidates if list(map(_shape, own)) == list(map(_shape, theirs))), None)
        if ours is None:
            return []
        changed = [(a, b) for a, b in zip(ours, theirs, strict=True) if _value(a) != _value(b)]
        if sorted(_value(a) for a, _ in changed) == sorted(_value(b) for _, b in changed):
            return []  # only their order differs, and the rows will tell whether that matters
        return [
            f"line {self.sql.count(chr(10), 0, b.start) + 1} has {b.text} where the rules have {a.text}"
            for a, b in changed
        ]

    def _sources(self) -> list[Token]:
        """The names after FROM, but for functions and the query's own WITH clauses."""
        words = [token.word for token in self.tokens] + [""]
        own = {"DUAL", *_with_names(words)}
        return [
            token
            for at, token in enumerate(self.tokens[1:], 1)
            if words[at - 1] == "FROM"
            and token.kind == "name"
            and token.word not in own
            and words[at + 1] != "("
        ]


def _with_names(words: Sequence[str]) -> Iterator[str]:
    """The name in each `name AS (` and `name(columns) AS (`."""
    opening = 0
    for at, word in enumerate(words[:-1]):
        if word == "(":
            opening = at
        elif word == "AS" and words[at + 1] == "(":
            yield words[opening - 1 if words[at - 1] == ")" else at - 1]


def _conditions(tokens: list[Token]) -> Iterator[Token]:
    """The tokens between WHEN and THEN, in each CASE that has no operand."""
    open_cases: list[str] = []  # for each: "simple" if it has an operand, or else its latest keyword
    for token, following in zip(tokens, tokens[1:], strict=False):
        if token.word == "CASE":
            open_cases.append("CASE" if following.word == "WHEN" else "simple")
        elif token.word == "END":
            del open_cases[-1:]
        elif token.word in ("WHEN", "THEN") and open_cases and open_cases[-1] != "simple":
            open_cases[-1] = token.word
        elif "WHEN" in open_cases:
            yield token


def _shape(token: Token) -> str:
    return token.text if token.kind == "mark" else token.kind


def _value(token: Token) -> str:
    if token.kind == "number":
        with suppress(InvalidOperation):
            return str(Decimal(token.text).normalize())
    return token.text if token.kind in ("text", "number") else ""
