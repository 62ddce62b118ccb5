"""A fitted model of each kind, with one interface: conjugate, linear, and approximate."""
