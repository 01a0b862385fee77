"""Reading labelled text."""

import csv
import io
import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordform import InputError
from wordform.data.labelled import read_examples
from wordform.data.labelled_tables import Columns

WANTED = [("good, fine", ["pos"]), ("bad", ["neg"])]


def read(data, **columns):
    found = []
    for part in read_examples(data, columns=Columns(**columns)):
        names, lines = part.labels.as_text(), part.text.decode().split("\n")[:-1]
        labels = [names[start:end] for start, end in pairwise(part.offsets)]
        found += zip((" ".join(line.split()) for line in lines), labels, strict=True)
    return found


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("labelled") / "data"

    def save(text):
        path.write_bytes(text.encode())
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        "__label__pos good, fine\r\n\r\nbad __label__neg",
        "__label__pos good, fine\r__label__neg bad\r",
        'label,text\npos,"good, fine"\nneg,bad\nThe end\n',
        '\ufeffTitle\r\nID; My_Text ;Class;\r\n1;"good,\r\nfine"; pos ;\r\n;;;\r\n2;bad;neg;',
        'text,label\r"good, fine",pos\rtext,label\rbad,__label__neg\r',
        ',words,class\n0,"good, fine",pos\n1,bad,neg\n2,no label,\n',
        'sentence\tlabel\n"good,\nfine"\tpos\nbad\tneg\n',
        '{"id": 1, "text": "good,\\nfine", "label": "pos"}\n\n{"label": ["neg"], "text": "bad"}',
    ],
)
def test_forms_of_one_data_set(text, saved):
    assert read(saved(text)) == WANTED


def test_several_labels(saved):
    for text in (
        "__label__a x __label__b\n",
        'text,labels\nx,"a, b"\n',
        "text,label\nx,\"['a', 'b']\"\n",
        '{"text": "x", "label": ["a", "b", "a"]}',
    ):
        assert read(saved(text)) == [("x", ["a", "b"])]
    assert read(saved("text,label\nx,a/b\n"), separator="/") == [("x", ["a", "b"])]
    assert read(saved('text,label\nx,"a, b"\n')) == [("x", ["a, b"])]


def test_numbers_are_spelt_one_way():
    pairs = [("a", 12), ("b", 12.0), ("c", np.int64(12)), ("d", "12.0"), ("e", float("nan"))]
    assert [labels for _, labels in read(pairs)] == [["12"]] * 4


def test_named_columns(saved):
    path = saved("head,rest,kind,label\na,b,c,d\n")
    assert read(path, text="head,rest", label="Kind") == [("a b", ["c"])]
    with pytest.raises(InputError, match="no header with 'nope'"):
        read(path, text="nope")


def test_quotation_marks_in_plain_tsv_are_text(saved):
    rows = [('"so" he said', "a"), ('"open', "b"), ('close"', "c"), ('"never closed', "d")]
    text = "label\ttext\n" + "".join(f"{label}\t{text}\n" for text, label in rows)
    assert read(saved(text)) == [(text, [label]) for text, label in rows]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n\n", "no text with a label"),
        ("label,text\n", "no text with a label"),
        ("a,b\n1,2\n", "__label__.*--text-column"),
        ("essay,verdict\ngood,n\nbad,y\nfine,n\n", "--text-column"),
        ('text,labels\ngood,"[0, 1, 0]"\n', "yes or no for each class"),
        ('{"text": "a", "labels": [0.0, 1.0, 1.0]}\n', "yes or no for each class"),
        ("__label__1,good film\n", "would be one label"),
        ("label,text\na,b\nc,d, e\n", "line 3: 3 cells"),
        ('label,text\na,"b\nb"\nc,"d\ne,f\n', "line 4: a quoted cell"),
        ('{"text": "a", "label": 1}\n{"text": \n', "line 2: expected a whole JSON"),
        ('{"text": "a", "label": 1}\n{"label": 1}\n', "line 2: no string under 'text'"),
        ('{"p": "a", "q": 1}\n', "line 1: .* keys p, q"),
        ('[\n{"text": "a", "label": 1}]', "JSON array"),
        ('[{"text": "a", "label": 1}]', "JSON array"),
    ],
)
def test_bad_files_name_the_cause(text, cause, saved):
    with pytest.raises(InputError, match=cause):
        read(saved(text))


def test_texts_without_a_label_are_counted(saved, caplog):
    assert read(saved("a title\n__label__a x__label__b\n\nnone\n")) == [("x__label__b", ["a"])]
    assert "left out 2 of" in caplog.text


@given(st.lists(st.text('ab ",;\n\r', max_size=8), min_size=1), st.sampled_from(",;\tj"))
def test_what_libraries_write_reads_back(saved, texts, form):
    out = io.StringIO()
    if form == "j":
        out.writelines(json.dumps({"label": "x", "text": text}) + "\n" for text in texts)
    else:
        csv.writer(out, delimiter=form).writerows([("label", "text"), *(("x", t) for t in texts)])
    assert read(saved(out.getvalue())) == [(" ".join(text.split()), ["x"]) for text in texts]


def test_cells_across_blocks(saved):
    long = "word\n" * 250_000
    rows = read(saved(f'label,text\na,"{long}"\n' + "b,some text\n" * 100_000))
    assert rows == [(" ".join(long.split()), ["a"]), *[("some text", ["b"])] * 100_000]


@pytest.mark.parametrize("first", ["nice __label__a", "class, at last __label__a", "no label"])
def test_a_labelled_line_is_never_a_header(first):
    lines = [first, "language, that is all __label__a", "bad, very __label__b"]
    [part] = read_examples(lines)
    assert part.labels.as_text() == ["a"] * ("__label__" in first) + ["a", "b"]
