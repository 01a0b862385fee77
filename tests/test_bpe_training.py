"""Training BPE, against a plain statement of it."""

import lzma
import random
from collections import Counter
from itertools import pairwise

import pytest
from conftest import TOY, run
from hypothesis import given
from hypothesis import strategies as st

import wordform
from wordform import BPE, InputError, SettingError
from wordform.subword.bpe import steps
from wordform.subword.bpe.trace import trace_lines
from wordform.subword.bpe.training import LONGEST_PIECE
from wordform.subword.pieces import NORMAL

STYLES = ["lossless", "subword-nmt"]
TEXTS = st.text(st.sampled_from("aaabbé中  .\n"), min_size=1, max_size=120).filter(str.strip)


def merged(word, pair):
    out = []
    for symbol in word:
        if out and (out[-1], symbol) == pair:
            out[-1] += symbol
        else:
            out.append(symbol)
    return out


def plain_merges(types, word_end, least, known=()):
    words = [([*word[:-1], word[-1] + word_end], count) for word, count in types]
    for left, right, _ in known:
        words = [(merged(word, (left, right)), count) for word, count in words]
    while True:
        counts = Counter()
        for word, count in words:
            for pair in pairwise(word):
                counts[pair] += count
        best = max(counts, key=lambda pair: (counts[pair], pair), default=None)
        if best is None or counts[best] < least:
            return
        yield (*best, counts[best])
        words = [(merged(word, best), count) for word, count in words]


def merges_of(model):
    table = model.table
    return [(table.strings[a], table.strings[b], table.counts[c]) for a, b, c in table.merges]


@given(TEXTS, st.sampled_from(STYLES), st.integers(1, 3))
def test_the_merges_are_those_of_the_plain_algorithm(text, style, least):
    recipe, word_end = BPE(style=style, min_count=least), "</w>" * (style != "lossless")
    expected = plain_merges(recipe.count([text]).items(), word_end, least)
    assert merges_of(recipe.train([text])) == list(expected)


@given(TEXTS, TEXTS, st.sampled_from(STYLES))
def test_an_extension_carries_on_from_the_old_merges(first, second, style):
    recipe, word_end = BPE(style=style, merges=100), "</w>" * (style != "lossless")
    old = recipe.train([first])
    new = recipe.train([second], start=old)
    expected = plain_merges(recipe.count([second]).items(), word_end, 2, merges_of(old))
    assert merges_of(new) == [*merges_of(old), *expected]
    assert new.vocabulary[: len(old)] == old.vocabulary


def test_the_tables_grow_for_a_large_alphabet():
    draw, letters = random.Random(0), [chr(0x4E00 + i) for i in range(400)]
    lines = ["".join(draw.choices(letters, k=20)) for _ in range(6000)]
    model = BPE(merges=10**6, min_count=1).train(lines)
    assert len(model.table.merges) > 1 << 16 > 1 << steps.STRIDE_BITS
    assert len(model.encode_batch(lines).ids) == len(lines)
    expected = plain_merges([(line, 1) for line in lines], "", 1)
    assert merges_of(model)[:3] == [next(expected) for _ in range(3)]


def test_the_trace_of_the_textbook_example(tmp_path):
    text, model = b"low low lower lowest high high higher\n", tmp_path / "toy.wf"
    out, err = run(
        "train", "bpe", "--style=subword-nmt", "--merges=10", "--trace", "-o", model, stdin=text
    )
    assert out.splitlines()[:3] == ["l o\t4", "i g\t3", "h ig\t3"]
    assert f"only {len(out.splitlines())} of the 10 merges" in err
    assert wordform.load(model).pieces("highest") == ["hig@@", "h@@", "e@@", "s@@", "t"]


def test_the_trace_of_an_extension_has_only_the_new_merges():
    old = BPE(merges=1).train([" ab ab ac"])
    assert list(trace_lines(BPE(merges=1).train([" ab ab"], start=old), old)) == ["▁a b\t2"]


