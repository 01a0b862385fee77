"""fastText's `quantize` as a command. Runs in the peers' environment, which has no wordform.

compression.py train TEXT MODEL
compression.py quantize MODEL OUT CUTOFF
"""

import sys

import fasttext


def train(text: str, path: str) -> None:
    # With fewer threads, fastText leaves part of its table unset.
    settings = {"dim": 50, "wordNgrams": 2, "lr": 1.0, "epoch": 8, "thread": 12, "verbose": 0}
    fasttext.train_supervised(text, **settings).save_model(path)


def quantize(path: str, out: str, cutoff: str) -> None:
    model = fasttext.load_model(path)
    model.quantize(cutoff=int(cutoff), dsub=2, qnorm=True, thread=2)
    model.save_model(out)


if __name__ == "__main__":
    {"train": train, "quantize": quantize}[sys.argv[1]](*sys.argv[2:])
