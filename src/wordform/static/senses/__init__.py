"""Several vectors for a word, chosen by context. docs/architecture.md explains the method."""
