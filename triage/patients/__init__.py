"""Identity, history and erasure."""
