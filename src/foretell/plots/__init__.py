"""Pictures: arrays in, Matplotlib Axes out."""
