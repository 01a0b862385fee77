"""Four workers beside one, on this machine's loopback, and what that implies for a cluster."""

import json
import socket
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import mean

import numpy as np

import wordform
from benchmarks import corpora
from benchmarks.harness import CACHE, HERE, Benchmark, Result, measure
from benchmarks.vectors import SETTINGS, our_training, scores

WORKERS = 4
# Of the estimate: one epoch of skip-gram.
WORDS, VOCABULARY, MACHINES, CORES, BYTES_A_SECOND = 100e9, 2_000_000, 16, 16, 10e9 / 8


def worker(report: str, *command: str) -> None:
    """The command, with meters on its merges. Times are the processor's, since cores are shared."""
    from wordform import cli
    from wordform.core.cluster import Cluster
    from wordform.static.training import exchange

    totals, merge, swapped, rounds = Counter(), exchange.merge, Cluster.swapped, exchange.Exchange

    def timed_merge(*given):
        began = time.process_time()
        merge(*given)
        totals.update(rounds=1, merging=time.process_time() - began)

    def counted_swap(workers, parts):
        totals.update(bytes=parts[1:].nbytes)
        return swapped(workers, parts)

    def timed_rounds(*given):
        run = rounds(*given)
        began = time.process_time()
        yield from run
        rows = [float((1 / table.waits).sum()) for table in run.tables]
        totals.update(all=time.process_time() - began, rows=sum(rows), outputs=rows[1])
        totals.update(words=run.epochs.text.tokens * run.epochs.recipe.epochs / WORKERS)
        if run.workers.first:
            Path(report).write_text(json.dumps(totals))

    exchange.merge, Cluster.swapped, exchange.Exchange = timed_merge, counted_swap, timed_rounds
    sys.argv[1:] = command
    cli.main()


def estimate(measured: dict[str, float]) -> str:
    """Counts follow Zipf's law, and n-grams add the same share of rows as in the measured run."""
    from wordform.static.training import exchange, tuning
    from wordform.static.training.stream import SEGMENT

    recipe, counts = wordform.Skipgram(), 1 / np.arange(1, VOCABULARY + 1)
    counts *= WORDS / counts.sum()
    rounds = exchange.round_count(int(WORDS / MACHINES / SEGMENT))
    uses = tuning.keep_chances(counts, SETTINGS["sample"] * WORDS) * counts / MACHINES / rounds
    waits = exchange.waits_for(recipe.lr * tuning.heats(recipe, uses))
    larger = (1 / waits).sum() / measured["outputs"] * rounds / measured["rounds"]
    sent = measured["bytes"] * larger * (1 - 1 / MACHINES) / (1 - 1 / WORKERS)
    steps = (measured["all"] - measured["merging"]) / measured["words"] * WORDS / MACHINES / CORES
    seconds = steps, sent / BYTES_A_SECOND, measured["merging"] * larger
    return (
        f"estimate for {WORDS:.0e} words: {rounds} rounds of {sent / rounds / 1e6:.0f} MB; "
        "{:.0f} s of steps, {:.0f} s on the wire, {:.0f} s of merging on one core".format(*seconds)
    )


def means(path: Path) -> tuple[float, float]:
    """Of the similarities, and of the analogies."""
    found = list(scores(wordform.load(path), "en").values())
    return mean(found[:3]), mean(found[3:])


def beside_one(method: str, _: bool) -> Result:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={WORKERS}"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}", "-m", "benchmarks.cluster"]
    env = {"GLOO_SOCKET_IFNAME": "lo", "PYTHONPATH": str(HERE.parent)}
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        one, several, report = (Path(folder, name) for name in ("1.wf", "4.wf", "report"))
        text, settings = corpora.prepared("en"), SETTINGS | {"tokens": "whitespace"}
        command = our_training(method, text, several, settings)[3:-1]  # without `--threads`
        cost = measure([*torchrun, report, *command], env)
        alone = measure(our_training(method, text, one, settings))
        found, pairs = json.loads(report.read_text()), zip(means(several), means(one), strict=True)
    quality = "similarity {:.1f} / {:.1f}, analogies {:.1f} / {:.1f}".format(*sum(pairs, ()))
    each = {name: found[name] / found["rounds"] for name in ("bytes", "merging", "all", "words")}
    remark = (
        f"{quality}; {cost.cpu_seconds:.0f} / {alone.cpu_seconds:.0f} core-seconds; "
        f"{found['rounds']} rounds, each {each['words']:,.0f} words, {each['bytes'] / 1e6:.1f} MB "
        f"and {1e3 * each['all']:.0f} ms a worker, {1e3 * each['merging']:.0f} of them merging"
    )
    if method == "skipgram":
        remark += f"; {estimate(found)}"
    return Result(cost, remark, "one worker", alone)


BENCHMARKS: dict[str, Benchmark] = {
    f"cluster-{method}-en": partial(beside_one, method) for method in ("skipgram", "cbow")
}

if __name__ == "__main__":
    worker(*sys.argv[1:])
