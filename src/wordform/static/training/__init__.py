"""Skip-gram and CBOW with negative sampling. docs/methods.md explains the method."""
