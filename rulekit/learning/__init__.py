"""From rows to a rule set: the learner, its sources, steering, guards and validation."""
