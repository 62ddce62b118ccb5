"""Files and data frames to columns, in memory or batch by batch, and back."""
