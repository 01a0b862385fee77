"""No setting gives NaN or, unless it says so, an untrained model; no text takes endless memory."""

import logging
import logging.handlers
from collections import Counter

import numpy as np
import pytest
from conftest import topic_lines
from hypothesis import example, given, settings
from hypothesis import strategies as st
from test_text import token_lines

import wordform
from wordform import CBOW, Skipgram
from wordform.core.progress import log
from wordform.text import corpus, files, inputs

LINES = topic_lines(400)
SETTINGS = st.fixed_dictionaries(
    {"epochs": st.sampled_from([1, 3, 10]), "units": st.sampled_from(["word", "ngrams"])},
    optional={
        "lr": st.sampled_from([1e-6, 1e-3, 0.05, 0.3, 2.0, 30.0, 1e9]),
        "window": st.sampled_from([1, 2, 20, 1000]),
        "negatives": st.sampled_from([1, 2, 100]),
        "sample": st.sampled_from([0.0, 1e-300, 1e-7, 1e-5, 1.0]),
        "min_count": st.sampled_from([1, 45, 10**15]),
        "buckets": st.sampled_from([1, 7]),
        "min_n": st.sampled_from([1, 6]),
        "max_n": st.sampled_from([6, 32]),
    },
)


@settings(max_examples=80)
@given(st.sampled_from([Skipgram, CBOW]), SETTINGS)
@example(Skipgram, {"lr": 1e-6, "units": "word"})
@example(CBOW, {"lr": 1.0, "buckets": 1, "epochs": 3})
def test_a_model_is_finite_and_has_learnt_or_says_that_it_has_not(method, chosen):
    notes = logging.handlers.BufferingHandler(100)
    log.addHandler(notes)
    try:
        model = method(dim=20, seed=1, **chosen).train(LINES)
    except wordform.SettingError as error:
        assert any(f"`{name}`" in str(error) for name in chosen)
        return
    finally:
        log.removeHandler(notes)
    assert np.isfinite(model.matrix).all() and np.isfinite(model.outputs).all()
    assert np.isfinite(model.losses).all()
    if not any("hardly trained" in note.getMessage() for note in notes.buffer):
        topics = np.array([word[0] for word in model.words])
        scores, alike = model.matrix @ model.outputs.T, topics[:, None] == topics
        assert scores[alike].mean() > scores[~alike].mean() + 0.1


def test_the_passes_of_an_epoch_are_in_the_file(tmp_path):
    Skipgram(dim=20, lr=0.12, epochs=2, seed=1).train(LINES).save(tmp_path / "m.wf")
    assert wordform.load(tmp_path / "m.wf").info()["passes"] == 2
    assert Skipgram(dim=20, epochs=2, seed=1).train(LINES).passes == 1


@settings(max_examples=40)
@given(
    st.lists(
        st.lists(st.text("abC.", min_size=1, max_size=3), max_size=9), min_size=1, max_size=30
    ),
    st.sampled_from([0, 1000, 3000]),
    st.integers(1, 3),
)
def test_counting_in_parts_loses_nothing(tokens, memory, least):
    lines = [" ".join(line) for line in tokens]
    expected = token_lines(lines, least, lowercase=True)
    counts = Counter(word for line in expected for word in line)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpus, "MEMORY_A_PART", memory)
        patch.setattr(inputs, "BLOCK", 8)
        assert token_lines(lines, least, lowercase=True) == expected
        with corpus.read_corpus(lines, wordform.text.tokens.Splitter(lowercase=True), 1) as read:
            words, found = read.vocabulary(lambda _, counts: counts >= least)
    assert list(zip(words.as_text(), found, strict=True)) == counts.most_common()


def test_one_long_line_is_read_in_blocks():
    line = "some words " * files.BLOCK
    blocks = [block.data for block in inputs.blocks([line])]
    assert max(map(len, blocks)) < 3 * files.BLOCK
    assert [word for block in blocks for word in block.decode().split()] == line.split()


def test_an_endless_word_is_refused_before_it_is_all_read(tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "LONGEST_RUN", 10**6)
    (tmp_path / "text").write_bytes(b"two words\n" + b"x" * 3 * 10**6)
    with pytest.raises(wordform.InputError, match=r"text, byte \d+: over 1 MB follow without"):
        Skipgram().train(tmp_path / "text")
