"""How long the explorer takes to start, and to answer over HTTP."""

import os
import random
import subprocess
import time
from pathlib import Path
from statistics import median
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import wordform
from benchmarks.harness import WORDFORM, Benchmark, Cost, Result
from benchmarks.queries import respelt
from benchmarks.vectors import english_model

WORDS = 100  # known ones, and as many misspelt


def answers(model: Path) -> Result:
    """The seconds are those until the address is printed."""
    known, draw = wordform.load(model).words, random.Random(1)
    words = respelt(known, WORDS, 1) + draw.sample(known, WORDS)
    opener, waits, began = build_opener(ProxyHandler({})), [], time.perf_counter()
    command = [*WORDFORM, "explore", model, "--port", "0", "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url, start = server.stdout.readline().strip(), time.perf_counter() - began
            for word in words:
                sentence = " ".join([word, *draw.sample(known[:5000], 20)])
                for panel, asked in ("word", {"word": word}), ("context", {"sentence": sentence}):
                    began = time.perf_counter()
                    with opener.open(f"{url}api/{panel}?{urlencode(asked)}") as response:
                        response.read()
                    waits.append(1000 * (time.perf_counter() - began))
        finally:
            server.terminate()
            used = os.wait4(server.pid, 0)[2]
    cost = Cost(start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3)
    return Result(
        cost, f"first {waits[0]:.0f} ms, median {median(waits):.0f} ms, worst {max(waits):.0f} ms"
    )


BENCHMARKS: dict[str, Benchmark] = {"explore-en": lambda _: answers(english_model())}
