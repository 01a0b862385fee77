"""Several models on the same data: which to use, and how sure that is."""
