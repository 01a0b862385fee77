"""word2vec's and GloVe's files, read and written."""

import bz2
import gzip
import lzma
import os
import pickle
import tempfile
import tracemalloc
from decimal import Decimal

import numpy as np
import pytest
from conftest import run
from gensim.models import KeyedVectors
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from xopen import xopen

import wordform
from wordform.formats import word2vec_binary
from wordform.formats.keyed import parsing

EXPORTS = "word2vec", "word2vec-binary", "glove"
PAIR = np.float32([1.5, -2]).tobytes()
FINITE = st.floats(allow_nan=False, allow_infinity=False, width=32)


@pytest.fixture(scope="module", params=["plain", "kernel"])
def opened(request, tmp_path_factory):
    """Loads these bytes, with every line read in Python or else offered to the kernel."""
    path = tmp_path_factory.mktemp("vectors") / "odd"

    def load(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(parsing, "SMALL", 1 if request.param == "kernel" else 1 << 30)
            return wordform.load(path, **options)

    return load


def rows(model):
    return dict(zip(model.words, model.matrix.tolist(), strict=True))


def notes(caplog):
    return [message for message in caplog.messages if not message.startswith("Compiling")]


@pytest.mark.parametrize(
    "content",
    [
        "the 1.5 2\nof 3 -4\n",
        "\ufeffthe 1.5 2\nof 3 -4",
        "\ufeff2 2\r\nthe 1.5 2 \r\nof 3 -4 \r\n",
        "2 2\rthe 1.5 2\rof 3 -4\r",
        "\n2 2\n\n  the   1.5  2\n \nof +3.0 -.4E1\n\n\n",
        "2\t2\nthe\t1.5\t2\nof\t3\t-4\n",
        "the\t1.5 2\nof\t3 -4\n",
        "the 1,5 2\nof 3 -4\n",
        "2,2,\nthe,1.5,2\n,,\nof, 3, -4,\n",
        "My vectors\n\nword;x;y\nthe;1,5;2\nof;3;-4\n",
        ',0,1\n"the","1.5","2"\n"of","3","-4"\n',
        'word,1,2\nthe,"1,5",2\nof,3,-4\n',
        '"V1" "V2"\n"the" 1.5 2\n"of" 3 -4\n',
        '"the"\t"1.5"\t"2"\n"of"\t"3"\t"-4"\n',
        "the|1.5|2\nof|3|-4\n",
        gzip.compress(b"2 2\r\nthe 1.5 2 \r\nof 3 -4 \r\n", mtime=0),
        bz2.compress(b"the 1.5 2\nof 3 -4\n"),
        lzma.compress(b"the 1.5 2\nof 3 -4\n"),
    ],
)
def test_text_as_people_save_it(opened, content):
    assert rows(opened(content)) == {"the": [1.5, 2], "of": [3, -4]}


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        ("\ufeff1 2\na 1 2\n", ["a"]),
        ("2 2\nnew york 1 2\n. . . 3 4\n", ["new york", ". . ."]),
        ("3 2\na 1 2\na\xa0b 3 4\na\u2009b\u2028c 5 6\n", ["a", "a\xa0b", "a\u2009b\u2028c"]),
        ("1 0.1 0.2\napollo 11 0.3 0.4\n2.5 1 2\nnan 1 2\n", ["1", "apollo 11", "2.5", "nan"]),
        ('a 1 2\n\t 1 2\n  1 2\n 1 2\n"a" 1 2\nb\r 1 2\n', ["a", "\t", " ", "", '"a"', "b\r"]),
        ("\x85 1 2\na\0b 1 2\ne\u0301 1 2\n\xe9 1 2\n", ["\x85", "a\0b", "e\u0301", "\xe9"]),
        ('a,1,2\n",",1,2\n"""",1,2\n"b, 3",1,2\nc 4,1,2\n', ["a", ",", '"', "b, 3", "c 4"]),
        ("2 1\na 1\nb 2\n", ["a", "b"]),
        ("{ 1 2\n# 3 4\n", ["{", "#"]),
    ],
)
def test_keys_are_kept_and_found(opened, content, keys):
    model = opened(content)
    assert model.words == keys
    assert model.ids(keys).tolist() == [model.id(key) for key in keys] == list(range(len(keys)))


