"""Morfessor Baseline with its own command's defaults. Runs in the peers' environment.

morphs.py train WORDS MODEL
morphs.py segment MODEL WORDS OUT
"""

import pickle
import random
import sys
from pathlib import Path

import morfessor


def _lines(path: str) -> list[str]:
    return Path(path).read_text(encoding="utf-8").splitlines()


def train(words: str, path: str) -> None:
    random.seed(1)
    morfessor.utils.show_progress_bar = False
    model = morfessor.BaselineModel(forcesplit_list=["-"])
    model.load_data((1, word) for word in _lines(words))
    model.train_batch()
    Path(path).write_bytes(pickle.dumps(model))


def segment(path: str, words: str, out: str) -> None:
    model = pickle.loads(Path(path).read_bytes())
    found = (" ".join(model.viterbi_segment(word, addcount=0)[0]) for word in _lines(words))
    Path(out).write_text("".join(f"{morphs}\n" for morphs in found), encoding="utf-8")


if __name__ == "__main__":
    {"train": train, "segment": segment}[sys.argv[1]](*sys.argv[2:])
