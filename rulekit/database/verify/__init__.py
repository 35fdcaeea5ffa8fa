"""Whether the SQL gives the answers that Python gives."""
