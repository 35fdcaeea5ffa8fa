"""Notices about how columns were typed, and which were left out."""

KEPT = {
    "identifier": "Left out {column!r}: it looks like an identifier. Name it in include to use it.",
    "free_text": "Left out {column!r}: it looks like free text. Name it in include to use it.",
    "numbers_as_text": "Left out {column!r}: it holds numbers stored as text. Convert it to numbers, "
    "or name it in include to use it as categories.",
    "unsupported": "Left out {column!r}: rules cannot test values of type {type}. "
    "Convert it to numbers or text to use it.",
    "no_class": "Left out rows that have no value in {column!r}: {rows:,}.",
    "spellings": "In {column!r}, spellings that differ only in case, padding or Unicode form are learned as "
    "one ({count:,} merged). Set keep_spellings to keep them apart.",
}

PASSING: dict[str, str] = {}
