"""A simulated national programme, and the speed on it. See docs/reference/performance.md."""
