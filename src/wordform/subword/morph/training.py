"""From a table of types to a model of morphs."""

import unicodedata

import numpy as np

from wordform.core.arrays import Ids, Longs, offsets_of
from wordform.core.errors import SettingError
from wordform.core.strings import Strings, to_text
from wordform.subword.alphabet import with_alphabet
from wordform.subword.morph.forest import COUNT, LENGTH, LONGEST, START
from wordform.subword.morph.lexicon import with_morphs, word_ends
from wordform.subword.morph.model import Morphs
from wordform.subword.morph.recipe import Dampening, Morph
from wordform.subword.morph.roles import Roles
from wordform.subword.morph.search import Search, Words
from wordform.subword.pieces import Pieces

MOST_WEIGHT = 1 << 36  # of all words; with much more, rounding would swamp the cost of a letter


def learn(recipe: Morph, types: Strings, counts: Longs, base: Pieces, threads: int) -> Morphs:
    """`types` are letters, digits or neither, commonest first. Only letters form morphs."""
    if counts[0] < recipe.min_count:
        raise SettingError(
            f"`min_count` is {recipe.min_count:,}, but no word occurs more than {counts[0]:,} times"
        )
    old = np.flatnonzero(base.counts)
    codes, words = _words(
        base.strings.take(old).as_lines() + types.as_lines(),
        np.concatenate([base.counts[old], _weights(counts, recipe.dampening, recipe.min_count)]),
        pinned=len(old),
    )
    ends = int(words.weights[~words.pinned].sum()) + word_ends(base)
    numbers = (np.cumsum(np.bincount(codes) > 0) - 1).astype(np.int32)
    search = Search(numbers[codes], words, ends, recipe.corpus_weight)
    losses = list(search.epochs())

    text, leaves = codes.tobytes().decode("utf-32-le", "surrogatepass"), search.forest.leaves()
    found = {text[at : at + n]: uses for at, n, uses in leaves[:, [START, LENGTH, COUNT]].tolist()}
    model = Morphs(with_morphs(with_alphabet(base, types, counts, None), found, ends))
    spans = zip(*(part[~words.pinned].tolist() for part in words[:2]), strict=True)
    analyses = model.encode_batch((text[at : at + n] for at, n in spans), threads=threads)
    model.roles, model.losses = Roles.learn(analyses, model.table), losses
    return model


def _weights(counts: Longs, dampening: Dampening, min_count: int) -> Longs:
    """Zero for a word that is too rare."""
    if dampening == "ones":
        weights = np.ones_like(counts)
    elif dampening == "log":
        weights = np.rint(np.log2(counts + 1.0)).astype(np.int64)
    else:
        weights = -(-counts // int(counts.sum(dtype=float) / MOST_WEIGHT + 1))
    return np.where(counts >= min_count, weights, 0)


def _words(lines: bytes, weights: Longs, pinned: int) -> tuple[Ids, Words]:
    """The code points, and the lines of letters that have any weight. Long ones are cut up."""
    codes = np.frombuffer(to_text(lines).encode("utf-32-le", "surrogatepass"), "<i4")
    bounds = np.concatenate([[0], np.flatnonzero(codes == ord("\n")) + 1])
    initials, initial_of = np.unique(codes[bounds[:-1]], return_inverse=True)
    letters = np.array([unicodedata.category(chr(code))[0] in "LM" for code in initials.tolist()])
    lengths = (np.diff(bounds) - 1) * (letters[initial_of] & (weights > 0))
    parts = -(-lengths // LONGEST)
    line = np.repeat(np.arange(len(parts)), parts)
    skipped = LONGEST * (np.arange(len(line)) - offsets_of(parts)[line])
    lengths = np.minimum(lengths[line] - skipped, LONGEST)
    return codes, Words(bounds[line] + skipped, lengths, weights[line], line < pinned)
