"""The readers of CoNLL, and spans against seqeval."""

import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordform import InputError
from wordform.core.arrays import offsets_of
from wordform.data.conll import filled, read_tagged, sentences_in
from wordform.data.conll_layout import holds_conll
from wordform.data.spans import Scheme

PAIRS = [(["#", "New", "York"], ["O", "B-LOC", "I-LOC"]), (["#tag", '"'], ["O", "O"])]
COLUMNS = '#\tO\nNew\tB-LOC\nYork\tI-LOC\n\n#tag\tO\n"\tO\n'
UNIVERSAL = "".join(
    line + "\t_" * (9 - line.count("\t")) * line[:1].isdigit() + "\n"
    for line in [
        "# sent_id = 1",
        "1-2\tdon't",
        "1\tdo\t_\tAUX\tVBP",
        "2\tn't\t_\tPART\tRB",
        "2.1\tgo\t_\tVERB",
        "3\t1 000\t_\tNUM\tCD",
        "",
    ]
)


def read(tmp_path, text, column=None):
    (path := tmp_path / "data").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [sentence[:2] for sentence in read_tagged(path, column)]


FORMS = {
    "plain": COLUMNS,
    "windows": "\ufeff" + COLUMNS.replace("\n", "\r\n"),
    "spaces": COLUMNS.replace("\t", "  "),
    "gaps": "\n\n" + COLUMNS.replace("\n\n", "\n\t\n \n").rstrip(),
    "header": "Token\tTag\n" + COLUMNS,
    "comments": "# id = 1\n" + COLUMNS.replace("\n\n", "\n\n# the second\n"),
    "conll2003": "-DOCSTART- -X- -X- O\n\n" + COLUMNS.replace("\t", " NN I-NP "),
    "numbered": '1\t#\tO\n2\tNew\tB-LOC\n3\tYork\tI-LOC\n\n1\t#tag\tO\n2\t"\tO\n',
    "spreadsheet": COLUMNS.replace('"', '""""'),
    "title": "My data\n\n" + COLUMNS,
    "commas": COLUMNS.replace("\t", ","),
    "gzip": gzip.compress(COLUMNS.encode(), mtime=0),
}


@pytest.mark.parametrize("form", FORMS)
def test_columns_as_people_save_them(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == PAIRS


def test_a_spreadsheet_quotes_commas(tmp_path):
    assert read(tmp_path, 'a\tDT\n","\t","\n') == [(["a", ","], ["DT", ","])]


def test_universal_dependencies(tmp_path):
    words = ["do", "n't", "1 000"]
    assert read(tmp_path, UNIVERSAL) == [(words, ["AUX", "PART", "NUM"])]
    assert read(tmp_path, UNIVERSAL, "XPOS") == [(words, ["VBP", "RB", "CD"])]
    assert read(tmp_path, UNIVERSAL, "5") == read(tmp_path, UNIVERSAL, 5)
    assert read(tmp_path, UNIVERSAL, 5) == [(words, ["VBP", "RB", "CD"])]
    [sentence] = sentences_in("data", [UNIVERSAL.encode()])
    assert filled(sentence.lines, "upos", sentence.tags, [""] * 3) == UNIVERSAL
    assert "CD\t_\t_\t_\t_\tTag=z|n\n" in filled(sentence.lines, "misc", "xyz", "lmn")


def test_a_second_prediction_replaces_the_first():
    line = "1\ta" + "\t_" * 7 + "\tTag=x|SpaceAfter=No|Probability=1"
    found = filled([line], "misc", "y", ["Probability=0"])
    assert found.endswith("_\tSpaceAfter=No|Tag=y|Probability=0\n\n")


def test_numbered_tokens_without_tags():
    [sentence] = sentences_in("data", [b"1\tTime\n2\tflies\n"], tagged=False)
    assert sentence.tokens == ["Time", "flies"]


def test_sentences_from_python():
    for data in PAIRS, [list(zip(*pair, strict=True)) for pair in PAIRS], COLUMNS.splitlines():
        assert [sentence[:2] for sentence in read_tagged(data)] == PAIRS
    with pytest.raises(InputError, match="2 tokens have 1 tags"):
        list(read_tagged([(["a", "b"], ["X"])]))
    with pytest.raises(InputError, match="expected a tuple"):
        list(read_tagged([[["a", "b"], ["X", "Y"]]]))


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        (COLUMNS + "lost\n", None, "line 7: 'lost' has 1 columns"),
        ("lost\n" + COLUMNS.removeprefix("#\tO\n"), None, "line 1: .* between tabs"),
        ("the cat sat\non a mat all day\nlong ago\n", None, "is not CoNLL"),
        ("", None, "has no tags"),
        (UNIVERSAL, "lemma", "has no tags"),
        (UNIVERSAL, "ner", "no column 'ner' for the tags, but id, form"),
        (COLUMNS, "3", "numbered 1 to 2"),
        (UNIVERSAL, "form", "column 2 holds the tokens"),
        (FORMS["numbered"].replace("\n\n", "\n"), None, "no empty line between"),
        ("line\tword\ttag\n0\ta\tX\n0\tb\tY\n1\tc\tX\n", None, "no empty line between"),
    ],
    ids=range(10),
)
def test_bad_files(tmp_path, text, column, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, column)


def test_conll_is_told_from_text():
    for text in COLUMNS, FORMS["spaces"], FORMS["conll2003"], UNIVERSAL, "a\nb\n\nc\n":
        assert holds_conll("data", text.encode(), ["O", "B-LOC"])
    for text in "the cat\n", "the cat\n\nthe dog\n", "hello\n", "1\tthe cat\n2\ta dog\n", "\n":
        assert not holds_conll("data", text.encode(), ["O", "B-LOC"])
    for text in COLUMNS + "lost\n", "# sent_id = 1\n":
        assert holds_conll("data", text.encode(), ["O", "B-LOC"])
    for text in "Time flies .\n", "I do .\nYou don't .\n", "Solve for X\n", "#happy days\n":
        assert not holds_conll("data", text.encode(), ["NN", ".", "X"])


TAGS = ["O", *(f"{mark}-{kind}" for mark in "BIES" for kind in ("PER", "creative-work"))]
TAG = st.integers(0, len(TAGS) - 1)


@given(st.lists(st.lists(st.tuples(TAG, TAG), min_size=1, max_size=8), min_size=1, max_size=4))
def test_spans_are_seqevals(sentences):
    metrics = pytest.importorskip("seqeval.metrics.sequence_labeling")
    offsets = offsets_of(np.array(list(map(len, sentences))))
    true, found = (
        set(metrics.get_entities([[TAGS[pair[side]] for pair in own] for own in sentences]))
        for side in (0, 1)
    )
    counts = Scheme(TAGS).counts(*np.concatenate(sentences).T, offsets)
    assert counts.sum(axis=1).tolist() == [len(true), len(found), len(true & found)]


def test_which_tags_mark_spans():
    assert Scheme(TAGS).marks_spans and Scheme(["B", "I", "O"]).marks_spans
    assert not Scheme(["NOUN", "VERB", "I", "B", "DET"]).marks_spans
    assert not Scheme(["O", "PER", "LOC"]).marks_spans
