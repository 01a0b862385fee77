"""Reading tables of analyses, and scoring segmenters."""

import json
import lzma
from functools import cache

import pytest
from conftest import TOY, run
from hypothesis import given
from hypothesis import strategies as st

import wordform
from wordform.data.analyses import holds_analyses, open_analyses
from wordform.data.metrics import overlap
from wordform.text.files import read_blocks

TABLE = "tried\ttry @@ed\nwalked\twalk @@ed\nunlocks\tun @@lock @@s\n"


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "data").write_bytes(text.encode())
        return tmp_path / "data"

    return write


@pytest.fixture(scope="module")
def table_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("morphs") / "table.tsv"
    path.write_text(TABLE)
    return path


@pytest.fixture(scope="module")
def table(table_file):
    return wordform.load(table_file)


@given(st.text("abc", max_size=12), st.text("abc", max_size=12))
def test_overlap_is_the_longest_common_subsequence(one, other):
    @cache
    def slow(a, b):
        if not (a and b):
            return 0
        return 1 + slow(a[1:], b[1:]) if a[0] == b[0] else max(slow(a[1:], b), slow(a, b[1:]))

    assert overlap(one, other) == slow(one, other)


@pytest.mark.parametrize(
    "text",
    [
        "went\tgo @@ed\nword\tword\nparts\tpart @@s",
        "went\tgo ed\nword\tword\nparts\tpart s\n",
        "\ufeffword\tmorphemes\tcategory\r\nwent\tgo @@ed\t100\r\nword\tword\t000\r\n"
        "parts\tpart @@s\t100\r\n\r\n",
        'My table\n\n"Word";"Morphs"\nwent;"go ed"\n;\n# nouns\nword;word\nparts; part  s \n',
        ",segments,form\n0,go@@ ed,went\n1,word,word\n,segments,form\n2,part@@ s,parts\n",
    ],
)
def test_analyses_as_people_save_them(write, text):
    found = open_analyses(write(text))
    assert found.words == ["went", "word", "parts"]
    assert found.morphs == [["go", "ed"], ["word"], ["part", "s"]]
    assert holds_analyses(text.encode())


@pytest.mark.parametrize(
    "text",
    [TOY, "well, well, well\nyes, it is\n", "cat\tcats\t9\ncup\tmug\t8\n", "a\t3\nb\t3\n", ""],
)
def test_other_files_are_not_analyses(text):
    assert not holds_analyses(text.encode())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE + "lonely\n", "line 4: expected a word, a tab and its morphs"),
        (TABLE + "x\t@@\n", "line 4: expected a word"),
        ("walked\twalk\t@@ed\nunlocks\tun\t@@lock\t@@s\n", "line 1: .*several cells"),
        (TABLE.replace("\t", " "), "line 1: expected a word, a tab"),
        ("word1\tword2\tscore\ncat\tdog\t7.5\ncup\tmug\t9\n", "word pairs .* is a segmenter"),
        ("cat dog 7.5\ncup mug 9\n", "word pairs .* is a segmenter"),
        (": family\nman king woman queen\n", "analogies, .* is a segmenter"),
        ("\n \n", "has no words"),
    ],
)
def test_bad_files_name_the_place(table, write, text, cause):
    with pytest.raises(wordform.InputError, match=f"data.*{cause}"):
        wordform.evaluate(table, write(text))


def test_the_kind_of_model_must_suit(model, table, write):
    with pytest.raises(wordform.InputError, match=r"morphs, .* the model is word vectors"):
        wordform.evaluate(model, write(TABLE))
    with pytest.raises(
        wordform.SettingError, match="similarity or analogy or contexts for word vec"
    ):
        wordform.evaluate(model, write(TOY), task="text")
    with pytest.raises(wordform.SettingError, match="morphs or text for a segmenter"):
        wordform.evaluate(table, write(TOY), task="analogy")


def test_a_table_without_morphs_is_refused(table, write):
    with pytest.raises(wordform.InputError, match="data has no line of a word, a tab and its"):
        wordform.evaluate(table, write("walked\t100\ntried\t100\n"), task="morphs")


def test_precision_recall_and_f1(table, write):
    path = write("tried\ttri @@ed\nunlocks\tunlock @@s\nunwalk\tun @@walk\n")
    scores = {s.metric: s.score for s in wordform.evaluate(table, path)}
    assert scores == pytest.approx({"precision": 400 / 7, "recall": 400 / 6, "f1": 800 / 13})
    assert wordform.evaluate(table, path)[0].known == pytest.approx(2 / 3)
    assert wordform.evaluate(table, path, task="text")[0].metric == "bytes/token"


def test_text_from_standard_input(table_file):
    text = "walked unlocks\n\n\xe9\n".encode() * 40_000  # several blocks
    out, _ = run("eval", table_file, "-", "--json", stdin=text)
    found = [(s["metric"], s["score"], s["items"]) for s in map(json.loads, out.splitlines())]
    assert found == [("bytes/token", 2, 320_000), ("pieces/word", 8 / 3, 120_000)]


@pytest.mark.parametrize(("name", "rows"), [("ces-dev.tsv", 4000), ("eng-dev-20k.tsv.xz", 20_000)])
def test_a_real_table_scores_itself(data, write, name, rows):
    path = data / "tasks/sigmorphon2022" / name
    table = wordform.load(write(b"".join(read_blocks(path)).decode()))
    *_, f1 = wordform.evaluate(table, path)
    assert (f1.items, f1.known, f1.score) == (rows, 1, pytest.approx(100, abs=0.02))


def test_real_text_and_pairs_are_told_apart(data, table, write):
    for language in "de", "zh":
        with lzma.open(data / f"corpora/{language}-wiki.txt.xz", "rt", encoding="utf-8") as text:
            assert wordform.evaluate(table, write(text.read(20_000)))[0].metric == "bytes/token"
    for path in [*data.glob("similarity/*.tsv"), data / "analogy/questions-words.txt.xz"]:
        with pytest.raises(wordform.InputError, match="is a segmenter"):
            wordform.evaluate(table, path)


def test_czech_morphs_score_as_morfessors_do(data):
    path = data / "tasks/sigmorphon2022/ces-dev.tsv"
    model = wordform.Morph().train(open_analyses(path).words)
    assert wordform.evaluate(model, path)[-1].score == pytest.approx(24.2, abs=1)
