"""One file per likelihood."""
