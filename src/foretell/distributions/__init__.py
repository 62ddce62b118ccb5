"""Laws of one value per row: the shared interface, the closed forms, and what is built from them."""
