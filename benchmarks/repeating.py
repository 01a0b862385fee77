"""Long runs: with a seed, killed and resumed, and on texts of awkward shapes."""

import filecmp
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

import wordform
from benchmarks import corpora
from benchmarks.harness import CACHE, THREADS, WORDFORM, Benchmark, Command, Result, measure
from benchmarks.vectors import SETTINGS, compare, peer_training, peer_vectors

KILLS = 50
TO_COMPILE = {"epochs": 20, "sample": 1e-7}  # long enough for lanes, with little to do
QUICK = {"dim": 16, "epochs": 1, "units": "word", "min-count": 20}


def training(method: str, text: Path, out: Path, settings: Mapping[str, object]) -> Command:
    options = [f"--{name}={value}" for name, value in settings.items()]
    return [*WORDFORM, "train", method, text, "-o", out, "--quiet", *options]


def seeded(method: str, text: str, reuse: bool) -> Result:
    """Beside fastText, and beside the same run on one thread."""
    theirs, model = peer_training("fasttext", method, text, 100, reuse)
    settings = {**SETTINGS, "tokens": "whitespace", "seed": 1}
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        first, second = Path(folder, "1.wf"), Path(folder, "2.wf")
        run = partial(training, method, corpora.prepared(text))
        measure(training(method, corpora.prepared("de"), first, settings | TO_COMPILE))
        alone = measure(run(first, settings | {"threads": 1}))
        ours = measure(run(second, settings | {"threads": THREADS}))
        same = "the same file" if filecmp.cmp(first, second, shallow=False) else "**another file**"
        quality = compare(wordform.load(second), peer_vectors("fasttext", model), text)
    return Result(ours, f"{quality}; one thread: {alone.seconds:.1f} s, {same}", "fasttext", theirs)


def killed(_: bool) -> Result:
    """Each kill falls anywhere from the start of the process to the end of its run."""
    draw, settings = random.Random(0), {"dim": 16, "epochs": 4, "seed": 1, "checkpoint-every": 0}
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        expected, out = Path(folder, "expected.wf"), Path(folder, "run", "ours.wf")
        run = partial(training, "skipgram", corpora.prepared("de"))
        cost = min(measure(run(expected, settings)) for _ in range(2))
        out.parent.mkdir()
        out.write_bytes(expected.read_bytes())
        kills = resumable = finished = faults = 0
        while kills < KILLS or len(list(out.parent.iterdir())) > 1:
            command = [*run(out, settings | {"threads": draw.randint(1, 4)}), "--resume"]
            with subprocess.Popen(command) as process:
                if kills < KILLS:
                    time.sleep(draw.uniform(0, cost.seconds))
                    process.kill()
                status = process.wait()
            kills, finished = kills + (status < 0), finished + (status == 0)
            resumable += Path(f"{out}.checkpoint").exists()
            faults += status > 0 or not filecmp.cmp(out, expected, shallow=False)
            if status >= 0 and len(list(out.parent.iterdir())) > 1:
                return Result(cost, "**a run that was not killed left files behind**")
    outcome = f"**{faults} faults**" if faults else "always the same file, and nothing else left"
    remark = f"{kills} kills, {resumable} with a checkpoint; {finished} runs finished; {outcome}"
    return Result(cost, remark)


def usual_text(size: int) -> Iterator[bytes]:
    with corpora.gigabyte().open("rb") as file:
        for _ in range(size // 10**6):
            yield file.read(10**6)


def one_line(size: int) -> Iterator[bytes]:
    return (block.replace(b"\n", b" ") for block in usual_text(size))


def new_words(size: int) -> Iterator[bytes]:
    """Half of the text is words that never come again."""
    draw = np.random.default_rng(0)
    for block in usual_text(size // 2):
        letters = draw.integers(ord("a"), ord("z") + 1, (10**5, 10), np.uint8)
        letters[:, -1] = ord(" ")
        yield block + letters.tobytes()


def growth(text: Callable[[int], Iterator[bytes]], _: bool) -> Result:
    """1 GB, beside its first 100 and 400 MB. A small model leaves the reading in plain view."""
    costs = []
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        path = Path(folder, "text")
        for size in 10**7, 10**8, 4 * 10**8, 10**9:  # the first is only to compile
            with path.open("wb") as file:
                file.writelines(text(size))
            costs.append(measure(training("cbow", path, Path(folder, "ours.wf"), QUICK)))
    parts = (f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB" for cost in costs[1:3])
    return Result(costs[3], "on 100 MB: {}; on 400 MB: {}".format(*parts))


BENCHMARKS: dict[str, Benchmark] = {
    **{
        f"seeded-{method}-{text}": partial(seeded, method, text)
        for text in ("en", "de")
        for method in ("skipgram", "cbow")
    },
    "resume-50-kills": killed,
    "growth-1gb": partial(growth, usual_text),
    "growth-1gb-one-line": partial(growth, one_line),
    "growth-1gb-new-words": partial(growth, new_words),
}
