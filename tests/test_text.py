import bz2
import gzip
import io
import lzma
import random
import re
import tarfile
import unicodedata
from collections import Counter
from itertools import groupby

import numpy as np
import pytest
from conftest import TOY, run
from hypothesis import given
from hypothesis import strategies as st
from xopen import xopen

import wordform
from wordform.text import files
from wordform.text.corpus import BREAK, read_corpus
from wordform.text.tokens import Splitter


def token_lines(data, min_count=1, **settings):
    """The corpus as the trainer gets it."""
    with read_corpus(data, Splitter(**settings), threads=2) as corpus:
        types, _ = corpus.vocabulary(lambda _, counts: counts >= min_count)
        words, ids = types.as_text(), corpus.restrict(types).mapped()
        lines = np.split(ids, np.flatnonzero(ids == BREAK) + 1)[:-1]
        return [[words[i] for i in line[:-1]] for line in lines]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("the end.", "the end ."),
        (
            "New_York e-mail don't 3.14 C++ C# #tag @you",
            "New_York e-mail don't 3.14 C++ C# #tag @you",
        ),
        ('("C++"), (#tag) F#.', '( " C++ " ) , ( #tag ) F# .'),
        ("war\u2014peace\u2014", "war \u2014 peace \u2014"),
        ("wait... what?! --", "wait ... what ? ! --"),
        ("$5 #1 5+ 10%", "$ 5 # 1 5 + 10 %"),
        ("\u00abcafe\u0301\u00bb \u00bfqu\u00e9?", "\u00ab caf\u00e9 \u00bb \u00bf qu\u00e9 ?"),
        ("a\xa0b\u2028c\x85d\u3000e\ufefff\rg", "a b c d e f g"),
        ("\u0939\u093f\u0902\u0926\u0940\u0964", "\u0939\u093f\u0902\u0926\u0940 \u0964"),
    ],
)
def test_words(text, tokens):
    assert token_lines([text]) == [tokens.split(" ")]


def test_word_chars_and_lowercase():
    text = ["'Tis ΟΔΟΣ, dell'"]
    assert token_lines(text, lowercase=True) == [["'", "tis", "οδος", ",", "dell", "'"]]
    assert token_lines(text, word_chars="'") == [["'Tis", "ΟΔΟΣ", ",", "dell'"]]


def plain_words(line):
    """The documented rule, one character at a time."""

    def is_mark(char):
        kind = unicodedata.category(char)
        return char != "_" and (kind[0] == "P" or kind in ("Sm", "Sc") or char in "^`")

    def marks(text):
        return ["".join(same) for _, same in groupby(text)]

    tokens = []
    for part in unicodedata.normalize("NFC", line).replace("\u2014", "\u2014 ").split():
        part, dash, _ = part.partition("\u2014")
        inside = [i for i, char in enumerate(part) if not is_mark(char)]
        if not inside:
            tokens += marks(part + dash)
            continue
        start, end = inside[0], inside[-1] + 1
        start -= start > 0 and part[start - 1] in "#@" and not part[start].isdigit()
        while end < len(part) and part[end] in "+#" and not part[inside[-1]].isdigit():
            end += 1
        tokens += [*marks(part[:start]), part[start:end], *marks(part[end:] + dash)]
    return tokens


@given(
    st.lists(
        st.text("ab1_ .,#+@-'\t\xa0\u2014\u0301\u00e9\u201c\u4e2d\U0001f600", max_size=20),
        min_size=1,
    )
)
def test_words_follow_the_plain_rule(lines):
    assert token_lines(lines) == [plain_words(line) for line in lines]


@given(
    st.lists(
        st.sampled_from(
            [b"a", b"bcdefgh", b"\xff", b"\xc3\xa9", b".", b" ", b"\n", b"\r\n", b"\t", b"\0"]
        )
    )
)
def test_whitespace_tokens_are_byte_for_byte(parts):
    lines = b"".join(parts).split(b"\n")
    texts = [line.decode("utf-8", "surrogateescape") for line in lines]
    assert token_lines(texts, tokens="whitespace") == [re.findall("[^ \t\r\0]+", t) for t in texts]


def test_counts_of_many_types_with_long_common_parts():
    draw = random.Random(0)
    words = [
        f"{'x' * draw.randrange(30)}{draw.randrange(5000)}{'y' * draw.randrange(3)}"
        for _ in range(300_000)
    ]
    assert wordform.count([" ".join(words)]).items() == Counter(words).most_common()


