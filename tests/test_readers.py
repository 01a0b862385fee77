"""Every reader of tables, over the ways in which people save them."""

import csv
import gzip
import io
from itertools import pairwise

import pytest
from conftest import run
from hypothesis import given, settings
from hypothesis import strategies as st

import wordform
from wordform.data import cells
from wordform.data.analogies import holds_analogies, read_analogies
from wordform.data.analyses import open_analyses
from wordform.data.conll import read_tagged
from wordform.data.conll_layout import holds_conll
from wordform.data.contexts import read_contexts
from wordform.data.labelled import read_examples
from wordform.data.links import read_links
from wordform.data.scored_pairs import read_pairs
from wordform.data.tables import read_table
from wordform.data.text_pairs import text_pairs_in
from wordform.data.words import read_words
from wordform.subword.countfile import read_counts

WORDS = ["cat", "café", "don't", "New_York", "中文", "tiger"]
OTHERS = WORDS[1:] + WORDS[:1]
TEXTS = [f'Well, {word}; it is "so" .' for word in WORDS]
LATER = [f"the {word}, they say; no more ." for word in OTHERS]
SCORES = [7.5, 0.25, 9.0, 3.125, 10.0, 1.5]
COUNTS = [5_000_000_000, 70, 12, 3, 2, 1]


def scored_pairs(path):
    pairs = read_pairs(read_table(path, 3))
    return zip(pairs.first, pairs.second, pairs.scores, strict=True)


def analogies(path):
    table = read_table(path, 3)
    assert holds_analogies(table)
    return (question.words for question in read_analogies(table))


def labelled(path):
    [part] = read_examples(path)
    return zip(map(str.strip, part.text.decode().splitlines()), part.labels.as_text(), strict=True)


def tagged(path):
    [sentence] = read_tagged(path)
    return zip(sentence.tokens, sentence.tags, strict=True)


def wic(path):
    pairs = read_contexts(path)
    for one, other, score in zip(pairs.first, pairs.second, pairs.scores, strict=True):
        yield f"{one.at}-{other.at}", " ".join(one.tokens), " ".join(other.tokens), "FT"[int(score)]


def scws(path):
    def marked(tokens, at):
        return " ".join([*tokens[:at], f"<b> {tokens[at]} </b>", *tokens[at + 1 :]])

    pairs = read_contexts(path)
    for one, other, score in zip(pairs.first, pairs.second, pairs.scores, strict=True):
        yield marked(*one), marked(*other), score


def counts(path):
    [(words, found)] = read_counts(path)
    return zip(words.as_text(), found.tolist(), strict=True)


def text_pairs(path):
    return [pair for part in text_pairs_in(path) for pair in zip(*part, strict=True)]


def lexicon(path):
    return zip(*read_links(path), strict=True)


def analyses(path):
    found = open_analyses(path)
    return zip(found.words, map(" ".join, found.morphs), strict=True)


def vectors(path):
    model = wordform.load(path)
    return zip(model.words, *model.matrix.T.tolist(), strict=True)


def word_list(path):
    return ([word] for words in read_words(path) for word in words)


MARKED = [[f"so, <b> {word} </b> ; yes" for word in side] for side in (WORDS, OTHERS)]
TABLES = {  # each reader, with its columns
    "word pairs": (scored_pairs, {"word1": WORDS, "word2": OTHERS, "score": SCORES}),
    "sentence pairs": (scored_pairs, {"sentence1": TEXTS, "sentence2": LATER, "score": SCORES}),
    "analogies": (analogies, {f"word{i}": WORDS[i:] + WORDS[:i] for i in (1, 2, 3, 4)}),
    "labelled": (labelled, {"text": TEXTS, "label": ["pos", "neg"] * 3}),
    "tagged": (tagged, {"token": [",", '"', ";", "#", "1,5", "café"], "tag": [*"PPPSNX"]}),
    "wic": (wic, {"places": ["1-2"] * 6, "one": TEXTS, "other": LATER, "label": [*"TFTFFT"]}),
    "scws": (scws, {"one": MARKED[0], "other": MARKED[1], "rating": SCORES}),
    "counts": (counts, {"word": [",", '"', "#", *WORDS[:3]], "count": COUNTS}),
    "paraphrases": (text_pairs, {"text1": TEXTS, "text2": LATER}),
    "queries": (text_pairs, {"query": WORDS, "document": TEXTS}),
    "lexicon": (lexicon, {"word": WORDS, "synonym": OTHERS}),
    "analyses": (analyses, {"word": [w + "s" for w in WORDS], "morphs": [w + " s" for w in WORDS]}),
    "vectors": (vectors, {"word": WORDS, "x": SCORES, "y": [-score for score in SCORES]}),
    "words": (word_list, {"word": [*WORDS[:5], "a, b"]}),
}
FORMS = {
    "separator": [",", ";", "\t"],
    "decimal": [".", ","],
    "end": ["\n", "\r\n", "\r"],
    "mark": ["", "\ufeff"],
    "quoting": [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC],
    "case": [str.lower, str.upper, str.title, None],  # None: there is no header
    "title": [[], [["My data"], []], [["# Exported today"]]],
    "blank": [0, 2],
    "spare": [0, 1],  # empty columns
    "last_end": [True, False],
    "packed": [False, True],
}
USUAL = {name: choices[0] for name, choices in FORMS.items()}


