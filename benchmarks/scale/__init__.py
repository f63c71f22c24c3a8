"""A simulated national programme, and how fast the product is on it. See docs/scale.md."""
