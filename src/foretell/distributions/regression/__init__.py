"""The laws that a regression predicts: a likelihood averaged over its linear predictor η."""
