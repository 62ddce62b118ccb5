"""The posterior of coefficients and group effects given the hyperparameters: normal, or nearly so."""
