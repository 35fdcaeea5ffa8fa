"""Notices about growing the tree and choosing the list."""

KEPT = {
    "one_class": "Every row has the same class, so there is nothing to tell apart.",
    "no_columns": "No usable column varies from row to row, so there is nothing to test.",
    "no_pattern": "No condition predicts the class well enough to be told from chance.",
    "segments": "No rule changes the outcome, so the rules show segments whose rate of {positive!r} clearly "
    "differs. Set class_weight to balanced, or give costs, to turn them into decisions.",
    "no_room": "The options allow no rules: max_rules or max_depth is 0.",
    "depth_limit": "The tree stopped at its limit of {depth:,} levels, so its deepest leaves could still be "
    "split.",
    "rule_limit": "The list stopped at its limit of {rules:,} rules. Use style leaves for a longer one.",
}

PASSING: dict[str, str] = {}