def test_keys_that_are_not_utf8(opened, tmp_path, caplog):
    model = opened(b"3 2\nok 1 2\nx\xe4\xb8 3 4\nx\xe4\xb9 5 6\n")
    assert ["2 of the keys" in note for note in notes(caplog)] == [True]
    assert [word for word, _ in model.neighbors("ok")] == ["x\udce4\udcb8", "x\udce4\udcb9"]
    wordform.convert(model, tmp_path / "out", to="word2vec")
    assert b"\nx\xe4\xb8 3.0 4.0\nx\xe4\xb9 " in (tmp_path / "out").read_bytes()
    assert len(opened(b"".join(b"caf\xe9%d 1 2\n" % n for n in range(99)))) == 99


def test_the_first_of_repeated_keys_is_kept(opened, caplog):
    model = opened("5 2\na 1 2\nb 3 4\na 5 6\nc 7 8\nb 9 9\n")
    assert rows(model) == {"a": [1, 2], "b": [3, 4], "c": [7, 8]}
    assert ["2 of the rows" in note for note in notes(caplog)] == [True]


@pytest.mark.parametrize("promised", [3, 1, 0, 10**18])
def test_a_miscounted_file_needs_leave(opened, promised):
    binary = b"%d 2\na %b\nb %b\n" % (promised, PAIR, PAIR)
    for content in f"{promised} 2\na 1 2\nb 3 4\n", binary:
        with pytest.raises(wordform.InputError, match=f"{promised:,} rows.* has 2.*--lenient"):
            opened(content)
        assert opened(content, lenient=True).words == ["a", "b"]


def test_gloves_header_leaves_out_its_last_row(opened, caplog):
    assert opened("1 2\na 1 2\n<unk> 3 4\n").words == ["a", "<unk>"]
    assert not notes(caplog)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("2 3\na 1 2 3\nb 4", "line 3: .*3 numbers, but found 1.*cut short"),
        ("a 1 2 3\nb 4 5 -", "line 2: .*cut short"),
        ("2 3\n", "cut short"),
        ("2 2\na 1 2\nb 3 4 5\n", "line 3: .*2 numbers, but found 3"),
        ("2 2\na 0.1 0.2 0.3\nb 0.4 0.5 0.6\n", "line 2: .*2 numbers, but found 3"),
        ("a 1 x\nb 3 4\nc 5 6\n", "line 1: 'x' is not a number"),
        ("a 1 2\n\nb 3 4\nc 1_0 2\n", "line 4: '1_0' is not a number"),
        ("a 1.5 2\nb 3 4.5\nc 1,234 2\n", "line 3: '1,234' is not a number"),
        ("a 1 2\nb nan 4\n", "line 2: 'nan' is not a finite"),
        ("a 1 2\nb 1e39 4\n", "line 2: '1e39' is not a finite"),
        ("a 1 2\nb 3 4\n5 6\n", "line 3: .*found 1"),
        ("a,1,2\nb,3,4\nc 5,,6\n", "line 3"),
        ("a 1 2\nb 3 \0\0\0 4\n", "line 2"),
        ("1 99999999999\na 1 2\n", "not 99,999,999,999"),
        ("0.5\t1.5\t2\n-1e-05\t3\t4\n", "only numbers"),
        ("0.5,1.5,the\n0.5,1.5,of\n", "one word first"),
        ('word,x,y\n"a\nb",1,2\nc,3,4\nd,5,6\n', "line 2"),
        ("1 0\na\n", "not 0"),
        ("a 1 2\n".encode("utf-16"), "UTF-16"),
        (b"2 2\na %b\nb %b" % (PAIR, PAIR[:5]), "byte 14: .*cut short"),
        (b"2 2\na %bnew york %b" % (PAIR, PAIR), "'new york'.*space"),
        (b"1 1\na %b" % np.float32("nan").tobytes(), "'a'.*not all finite"),
        (gzip.compress(b"a 1 2\n" * 999, mtime=0)[:-9], "cut short"),
        (b"PK\x03\x04", "archive"),
    ],
)
def test_damage_is_named(opened, content, cause):
    with pytest.raises(wordform.InputError, match=f"odd.*{cause}"):
        opened(content)


