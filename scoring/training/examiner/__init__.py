"""Fits the examiner that ships with a release: `python -m scoring.training.examiner`."""
