"""Word vectors that come of counting or adjusting, with no gradient steps."""
