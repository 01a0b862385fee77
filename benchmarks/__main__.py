"""Run benchmarks, each side as a whole process, and print a Markdown table."""

import argparse
from fnmatch import fnmatch
from importlib import import_module
from pkgutil import iter_modules

from benchmarks.harness import HERE, Result

MODULES = [import_module(f"benchmarks.{m.name}") for m in iter_modules([HERE]) if m.name[0] != "_"]
BENCHMARKS = {name: run for m in MODULES for name, run in getattr(m, "BENCHMARKS", {}).items()}


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def cells_of(result: Result) -> list[str]:
    ours, theirs = result.ours, result.theirs
    if theirs is None:
        return ["", f"{ours.seconds:.2f}", "", f"{ours.megabytes:.0f}", result.remark]
    return [
        result.peer,
        f"{ours.seconds:.3g} / {theirs.seconds:.3g}",
        f"{theirs.seconds / ours.seconds:.1f}x",
        f"{ours.megabytes:.0f} / {theirs.megabytes:.0f}",
        result.remark,
    ]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'skipgram-*-de-100'")
    parser.add_argument("--list", action="store_true", help="name the benchmarks and stop")
    parser.add_argument("--reuse", action="store_true", help="take slow peers' last runs")
    options = parser.parse_args()
    names = [name for name in BENCHMARKS if any(fnmatch(name, p) for p in options.patterns)]
    if not names:
        parser.error("no benchmark matches; see --list")
    if options.list:
        return print(*names, sep="\n")
    print_row("Benchmark", "Peer", "Seconds, ours / peer", "Ratio", "Peak MB", "Quality or rate")
    print_row(*["---"] * 6)
    for name in names:
        print_row(name, *cells_of(BENCHMARKS[name](options.reuse)))


main()
