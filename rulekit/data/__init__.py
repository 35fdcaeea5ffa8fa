"""Frames and cells become typed, encoded columns. pandas stops here."""
