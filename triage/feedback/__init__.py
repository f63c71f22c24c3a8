"""What decisions teach: thresholds, models and drift."""