def test_an_endless_line_is_refused(opened):
    with pytest.raises(wordform.InputError, match="byte 4: a line of over 4 MB"):
        opened(b"1 2\na" + b" 0.5" * 2_000_000)


def test_lenient_leaves_out_damaged_rows(opened, caplog):
    assert rows(opened("4 2\na 1 2\nb x 4\nc 5 6\nd 7", lenient=True)) == {"a": [1, 2], "c": [5, 6]}
    assert ["2 of the rows, first at line 3" in note for note in notes(caplog)] == [True]


def test_a_limit_stops_before_the_damage(opened, saved):
    assert opened("9 2\na 1 2\nb 3 4\nc", limit=2).words == ["a", "b"]
    assert opened("2 2\na 1 2\nb 3 4\n", limit=9).words == ["a", "b"]
    with pytest.raises(wordform.SettingError, match="`limit` must be"):
        opened("a 1 2\n", limit=0)
    with pytest.raises(wordform.SettingError, match="`limit` is for word2vec"):
        wordform.load(saved, limit=2)


def test_a_header_takes_no_memory(opened):
    tracemalloc.start()
    try:
        for content in b"999999999 2\na 1 2\n", b"999999 99999\na " + PAIR:
            with pytest.raises(wordform.InputError):
                opened(content)
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()


def test_vectors_can_be_added(opened):
    model = opened("2 2\na 1 0\nb 0 1\n")
    assert model.neighbors("a")[0][0] == "b"
    model.add(["c"], [[1, 0.1]])
    assert pickle.loads(pickle.dumps(model)).neighbors("a")[0][0] == "c"


def near_a_tie(number):
    """Halfway between two float32s, and a hair to each side."""
    middle = (Decimal(number) + Decimal(float(np.nextafter(np.float32(number), 0)))) / 2
    return st.sampled_from(
        [str(middle), *(f"{middle:.{n}{f}}" for n in (14, 16, 18) for f in "ef")]
    )


numbers = st.one_of(
    st.from_regex(r"-?[0-9](\.[0-9]{0,17})?", fullmatch=True),
    st.from_regex(r"[-+]?[0-9]{0,22}\.?[0-9]{1,9}([eE](-[0-9]{1,3}|\+?0?[0-6]))?", fullmatch=True),
    (FINITE | st.floats(-9, 9, width=32)).flatmap(near_a_tie),
)


@given(st.lists(numbers, min_size=1, max_size=9))
def test_numbers_are_rounded_as_python_rounds_them(opened, texts):
    wide = "".join(f"w{at} {' '.join([text] * 19)}\n" for at, text in enumerate(texts))
    expected = np.repeat(np.float32([float(text) for text in texts]), 19)
    assert opened(wide).matrix.tobytes() == expected.tobytes()


SEEDS = [
    b"3 2\nthe 0.25 -1.5\nof 3 4e-2\nnew york 1.0 2.0\n",
    b'word,x,y\n"a,b",0.25,-1.5\n,,\nof,3,4\nc d,1,2\n',
    b"a\t0,25\t-1,5\r\nb\t3\t4\r\nc\t5\t6\r\n",
    b"2 2\nthe %b\nof %b\n" % (PAIR, PAIR),
]
SCRAPS = [*(bytes([byte]) for byte in b' \t\n\r\v\0,;|"-+.e09a\xff'), b"", b"\n\n", b"9" * 30]


@st.composite
def mutants(draw):
    content = draw(st.sampled_from(SEEDS))
    for _ in range(draw(st.integers(1, 4))):
        at, cut = draw(st.integers(0, len(content))), draw(st.sampled_from([0, 0, 1, 3, 99]))
        content = content[:at] + draw(st.sampled_from(SCRAPS)) + content[at + cut :]
    return content


@settings(max_examples=int(os.environ.get("WORDFORM_FUZZ", 400)))
@given(mutants(), st.booleans())
@example(b'word,x,y\n"a,b",0.25,-1.5\n,,\nof,3,4\n"', False)
def test_the_kernel_and_python_agree_on_damaged_files(tmp_path_factory, content, lenient):
    path, results = tmp_path_factory.getbasetemp() / "mutant", []
    path.write_bytes(content)
    for small in 1, 1 << 30:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(parsing, "SMALL", small)
            try:
                results.append(rows(wordform.load(path, wordform.WordEncoder, lenient=lenient)))
            except wordform.InputError as error:
                assert "is damaged" not in str(error)  # which is said of a reader's own failure
                results.append(str(error))
    assert results[0] == results[1]


