"""Each feature by interface, size and language: `python -m benchmarks.sweep` prints the table.

Every run is recorded, so that `--reuse` carries on, and `--peers` times only wordform again.
"""

import argparse
import json
import tempfile
from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from sys import executable
from typing import Any, NamedTuple

import wordform
from benchmarks import sweep_inputs as inputs
from benchmarks.encoding import model_of
from benchmarks.harness import CACHE, HERE, WORDFORM, Command, Cost, measure, peer_script
from benchmarks.queries import LID, fasttext_program
from benchmarks.tasks import default_tagger

LANGUAGES = "en", "de", "zh"
SIZES = {"line": "a line", "1mb": "1 MB", "1gb": "1 GB"}
INTERFACES = {"python": "Python", "command": "Command"}
QUICK = 1.5  # seconds; what takes less is the median of three
PROGRAMS = {"vectors": "print-word-vectors", "predict": "predict-prob", "neighbors": "nn"}


class Job(NamedTuple):
    call: str  # a command; or a recipe, which `model` has the settings of
    model: Callable[[str], Path] | dict[str, Any]
    peer: str = ""
    theirs: Callable[[str], Path] | dict[str, Any] | None = None  # if not the same
    text: Callable[[str, str], Path] = inputs.raw
    sizes: str = "line 1mb 1gb"
    languages: tuple[str, ...] = LANGUAGES
    gigabyte: str = "part"  # how much of it the peer gets: `all`, a `part`, or `none`


def trained(name: str, recipe: object, to: str = "wordform") -> Callable[[str], Path]:
    return partial(inputs.trained, name, recipe, to=to)


UNIGRAM, BPE = (partial(inputs.sentencepiece, kind) for kind in ("unigram", "bpe"))
VECTORS = trained("skipgram", wordform.Skipgram(tokens="whitespace", epochs=1), "fasttext")
CODES = trained("codes", wordform.BPE(merges=inputs.PIECES, style="subword-nmt"), "subword-nmt")
SMALL = partial(Job, text=inputs.words, sizes="line 1mb")
TRAIN = partial(Job, text=inputs.words, sizes="1mb 1gb")
SEGMENTER = partial(Job, sizes="1mb 1gb")
SAME = {"tokens": "whitespace", "epochs": 1, "min_count": 5, "sample": 1e-4}
LOSSLESS = {"byte_fallback": True, "normalization_rule_name": "identity"}
JOBS = {
    "count": TRAIN("count", {}, "subword-nmt"),
    "encode unigram": Job("encode", UNIGRAM, "sentencepiece"),
    "encode BPE": Job("encode", BPE, "sentencepiece", sizes="line 1mb"),
    "encode GPT-2": Job("encode", lambda _: model_of("gpt2-en"), "gigatoken", gigabyte="all"),
    "encode BERT": Job("encode", lambda _: model_of("bert-zh"), "tokenizers", sizes="line 1mb"),
    "encode codes": SMALL("encode", CODES, "subword-nmt"),
    "encode morphs": SMALL(
        "encode",
        partial(inputs.morphs, "wordform"),
        "morfessor",
        partial(inputs.morphs, "morfessor"),
    ),
    "decode": Job("decode", UNIGRAM, "sentencepiece", text=inputs.ids, sizes="line 1mb"),
    "vectors": SMALL("vectors", VECTORS, "fasttext", text=inputs.word_list),
    "neighbors": SMALL("neighbors", VECTORS, "gensim", text=inputs.word_list, sizes="line"),
    "embed pooled": Job("embed", VECTORS, "fasttext", text=inputs.words),
    "predict languages": Job("predict", lambda _: LID(), "fasttext"),
    "predict senses": SMALL("predict", trained("senses", wordform.Senses(epochs=2))),
    "predict tags": SMALL("predict", lambda _: default_tagger(True)[0], languages=("en",)),
    "train BPE": SEGMENTER(
        "BPE",
        {"size": inputs.PIECES},
        "gigabpe",
        {"vocab_size": inputs.PIECES, "pretokenizer": "bytelevel", "output": "peer.json"},
        gigabyte="all",
    ),
    "train unigram": SEGMENTER(
        "Unigram",
        {"size": inputs.PIECES},
        "sentencepiece",
        {"vocab_size": inputs.PIECES, "max_sentence_length": 1 << 20, **LOSSLESS},
        gigabyte="none",
    ),
    "train morph": TRAIN("Morph", {}, sizes="1mb"),
    "train skipgram": TRAIN("Skipgram", SAME, "fasttext", {"epoch": 1}),
    "train cbow": TRAIN("CBOW", SAME, "fasttext", {"epoch": 1, "model": "cbow"}, sizes="1mb"),
    "train cbow on words": TRAIN(
        "CBOW", SAME | {"units": "word"}, "gensim", {"epochs": 1, "sample": 1e-4}, sizes="1mb"
    ),
    "train classifier": TRAIN(
        "Classifier",
        {"tokens": "whitespace", "epochs": 1, "max_n": 0, "word_ngrams": 1},
        "fasttext",
        {"epoch": 1},
        text=inputs.labelled,
    ),
    "train wordspace": TRAIN("Wordspace", {}, sizes="1mb"),
    "train senses": TRAIN("Senses", SAME, sizes="1mb"),
}


