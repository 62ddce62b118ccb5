"""Arrays and JSON to a file and back, with no code in between."""
