"""Synthetic eyes that look like Spectralis macular volumes, for the demo and for tests."""

from scoring.heyex_writer import write_export
from scoring.phantom.eye import generate_eye, generate_eye_and_mask
from scoring.phantom.findings import Finding

__all__ = ["Finding", "generate_eye", "generate_eye_and_mask", "write_export"]
