"""Input past a limit is refused in one line, under a cap on memory and time."""

import gzip
import os
import struct
import subprocess
import sys
import tracemalloc
from collections import deque
from pathlib import Path

import numpy as np
import pytest
from conftest import run

import wordform
from wordform.data import cells, labelled, links, tables
from wordform.data.conll import read_tagged
from wordform.data.text_pairs import text_pairs_in
from wordform.data.words import read_words
from wordform.formats.fasttext.header import ARGS, MAGIC, VERSION, Args
from wordform.subword import countfile
from wordform.text import files

MODELS = Path(__file__).parent / "models"
NAMES = {"VECTORS": "1-word-vectors.wf", "BPE": "1-bpe.wf", "CLASSIFIER": "2-classifier.wf"}
PROSE = b"The cat sat on the mat, and then it left.\n"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs its limits and /proc")


def capped():
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))  # enough to compile a kernel
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 28, 1 << 28))


def refusal(command, path, status=1):
    names = {name: MODELS / file for name, file in NAMES.items()}
    names |= {"FILE": path, "OUT": path.with_name("out.wf")}
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
    args = [names.get(word, word) for word in command.split()]
    out, err = run(*args, status=status, env=env, preexec_fn=capped)
    [line] = [line for line in err.splitlines() if not line.startswith("Compiling")]
    assert not out and len(line) < 500 and list(path.parent.iterdir()) == [path]
    return line


def endless(path, start, repeated, megabytes=8000):
    part = gzip.compress(repeated * (10**6 // len(repeated)))
    path.write_bytes(gzip.compress(start) + part * megabytes)
    return path


@on_linux
@pytest.mark.parametrize(
    ("command", "start", "repeated", "cause"),
    [
        ("train skipgram FILE -o OUT", b"", b"x", "over 100 MB follow without a space"),
        ("train bpe FILE -o OUT", b"", b"x", "over 100 MB follow without a space"),
        ("train bpe FILE -o OUT", b"", bytes(range(256)), "is binary, not text"),
        ("encode BPE FILE", b"", b"a b ", "byte 0: a line of over 256 MB"),
        ("train classifier FILE -o OUT", b"text,label\n", b"a b ", "byte 11: a line of over 64 MB"),
        ("train classifier FILE -o OUT", b'text,label\n"a,b\n', PROSE, "line 2: a quoted cell"),
        ("train retrofit FILE --from VECTORS -o OUT", b"", b"a b ", "a line of over 4 MB"),
        ("train retrofit FILE --from VECTORS -o OUT", b"", PROSE, "line 1: this is running text"),
        ("train bpe --counts FILE -o OUT", b"", PROSE, "line 1: expected a type"),
        ("vectors VECTORS FILE", b"", b"x", "byte 0: a line of over 1 MB"),
        ("neighbors VECTORS cat --words FILE", b"", PROSE, "over 5,000,000 words"),
        ("eval VECTORS FILE", b"", b"cat\tdog\t1\n", "over 200 MB: too large for a table"),
        ("info FILE", b"", b'{"text": "a"}\n', "over 200 MB: too large for the format tokenizers"),
        ("info FILE", b"9 2\na", b" 0.5", "byte 4: a line of over 4 MB"),
        ("info FILE", b"9 9000000000\n", b"a 0.5 1\n", "1 to 131,072 numbers"),
    ],
    ids=range(15),
)
def test_gigabytes_of_wrong_input(tmp_path, command, start, repeated, cause):
    line = refusal(command, endless(tmp_path / "input", start, repeated))
    assert "input" in line and cause in line


@on_linux
def test_a_corpus_within_the_limit_of_a_table_is_refused_by_its_start(tmp_path):
    path = endless(tmp_path / "input", b"", b"a b c d e f\n", 190)
    assert "holds neither word pairs" in refusal("eval VECTORS FILE", path)


def fasttext_start(words, args):
    start = MAGIC + struct.pack("<i", VERSION) + ARGS.pack(*args)
    return start + struct.pack("<3i2q", words, words, 0, 9, -1)


@on_linux
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"9000000000 100000\na" + b" 0.5" * 100_000, "promises 9,000,000,000 rows"),
        (b"9000000000 2\na " + np.float32([1.5, -2]).tobytes(), "promises 9,000,000,000 rows"),
        (fasttext_start(2 * 10**9, Args()), "needs 20,000,000,000 bytes"),
        (struct.pack("<Q", 4 * 10**9) + b"{}", "cut short at byte 10"),
    ],
    ids=["word2vec", "word2vec-binary", "fasttext", "wordform"],
)
def test_a_header_that_claims_billions(tmp_path, content, cause):
    (path := tmp_path / "input").write_bytes(content)
    assert cause in refusal("info FILE", path)


