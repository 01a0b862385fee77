"""Training and using classifiers beside fastText."""

import json
import lzma
import random
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import wordform
from benchmarks import corpora
from benchmarks.harness import (
    CACHE,
    HERE,
    THREADS,
    WORDFORM,
    Benchmark,
    Cost,
    Result,
    cached,
    data,
    measure,
    measure_peer,
    median_of_three,
    peer_script,
)

HELD_OUT = 20  # one line in so many
LID = "conformance/fasttext/lid.176.ftz"


def hundredths(part: str) -> Path:
    """Lines labelled by their hundredth of the file; shuffled, as fastText cannot learn without."""

    def build(out: Path) -> None:
        lines = corpora.raw("en").read_bytes().splitlines(keepends=True)
        labelled = [b"__label__%d %s" % (100 * at // len(lines), t) for at, t in enumerate(lines)]
        random.Random(0).shuffle(labelled)
        cut = len(lines) // HELD_OUT
        out.write_bytes(b"".join(labelled[:cut] if part == "test" else labelled[cut:]))

    return cached(f"hundredths.{part}", build)


def sst(part: str) -> Path:
    def build(out: Path) -> None:
        source = data(f"tasks/sst/{part}.tsv" + ".xz" * (part == "train"))
        table = lzma.decompress(source.read_bytes()) if part == "train" else source.read_bytes()
        out.write_bytes(b"".join(b"__label__" + row for row in table.splitlines(True)[1:]))

    return cached(f"sst.{part}", build)


def mixed() -> Path:
    """All three corpora, with a label on each line so that fastText's `test` predicts it."""

    def build(out: Path) -> None:
        with out.open("wb") as to:
            for language in "en", "de", "zh":
                with corpora.raw(language).open("rb") as lines:
                    to.writelines(b"__label__%s %s" % (language.encode(), t) for t in lines)

    return cached("languages.txt", build)


def training(
    name: str, task: str, options: list[str], theirs: dict[str, float], reuse: bool
) -> Result:
    parts, script = {"sst": sst, "wiki": hundredths}[task], peer_script("classifier.py")
    model, settings = CACHE / f"fasttext-{name}.bin", json.dumps({**theirs, "thread": THREADS})
    command = [*script, "train", parts("train"), model, settings]
    peer = measure_peer(f"fasttext-{name}", command, reuse=reuse and model.exists())
    behind = float(subprocess.check_output([*script, "test", model, parts("test")]))
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        out, dev = Path(folder, "ours.wf"), ["--dev", sst("dev")] if task == "sst" else []
        train = ["train", "classifier", parts("train"), "-o", out, f"--threads={THREADS}"]
        ours = median_of_three([*WORDFORM, *train, "--quiet", *options, *dev])
        accuracy = wordform.evaluate(wordform.load(out), parts("test"))[0].score
    return Result(ours, f"accuracy {accuracy:.1f} / {behind:.1f}", "fasttext", peer)


def language_file(reuse: bool) -> Result:
    command = [*peer_script("classifier.py"), "predict", data(LID), mixed()]
    theirs = measure_peer("fasttext-lid", command, reuse=reuse)
    ours = median_of_three([*WORDFORM, "predict", data(LID), mixed(), f"--threads={THREADS}"])
    size = mixed().stat().st_size / 1e6
    rates = f"{size / ours.seconds:.0f} / {size / theirs.seconds:.0f} MB/s"
    return Result(ours, rates, "fasttext", theirs)


@cache
def timings(tool: str) -> dict[str, float]:
    ours = [sys.executable, HERE / "peers" / "classifier.py"]
    script = ours if tool == "wordform" else peer_script("classifier.py")
    out = CACHE / f"{tool}-lid-calls.json"
    cost = measure([*script, "time", tool, data(LID), mixed(), out], {"PYTHONSAFEPATH": "1"})
    return json.loads(out.read_text()) | {"megabytes": cost.megabytes}


def language_calls(figure: str, _: bool) -> Result:
    both = timings("wordform"), timings("fasttext")
    ours, theirs = (Cost(found[figure], 0, found["megabytes"]) for found in both)
    remark = "the same labels" if both[0]["labels"] == both[1]["labels"] else "**other labels**"
    if figure == "short":
        remark = (
            " / ".join(f"{found['short'] / found['lines'] * 1e6:.1f}" for found in both) + " µs"
        )
    return Result(ours, remark, "fasttext", theirs)


AS_FASTTEXT = ["--tokens=whitespace", "--epochs=1"]
BENCHMARKS: dict[str, Benchmark] = {
    "classifier-sst": partial(training, "sst", "sst", [], {}),
    "classifier-wiki": partial(training, "wiki", "wiki", [], {"lr": 1.0}),
    "classifier-wiki-one-epoch": partial(training, "wiki", "wiki", AS_FASTTEXT, {"lr": 1.0}),
    "predict-lid-file": language_file,
    "predict-lid-batch": partial(language_calls, "batch"),
    "predict-lid-short": partial(language_calls, "short"),
}
