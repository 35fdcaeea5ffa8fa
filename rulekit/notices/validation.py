"""Notices about folds, guards and leaks."""

KEPT = {
    "leak": "{column!r} alone predicts the class for about {accuracy:.1%} of rows. "
    "If it is only known after the outcome, it is a leak: name it in exclude and learn again.",
}

PASSING: dict[str, str] = {}