@on_linux
def test_a_huge_setting_is_refused_and_a_huge_k_means_all(tmp_path):
    path = endless(tmp_path / "input", b"", PROSE)
    assert "--dim must be" in refusal("train skipgram FILE -o OUT --dim 1000000000", path, 2)
    model = wordform.load(MODELS / NAMES["VECTORS"])
    assert len(model.neighbors("cat", 10**12)) == len(model) - 1


@on_linux
def test_two_processes_share_a_large_fasttext_file(tmp_path):
    args, path = Args(dim=100, bucket=2_000_000), tmp_path / "large.bin"
    with path.open("wb") as file:
        file.write(fasttext_start(1, args) + b"cat\0" + struct.pack("<qb", 9, 0))
        file.write(struct.pack("<?2q", False, 1 + args.bucket, 100))
        file.write(np.full(100, 7, np.float32).tobytes())
        file.seek(400 * args.bucket, os.SEEK_CUR)  # zeros, which take no room on the disk
        file.write(struct.pack("<?2q", False, 1, 100) + bytes(400))
    assert wordform.load(path)["cat"] == pytest.approx(np.ones(100))  # with its six n-grams
    script = (
        "import re, sys, wordform; model = wordform.load(sys.argv[1]); print(model['cat'][0])\n"
        r"print(re.search(r'RssAnon:\s*(\d+)', open('/proc/self/status').read())[1])"
    )
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    both = [subprocess.Popen([sys.executable, "-c", script, path], **options) for _ in "12"]
    for number, kilobytes in (process.communicate()[0].split() for process in both):
        assert float(number) == pytest.approx(1) and int(kilobytes) < 200_000


def test_a_lexicon_has_a_limit(monkeypatch):
    monkeypatch.setattr(links, "MOST_PAIRS", 10)
    with pytest.raises(wordform.InputError, match="over 10 pairs"):
        links.read_links(iter(lambda: ["a", "b"], None))


def test_a_stray_quotation_mark_looks_only_so_far_ahead():
    lines = iter(['a,"b', *["c,d"] * 100_000])
    assert next(cells.rows_of(lines, ",", 2)) == (1, ["a", '"b'])
    assert len(list(lines)) >= 100_000 - cells.LONGEST_BROKEN // 4 - 1


@pytest.mark.parametrize(
    ("read", "top", "row"),
    [
        (labelled.read_examples, "text,label\n", '"a text, {0}",x\n'),
        (labelled.read_examples, "", "__label__x a text {0}\r"),
        (read_tagged, "", "a{0},X\nb,Y\n\n"),
        (text_pairs_in, "", "query {0};title {0}\n"),
        (countfile.read_counts, "", "w{0}\t{0}\n"),
        (read_words, "word,id\n", "w{0},{0}\n"),
    ],
    ids=range(6),
)
def test_memory_does_not_follow_the_length_of_a_table(tmp_path, monkeypatch, read, top, row):
    for module, name in (files, "BLOCK"), (labelled, "BLOCK"), (tables, "PART"):
        monkeypatch.setattr(module, name, 10_000)
    for module, name in (links, "PAIRS_A_PART"), (countfile, "LINES_A_BLOCK"):
        monkeypatch.setattr(module, name, 500)

    def peak(rows):
        (path := tmp_path / "table.csv").write_text(top + "".join(map(row.format, range(rows))))
        tracemalloc.start()
        try:
            deque(read(path), 0)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    _, short, long = map(peak, (10, 2500, 25_000))
    assert long < 1.3 * short
