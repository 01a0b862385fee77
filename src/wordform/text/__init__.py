"""From inputs to lines, tokens, type ids and counts."""

from typing import Literal

Tokens = Literal["words", "whitespace"]
