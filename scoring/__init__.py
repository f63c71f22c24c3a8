"""Scans in, assessments out. This package knows nothing of Django."""

import os

# Read when torch loads. Threads that spin while waiting fit ten times slower on a busy machine.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