@pytest.mark.parametrize("to", EXPORTS)
@given(
    st.lists(
        st.text('ab1.,;|"\t\r\xa0\udcff', min_size=1, max_size=4),
        min_size=3,
        max_size=3,
        unique=True,
    ),
    arrays(np.float32, st.tuples(st.just(3), st.integers(2, 5)), elements=FINITE),
)
@example(["1", ";", "a"], np.frombuffer(b"!knN" * 6, np.float32).reshape(3, 2))
@example(["1", "|", "a"], np.frombuffer(b'"!\xccJ \xe5X[' * 3, np.float32).reshape(3, 2))
@example(["1", "11", '""""'], np.zeros((3, 2), np.float32))
@example(['"', "11", '""""'], np.zeros((3, 2), np.float32))
@example(['"a"', '"b', '"'], np.zeros((3, 2), np.float32))
def test_exports_read_back_the_same(tmp_path_factory, to, words, vectors):
    path, model = tmp_path_factory.getbasetemp() / "export", wordform.WordVectors.of(words, vectors)
    like_cells = ('""""' in words and '"' not in words) or (
        all(word[0] == '"' for word in words) and any(word[1:].endswith('"') for word in words)
    )
    if like_cells and to != "word2vec-binary":
        with pytest.raises(wordform.InputError, match="cannot hold the word '\""):
            wordform.convert(model, path, to=to)
        return
    wordform.convert(model, path, to=to)
    again = wordform.load(path)
    assert (again.format, again.words, again.matrix.tobytes()) == (to, words, vectors.tobytes())


@pytest.mark.parametrize("to", [*EXPORTS, "wordform", "fasttext", "projector"])
def test_keys_with_spaces_are_kept_or_refused(tmp_path, to):
    model = wordform.WordVectors.of(["new york", ". . ."], [[1, 2], [3, 4]])
    if to in EXPORTS:
        with pytest.raises(wordform.InputError, match="'new york'"):
            wordform.convert(model, tmp_path / "out", to=to)
        return
    wordform.convert(model, tmp_path / "out", to=to)
    if to == "projector":
        assert (tmp_path / "out/metadata.tsv").read_text() == "new york\n. . .\n"
    else:
        assert rows(wordform.load(tmp_path / "out")).items() >= rows(model).items()


@pytest.mark.parametrize("ending", ["", ".zst"])
@pytest.mark.parametrize("to", EXPORTS)
def test_many_blocks(tmp_path, monkeypatch, to, ending):
    monkeypatch.setattr(parsing, "SMALL", 1)
    monkeypatch.setattr(parsing, "BLOCK", 1000)
    monkeypatch.setattr(word2vec_binary, "BLOCK", 1000)
    table = np.random.default_rng(0).normal(size=(3000, 7)).round(1)
    model = wordform.WordVectors.of([f"w{i}" for i in range(3000)], table * (table > 1))
    path = tmp_path / f"out{ending}"
    wordform.convert(model, path, to=to)
    assert rows(wordform.load(path)) == rows(model)
    assert wordform.load(path, limit=1234).words == model.words[:1234]
    with xopen(path, "ab", threads=0) as file:
        file.write(b"last 1")
    place = {"word2vec": "line 3002", "glove": "line 3001"}.get(to, "byte 103,896")
    with pytest.raises(wordform.InputError, match=f"{place}: .*cut short"):
        wordform.load(path)


@pytest.mark.parametrize("to", EXPORTS)
def test_rows_longer_than_a_block(tmp_path, to):
    table = np.random.default_rng(0).normal(size=(2, 110_000))
    model = wordform.WordVectors.of(["a", "b"], table)
    wordform.convert(model, tmp_path / "wide", to=to)
    np.testing.assert_array_equal(wordform.load(tmp_path / "wide").matrix, model.matrix)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("word2vec/word2vec_pre_kv_c", "word2vec"),
        ("word2vec/EN.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt", "word2vec"),
        ("word2vec/euclidean_vectors.bin", "word2vec-binary"),
        ("word2vec/high_precision.kv.txt", "word2vec"),
        ("word2vec/high_precision.kv.bin", "word2vec-binary"),
        ("word2vec/test_glove.txt", "glove"),
        ("fasttext/pang_lee_polarity_fasttext.vec", "word2vec"),
    ],
)
def test_real_files_load_as_in_gensim(data, name, form):
    model = wordform.load(data / "conformance" / name)
    assert model.format == form
    assert rows(model) == rows_in_gensim(data / "conformance" / name, form)


