"""From rows, a family and priors to a posterior and its leave-one-out."""
