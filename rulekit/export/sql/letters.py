"""`model.notation.fold` in SQL. An engine's LOWER does most of it, and the letters that it misses are replaced."""

from collections.abc import Iterable
from functools import cache

from rulekit.export.sql.dialect import Dialect
from rulekit.export.sql.quoting import literal
from rulekit.model.notation import fold

LAST_CASED = 0x1E943  # no later code point has a letter case
NESTED_CALLS = 8  # SQLite's parser takes about 25 calls within each other
KELVIN = "\N{KELVIN SIGN}"


def folded(trimmed: str, keys: Iterable[str], dialect: Dialect) -> str:
    """Trimmed text in a form that equals one of the keys exactly when its fold does."""
    letters = sorted(set().union(*keys))
    if dialect.lower_misses == "all but ASCII":
        missed = [(other, letter) for letter in letters for other in _other_cases().get(letter, "")]
        return f"LOWER({_replaced(trimmed, missed, dialect)})"
    if dialect.lower_misses == "dotted I" and "i" in letters:
        trimmed = _replaced(trimmed, [("İ", "i")], dialect)
    return _replaced(f"LOWER({trimmed})", [("ς", "σ")] if "σ" in letters else [], dialect)


@cache
def _other_cases() -> dict[str, str]:
    """For a folded letter, the characters beyond ASCII that fold to it."""
    others: dict[str, str] = {}
    for character in map(chr, range(128, LAST_CASED + 1)):
        if character == "ς" or character.lower() != character:
            others[fold(character)] = others.get(fold(character), "") + character
    return others


def _replaced(text: str, pairs: list[tuple[str, str]], dialect: Dialect) -> str:
    if dialect.translate and len(pairs) > 3:
        old, new = (literal("".join(side), dialect) for side in zip(*pairs, strict=True))
        return dialect.translate.format(x=text, v=old, w=new)
    if dialect.untyped and len(pairs) > NESTED_CALLS:
        return _replaced_in_steps(text, pairs, dialect)
    for old, new in pairs:
        text = f"REPLACE({text}, {_letter(old, dialect)}, {literal(new, dialect)})"
    return text


def _letter(letter: str, dialect: Dialect) -> str:
    """The Kelvin sign goes by its code where it can, since it looks like a K."""
    if letter == KELVIN and dialect.escapes == "concatenate" and not dialect.empty_is_null:
        return dialect.character.format(v=ord(letter))
    return literal(letter, dialect)


def _replaced_in_steps(text: str, pairs: list[tuple[str, str]], dialect: Dialect) -> str:
    steps = [f"step0(s) AS (SELECT {text})"]
    for number, start in enumerate(range(0, len(pairs), NESTED_CALLS), 1):
        replaced = _replaced("s", pairs[start : start + NESTED_CALLS], dialect)
        steps.append(f"step{number}(s) AS (SELECT {replaced} FROM step{number - 1})")
    return f"(WITH {', '.join(steps)} SELECT s FROM step{len(steps) - 1})"