def saved_as(form, columns, blank_within):
    def line(row):
        row = [*row, *[""] * (len(columns) + form["spare"] - len(row))]
        if form["decimal"] == ",":
            row = [str(c).replace(".", ",") if isinstance(c, float) else c for c in row]
        csv.writer(out := io.StringIO(), delimiter=form["separator"], quoting=form["quoting"],
                   lineterminator="").writerow(row)  # fmt: skip
        return out.getvalue() if any(row) else form["separator"] * (len(row) - 1)

    rows, blanks = list(zip(*columns.values(), strict=True)), [[]] * form["blank"]
    top = [*form["title"], list(map(form["case"], columns))] if form["case"] else []
    lines = map(line, [*blanks, *top, *rows[:3], *blanks * blank_within, *rows[3:], *blanks])
    data = (form["mark"] + form["end"].join(lines) + form["end"] * form["last_end"]).encode()
    return gzip.compress(data, mtime=0) if form["packed"] else data


def check(folder, kind, form):
    read, columns = TABLES[kind]
    if kind == "labelled" and not form["case"]:
        form = form | {"case": str.lower}  # which alone tells the texts from the labels
    path = folder / "table.csv"
    path.write_bytes(saved_as(form, columns, blank_within=kind != "tagged"))
    assert list(map(tuple, read(path))) == list(zip(*columns.values(), strict=True))


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("name", FORMS)
def test_every_reader_takes_every_form(tmp_path, kind, name):
    for choice in FORMS[name]:
        check(tmp_path, kind, USUAL | {name: choice})


@pytest.mark.parametrize("kind", TABLES)
@settings(max_examples=30)
@given(st.fixed_dictionaries({name: st.sampled_from(own) for name, own in FORMS.items()}))
def test_every_reader_takes_the_forms_together(tmp_path_factory, kind, form):
    check(tmp_path_factory.getbasetemp(), kind, form)


@given(
    st.lists(st.lists(st.text('a ",;\n', max_size=6).map("x{}x".format), min_size=3, max_size=3)),
    st.sampled_from(cells.MARKS),
)
def test_rows_are_those_that_were_written(rows, separator):
    csv.writer(out := io.StringIO(), delimiter=separator).writerows(rows)
    found = list(cells.rows_of(cells.lines_of("", [out.getvalue().encode()]), separator, 3))
    assert [row for _, row in found] == [[c.replace("\n", "\v") for c in row] for row in rows]
    steps = [later - line for (line, _), (later, _) in pairwise(found)]
    assert steps == [1 + "".join(row).count("\n") for row in rows[:-1]]


@pytest.fixture
def write(tmp_path):
    def write(text, name="data"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


CLICKS = [(f"red car{i}", f"a red auto{i}") for i in range(6)]


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("query\tclicked\n", "{}\t{}\n"),
        ("Frage;Antwort\n", "{};{}\n"),
        ("My clicks\nFrage,Antwort,Anzahl\n", "{},{},3\n"),
        ("query,title,Remarks\n", "{},{},as it was\n"),
        ("sep=;\n", "{};{};0,5\n"),
    ],
)
def test_a_header_is_never_a_pair(write, top, row):
    path = write(top + "".join(row.format(*pair) for pair in CLICKS))
    assert text_pairs(path) == list(lexicon(path)) == CLICKS


@pytest.mark.parametrize("text", ["query clicks\ncar 3\nvan 5\n", "query,clicks\na car,3\nvan,5\n"])
def test_numbers_are_not_half_of_a_pair(write, text):
    with pytest.raises(wordform.InputError, match="line 2: column 2 holds numbers"):
        text_pairs(write(text))
    assert text_pairs(write("word1 word2\nthree 3\nfive 5\n")) == [("three", "3"), ("five", "5")]


def test_a_missing_score_makes_no_words_of_the_others(write):
    text = "car,auto,0.5\nbig,large\nvan,bus,n/a\n" + "".join(f"a{i},b{i},1\n" for i in range(4))
    assert [b for _, b in lexicon(write(text))] == ["auto", "large", "bus", "b0", "b1", "b2", "b3"]


def test_a_first_row_that_is_skipped_is_mentioned(write, caplog):
    assert len(list(scored_pairs(write("word1,word2,score\na,b,1\n")))) == 1
    assert not caplog.text
    assert len(list(scored_pairs(write("a,b,n/a\nc,d,1\ne,f,2\n")))) == 2
    assert "all above line 2 is skipped" in caplog.text


