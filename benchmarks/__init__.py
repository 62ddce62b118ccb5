"""Measurements of foretell's speed and accuracy."""