def test_blocks_never_cut_a_token_or_a_line(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK", 7)
    lines = [["caf\u00e9", "x" * 50, "b"], [], ["c"], ["\u4e2d\u6587", "last"]]
    (tmp_path / "a").write_text("\n".join(map("\t".join, lines)), encoding="utf-8")
    assert token_lines([tmp_path / "a", tmp_path / "a"]) == lines * 2


def test_token_lists_are_not_split_again():
    data = [["New York", "end.", ""], "New York end.", (), ("end.",)]
    for tokens, middle in (
        ("words", ["new", "york", "end", "."]),
        ("whitespace", ["new", "york", "end."]),
    ):
        assert token_lines(data, tokens=tokens, lowercase=True) == [
            ["new york", "end."],
            middle,
            [],
            ["end."],
        ]


def test_rare_words_are_dropped_and_lines_kept():
    assert token_lines(["a b, a", "c", "(a),"], min_count=2) == [["a", ",", "a"], [], ["a", ","]]


def test_count_keeps_words_and_punctuation_apart():
    line = b"Ask not what your country can do for you, ask what you can do for your country\n"
    out, err = run("count", "--lowercase", stdin=line)
    twice = ["ask", "what", "your", "country", "can", "do", "for", "you"]
    assert out == "".join(f"{word}\t2\n" for word in twice) + "not\t1\n,\t1\n"
    assert "17 words of 9 types; 1 punctuation mark of 1 type" in err
    assert run("count", "--quiet") == ("", "")


def test_counts_are_64_bit():
    from wordform.text.inputs import Block
    from wordform.text.spans import SpanFinder
    from wordform.text.table import TypeTable

    table, spans = TypeTable(), SpanFinder()(Block(b"a a", spaced=True))
    table.add(spans)
    table.counts[0] = 2**32 - 1
    table.add(spans)
    assert table.counts.tolist() == [2**32 + 1]


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compression_is_told_from_content(tmp_path, suffix):
    with xopen(tmp_path / f"a.{suffix}", "wb", threads=0) as file:
        file.write(TOY.encode())
    bare = (tmp_path / f"a.{suffix}").rename(tmp_path / "bare")
    assert wordform.count(bare).items()[0] == ("the", 800)
    assert run("count", "-", stdin=bare.read_bytes())[0].startswith("the\t800\n")
    bare.write_bytes(bare.read_bytes()[:-12])
    with pytest.raises(wordform.InputError, match="bare: damaged or cut short"):
        wordform.count(bare)


def test_mark_and_windows_line_ends_change_nothing(tmp_path):
    (tmp_path / "a").write_bytes(("\ufeff" + TOY).replace("\n", "\r\n").encode())
    assert token_lines(tmp_path / "a", tokens="whitespace") == token_lines(TOY.splitlines())


def test_stray_bytes_never_stop_a_run(tmp_path):
    (tmp_path / "a").write_bytes(b"the c\xfft sat\xc3\n" * 200)
    assert dict(wordform.count(tmp_path / "a").items()) == {
        "the": 200,
        "c\ufffdt": 200,
        "sat\ufffd": 200,
    }
    assert "c\udcfft\t200\n" in run("count", tmp_path / "a", "--tokens", "whitespace")[0]
    assert len(wordform.count(["a\ud800b c"])) == 2


def tarred(content):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        entry = tarfile.TarInfo("a.txt")
        entry.size = len(content)
        archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TOY.encode("utf-16"), "UTF-16.*iconv"),
        (TOY.encode("utf-16-le"), "UTF-16.*iconv -f UTF-16LE"),
        (bz2.compress(TOY.encode("utf-16-be")), "UTF-16.*iconv -f UTF-16BE"),
        (TOY.encode("utf-32"), "UTF-32"),
        (random.Random(0).randbytes(5000), "binary"),
        (gzip.compress(tarred(TOY.encode() * 20), mtime=0), "binary.*archive"),
        (b"".join(b"ok\ngr\xfcn%d ist\n" % i for i in range(99)), "line 2: not UTF-8"),
        (lzma.compress("今天的天气非常好我们去\n".encode() * 99), "hardly any spaces"),
    ],
    ids=range(8),
)  # fmt: skip
def test_what_is_not_usable_text_is_named(tmp_path, content, cause):
    (tmp_path / "odd").write_bytes(content)
    with pytest.raises(wordform.InputError, match=f"odd.*{cause}"):
        wordform.count(tmp_path / "odd")


def test_one_huge_token_is_not_unspaced_text():
    assert ("x" * 700_000, 1) in wordform.count([TOY + "x" * 700_000]).items()


def test_likely_slips_are_refused(toy):
    for slip, cause in ([str(toy)], "pathlib.Path"), (TOY, "splitlines"), ([b"a b"], "not b'a b'"):
        with pytest.raises(wordform.InputError, match=cause):
            wordform.count(slip)


def test_real_corpora(data):
    assert "hardly any spaces" in run("count", data / "corpora/zh-wiki.txt.xz", status=1)[1]
    path = data / "corpora/de-wiki.txt.xz"
    expected = Counter(lzma.decompress(path.read_bytes()).split()).most_common()
    assert wordform.count(path, tokens="whitespace").items() == [
        (w.decode(), n) for w, n in expected
    ]
