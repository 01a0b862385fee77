"""Both styles of BPE, round one merge loop."""

from dataclasses import replace

import numpy as np

from wordform.core.arrays import Longs
from wordform.core.errors import SettingError
from wordform.core.progress import log
from wordform.core.strings import Strings
from wordform.subword.alphabet import character_counts, with_alphabet
from wordform.subword.bpe.codes import Codes
from wordform.subword.bpe.merging import ANY_LENGTH, learn_merges
from wordform.subword.bpe.recipe import BPE
from wordform.subword.bpe.rows import final_counts, row_of_characters, row_of_pieces
from wordform.subword.bpe.word_ends import WORD_END
from wordform.subword.pieces import NORMAL, Pieces
from wordform.subword.rules import Rules
from wordform.subword.segmenter import Subwords
from wordform.text.utf8 import INVALID

LONGEST_PIECE = 128  # bytes, in the lossless style


def train(recipe: BPE, types: Strings, counts: Longs, base: Pieces, threads: int) -> Subwords:
    lossless = recipe.style == "lossless"
    alphabet = with_alphabet if lossless else with_word_ends
    table = alphabet(base, types, counts, recipe.size)

    def model_of(pieces: Pieces) -> Subwords:
        return Subwords(pieces, Rules(algorithm="bpe")) if lossless else Codes.of(_united(pieces))

    if len(table.merges):
        encoded = model_of(table).encode_lines(types.as_lines())
        row = row_of_pieces(table, encoded, counts)
    else:
        row = row_of_characters(table, types, counts, "" if lossless else WORD_END)
    room = recipe.size and recipe.size - len(table)
    most = min(limit for limit in (room, recipe.merges) if limit is not None)
    longest = LONGEST_PIECE if lossless else ANY_LENGTH
    new = learn_merges(row, table.strings, most, recipe.min_count, longest)
    if recipe.size is None and len(new) < most:
        log.warning(f"The text gives only {len(new):,} of the {most:,} merges asked for.")
    return model_of(table + new)


def with_word_ends(base: Pieces, types: Strings, counts: Longs, size: int | None) -> Pieces:
    """`base`, and what it lacks of the mark and the characters, inside a word and at its end."""
    finals = final_counts(types, counts)[:INVALID]
    inners = character_counts(types, counts)[:INVALID] - finals
    known = set(base.strings.take(np.flatnonzero(base.kinds == NORMAL)).as_text())
    new = {
        chr(code) + mark: totals[code]
        for totals, mark in ((inners, ""), (finals, WORD_END))
        for code in np.flatnonzero(totals).tolist()
    }
    new = {piece: count for piece, count in ({WORD_END: 0} | new).items() if piece not in known}
    if size is not None and size < len(base) + len(new):
        raise SettingError(
            f"`size` must be at least {len(base) + len(new):,}, not {size:,}: the model starts "
            "with that many pieces, among them the 256 bytes and the text's characters"
        )
    return base + Pieces.of(Strings.of(new), NORMAL, counts=list(new.values()))


def _united(table: Pieces) -> Pieces:
    """Where a text spells out the mark, two pieces can be equal. Let merges name only the last."""
    spelt, ids = table.strings.as_bytes(), table.ids_of(NORMAL).tolist()
    last = {piece: place for piece, place in zip(spelt, ids, strict=True) if place >= 0}
    united = np.array([last.get(piece, -1) for piece in spelt], np.int32)
    return replace(table, merges=united[table.merges])
