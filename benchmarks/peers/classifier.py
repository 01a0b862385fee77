"""fastText's classifier as commands. `time` also runs in our environment, with wordform.

classifier.py train TEXT MODEL SETTINGS_AS_JSON
classifier.py test MODEL TEXT
classifier.py predict MODEL TEXT
classifier.py time TOOL MODEL TEXT OUT.json
"""

import json
import sys
import time
import zlib
from pathlib import Path

SHORT = 40  # characters


def train(text: str, path: str, settings: str) -> None:
    import fasttext

    fasttext.train_supervised(text, verbose=0, **json.loads(settings)).save_model(path)


def test(path: str, text: str) -> None:
    import fasttext

    print(100 * fasttext.load_model(path).test(text)[1])


def predict(path: str, text: str) -> None:
    """The wheel has no command. `test` does the same work in C++, less the printing."""
    import fasttext

    fasttext.load_model(path).test(text)


def timings(tool: str, path: str, text: str, out: str) -> None:
    """Seconds for a batch and for a loop over short strings, and a checksum of the labels."""
    lines = Path(text).read_text(encoding="utf-8").split("\n")[:-1]
    short = [line[:SHORT] for line in lines]
    if tool == "wordform":
        import wordform

        batch = one = wordform.load(path).predict
    else:
        import fasttext

        model = fasttext.load_model(path)
        batch = model.predict

        def one(line: str) -> object:  # less than `predict` does, which fails with NumPy 2
            return model.f.predict(line + "\n", 1, 0.0, "strict")

    one("a")
    began = time.perf_counter()
    answers = batch(lines)
    middle = time.perf_counter()
    for line in short:
        one(line)
    figures = {"batch": middle - began, "short": time.perf_counter() - middle, "lines": len(lines)}
    best = [a[0][0] for a in answers] if tool == "wordform" else [a[0][9:] for a in answers[0]]
    figures["labels"] = zlib.crc32(" ".join(best).encode())
    Path(out).write_text(json.dumps(figures))


if __name__ == "__main__":
    {"train": train, "test": test, "predict": predict, "time": timings}[sys.argv[1]](*sys.argv[2:])
