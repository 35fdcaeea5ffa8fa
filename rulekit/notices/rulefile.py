"""Notices about what has happened to rules since they were learned."""

KEPT = {
    "edited": "These rules were changed after they were learned. Counts and gains are shown only where they "
    "still hold.",
    "refreshed": "The rules' counts were taken again on {rows:,} later rows. The tree and its splits are "
    "still those of the learning rows.",
}

PASSING: dict[str, str] = {}
