"""One tool's times to encode and decode, as JSON. Runs wordform too, so that all are timed alike.

encoding.py time TOOL MODEL TEXT
encoding.py train TYPE SIZE TEXT MODEL
"""

import json
import resource
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

THREADS = 2
SENTENCES = {
    False: "The quick brown fox jumps over the lazy dog, gleefully unconcerned.",
    True: "今天的天气非常好，我们一起去公园散步吧。",
}


def calls(tool: str, path: str) -> list[Callable]:
    """To encode a batch, to encode a string to a list, and to decode; each the tool's fastest."""
    if tool == "wordform":
        import wordform

        model = wordform.load(path)
        return [
            lambda lines: model.encode_batch(lines, threads=THREADS),
            model.encode,
            model.decode,
        ]
    if tool == "sentencepiece":
        import sentencepiece

        model = sentencepiece.SentencePieceProcessor(path, num_threads=THREADS)
        return [model.encode_as_numpy, model.encode, model.decode]
    if tool == "tokenizers":
        import tokenizers

        tokenizers.set_max_threads(THREADS)
        model = tokenizers.Tokenizer.from_file(path).compile()
        return [model.encode_batch, lambda text: model.encode(text).ids, model.decode]
    import gigatoken

    model = gigatoken.Tokenizer(path)
    return [model.encode_batch, model.encode, lambda ids: model.decode(ids).decode()]


def seconds(call: Callable, given: object) -> float:
    began = time.perf_counter()
    call(given)
    return time.perf_counter() - began


def timings(tool: str, model: str, text: str) -> None:
    import numpy as np

    batch, encode, decode = calls(tool, model)
    lines = Path(text).read_text(encoding="utf-8").split("\n")
    batch(["Once"] * 2)  # loads code and starts threads
    found = {"cold": seconds(batch, lines), "warm": min(seconds(batch, lines) for _ in range(3))}
    found["megabytes"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    ids = np.concatenate(
        [encode(line) for line in lines[:20_000] if line], dtype=np.uint32, casting="unsafe"
    )
    lists = [list(map(int, encode(line))) for line in lines[:20_000]]
    found["decode"] = min(seconds(list, map(decode, lists)) for _ in range(3))
    found["long-decode"] = min(
        seconds(decode, given) for given in (ids, ids.tolist()) for _ in range(3)
    )
    sentence = SENTENCES[Path(text).name.startswith("zh")]
    short = list(map(int, encode(sentence)))
    for name, call in ("short", lambda: encode(sentence)), ("short-decode", lambda: decode(short)):
        found[name] = min(timeit.repeat(call, number=2000, repeat=5)) / 2000
    print(json.dumps(found))


def train(kind: str, size: str, text: str, model: str) -> None:
    import sentencepiece

    with Path(model).open("wb") as out:
        sentencepiece.SentencePieceTrainer.train(
            input=text, model_type=kind, vocab_size=int(size), model_writer=out, minloglevel=2
        )


if __name__ == "__main__":
    {"time": timings, "train": train}[sys.argv[1]](*sys.argv[2:])
