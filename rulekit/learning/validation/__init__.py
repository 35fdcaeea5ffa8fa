"""Figures on rows that were not learned from: which rows belong together, how they are divided, and the scores."""
