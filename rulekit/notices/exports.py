"""Notices about what a caller of an exported model must do."""

KEPT: dict[str, str] = {}

PASSING = {
    "plain_numbers": "A PMML engine takes {column!r} only as plain numbers, not as the table wrote them. Pass "
    "1250.5 for 1.250,5 and 0.05 for 5%.",
    "renamed_input": "DMN does not allow the name {column!r}, so pass that column as {name!r}.",
}
