"""What a rule set is and means: columns, predicates, evidence, metrics and scoring."""
