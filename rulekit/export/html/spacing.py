"""Even spaces in Chinese: one between a Han character and Latin text or a number, and none elsewhere.

A phrase cannot hold these spaces itself, since a column's name or a value may be in either script.
"""

import re
from collections.abc import Iterable
from unicodedata import category, east_asian_width

_OPENING, _CLOSING = re.compile(r"(?:<[^<>]*>| )*"), re.compile(r"(?:<[^<>]*>| )*$")
_LAST_LETTERS = 200  # enough to hold the tags that end a piece


def spaced(pieces: Iterable[tuple[str, bool]]) -> str:
    """Join pieces of HTML. Each says whether it is the wording's own, since only those may lose a space."""
    text, own_end = "", False
    for piece, own in pieces:
        closing = _CLOSING.search(text, max(0, len(text) - _LAST_LETTERS))
        opening = _OPENING.match(piece)
        assert closing and opening
        kinds = {_kind(text[: closing.start()][-1:]), _kind(piece[opening.end() :][:1])}
        if "" not in kinds and kinds != {"latin"}:
            text, piece = text.rstrip(" ") if own_end else text, piece.lstrip(" ") if own else piece
            text += " " if kinds == {"han", "latin"} else ""
        text, own_end = text + piece, own if piece else own_end
    return text


def _kind(letter: str) -> str:
    if not letter:
        return ""
    wide = east_asian_width(letter) in "WF" or letter in "“”"
    return "latin" if not wide else "mark" if category(letter).startswith("P") else "han"
