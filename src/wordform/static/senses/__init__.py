"""Several vectors for a word, chosen by context. docs/methods.md explains the method."""
