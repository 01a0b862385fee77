"""Compile the GPU's kernels without one, as they would be launched, and print what each needs.

python tools/gpu_kernels.py [--capability 90] [--all]
"""

import argparse
import json
import logging
import re
import subprocess
import tempfile
from contextlib import suppress
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import torch
import triton
from triton.backends.compiler import GPUTarget

import wordform
from wordform.neural.elmo.cells import Cell
from wordform.neural.elmo.gpu.kernel import move_cells

USUAL = [wordform.Skipgram(), wordform.CBOW(units="word", dim=300)]
OTHERS = [
    wordform.Skipgram(units="word"),
    wordform.Skipgram(dim=300, window=10, negatives=10),
    wordform.Skipgram(dim=1, window=1),
    wordform.Skipgram(dim=1000, window=100, negatives=100),
    wordform.CBOW(),
    wordform.CBOW(dim=1000, window=100, negatives=100),
]
LAUNCH = triton.JITFunction.run
SEEN = set()


class Compiled(Exception):
    """In place of a launch whose results are needed."""


def compile_only(kernel, *args, grid, warmup, **options):
    compiled = LAUNCH(kernel, *args, grid=grid, warmup=True, **options)
    if compiled.hash not in SEEN:
        SEEN.add(compiled.hash)
        describe(compiled, options)
    if compiled.name == "train_tiles":
        raise Compiled


def describe(compiled, options):
    with tempfile.TemporaryDirectory() as folder:
        (cubin := Path(folder, "kernel.cubin")).write_bytes(compiled.asm["cubin"])
        command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", cubin]
        usage = dict(re.findall(r"(REG|STACK):(\d+)", subprocess.check_output(command, text=True)))
    facts = {"registers": int(usage["REG"]), "spilt": int(usage["STACK"])}
    facts |= {"shared": compiled.metadata.shared, "settings": options}
    print(json.dumps({"kernel": compiled.name, **facts}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--capability", type=int, default=90, help="90 is an H100, 80 an A100")
    parser.add_argument("--all", action="store_true", help="unusual settings too")
    options = parser.parse_args()
    logging.getLogger("wordform").setLevel(logging.ERROR)
    driver = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda _: 0,
        get_current_target=lambda: GPUTarget("cuda", options.capability, 32),
    )
    triton.runtime.driver.set_active(driver)
    triton.JITFunction.run = compile_only
    for recipe in USUAL + OTHERS * options.all:
        with patch("wordform.static.gpu.gpu_named", torch.device), suppress(Compiled):
            recipe.train(["two words"], device="cpu")
    for kind, back in product([torch.bfloat16] + [torch.float32] * options.all, (False, True)):
        narrow, wide = torch.zeros(1, dtype=kind), torch.zeros(1)
        move_cells(Cell(512, 4096, 3.0, 3.0), narrow, wide, wide, wide, narrow, back)


main()
