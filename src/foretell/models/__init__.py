"""Fitting, the fitted models, and loading them."""
