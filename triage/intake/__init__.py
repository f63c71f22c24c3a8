"""Every way in, up to a stored scan."""
