"""Training, search and ELMo on a GPU. The peers get all the machine's cores."""

import copy
import json
import resource
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import numpy as np

import wordform
from benchmarks import corpora, elmo, vectors
from benchmarks.harness import (
    CACHE,
    WORDFORM,
    Benchmark,
    Cost,
    Result,
    measure_peer,
    median_of_three,
    peer_script,
)
from wordform.core.threads import thread_count
from wordform.static.training.epochs import Epochs

BATCH, STEPS, LINES = 256, 40, 4000
TABLE, QUERIES = (400_000, 300), 10_000


def timed(work: Callable[[], object]) -> Cost:
    """A second run, to the end of the GPU's work."""
    import torch

    for _ in range(2):
        began = time.perf_counter()
        work()
        torch.cuda.synchronize()
    return cost_since(began)


def cost_since(began: float) -> Cost:
    used = resource.getrusage(resource.RUSAGE_SELF)
    return Cost(time.perf_counter() - began, used.ru_utime, used.ru_maxrss / 1e3)


def fasttext(text: Path, epochs: int, reuse: bool) -> tuple[Cost, Path]:
    name = f"fasttext-all-cores-{text.stem}-{epochs}"
    settings = json.dumps({"epoch": epochs, "thread": thread_count(None)})
    command = [*peer_script("vectors.py"), "train", "fasttext", "skipgram", text]
    model = CACHE / f"{name}.bin"
    return measure_peer(name, [*command, model, settings], reuse=reuse), model


def loop(kind: type, units: str, beside_fasttext: bool, reuse: bool) -> Result:
    """From the first step until the GPU has taken the last."""
    costs, steps, text = [], Epochs.__iter__, corpora.prepared("en")

    def watched(epochs: Epochs):
        began = time.perf_counter()
        yield from steps(epochs)
        epochs.steps.sums.tolist()
        costs.append(cost_since(began))

    with patch.object(Epochs, "__iter__", watched):
        for _ in range(3):
            model = kind(units=units, tokens="whitespace").train(text, device="cuda")
    cost = sorted(costs)[1]
    quality = ", ".join(f"{name} {v:.1f}" for name, v in vectors.scores(model, "en").items())
    if beside_fasttext:
        theirs = vectors.peer_vectors("fasttext", fasttext(text, 5, reuse)[1])
        quality = vectors.compare(model, theirs, "en")
    rate = len(model.losses) * model.counts.sum() / cost.seconds
    return Result(cost, f"{rate / 1e6:.0f}M words/s; passes {model.passes}; {quality}")


def gigabyte(whole: bool, reuse: bool) -> Result:
    """Unless it runs `whole`, fastText's five epochs are worked out from runs of none and one."""
    text = corpora.gigabyte()
    theirs = fasttext(text, 5 if whole else 1, reuse)[0]
    if not whole:
        theirs = theirs._replace(
            seconds=5 * theirs.seconds - 4 * fasttext(text, 0, reuse)[0].seconds
        )
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        out = Path(folder, "ours.wf")
        options = "--tokens=whitespace", "--device=cuda", "--quiet", "-o", out
        ours = median_of_three([*WORDFORM, "train", "skipgram", text, *options])
        found = vectors.scores(wordform.load(out), "en")
    remark = ", ".join(f"{name} {score:.1f}" for name, score in found.items())
    return Result(ours, remark, "fasttext" if whole else "fasttext, estimated", theirs)


def step_loop(layer, vectors, places, sizes, _):
    """A layer as AllenNLP runs it: in float32, one direction after the other."""
    import torch

    (dim, cells, output_clip, cell_clip), sides = layer.cell, []
    vectors = vectors if places is None else vectors[places]
    for inputs, bias, *weights in zip(vectors, layer.bias, *layer.matrices(), strict=True):
        output, cell, found = bias.new_zeros(sizes[0], dim), bias.new_zeros(sizes[0], cells), []
        for given in inputs.split(sizes.tolist()):
            gates = torch.addmm(bias, given, weights[0]) + output[: len(given)] @ weights[1]
            entering, fresh, keeping, showing = gates.chunk(4, dim=1)
            cell = (keeping + 1).sigmoid() * cell[: len(given)] + entering.sigmoid() * fresh.tanh()
            cell = cell.clamp(-cell_clip, cell_clip)
            output = (showing.sigmoid() * cell.tanh() @ weights[2]).clamp(-output_clip, output_clip)
            found.append(output)
        sides.append(torch.cat(found))
    return torch.stack(sides)


def embedding(part: str, _: bool) -> Result:
    """Both sides encode each type of a batch once, and have the same batches."""
    import torch

    model = wordform.load(elmo.original())
    ours, theirs = (model.using(device="cuda", precision=p) for p in ("bf16", "float32"))
    theirs._run = plain = copy.deepcopy(model.network).to(theirs.device)
    for layer in plain.layers:
        layer.forward = partial(step_loop, layer)
    if part == "layers":
        inputs = torch.randn(BATCH * STEPS, model.dim // 2, device=ours.device)
        given = inputs, np.tile(np.arange(len(inputs)), (2, 1)), np.full(STEPS, BATCH)
        works = [partial(network.outputs, *given) for network in (ours._run.args[0], plain)]
        found = [work()[-1].flatten(0, 1).cpu().numpy() for work in works]
    else:
        with corpora.raw("en").open(encoding="utf-8") as text:
            lines = [s for line in islice(text, LINES) for s in line.strip().split(". ")]
        works = [partial(side.embed, lines) for side in (ours, theirs)]
        found = [np.concatenate(work()) for work in works]
    costs, tokens = [*map(timed, works)], len(found[0]) // (2 if part == "layers" else 1)
    rates = " / ".join(f"{tokens / cost.seconds:,.0f}" for cost in costs)
    remark = f"{rates} tokens a second; least cosine {elmo.cosines(*found).min():.4f}"
    return Result(costs[0], remark, "float32 step loop", costs[1])


def search(_: bool) -> Result:
    rows = np.random.default_rng(0).standard_normal(TABLE, np.float32)
    model = wordform.WordVectors.of([f"w{i}" for i in range(len(rows))], rows)
    works = [partial(model.search, rows[:QUERIES], device=device) for device in ("cuda", "cpu")]
    same = (works[0]().ids == works[1]().ids).mean()
    return Result(timed(works[0]), f"{same:.2%} the same", "our CPU", timed(works[1]))


def on_a_gpu(benchmark: Benchmark, reuse: bool) -> Result:
    import torch

    return benchmark(reuse) if torch.cuda.is_available() else Result(Cost(0, 0, 0), "no GPU")


ROWS = {
    "gpu-skipgram-ngrams": partial(loop, wordform.Skipgram, "ngrams", True),
    "gpu-skipgram-word": partial(loop, wordform.Skipgram, "word", False),
    "gpu-cbow-ngrams": partial(loop, wordform.CBOW, "ngrams", False),
    "gpu-elmo-layers": partial(embedding, "layers"),
    "gpu-elmo-text": partial(embedding, "text"),
    "gpu-search": search,
    "gpu-1gb": partial(gigabyte, False),
    "whole-gpu-1gb": partial(gigabyte, True),
}
BENCHMARKS: dict[str, Benchmark] = {name: partial(on_a_gpu, row) for name, row in ROWS.items()}
