"""Validation, findings and comparison, from a frozen record of a fit."""
