"""The search for rules by their rate of one class: ranked lists, and policies."""
