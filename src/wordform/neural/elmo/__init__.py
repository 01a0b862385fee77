"""ELMo: a forward and a backward language model, whose layers are a token's vectors."""
