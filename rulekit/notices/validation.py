"""Notices about folds, guards and leaks."""

KEPT = {
    "leak": "{column!r} alone predicts the class for about {accuracy:.1%} of rows. "
    "If it is only known after the outcome, it is a leak: name it in exclude and learn again.",
    "partial_leak": "{column!r} marks {share:.0%} of the rows of one class and almost no others. "
    "If it is only known after the outcome, it is a leak: name it in exclude and learn again.",
    "repeated_identifier": "Rows with the same {column!r} seem to be one person or thing. They are kept together "
    "in validation, and do not count as independent evidence. If that is wrong, name the right column in group, "
    "or name this one in include.",
    "copies": "About {share:.0%} of the rows are exact copies of others. Copies are kept together in validation, "
    "and do not count as independent evidence. If they were made to balance the classes, learn from the original "
    "rows instead.",
    "near_copies": "About {share:.0%} of the rows are copies of others in all but {column!r}. They are kept "
    "together in validation, and do not count as independent evidence. If they were made to balance the classes, "
    "learn from the original rows instead.",
    "repeated_pair": "Rows with the same {column!r} and {other!r} seem to be one person or thing. They are kept "
    "together in validation, and do not count as independent evidence. If that is wrong, name the right column in "
    "group, or name these in include.",
    "latest": "Validation scored the rows whose {column!r} is {first} or later, "
    "with rules learned from earlier rows.",
    "not_validated": "The rules were not validated: no fold had both earlier rows to learn from and later rows "
    "of other groups to score. Leave out group or time.",
    "ages": "Rules test the time in {column!r}, so they age: as time passes, other rows will meet them. "
    "Replace it by a span, such as days since, or learn again regularly.",
    "periods": "No rule names the periods in {column!r}, since new rows will have later ones. Name it in time to "
    "validate on the latest, convert it to dates to allow rules such as 'after March', or name it in include.",
    "lists": "Left out {column!r}: its cells are lists of items. Give each item a yes/no column of its own, "
    "as pandas' str.get_dummies does.",
    "lists_as_categories": "The cells of {column!r} are lists of items, and each combination is learned as one "
    "category. For rules about single items, give each a yes/no column of its own, as pandas' str.get_dummies does.",
    "count_target": "The target {column!r} looks like a count, and its {classes:,} values were learned as "
    "unrelated classes. To ask which rows have more than {middle}, set above to {middle}. If each value is a class, "
    "name it in categorical.",
}

PASSING: dict[str, str] = {}
