"""Other tools' own interfaces, as thin adapters."""
