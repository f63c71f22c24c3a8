"""Ranking, reading order, reservations and blinding."""
