"""A spreadsheet that gives patient, eye, date and known label for files that lack them."""

from triage.intake.manifests.entries import Entry, Lookup, line_of
from triage.intake.manifests.matching import Matches, match
from triage.intake.manifests.reading import ManifestRows, read

__all__ = ["Entry", "Lookup", "ManifestRows", "Matches", "line_of", "match", "read"]
