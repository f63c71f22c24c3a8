"""Files and folders in, volumes out. Every file is accounted for, as a series or a refusal."""

from scoring.readers.results import Refusal, Series
from scoring.readers.walk import read

__all__ = ["Refusal", "Series", "read"]
