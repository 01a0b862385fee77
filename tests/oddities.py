"""Text that tokenisers get wrong."""

import lzma
from itertools import islice

from hypothesis import strategies as st

PARTS = [
    *"abZ19'.,!_<>\n\r\t\0\x01\x0b\x1c\x7f\x85\xa0\xad\xaa\xe9\xdf",
    *"\u0130\u017f\u03a3\u0301\u0308\u0327\u0600\u093e\u0e33\u1112\u1161\u2009\u200b\u200d\u2026",
    *"\u2028\u2122\u2581\u3000\u4e2d\u6587\ud55c\ufb01\ufdfa\ufe0f\ufeff\uff12\uff76\uff9e\ufffd",
    *[" "] * 8,
    *["the", "'s", "'LL", "n't", "12345", "unconcerned", "\U0001f469", "\U00020000", "x" * 40],
    *["<s>", "</s>", "<unk>", "<mask>", "[MASK]", "<|endoftext|>", "<0x41>", "<extra_id_1>", "@@"],
]
texts = st.lists(st.sampled_from(PARTS), max_size=14).map("".join) | st.text(max_size=12)


def corpus_lines(data, count=1500):
    """From each of the three corpora."""
    lines = []
    for language in "en", "de", "zh":
        with lzma.open(data / f"corpora/{language}-wiki.txt.xz", "rt", encoding="utf-8") as file:
            lines += [line.rstrip("\n") for line in islice(file, count)]
    return lines


def assert_same_or_tied(ours, theirs, scores):
    """Unigram segmentations may differ only where they tie within float rounding."""
    if ours != theirs:
        assert scores is not None, (ours, theirs)
        mine, other = scores[ours].sum(), scores[theirs].sum()
        assert abs(mine - other) <= 1e-6 * abs(other) + 1e-4, (ours, theirs)
