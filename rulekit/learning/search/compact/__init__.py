"""The search for the list with the fewest errors for its cost."""
