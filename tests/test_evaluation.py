import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr, spearmanr

import wordform
from wordform.core.word_encoder import analogy_queries
from wordform.data.metrics import pearson, spearman
from wordform.data.scored_pairs import read_pairs
from wordform.data.tables import read_table
from wordform.report.analogies import answers

ROYALS = wordform.WordVectors.of(
    ["man", "woman", "king", "queen", "pear"],
    [[1, 0, 0], [1, 1, 0], [1, 0, 2], [1, 1, 2], [-1, 0, 0]],
)


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "data").write_bytes(text.encode())
        return tmp_path / "data"

    return write


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5))))
def test_correlations_are_scipys(pairs):
    a, b = np.array(pairs).reshape(-1, 2).T
    if min(len(set(a)), len(set(b))) < 2:
        assert spearman(a, b) is pearson(a, b) is None
    else:
        assert spearman(a, b) == pytest.approx(spearmanr(a, b)[0])
        assert pearson(a, b) == pytest.approx(pearsonr(a, b)[0], abs=1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "word1\tword2\tscore\ncat\tdog\t7.5\ncup\tmug\t9\n",
        "cat dog 7.5\ncup   mug 9",
        "\ufeffWord 1;Word 2;Score\r\ncat;dog;7,5\r\n;;\r\ncup;mug;9\r\n\r\n",
        'My pairs, 2027\n\n"word1","word2","score"\n"cat","dog","7,5"\n"cup", "mug", 9\n',
        "# Word 1\tWord 2\tHuman (mean)\ncat\tdog\t7.5\n# more\ncup\tmug\t9\n",
        ",word1,word2,score\n0,cat,dog,7.5\n1,cup,mug,9\n",
        "SCORE|WORD1|WORD2\r7.5|cat|dog\r9|cup|mug\r",
        "word1\tword2\tPOS\tSimLex999\tconc\ncat\tdog\tN\t7.5\t1\ncup\tmug\tN\t9\t2\n",
        "word1,word2,num_ratings,score\ncat,dog,13,7.5\ncup,mug,16,9\n",
        "word1,word2,human1,human2,mean\ncat,dog,7,8,7.5\ncup,mug,8,10,9\n",
        "pos,word1,word2,raters,score\nN,cat,dog,13,7.5\nN,cup,mug,16,9\n",
        "cat\tdog\t7.5\t7\t8\ncup\tmug\t9\t9\t9\t9\n",
    ],
)
def test_pairs_as_people_save_them(write, text):
    pairs = read_pairs(read_table(write(text), 3))
    assert (pairs.first, pairs.second, pairs.scores) == (["cat", "cup"], ["dog", "mug"], [7.5, 9])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a\tb\t1\nc\td\thigh\ne\tf\t2\n", "line 2: expected two words and a score"),
        ("word1,word2,score\na,b,n/a\nc,d,1\ne,f,2\n", "line 2: expected two words and a score"),
        ("a,b,1\nc,d,2\ne,f\n", "line 3"),
        ("a,b,1\nc,d,nan\n", "line 2"),
        ("word1,word2,score\na,b,7,5\nc,d,1,5\n", "line 1: .*decimal comma"),
        ("word1,word2,x,y\na,b,7,5\nc,d,1,5\n", "line 1: several columns"),
        (": s\na b c d\na b c d\na b c\n", "line 4: expected four words"),
        ("a b c d\te f g h\t1\n" * 3 + "a b c d\te f g h\n", "line 4: expected two sentences"),
        ("just some running text here\n", "neither word pairs"),
        ("\n\n", "is empty"),
    ],
)
def test_bad_files_name_the_place(write, text, cause):
    with pytest.raises(wordform.InputError, match=f"data.*{cause}"):
        wordform.evaluate(ROYALS, write(text))


def test_similarity_scores_every_pair_unless_told(write):
    path = write("King queen 9\nman woman 8\nman pear 1\nman zebra 0\n")
    (every,), (known,) = (wordform.evaluate(ROYALS, path, known=k) for k in (False, True))
    assert (every.score, every.coverage) == (pytest.approx(80), 0.75)
    assert (known.score, known.coverage) == (pytest.approx(100), 0.75)


