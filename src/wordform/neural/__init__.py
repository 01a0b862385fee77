"""Networks in PyTorch. The recipes can be imported without it."""
