"""SQL as tokens, by sqlglot, with a dotted name, a negative number or a dbt reference as one token."""

import re
from typing import Literal, NamedTuple

from rulekit.errors import DataError
from rulekit.export.sql import Dialect

Kind = Literal["text", "number", "name", "mark"]

_SQLGLOT_NAMES = {"sqlserver": "tsql"}
_DBT_CONFIG = re.compile(r"\{\{\s*config\(.*?\)\s*\}\}", re.DOTALL)
_DBT_TABLE = re.compile(r"\{\{\s*(?:ref|source)\([^)]*\)\s*\}\}")


class Token(NamedTuple):
    kind: Kind  # a keyword is a name
    text: str  # as it is written
    start: int

    @property
    def word(self) -> str:
        return self.text.upper()

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokenize(sql: str, dialect: Dialect) -> list[Token]:
    import sqlglot

    # dbt's Jinja is not SQL. Each piece gives way to SQL of the same length, so that positions still hold.
    plain = _DBT_CONFIG.sub(lambda found: " " * len(found[0]), sql)
    plain = _DBT_TABLE.sub(lambda found: "x" * len(found[0]), plain)
    try:
        found = sqlglot.tokenize(plain, _SQLGLOT_NAMES.get(dialect.name, dialect.name))
    except sqlglot.TokenError:
        raise DataError(
            f"The SQL cannot be read as {dialect.title}'s. Look for a quote or a comment that is not closed."
        ) from None
    tokens: list[Token] = []
    for each in found:
        kind = _kind(each.token_type.name, plain[each.start])
        token = Token(kind, sql[each.start : each.end + 1], each.start)
        for _ in range(_parts_before(token, tokens)):
            start = tokens.pop().start
            token = Token(kind, sql[start : token.end], start)
        tokens.append(token)
    return tokens


def _kind(token_type: str, first_character: str) -> Kind:
    if token_type.endswith("STRING"):
        return "text"
    if token_type == "NUMBER":
        return "number"
    if token_type == "IDENTIFIER" or first_character.isidentifier():
        return "name"
    return "mark"


def _parts_before(token: Token, earlier: list[Token]) -> int:
    """How many of the earlier tokens belong to this one: a name and its dot, or a minus sign."""
    if len(earlier) < 2:
        return 0
    before, last = earlier[-2:]
    if token.kind == "name" and last.text == "." and before.kind == "name":
        return 2
    if token.kind == "number" and last.text == "-" and last.end == token.start:
        return 1
    return 0
