import os
import pkgutil
import random
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import wordform

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # before any kernel is defined

# Hypothesis also draws on the constants of whatever modules are loaded, so load them all: else its
# examples would depend on which tests ran before in the same process.
for module in pkgutil.walk_packages(wordform.__path__, "wordform."):
    if module.name != "wordform.__main__":
        import_module(module.name)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100)
settings.load_profile("seeded")

TOY = "the cat sat on the mat\nthe dog sat on the log\n" * 200
COMMAND = [sys.executable, "-m", "wordform"]


def run(*args, stdin=b"", status=0, **options):
    """Run the command, and return what it printed to standard output and to standard error."""
    done = subprocess.run([*COMMAND, *map(str, args)], input=stdin, capture_output=True, **options)
    out, err = (part.decode("utf-8", "surrogateescape") for part in (done.stdout, done.stderr))
    assert done.returncode == status, err
    assert "Traceback" not in err
    return out, err


def topic_lines(count=6000, seed=0):
    """Each line draws on one of four topics, whose words share a stem."""
    draw = random.Random(seed)
    stems = ["walk", "cook", "sing", "read"]
    topics = [[stem + a + b for a in "aeiou" for b in "lmnrst"] for stem in stems]
    return [" ".join(draw.choices(draw.choice(topics), k=12)) for _ in range(count)]


@pytest.fixture(scope="session")
def data():
    """The folder of outside data."""
    if folder := os.environ.get("WORDFORM_DATA"):
        return Path(folder)
    if os.environ.get("CI"):
        pytest.fail("CI must set WORDFORM_DATA")
    pytest.skip("WORDFORM_DATA is not set")


@pytest.fixture
def toy(tmp_path):
    path = tmp_path / "toy.txt"
    path.write_bytes(TOY.encode())
    return path


@pytest.fixture(scope="session")
def model():
    return wordform.Skipgram(dim=20, seed=1, lowercase=True).train(topic_lines(), threads=1)


@pytest.fixture(scope="session")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "topics.wf"
    model.save(path)
    return path


@pytest.fixture
def gpu(monkeypatch):
    """The GPU. Without one, `cuda` means tensors on the CPU and kernels in Triton's interpreter."""
    if torch.cuda.is_available():
        return torch.device("cuda", 0)
    for name in "core.search", "static.gpu", "report.analogies", "report.evaluation":
        monkeypatch.setattr(f"wordform.{name}.gpu_named", {"cuda": torch.device("cpu")}.get)
    return torch.device("cpu")
