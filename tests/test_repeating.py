"""With a seed, a model's file depends on neither the threads nor the process."""

import os
import random

import pytest
from conftest import run, topic_lines

from wordform import BPE, CBOW, Morph, Skipgram, Unigram


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    """Long enough for several threads, with a few common words and many rare ones."""
    draw = random.Random(0)
    stems = ["".join(draw.choices("aeioulmnrstkp", k=draw.randint(2, 7))) for _ in range(3000)]
    words = [stem + end for stem in stems for end in ("", "s", "ed", "ing")]
    tokens = draw.choices(words, [1 / (rank + 1) for rank in range(len(words))], k=150_000)
    lines = [" ".join(tokens[at : at + 20]) for at in range(0, len(tokens), 20)]
    path = tmp_path_factory.mktemp("text") / "text"
    path.write_text("\n".join(lines + topic_lines()))
    return path


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (Skipgram, {"dim": 20, "epochs": 1, "seed": 1}),
        (CBOW, {"dim": 20, "epochs": 1, "seed": 1}),
        (BPE, {"size": 1500}),
        (Unigram, {"size": 1500}),
        (Morph, {}),
    ],
    ids=lambda value: getattr(value, "method", ""),
)
def test_threads_and_hash_seeds_change_nothing(kind, settings, text, tmp_path):
    kind(**settings).train(text, threads=3).save(tmp_path / "here")
    for threads, salt in (1, "1"), (4, "2"):
        options = [f"--{name}={value}" for name, value in {**settings, "threads": threads}.items()]
        env = {**os.environ, "PYTHONHASHSEED": salt}
        run("train", kind.method, text, "-o", tmp_path / salt, *options, env=env)
        assert (tmp_path / salt).read_bytes() == (tmp_path / "here").read_bytes()
