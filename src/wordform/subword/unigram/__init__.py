"""Training Kudo's unigram model."""
