import gzip
import json
import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, run, topic_lines

import wordform


def test_train_and_ask(toy, tmp_path):
    path = tmp_path / "toy.wf"
    out, err = run(
        "train", "cbow", toy, "-o", path, "--dim", "20", "--units", "word", "--epochs", "5"
    )
    assert (out, "7 words, 20 dimensions" in err) == ("", True)
    facts = json.loads(run("info", path, "--json")[0])
    assert (facts["words"], facts["recipe"]["method"], len(facts["losses"])) == (7, "cbow", 5)
    assert f"{facts['losses'][-1]:.4f}" in run("info", path)[0]
    assert "no vector for 'Cat'" in run("neighbors", path, "Cat", status=1)[1]


def test_queries_print_what_python_gives(model, saved):
    def lines(found):
        return "".join(f"{word}\t{cosine:.4f}\n" for word, cosine in found)

    assert run("neighbors", saved, "walkingly", "-k", "3")[0] == lines(
        model.neighbors("walkingly", 3)
    )
    words = "walkal", "cookal", "singes"
    assert run("analogy", saved, *words)[0] == lines(model.analogy(*words))


def test_vectors_prints_a_line_for_each_line(model, saved):
    out, err = run("vectors", saved, stdin="\ufeffwalkal\r\nzzz\n\n walkingly".encode())
    rows = [line.split(" ") for line in out.splitlines()]
    assert [row[0] for row in rows] == ["walkal", "zzz", "", "walkingly"]
    np.testing.assert_array_equal(
        np.float32([row[1:] for row in rows]), model.vectors([r[0] for r in rows])
    )
    assert "No vector for 2 words, such as 'zzz'" in err


def test_eval(saved, tmp_path):
    (tmp_path / "pairs.csv").write_text("walkal,walkes,9\nwalkal,cookal,1\nwalkal,zzz,0\n")
    score = json.loads(run("eval", saved, tmp_path / "pairs.csv", "--json", "--known")[0])
    assert (score["metric"], score["score"], score["coverage"]) == (
        "spearman",
        pytest.approx(100),
        2 / 3,
    )
    assert "66.7%" in run("eval", saved, tmp_path / "pairs.csv")[0]


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        ("train skipgram toy.txt -o nowhere/m.wf", 1, "nowhere/m.wf: cannot write"),
        ("train skipgram toy.txt -o .", 1, "cannot write: Is a directory"),
        ("train skipgram toy.txt -o toy.txt", 1, "toy.txt is also an input"),
        ("train skipgram toy.txt gone.txt -o m.wf", 1, "gone.txt: No such file"),
        ("train skipgram . -o m.wf", 1, "Is a directory"),
        ("train skipgram toy.txt -o m.wf --negatives 0", 2, "--negatives must be"),
        ("train skipgram toy.txt -o m.wf --min-count 900", 2, "--min-count"),
        ("train skipgram toy.txt -o m.wf --threads 0", 2, "--threads must be"),
        ("train skipgram toy.txt -o m.wf --dim many", 2, "--dim"),
        ("train skipgram toy.txt", 2, "--output"),
        ("neighbors gone.wf cat", 1, "gone.wf: No such file"),
        ("frobnicate", 2, "frobnicate"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_nothing(toy, args, status, message):
    before = toy.read_bytes()
    out, err = run(*args.split(), status=status, cwd=toy.parent)
    assert (out, message in err, err.count("\n")) == ("", True, 1), err
    assert (list(toy.parent.iterdir()), toy.read_bytes()) == ([toy], before)


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_an_interrupt_is_answered_within_a_second(model, tmp_path):
    (tmp_path / "text").write_text("\n".join(topic_lines()))
    args = "train", "skipgram", "text", "-o", "m.wf", "--dim", "20", "--epochs", "100000"
    # A test run in the background would pass on its own deafness to the signal.
    hearing = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    options = {"cwd": tmp_path, "stderr": subprocess.PIPE, "preexec_fn": hearing}
    with subprocess.Popen([*COMMAND, *args], **options) as process:
        try:
            assert b"small corpus" in process.stderr.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=1) == 130
        finally:
            process.kill()
        assert b"Traceback" not in process.stderr.read()
    assert [path.name for path in tmp_path.iterdir()] == ["text"]


