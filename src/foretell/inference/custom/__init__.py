"""Models given as a function from parameters and rows to a SciPy distribution."""
