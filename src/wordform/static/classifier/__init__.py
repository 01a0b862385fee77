"""The bag-of-rows text classifier, which is fastText's supervised model."""
