"""Notices about learning and checking inside a database."""

KEPT = {
    "sampled": "The rules were chosen on a sample of {rows:,} rows. Every count and gain is exact over the "
    "whole table.",
    "growth_bound": "The tree stopped growing at the bound {bound} = {value:,}, so some leaves could still "
    "be split. Raise that bound for a larger tree.",
    "many_categories": "Left out {column!r}: it has more than {limit:,} categories. Raise max_categories to "
    "use it.",
}

PASSING: dict[str, str] = {}
