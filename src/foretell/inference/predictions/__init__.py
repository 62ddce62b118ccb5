"""What a fitted regression says about some rows: each on its own, and all of them together."""
