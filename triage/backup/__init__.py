"""Backing an installation up, and restoring it. docs/backup.md gives the stored format."""
