"""Learning and checking inside an engine, which returns only counts."""
