"""Files and folders in, volumes out. Every file ends in a series, a refusal or a skip."""

from scoring.readers.results import Refusal, Result, Series, Skipped, without_skipped
from scoring.readers.walk import read

__all__ = ["Refusal", "Result", "Series", "Skipped", "read", "without_skipped"]
