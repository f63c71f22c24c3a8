"""Jobs, locks and small shared helpers."""
