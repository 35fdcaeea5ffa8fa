"""The entry points that take rows from anywhere, and send them to memory or to an engine."""