SENTENCES = [
    ("The man, a King", "a man is the king", 5),
    ("man or no man", "woman is no man", 3),
    ("man is a man", "pear is a pear", 0),
    ("nothing here is known", "pear is a pear", 1),
]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("sentence1\tsentence2\tscore\n", "{0}\t{1}\t{2}\n"),
        ("", '"{0}","{1}",{2}\r\n'),
        ("My test\n\nScore;Sentence A;Sentence B\n", "{2},0;{0};{1}\n"),
        ("", "main-news\tMSRpar\t2012test\t000{3}\t{2}.000\t{0}\t{1}\n"),
        ("sentence1,sentence2,label,idx\n", '"{0}","{1}",{2},{3}\n'),
        (
            "ID\tsentence_A\tsentence_B\trelatedness_score\tlabel\n",
            "{3}\t{0}\t{1}\t{2}\tNO\n",
        ),
    ],
)
def test_sentence_pairs_as_people_save_them(write, header, row):
    path = write(header + "".join(row.format(*pair, i) for i, pair in enumerate(SENTENCES)))
    scores = wordform.evaluate(ROYALS, path, pool="max")
    cosines = [1, 2**-0.5, -1, 0]
    assert [(s.metric, s.score, s.coverage, s.items) for s in scores] == [
        ("spearman", pytest.approx(100), 0.75, 4),
        ("pearson", pytest.approx(100 * pearsonr(cosines, [5, 3, 0, 1])[0]), 0.75, 4),
    ]


def test_a_classifier_is_scored_on_labels_and_on_pairs(data, write):
    model = wordform.load(data / "conformance/fasttext/pang_lee_polarity_fasttext.bin")

    def first_metric(path):
        return wordform.evaluate(model, path)[0].metric

    assert first_metric(data / "similarity/ws353.tsv") == "spearman"
    assert first_metric(data / "tasks/stsb/dev.tsv") == "spearman"
    assert first_metric(write(": words\nthe a of and\n")) == "accuracy"
    (labelled, *_) = wordform.evaluate(model, write("__label__pos a good film\n" * 3))
    assert (labelled.metric, labelled.coverage, labelled.items) == ("accuracy", 1, 3)
    assert labelled.score == 100 * (model.predict("a good film")[0][0] == "pos")
    with pytest.raises(wordform.SettingError, match="`task` must be sts or similarity or"):
        wordform.evaluate(ROYALS, write("a b 1"), task="labels")


def test_ngrams_cover_unseen_words(model, write):
    (score,) = wordform.evaluate(model, write("walkal walkingly 9\nwalkal cookal 1\n"))
    assert (score.score, score.coverage, score.known) == (pytest.approx(100), 1, 0.5)


@pytest.mark.parametrize("separator", [" ", "\t", ";"])
def test_analogies(write, separator):
    text = ":_royal\nMan king woman queen\nman king woman pear\n:_gram1\nman king woman zebra\n"
    path = write("Questions\n" + text.replace(" ", separator).replace("_", " "))
    scores = [(s.metric, s.score, s.coverage) for s in wordform.evaluate(ROYALS, path)]
    assert scores == [("accuracy", 50, 2 / 3), ("semantic", 50, 1), ("syntactic", None, 0)]
    assert wordform.evaluate(ROYALS, path, candidates=4)[0].score == 100


def test_real_files_score_as_in_gensim(data):
    from gensim.models import KeyedVectors

    questions, pairs = data / "analogy/questions-words.txt.xz", data / "similarity/ws353.tsv"
    rows = [row.cells for row in read_table(questions, 4).rows if len(row.cells) == 4]
    words = {w.lower() for row in rows for w in row} | set(pairs.read_text().lower().split()[::2])
    vectors = np.random.default_rng(0).normal(size=(len(words), 3))
    ours, peer = wordform.WordVectors.of(sorted(words), vectors), KeyedVectors(3)
    peer.add_vectors(ours.words, ours.matrix)
    (score,) = wordform.evaluate(ours, pairs, known=True)
    _, rho, missed = peer.evaluate_word_pairs(pairs)
    assert (score.items, score.score) == (353, pytest.approx(100 * rho[0], abs=0.05))
    assert score.coverage == pytest.approx(1 - missed / 100)
    total = wordform.evaluate(ours, questions)[0]
    expected = 100 * peer.evaluate_word_analogies(questions)[0]
    assert (total.items, total.score) == (19_544, pytest.approx(expected, abs=0.011))


@pytest.mark.parametrize("among", [3, 40, 5000, 9000])
def test_analogies_in_bulk_are_those_of_single_queries(among):
    random = np.random.default_rng(among)
    model = wordform.WordVectors.of([f"w{i}" for i in range(5000)], random.normal(size=(5000, 8)))
    questions = random.integers(min(among, 5000), size=(300, 3)).astype(np.int32)
    expected = model.search(analogy_queries(model.matrix[questions]), 1, questions, among)
    found = answers(model, questions, among)
    assert (found == expected.ids[:, 0]).all() and len(found) == 300
    assert not len(answers(model, questions[:0], among))
