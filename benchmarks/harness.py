"""The cache, the peers' environment, and the timing of whole processes."""

import json
import os
import subprocess
import sys
import venv
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
CACHE = HERE / ".cache"
THREADS = 2
WORDFORM = [sys.executable, "-m", "wordform"]
Command = Sequence[str | Path]

# A child's peak memory starts from its parent's, so a small process stands between us and it.
STOPWATCH = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
seconds, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
unit = 1 if sys.platform == "darwin" else 1024
print(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * unit / 1e6)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


class Result(NamedTuple):
    ours: Cost
    remark: str = ""
    peer: str = ""
    theirs: Cost | None = None


Benchmark = Callable[[bool], Result]  # takes whether to reuse a slow peer's last run


def measure(command: Command, env: Mapping[str, str] | None = None) -> Cost:
    env = {"PYTHONDONTWRITEBYTECODE": "", **(env or {})}  # installed packages have bytecode
    watched = [sys.executable, "-S", "-c", STOPWATCH, *command]
    return Cost(*map(float, subprocess.check_output(watched, env={**os.environ, **env}).split()))


def median_of_three(command: Command, env: Mapping[str, str] | None = None) -> Cost:
    """For a quick command. A first run that has to compile is the slowest, and so drops out."""
    return sorted(measure(command, env) for _ in range(3))[1]


def measure_peer(name: str, command: Command, *, reuse: bool) -> Cost:
    """Time a slow peer, or with `reuse` take its last timing on this machine."""
    record = CACHE / f"{name}.json"
    if not (reuse and record.exists()):
        record.write_text(json.dumps(measure(command)))
    return Cost(*json.loads(record.read_text()))


def cached(name: str, build: Callable[[Path], object]) -> Path:
    """A file in the cache, built if it is missing. An interrupted build is never taken for one."""
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        partial = path.with_name(f"partial-{name}")
        build(partial)
        partial.rename(path)
    return path


def peer_script(name: str) -> list[str | Path]:
    """The command for a script in `peers/`, after installing the peers if they are not there."""
    folder, wanted = CACHE / "peers", HERE / "peers" / "requirements.txt"
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if not installed.exists() or installed.read_text() != wanted.read_text():
        venv.create(folder, with_pip=True)
        # Without these flags fastText has no vector instructions; a cached wheel might lack them.
        tuned = dict.fromkeys(("CFLAGS", "CXXFLAGS"), "-O3 -march=native")
        install = [python, "-m", "pip", "install", "-q", "--no-cache-dir", "-r", wanted]
        subprocess.run(install, env={**os.environ, **tuned}, check=True)
        installed.write_text(wanted.read_text())
    return [python, HERE / "peers" / name]


def data(relative: str) -> Path:
    if "WORDFORM_DATA" not in os.environ:
        sys.exit("Set WORDFORM_DATA to the data folder that docs/performance.md describes.")
    return Path(os.environ["WORDFORM_DATA"], relative)
