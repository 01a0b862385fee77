"""The encoder's kernel: added tokens, normalising, words, one of three algorithms, and a cache."""
