"""Backing an installation up, and restoring it. docs/reference/outputs.md gives the format."""