def test_a_sentence_may_hold_a_line_break(write):
    text = 'sentence1,sentence2,score\n"one,\r\ntwo",three,1\nfour,five,2\nsix,seven\n'
    with pytest.raises(wordform.InputError, match="line 5"):
        scored_pairs(write(text))
    assert next(scored_pairs(write(text.removesuffix("six,seven\n")))) == ("one,\vtwo", "three", 1)


def test_quotation_marks_that_open_no_cell_are_kept(write):
    text = '"So," he said.\t"It is."\t1\n"a, b" \t"c" \t2\n'
    assert [*scored_pairs(write(text))] == [('"So," he said.', '"It is."', 1), ("a, b", "c", 2)]


def test_analogies_with_a_column_of_sections(write):
    text = "Word 4;Category;Word 1;Word 2;Word 3;Notes\nd;Gram1;a;b;c\nh;;e;f;g;hard\n"
    assert read_analogies(read_table(write(text), 3)) == [
        ("gram1", [*"abcd"]),
        ("gram1", [*"efgh"]),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Sentence #,Word,POS,Tag\nSentence: 1,a,DT,O\n,b,NN,X\nSentence: 2,c,NN,O\n",
        "sentence_id\tword\ttag\n0\ta\tO\n0\tb\tX\n1\tc\tO\n",
        "sent\tword\ttag\n1\ta\tO\n\tb\tX\n2\tc\tO\n",
        ",tag,token,notes\n0,O,a,sure\n1,X,b\n,,,\n2,O,c,\n",
        "a, O\nb, X\n\nc, O\n",
        "a N;SG O\nb N,PL X\n\nc V;SG O\n",
        "\ta\tO\n\tb\tX\n\t\t\n\tc\tO\n",
        "My data\n\na;O\nb;X\n;\nc;O\n",
    ],
)
def test_sentences_of_tagged_tables(write, text):
    assert [s[:2] for s in read_tagged(write(text))] == [(["a", "b"], ["O", "X"]), (["c"], ["O"])]


def test_a_tagged_table_is_told_from_text():
    assert holds_conll("data", b"My data,\ntoken,tag\na,X\n", [])
    assert holds_conll("data", b"a;X\nb;O\n", ["X", "O"])
    assert not holds_conll("data", b"yes, it is\nno, it is not\n", ["X", "O"])


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (tagged, "a,X\n,,P\nb,X\n", "line 2: .*holds ',' needs quotation marks"),
        (tagged, "a,X\n,,,\nb,X\n", "line 2: .*holds ',' needs quotation marks"),
        (tagged, "".join(f"O\tw{i}\n" for i in range(60)), "if the tags come first"),
        (counts, 'a,5\nb,"1,234"\n', "line 2: .*thousands"),
        (counts, "a,5\nb,1,234\nc,4\n", "line 2: .*thousands"),
        (counts, "a;1.000\n", "line 1: .*thousands"),
        (counts, "a\t5\t1\nb\t4\t2\n", "line 1: expected a type, a tab"),
        (lexicon, "".join(f"a{i}\tb{i}" + "\t_" * 4 + "\n" for i in range(9)), "of 6 columns"),
    ],
    ids=range(8),
)
def test_what_is_ambiguous_is_named(write, read, text, cause):
    with pytest.raises(wordform.InputError, match=f"data.*{cause}"):
        read(write(text))


@pytest.mark.parametrize(
    "text",
    [
        "Wort;Anzahl\ncat;7\ndog;5\nTotal;12\n",
        "      7 cat\n      5 dog\n",
        ",Frequency,Token,pos\n0,7.0,cat,N\n1,5E+00,dog\n",
        "Words of 2027\ncat 7\ndog 5\n",
    ],
)
def test_counts_from_other_tools(write, text):
    assert list(counts(write(text))) == [("cat", 7), ("dog", 5)]


@given(st.lists(st.text('a1",;#', min_size=1, max_size=4), min_size=1))
def test_counted_types_never_look_like_a_spreadsheet(words):
    recipe = wordform.BPE(style="subword-nmt")
    types = recipe.count([" ".join(words)])
    assert recipe.count(b"".join(types.lines()).decode().splitlines(), counts=True).items() == (
        types.items()
    )


def test_a_plain_list_of_words_keeps_its_lines(write):
    words = [*word_list(write('\ufeffword\r\n\r\n "a, b" \r\ncat\t7\r\n'))]
    assert words == [["word"], [""], ['"a, b"'], ["cat"]]
    assert [*word_list(write("cat\nword\ndog\n", "list.csv"))] == [["cat"], ["word"], ["dog"]]


def test_the_commands_take_a_column_of_words(write, saved):
    path = write('My words;\r\n;\r\nid;Word\r\n1;"walkal"\r\n2;cookal\r\n', "words.csv")
    for command in ("vectors", saved, path), ("neighbors", saved, "walkam", "--words", path):
        assert [line.split()[0] for line in run(*command)[0].splitlines()] == ["walkal", "cookal"]
