"""Reaching a table: URLs, open connections, and files in embedded DuckDB."""