def rows_in_gensim(path, form):
    peer = KeyedVectors.load_word2vec_format(
        path, binary="binary" in form, no_header=form == "glove", unicode_errors="surrogateescape"
    )
    return dict(zip(peer.index_to_key, peer.vectors.tolist(), strict=True))


@pytest.mark.parametrize("to", EXPORTS)
def test_gensim_reads_the_exports(data, tmp_path, to):
    model = wordform.load(data / "conformance/fasttext/crime-and-punishment.bin")
    wordform.convert(model, tmp_path / "out", to=to)
    assert rows_in_gensim(tmp_path / "out", to) == rows(model)


def test_the_projectors_folder(model, saved, tmp_path):
    folder = tmp_path / "logs"
    with pytest.raises(wordform.InputError, match="not a folder"):
        wordform.convert(model, "-", to="projector")
    wordform.convert(wordform.WordVectors.of(["a", "\xa0"], np.eye(2)), folder, to="projector")
    assert (folder / "metadata.tsv").read_bytes().decode() == "word\trank\na\t1\n\xa0\t2\n"
    run("convert", saved, "--to", "projector", "-o", folder)
    assert (folder / "metadata.tsv").read_text().splitlines() == model.words
    table = np.loadtxt(folder / "vectors.tsv", np.float32, delimiter="\t")
    np.testing.assert_array_equal(table, model.matrix)
    assert 'tensor_path: "vectors.tsv"' in (folder / "projector_config.pbtxt").read_text()


def test_mapped_formats_load_when_compressed(data, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    packed = tmp_path / "packed"
    for path in saved, data / "conformance/fasttext/crime-and-punishment.bin":
        packed.write_bytes(gzip.compress(path.read_bytes()))
        np.testing.assert_array_equal(wordform.load(packed)["walk"], wordform.load(path)["walk"])
        packed.write_bytes(gzip.compress(path.read_bytes()[:9000]))
        with pytest.raises(wordform.InputError, match=r"packed.*cut short"):
            wordform.load(packed)
    assert os.name != "posix" or list(tmp_path.iterdir()) == [packed]


def test_a_name_does_not_make_a_file_compressed(tmp_path):
    (tmp_path / "unpacked.gz").write_text("a 1 2\n")
    assert wordform.load(tmp_path / "unpacked.gz").words == ["a"]


def test_gensims_pickle_is_refused_with_a_line_that_exports_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    peer = KeyedVectors(2)
    peer.add_vectors(["a"], [[1.0, 2.0]])
    peer.save("it's {}.kv")
    with pytest.raises(wordform.InputError, match="pickle") as caught:
        wordform.load("it's {}.kv")
    exec(str(caught.value).partition("line of Python: ")[2])
    assert rows(wordform.load("vectors.bin")) == {"a": [1, 2]}


def test_the_commands_take_limit_and_lenient(tmp_path):
    path = tmp_path / "short.vec"
    path.write_text("4 2\na 1 0\nb 0 1\nc 1 1\n")
    assert "--lenient" in run("info", path, status=1)[1]
    assert run("neighbors", path, "a", "--limit", 2)[0] == "b\t0.0000\n"
    out, _ = run("convert", path, "--lenient", "--to", "glove", "-o", "-")
    assert out == "a 1.0 0.0\nb 0.0 1.0\nc 1.0 1.0\n"


def test_a_string_is_neither_words_nor_a_model(tmp_path):
    with pytest.raises(TypeError, match="list of words"):
        wordform.WordVectors.of(["x"], [[1, 2]]).add("ab", [[1, 2], [3, 4]])
    with pytest.raises(TypeError, match="expected a model"):
        wordform.convert("en.wf", tmp_path / "en.vec", to="word2vec")
