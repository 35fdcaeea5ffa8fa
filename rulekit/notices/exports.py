"""Notices about what a caller of an exported model must do."""

KEPT: dict[str, str] = {}

PASSING = {
    "written_numbers": "The PMML takes {column!r} as text, written as in learning, such as {example}.",
    "renamed_input": "DMN does not allow the name {column!r}, so pass that column as {name!r}.",
}
