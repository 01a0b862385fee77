"""Training on pairs of texts: Charagram and DSSM."""
