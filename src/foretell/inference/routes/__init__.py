"""The approximate routes to a posterior, their checks, and the choice between them."""
