"""A model and its predictions as one HTML page."""

from foretell.report.page import write_report

__all__ = ["write_report"]