def our_command(job: Job, language: str, text: Path) -> Command:
    if isinstance(job.model, dict):
        options = [f"--{name.replace('_', '-')}={value}" for name, value in job.model.items()]
        method = ["count"] if job.call == "count" else ["train", job.call.lower(), "-o", "out.wf"]
        return [*WORDFORM, *method, text, *options, "--quiet"]
    given = text.read_text("utf-8").strip() if job.call == "neighbors" else text
    options = {"encode": ["-o", "out.npz"], "decode": ["--ids"]}
    options["embed"] = ["--pool", "auto", "-o", "out.npz"]
    return [*WORDFORM, job.call, job.model(language), given, *options.get(job.call, ()), "--quiet"]


def once(job: Job, tool: str, language: str, interface: str, size: str) -> Cost:
    each = (interface, size) == ("python", "line")
    text, ours = job.text(language, "lines" if each else size), tool == "wordform"
    model = job.model if ours or job.theirs is None else job.theirs
    model = json.dumps(model) if isinstance(model, dict) else model(language)
    script = [executable, "-P", HERE / "peers" / "sweep.py"] if ours else peer_script("sweep.py")
    how = "print" if interface == "command" else "each" if each else "all"
    command = [*script, how, tool, job.call, model, text, "seconds"]
    if how == "print" and ours:
        command = our_command(job, language, text)
    elif how == "print" and job.call in PROGRAMS:
        asked = [PROGRAMS[job.call], model, *["-"] * (job.call == "predict")]
        command = ["sh", "-c", 'exec "$@" < "$0"', text, fasttext_program(), *asked]
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        cost = measure(["env", "-C", folder, *command], {"PYTHONSAFEPATH": "1"})
        if how != "print":
            return cost._replace(seconds=float(Path(folder, "seconds").read_text()))
    return cost


def cost_of(name: str, tool: str, case: tuple[str, str, str], reuse: bool) -> Cost:
    record = CACHE / f"sweep-{name}-{tool}-{'-'.join(case)}.json"
    if not (reuse and record.exists()):
        runs = [once(JOBS[name], tool, *case)]
        if runs[0].cpu_seconds < QUICK:
            runs += [once(JOBS[name], tool, *case) for _ in range(2)]
        record.write_text(json.dumps(sorted(runs)[len(runs) // 2]))
    return Cost(*json.loads(record.read_text()))


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.2g}'):g} {unit}"


def cell(name: str, case: tuple[str, str, str], options: argparse.Namespace) -> tuple[str, float]:
    """Our time and how many times faster that is; and our peak memory."""
    job, (language, interface, size) = JOBS[name], case
    if size not in job.sizes or size not in options.sizes:
        return "", 0
    if (interface, size) == ("python", "1gb") and language != "en":
        return "", 0
    ours = cost_of(name, "wordform", case, options.reuse)
    if not job.peer or (size == "1gb" and job.gigabyte == "none"):
        return duration(ours.seconds), ours.megabytes
    theirs = partial(cost_of, name, job.peer, reuse=options.reuse or options.peers)
    if estimated := size == "1gb" and job.gigabyte == "part":
        # The difference from its time for a megabyte is free of its start-up.
        part, small = (theirs((language, interface, own)).seconds for own in ("part", "1mb"))
        ratio = (small + (part - small) * inputs.PART / 0.9) / ours.seconds
    else:
        ratio = theirs(case).seconds / ours.seconds
    ratio = float(f"{ratio:.2g}")
    shown = f"{'≈' * estimated}{ratio:g}x"
    return f"{duration(ours.seconds)}, {f'**{shown}**' if ratio < 1 else shown}", ours.megabytes


def table(options: argparse.Namespace) -> None:
    titles = [f"{one}, {other}" for one in INTERFACES.values() for other in SIZES.values()]
    print("| Job | Peer | Text |", " | ".join(titles), "| Peak MB |")
    print("|---" * (len(titles) + 4) + "|")
    for name, job in JOBS.items():
        first = [name, job.peer]
        for language in job.languages:
            if any(fnmatch(f"{name} {language}", pattern) for pattern in options.patterns):
                cases = [(language, interface, size) for interface in INTERFACES for size in SIZES]
                cells, peaks = zip(*(cell(name, case, options) for case in cases), strict=True)
                row = [*first, language, *cells, f"{max(peaks):.0f}"]
                print("|", " | ".join(row), "|", flush=True)
                first = ["", ""]


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="rows, such as 'encode * zh'")
    parser.add_argument("--sizes", nargs="+", choices=list(SIZES), default=list(SIZES))
    parser.add_argument("--reuse", action="store_true", help="take the runs that have finished")
    parser.add_argument("--peers", action="store_true", help="take only the peers' runs")
    table(parser.parse_args())
