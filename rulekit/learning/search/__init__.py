"""The search for a short ordered list of rules."""
