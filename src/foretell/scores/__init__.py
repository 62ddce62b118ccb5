"""Predictions scored against what happened."""
