"""Training images drawn on normal B-scans: lesions, harmless changes and faults."""
