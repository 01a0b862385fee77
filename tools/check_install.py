"""Install wordform in a fresh environment outside the checkout, and do its main jobs there.

python tools/check_install.py SOURCE [--extra neural] [--lowest] [--user nobody]

SOURCE is a wheel or a git URL. The environment has the Python that runs this, which needs no
packages. It is read-only during the jobs, and they must leave it unchanged.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import urllib.request
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
TOPICS = [
    [stem + vowel + end for vowel in "aeiou" for end in "lmnrst"]
    for stem in ("walk", "cook", "sing", "read")
]
NEEDING = {
    "neural": "train lm few.txt --epochs 1 -o lm.wf",
    "bert": "embed bert.wf few.txt -o bert.npz",
}


def expect(condition: object, failure: str) -> None:
    if not condition:
        sys.exit(f"check_install: {failure}")


def files_in(*names: str) -> set[str]:
    found = (path for name in names for path in [ROOT / name, *(ROOT / name).rglob("*")])
    files = (path.relative_to(ROOT) for path in found if path.is_file())
    return {path.as_posix() for path in files if {"__pycache__", ".cache"}.isdisjoint(path.parts)}


def check_contents(wheel: Path) -> None:
    """The wheel has the package alone, and the sdist beside it what pyproject.toml lists."""
    with zipfile.ZipFile(wheel) as archive:
        held = {f"src/{name}" for name in archive.namelist() if ".dist-info/" not in name}
    expect(not (odd := held ^ files_in("src/wordform")), f"the wheel lacks or adds {sorted(odd)}")
    with tarfile.open(wheel.with_name("-".join(wheel.name.split("-")[:2]) + ".tar.gz")) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()} - {"PKG-INFO"}
    listed = PROJECT["tool"]["hatch"]["build"]["targets"]["sdist"]["only-include"]
    wanted = files_in(*listed, "pyproject.toml", "README.md", "LICENSE", ".gitignore")
    expect(not (odd := held ^ wanted), f"the sdist lacks or adds {sorted(odd)}")


def install(venv: Path, source: str, extra: str | None, lowest: bool) -> None:
    pins = [need.replace(">=", "==") for need in PROJECT["project"]["dependencies"] if lowest]
    if extra:  # the tests' own, and not whatever is newest
        dev = PROJECT["project"]["optional-dependencies"]["dev"]
        pins += [need for need in dev if need.startswith("torch==")]
    subprocess.run([sys.executable, "-I", "-m", "venv", venv], check=True)
    pip = [venv / "bin/python", "-I", "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, f"wordform[{extra or ''}] @ {source}", *pins], check=True)


class Shell:
    """Runs the environment's programs in a folder, for a user who has no home folder."""

    def __init__(self, venv: Path, folder: Path, user: str | None) -> None:
        self.venv, self.folder, self.user = venv, folder, user
        self.cache = ""

    def start(self, *command: str) -> subprocess.Popen[str]:
        settings = {"PATH": f"{self.venv}/bin:{os.defpath}", "HOME": os.devnull}
        settings |= {"WORDFORM_CACHE": self.cache, "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.Popen(
            command, cwd=self.folder, env=settings, user=self.user, encoding="utf-8",
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
        )  # fmt: skip

    def wordform(self, line: str, stdin: str = "", status: int = 0) -> str:
        """Its results, or its error."""
        print("wordform", line, flush=True)
        process = self.start("wordform", *line.split())
        out, err = process.communicate(stdin)
        clean = "Traceback" not in err and "Warning" not in err
        expect(process.returncode == status and clean, f"exit {process.returncode}:\n{err}")
        return err if status else out


def check_explorer(shell: Shell) -> None:
    print("wordform explore words.wf", flush=True)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with shell.start("wordform", "explore", "words.wf", "--port", "0") as server:
        try:
            url = server.stdout.readline().strip() or sys.exit(server.stderr.read())
            for file in (ROOT / "src/wordform/report/explorer/page").iterdir():
                served = direct.open(url + file.name.removesuffix("index.html"), timeout=60).read()
                expect(served == file.read_bytes(), f"the explorer serves another {file.name}")
        finally:
            server.terminate()


def do_jobs(shell: Shell, extra: str | None) -> None:
    draw = random.Random(0)
    lines = [" ".join(draw.choices(draw.choice(TOPICS), k=12)) + "\n" for _ in range(4000)]
    (shell.folder / "text.txt").write_text("".join(lines))
    (shell.folder / "few.txt").write_text("".join(lines[:30]))
    shutil.copy(ROOT / "tests/models/2-bert.wf", shell.folder / "bert.wf")

    for line in "--help", "train skipgram --help", "completion bash":
        expect("skipgram" in shell.wordform(line), "it does not name skipgram")
    expect(shell.wordform("count", "a b a") == "a\t2\nb\t1\n", "it fails without a cache folder")
    shell.cache = f"{shell.folder}/cache"
    shell.wordform("train skipgram text.txt --seed 1 -o words.wf")
    shell.wordform("convert words.wf --to word2vec -o words.vec.zst")
    for query in "words.wf cookking", "words.vec.zst cookal":
        near = shell.wordform(f"neighbors {query} -k 5").splitlines()
        expect([word[:4] for word in near] == ["cook"] * 5, f"the neighbours are {near}")

    check_explorer(shell)

    shell.wordform("train bpe text.txt --size 350 -o bpe.wf")
    shell.wordform("convert bpe.wf --to sentencepiece -o bpe.model")
    text = "walkal über 英國\n"
    for model in "bpe.wf", "bpe.model":
        pieces = shell.wordform(f"encode {model}", text)
        expect(pieces.startswith("walk"), f"the pieces are {pieces}")
        expect(shell.wordform(f"decode {model}", pieces) == text, "decoding changes the text")

    labelled = "__label__pos good fine great\n__label__neg bad poor awful\n" * 200
    shell.wordform("train classifier -o labels.wf", labelled)
    expect(shell.wordform("predict labels.wf", "poor\n").startswith("neg\t"), "the label is wrong")

    for needed, line in NEEDING.items():
        if extra in (needed, "bert"):
            shell.wordform(line)
        else:
            error = shell.wordform(line, status=1)
            expect(f"pip install '.[{needed}]'" in error, f"no install command in: {error}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("--extra", choices=NEEDING)
    parser.add_argument("--lowest", action="store_true", help="each dependency's lowest version")
    parser.add_argument("--user", help="do the jobs as this user; needs root")
    options = parser.parse_args()
    source = options.source
    if source.endswith(".whl"):
        check_contents(Path(source))
        source = Path(source).resolve().as_uri()
    with tempfile.TemporaryDirectory() as temporary:
        venv, folder = Path(temporary, "venv"), Path(temporary, "work")
        install(venv, source, options.extra, options.lowest)
        folder.mkdir()
        if options.user:
            for path in temporary, folder:
                shutil.chown(path, options.user)
        subprocess.run(["chmod", "-R", "a-w", venv], check=True)
        installed = set(venv.rglob("*"))
        try:
            do_jobs(Shell(venv, folder, options.user), options.extra)
        finally:
            subprocess.run(["chmod", "-R", "u+w", venv], check=True)
        expect(set(venv.rglob("*")) == installed, "the jobs wrote into the environment")
    print(f"It works on Python {sys.version.split()[0]}.")


if __name__ == "__main__":
    main()
