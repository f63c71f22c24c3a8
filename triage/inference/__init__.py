"""Which model and threshold apply."""
