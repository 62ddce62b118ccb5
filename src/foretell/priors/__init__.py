"""Priors as people write them, and the defaults."""