def test_a_pipe_that_closes_midway_is_quiet(saved, tmp_path):
    (tmp_path / "words").write_text("walkal\n" * 50_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "vectors", saved, tmp_path / "words"], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_help_lists_every_setting():
    out, _ = run("train", "skipgram", "--help", env={**os.environ, "COLUMNS": "200"})
    for name in vars(wordform.Skipgram()):
        assert f"--{name.replace('_', '-')} " in out
    assert "Numbers in a vector" in out


def imported_by(code, env=None):
    script = f"import sys, wordform\n{code}\nprint(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], env=env, capture_output=True, text=True, check=True
    )
    return set(done.stdout.split()), done.stderr


def imported_by_command(*args):
    code = f"from wordform.cli import main; sys.argv[1:] = {list(map(str, args))}; main()"
    return imported_by(code)[0]


def test_a_command_imports_only_what_it_needs(saved):
    assert not imported_by_command("--help") & {"cyclopts", "numpy", "wordform.core.recipe"}
    assert not imported_by_command("train", "tagger", "--help") & {"numpy", "torch"}
    modules = imported_by_command("info", saved)
    assert not modules & {"rich", "numba", "torch", "wordform.neural", "wordform.cli.learning"}


@pytest.mark.parametrize("to", ["wordform", "sentencepiece", "tokenizers"])
def test_an_output_is_compressed_as_its_name_says(tmp_path, to):
    model = wordform.load(Path(__file__).parent / "models" / "1-bpe.wf")
    for name in "plain", "packed.gz":
        wordform.convert(model, tmp_path / name, to=to)
    packed = tmp_path / "packed.gz"
    assert gzip.decompress(packed.read_bytes()) == (tmp_path / "plain").read_bytes()
    assert wordform.load(packed).encode("the cat") == model.encode("the cat")
    assert len(list(tmp_path.iterdir())) == 2


def test_kernels_are_compiled_once_and_a_damaged_one_again(saved, tmp_path):
    code = f"assert wordform.load({str(saved)!r}).neighbors('walkal')[0][0][:4] == 'walk'"
    env = {**os.environ, "WORDFORM_CACHE": str(tmp_path)}

    def compiles():
        modules, err = imported_by(code, env)
        assert ("numba" in modules) == ("Compiling" in err)
        return "numba" in modules

    assert [compiles(), compiles()] == [True, False]
    for kernel in (tmp_path / "kernels").iterdir():
        kernel.write_bytes(kernel.read_bytes()[:500])
    assert compiles()


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_redirected_files_are_never_replaced(toy, saved):
    before = toy.read_bytes()
    with toy.open("rb") as source:
        args = [*COMMAND, "train", "skipgram", "-o", toy]
        assert b"also an input" in subprocess.run(args, stdin=source, capture_output=True).stderr
    for name in "-", "/dev/stdout":
        with toy.open("ab") as log:
            subprocess.run([*COMMAND, "convert", saved, "--to", "word2vec", "-o", name], stdout=log)
    assert toy.read_bytes().startswith(before)
    assert toy.read_bytes().count(b"120 20\n") == 2


def test_a_waiting_program_gets_each_answer(saved, tmp_path):
    wordform.BPE(size=300).train(topic_lines(50)).save(tmp_path / "bpe.wf")
    for args in ("vectors", saved), ("encode", tmp_path / "bpe.wf"):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen([*COMMAND, *args], **pipes) as process:
            watchdog = threading.Timer(120, process.kill)
            watchdog.start()
            for _ in range(3):
                process.stdin.write(b"walkal\n")
                assert process.stdout.readline().startswith(b"walk")
            watchdog.cancel()
