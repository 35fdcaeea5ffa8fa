"""Rules at work on rows: scoring, evaluating, explaining and comparing."""
