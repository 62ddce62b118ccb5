"""The ways in and out, for the layers above."""

from foretell.tables.base import Frames, Source
from foretell.tables.opening import open_table
from foretell.tables.stacking import concat_sources
from foretell.tables.writing import check_format, refuse_overwrite, write_table

__all__ = ["Frames", "Source", "check_format", "concat_sources", "open_table", "refuse_overwrite", "write_table"]
