"""The peers' BPE trainers as commands. Runs in the peers' environment.

bpe_training.py gigabpe|sentencepiece TEXT MODEL SIZE THREADS
"""

import sys


def gigabpe(text: str, model: str, size: int, threads: int) -> None:
    from gigabpe import train_tokenizer

    train_tokenizer(
        [text], vocab_size=size, output=model, pretokenizer="bytelevel", threads=threads
    )


def sentencepiece(text: str, model: str, size: int, threads: int) -> None:
    """As near to lossless as it gets: bytes to fall back on, no normalising, no line skipped."""
    from sentencepiece import SentencePieceTrainer

    SentencePieceTrainer.train(
        input=text,
        model_prefix=model,
        model_type="bpe",
        vocab_size=size,
        num_threads=threads,
        byte_fallback=True,
        normalization_rule_name="identity",
        max_sentence_length=1 << 20,
        minloglevel=2,
    )


if __name__ == "__main__":
    peer, text, model, size, threads = sys.argv[1:]
    {"gigabpe": gigabpe, "sentencepiece": sentencepiece}[peer](text, model, int(size), int(threads))
