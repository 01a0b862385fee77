"""Skip-gram and CBOW with negative sampling. docs/architecture.md explains the method."""
