"""Searching settings with Optuna. A sweep is a run whose trials are runs too."""