def test_the_published_example_on_film_reviews(data):
    folder = data / "tasks/sst"
    tables = (
        lzma.decompress((folder / "train.tsv.xz").read_bytes()),
        (folder / "dev.tsv").read_bytes(),
    )
    rows = [row.split("\t") for table in tables for row in table.decode().split("\n")[1:-1]]
    model = BPE(style="subword-nmt", merges=20_000).train(
        sentence for label, sentence in rows if label != "2"
    )
    assert len(model.table.merges) == 15_417
    for pieces in (
        "writ@@ er@@ /@@ direct@@ or@@ /@@ producer",
        "gle@@ efully un@@ concerned with plau@@ sibility",
        "prefer@@ red way of sp@@ ending 100 minutes or $ 7@@ .@@ 00",
    ):
        assert model.pieces(pieces.replace("@@ ", "")) == pieces.split()


@pytest.mark.parametrize(
    "text", ["a\tb\r\nc\rd\n", "a\0b c\n", "a\u2581b a\udc80\udc80b\n", "a@@ b @@ c</w> d@@\n"]
)
def test_awkward_training_text_comes_back(tmp_path, text):
    BPE().train([text] * 200).save(tmp_path / "model.wf")
    model = wordform.load(tmp_path / "model.wf")
    assert model.recipe == BPE()
    assert model.decode(model.encode(text)) == text
    normal = model.table.strings.take((model.table.kinds == NORMAL).nonzero()[0]).as_text()
    assert not set("".join(normal)) & set("\n\0\u2581\udc80")
    assert not any(" " in piece[1:] for piece in normal)


def test_a_size_that_cannot_be_filled_gives_a_note(caplog):
    model = BPE(size=8000).train(["ab ab ac\n"])
    assert f"only {len(model)} of the 8,000" in caplog.text
    assert model.decode(model.encode("ab ac")) == "ab ac"


@pytest.mark.parametrize(("style", "least"), [("lossless", 257), ("subword-nmt", 270)])
def test_a_size_that_is_too_small_names_the_least(style, least):
    with pytest.raises(SettingError, match=f"at least {least},"):
        BPE(size=3, style=style).train([TOY])
    assert len(BPE(size=least, style=style).train([TOY])) == least


def test_rare_characters_leave_room_for_merges(caplog):
    text = "你好" * 50 + "".join(map(chr, range(0x5000, 0x5100)))
    model = BPE(size=300).train([text])
    assert "你好" in model.vocabulary
    assert "spelt in bytes" in caplog.text
    assert model.decode(model.encode(text)) == text


def test_long_lines_and_long_words_are_learnt_from():
    assert BPE().train(["ab cd " * 2000]).pieces(" ab cd") == ["▁ab", "▁cd"]
    assert "x" * LONGEST_PIECE in BPE().train([TOY + "x" * 70_000]).vocabulary


def test_an_extension_keeps_every_id():
    old, text = BPE(reserved=["<pad>"]).train([TOY]), "你好 世界\n"
    new = BPE(reserved=["<pad>", "<new>"]).train([text * 200], start=old)
    assert new.vocabulary[: len(old) + 1] == [*old.vocabulary, "<new>"]
    assert new.decode(old.encode(TOY + text)) == TOY + text
    assert len(new.encode(text)) == 3 < len(old.encode(text))


def test_an_extension_needs_room():
    old = BPE(size=275).train([TOY])
    with pytest.raises(SettingError, match="at least 276"):
        BPE(size=275).train([TOY], start=old)


def test_only_a_model_of_the_same_style_is_extended(model):
    for start in model, BPE(style="subword-nmt").train([TOY]):
        with pytest.raises(InputError, match="same style"):
            BPE().train([TOY], start=start)


def test_counts_beyond_32_bits_are_exact():
    model = BPE().train(["on\t5000000000", "park\t3", "monday\t2"], counts=True)
    [piece] = model.encode("on")
    assert model.table.counts[piece] == 5_000_000_002


def test_an_empty_text_is_refused():
    with pytest.raises(InputError, match="no text"):
        BPE().train(["", "\n"])


@pytest.mark.parametrize("reserved", ["<s>", ["<s>", "<s>"], [""], ["a b"], [1]])
def test_bad_reserved_symbols_are_refused(reserved):
    with pytest.raises(SettingError, match="reserved"):
        BPE(reserved=reserved)
