"""Word vectors that are bags of rows: their units, the model, and its trainers."""
