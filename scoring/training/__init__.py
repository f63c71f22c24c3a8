"""Fitting models: recipes, training loops and drawn lesions."""
