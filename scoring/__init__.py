"""Scans in, assessments out. This package knows nothing of Django."""
