"""Notices about growing the tree and choosing the list."""

KEPT = {
    "one_class": "Every row has the same class, so there is nothing to tell apart.",
    "no_columns": "No usable column varies from row to row, so there is nothing to test.",
    "no_pattern": "No condition predicts the class well enough to be told from chance.",
    "segments": "No rule changes the outcome, so the rules show segments whose rate of {positive!r} clearly "
    "differs. Set class_weight to balanced, or give costs, to turn them into decisions.",
    "no_majority": "The tree found splits, but none changes the commonest class often enough to be kept. Use "
    "style ranked to see the groups whose rate differs, and name a class in positive if there are more than two.",
    "no_budget": "No rule fits in the budget of {budget:.2%}, after any that were kept. Raise budget.",
    "too_precise": "No rule is expected to be right for {precision:.0%} of the new rows that it flags. Lower "
    "min_precision.",
    "start_added": "Rule {rule} is new. It adds {bits:.4f} bits of information gain.",
    "start_changed": "Rule {rule} was changed. That adds {bits:.4f} bits of information gain.",
    "start_dropped": "Rule {rule} was dropped. It would add {bits:.4f} bits of information gain.",
    "imported": "The tree was fitted by scikit-learn, which chose its splits by {criterion}. The counts and "
    "gains were measured on the rows given with it.",
    "no_room": "The options allow no rules: max_rules or max_depth is 0.",
    "depth_limit": "The tree stopped at its limit of {depth:,} levels, so its deepest leaves could still be "
    "split.",
    "rule_limit": "The list stopped at its limit of {rules:,} rules. Use style leaves for a longer one.",
}

PASSING: dict[str, str] = {}
