"""From the text of a formula to terms, and from terms and a table to blocks of a design matrix."""

from foretell.formula.parser import Formula, parse

__all__ = ["Formula", "parse"]
