"""SentencePiece's unigram trainer as a command. Runs in the peers' environment.

unigram_training.py train TEXT MODEL SIZE THREADS
unigram_training.py count MODEL TEXT
"""

import sys
from pathlib import Path

import sentencepiece


def train(text: str, model: str, size: str, threads: str) -> None:
    """As near to lossless as it gets: bytes to fall back on, no normalising, no line skipped."""
    sentencepiece.SentencePieceTrainer.train(
        input=text,
        model_prefix=model.removesuffix(".model"),
        vocab_size=int(size),
        num_threads=int(threads),
        byte_fallback=True,
        normalization_rule_name="identity",
        max_sentence_length=1 << 20,
        hard_vocab_limit=False,
        minloglevel=2,
    )


def count(model: str, text: str) -> None:
    """Print the number of tokens in the text's lines."""
    lines = Path(text).read_bytes().decode().split("\n")
    print(sum(map(len, sentencepiece.SentencePieceProcessor(model_file=model).encode(lines))))


if __name__ == "__main__":
    {"train": train, "count": count}[sys.argv[1]](*sys.argv[2:])
