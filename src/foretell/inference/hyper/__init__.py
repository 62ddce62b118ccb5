"""The hyperparameters: what they are, where their posterior lies, and nodes that integrate over it."""
