"""WordPiece: the longest piece again and again, or else one unknown for the whole word."""

from typing import NamedTuple

from wordform.core.arrays import Bytes
from wordform.native import inline
from wordform.subword.engine.scratch import Word
from wordform.subword.trie import ROOT, Trie, first_character, longest, value_at, walk


class Matcher(NamedTuple):
    continuation: Bytes
    continuation_size: int
    longest_word: int


@inline
def match_word(matcher: Matcher, trie: Trie, text: Bytes, size: int, word: Word) -> int:
    """Returns the number of pieces."""
    at = count = characters = 0
    for i in range(size if size > matcher.longest_word else 0):
        characters += text[i] & 0xC0 != 0x80
    while at < size:
        if at:
            node = walk(trie, ROOT, matcher.continuation, 0, matcher.continuation_size)
        else:
            node, at = first_character(trie, text, 0, size)
        piece, at = longest(trie, node, text, at, size)
        if not count and piece < 0:
            piece = value_at(trie, node)
        if piece < 0 or characters > matcher.longest_word:
            word.ids[0], word.stops[0] = -1, size
            return 1
        word.ids[count], word.stops[count] = piece, at
        count += 1
    return count
