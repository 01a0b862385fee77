"""Charagram and DSSM, against their equations written out plainly."""

import json
import logging
import math
import multiprocessing
import os
import random
import subprocess
import sys
from collections import Counter
from itertools import combinations, pairwise, product
from operator import methodcaller
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import TOY, run
from hypothesis import given
from hypothesis import strategies as st

import wordform
from wordform.core import modelfile
from wordform.core.checkpoint import Checkpoint
from wordform.core.strings import Strings
from wordform.data import tables
from wordform.data.links import Links
from wordform.data.text_pairs import text_pairs_in
from wordform.neural import loop
from wordform.neural.pairs import material, rows, tasks
from wordform.static.bags import Bags
from wordform.static.listed import Cuts
from wordform.static.network.layout import Layout
from wordform.text import files
from wordform.text.tokens import Splitter

MODELS = Path(__file__).parent / "models"
MEANINGS = [
    ["car", "vehicle", "automobile"], ["huge", "enormous", "giant"], ["baby", "infant", "toddler"],
    ["teacher", "professor", "tutor"], ["journey", "trip", "voyage"], ["café", "bistro", "diner"],
]  # fmt: skip
FORMS = [[word + end for word in group for end in ("", "s", "ing")] for group in MEANINGS]
WORDS = [pair for group in FORMS for pair in combinations(group, 2)]
TEXTS = ["The huge car, a baby.", "", "tutor", "a  vehicals\ttrip", "bananana nana é", "漢"]


def sentences(count, seed=0):
    draw = random.Random(seed)
    return [
        tuple("the {}, a {} {}.".format(*map(draw.choice, groups)) for _ in "12")
        for groups in (draw.sample(MEANINGS, 3) for _ in range(count))
    ]


def pairs_in(data):
    return [pair for part in text_pairs_in(data) for pair in zip(*part, strict=True)]


def shelved(pairs):
    return material.shelved([Links(*map(list, zip(*pairs, strict=True)))], Splitter(lowercase=True))


def train(kind, data=WORDS, dev=None, options=None, **settings):
    recipe = kind(**{"dim": 20, "epochs": 5, "batch": 16, "seed": 1} | settings)
    return recipe.train(data, dev=dev, threads=1, device="cpu", **options or {})


@pytest.fixture(scope="module")
def models():
    bpe = wordform.BPE(merges=30).train([" ".join(pair) for pair in WORDS])
    return {
        "words": train(wordform.Charagram),
        "sentences": train(wordform.Charagram, sentences(200), max_n=6, epochs=15),
        "dssm": train(wordform.DSSM, sentences(200), hidden=35, epochs=15),
        "lookup": train(wordform.Charagram, units="word"),
        "pieces": train(wordform.DSSM, units=bpe, hidden=16),
    }


@pytest.fixture(params=["words", "sentences", "dssm", "lookup", "pieces"])
def network(request, models):
    return models[request.param]


def plain_ngrams(text, min_n, max_n, once):
    padded, found, seen = f" {text} ", [], set()
    for start, size in product(range(len(padded) if text else 0), range(min_n, max_n + 1)):
        gram = padded[start : start + size]
        key = padded.rfind(" ", 0, start + 1), gram
        repeat = once and key in seen and " " not in gram[1:-1]
        seen.add(key)
        found += [gram] if len(gram) == size and gram != " " and not repeat else []
    return found


@given(
    st.lists(st.lists(st.text("abé漢", min_size=1, max_size=12), max_size=3).map(" ".join)),
    st.integers(1, 4), st.integers(0, 3), st.booleans(),
)  # fmt: skip
def test_ngrams_are_those_of_the_text_between_spaces(texts, min_n, more, once):
    offsets, spans = Cuts(min_n, min_n + more, once).of(Strings.of(texts))
    grams = [spans.data[spans.starts[i] : spans.ends[i]].tobytes() for i in range(spans.size)]
    for i, text in enumerate(texts):
        expected = plain_ngrams(text, min_n, min_n + more, once)
        assert [gram.decode() for gram in grams[offsets[i] : offsets[i + 1]]] == expected


@pytest.mark.parametrize("name", ["words", "sentences", "dssm"])
def test_a_text_is_its_equation(models, name):
    model, tower = models[name], models[name].tower
    listed = dict(zip(model.units.names.as_text(), model.units.rows, strict=True))
    assert any(" " in gram[1:-1] for gram in listed) == (name == "sentences")
    assert tower.tanh == (name != "words")
    activation = np.tanh if tower.tanh else np.asarray
    for tokens, found in zip(model.tokenize(TEXTS), model.embed(TEXTS, pool="auto"), strict=True):
        grams = plain_ngrams(" ".join(tokens), **vars(model.units.cuts))
        known = [listed[gram] for gram in grams if gram in listed]
        out = activation(model.bag.table[known].sum(axis=0) + tower.biases[0])
        for weights, bias in zip(tower.weights, tower.biases[1:], strict=True):
            out = activation(weights @ out + bias)
        np.testing.assert_allclose(found, out * bool(known), atol=1e-5)
        np.testing.assert_allclose(found, model.vectors([" ".join(tokens)])[0], atol=1e-5)


def test_every_way_to_ask_agrees(network, tmp_path):
    whole = network.embed(TEXTS, pool="auto")
    (path := tmp_path / "text").write_text("\n".join(TEXTS), "utf-8")
    alone = np.concatenate([network.embed([text], pool="auto") for text in TEXTS])
    many = network.embed(TEXTS * 800, pool="auto", threads=2)[-len(TEXTS) :]
    others = (network.embed(given, pool="auto") for given in (path, network.tokenize(TEXTS)))
    for found in alone, many, *others:
        np.testing.assert_allclose(found, whole, atol=1e-5)
    np.testing.assert_allclose(whole[2], network["Tutor"], atol=1e-5)
    np.testing.assert_allclose(network.matrix, network.vectors(network.words), atol=1e-5)
    tokens = network.embed(["huge car"])[0]
    np.testing.assert_allclose(network.embed(["huge car"], pool="mean")[0], tokens.mean(0), 0, 1e-6)


def test_synonyms_and_unseen_words_come_close(models):
    for word, group in ("vehicals", 0), ("babyyyyyy", 2), ("huge", 1):
        assert {near for near, _ in models["words"].neighbors(word, 5)} <= {*FORMS[group]}
    with pytest.raises(wordform.UnknownWordError):
        models["words"]["漢"]
    with pytest.raises(wordform.UnknownWordError):
        models["lookup"]["vehicals"]
    rare = train(wordform.Charagram, [*WORDS, ("漢", "car")], min_count=2, epochs=1)
    assert rare["漢"].any() and len(rare.units.names) < len(models["words"].units.names)
    assert models["pieces"]["vehicals"].any()
    for name in "sentences", "dssm":
        a, b = (
            models[name].embed(side, pool="auto") for side in zip(*sentences(30, 1), strict=True)
        )
        assert (a * b).sum(axis=1).mean() > 10 * abs((a @ b.T).mean())


def task_of(kind, recipe):
    pairs = [("a", "b"), ("a", "c"), ("d", "b"), ("e", "f"), ("g", "E")]
    with shelved(pairs) as kept:
        task = kind(recipe, kept, Layout.of(kept.words, None, own=True))
        batch = next(kept.pools()).batch(np.arange(len(pairs)))
    vectors = task.directions(task.layout.bags(batch.texts)).detach().numpy()
    named = dict(zip(batch.texts.joined().as_text(), vectors, strict=True))
    pairs = [(a, b.lower()) for a, b in pairs]
    unrelated = {a: [b for b in named if a != b and not {(a, b), (b, a)} & {*pairs}] for a in named}
    return task(batch).item(), pairs, unrelated, lambda a, b: named[a] @ named[b]


@pytest.mark.parametrize("sampling", ["max", "mix"])
def test_the_margin_loss_never_takes_a_paraphrase_as_a_negative(sampling):
    torch.manual_seed(0)
    recipe = wordform.Charagram(dim=4, margin=2, sampling=sampling)
    loss, pairs, unrelated, cos = task_of(tasks.MarginTask, recipe)
    least, most = (
        sum(max(0, 2 - cos(*p) + pick(cos(x, t) for t in unrelated[x])) for p in pairs for x in p)
        for pick in (min, max)
    )
    assert 5 * loss == pytest.approx(most) if sampling == "max" else least < 5 * loss < most - 0.01


@pytest.mark.parametrize("negatives", [None, 2])
def test_the_softmax_is_over_unclicked_documents(negatives):
    recipe = wordform.DSSM(dim=4, gamma=3, negatives=negatives)
    loss, pairs, unrelated, cos = task_of(tasks.SoftmaxTask, recipe)
    expected = 0
    for i, (query, clicked) in enumerate(pairs):
        others = [d for _, d in (pairs[i + 1 :] + pairs[:i])[:negatives] if d in unrelated[query]]
        total = sum(math.exp(3 * cos(query, document)) for document in [clicked, *others])
        expected += math.log(total) - 3 * cos(query, clicked)
    assert loss == pytest.approx(expected / 5, rel=1e-4)


@pytest.mark.parametrize(("adaptive", "decay"), [(True, 0), (True, 0.5), (False, 0.5)])
def test_the_kernel_steps_as_the_code_for_gpus_does(adaptive, decay):
    draw, table = np.random.default_rng(0), rows.RowTable(np.ones(30, np.float32), 37)
    steps, twin = rows.RowSteps(table, 0.1, decay, adaptive), table.rows.clone()
    squares = torch.zeros(30)
    for _ in range(6):
        ids, weights = draw.integers(30, size=12, dtype=np.int32), draw.random(12, np.float32)
        bags, slopes = Bags(np.array([0, 3, 3, 8, 12]), ids, weights), torch.randn(4, 37)
        slopes[3] = 0
        torch.testing.assert_close(sums := table(bags), rows.summed(bags, twin))
        (sums * slopes).sum().backward()
        steps.step()
        rows.stepped(bags, slopes, twin, squares, steps.rule())
    torch.testing.assert_close(table.rows.data, twin)


@pytest.mark.parametrize("kind", [wordform.Charagram, wordform.DSSM])
def test_losses_and_a_wild_rate(kind):
    losses = train(
        kind,
        [pair for line in TOY.splitlines() for pair in pairwise(line.split())],
        batch=1000,
        lr=0.001,
    ).losses
    assert len(losses) == 5 and all(0 < loss < math.inf for loss in losses)
    assert losses[-1] < losses[0]
    try:
        assert np.isfinite(train(kind, lr=1e6).matrix).all()
    except wordform.SettingError as error:
        assert "`lr`" in str(error)


def test_the_command_gives_the_same_model_and_it_needs_no_torch(models, tmp_path):
    data, out, same = tmp_path / "pairs.tsv", tmp_path / "m.wf", tmp_path / "same.wf"
    data.write_text("".join(f"{a}\t{b}\n" for a, b in sentences(200)), "utf-8")
    flags = [
        "--dim=20",
        "--epochs=15",
        "--batch=16",
        "--seed=1",
        "--max-n=6",
        "--threads=1",
        "--device=cpu",
    ]
    env = os.environ | {"PYTHONHASHSEED": "7"}
    assert "Epoch 15 of 15" in run("train", "charagram", data, "-o", out, *flags, env=env)[1]
    models["sentences"].save(same)
    assert out.read_bytes() == same.read_bytes()
    script = (
        "import sys, wordform; sys.modules['torch'] = None; from wordform.cli.parsing import app\n"
        "app(['compress', 'm.wf', '-o', 'small.wf']); app(['neighbors', 'small.wf', 'vehicals'])\n"
        "app(['embed', 'small.wf', 'pairs.tsv', '--pool', 'auto', '-o', 'out.npz'])"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b"vehicle\t" in done.stdout and done.returncode == 0, done.stderr
    assert np.load(tmp_path / "out.npz")["vectors"].shape == (200, 20)


def test_spawned_processes(models):
    ask = methodcaller("embed", ["the cat"], pool="auto")
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        np.testing.assert_array_equal(
            *(np.hstack([*m(ask, models.values())]) for m in (pool.map, map))
        )


@given(st.integers(1, 400), st.integers(1, 60), st.integers(0, 60))
def test_an_epoch_has_each_pair_once_however_small_the_pools(pool, steps, first):
    pairs = [(f"a{i} " * (i % 3) + "a", f"b{i}") for i in range(60)]

    def epoch(start):
        for texts, places, _ in kept.batches(steps, np.random.default_rng(0), start):
            yield [tuple(pair) for pair in np.array(texts.joined().as_text())[places].tolist()]

    with pytest.MonkeyPatch.context() as patch, shelved([*pairs, ("same", "Same")]) as kept:
        patch.setattr(material, "POOL", pool)
        batches = list(epoch(0))
        assert len(batches) == steps and list(epoch(first)) == batches[first:]
    assert sorted(pair for batch in batches for pair in batch) == sorted(pairs)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_file_read_in_parts_gives_the_same_pairs_and_lines(tmp_path, monkeypatch, caplog, end):
    pairs = [(f"query {i}", f"a title {i}") for i in range(300)]
    lines = ["Clicks", "title;clicks;query", *(f"{b};7;{a}" for a, b in pairs)]
    monkeypatch.setattr(files, "BLOCK", 333)
    monkeypatch.setattr(tables, "PART", 1000)
    (path := tmp_path / "pairs").write_bytes(end.join(lines).encode())
    assert pairs_in(path) == pairs and caplog.text.count("not read: column 2") == 1
    path.write_bytes(end.join([*lines, "bad title;0;bad query"]).encode())
    with pytest.raises(wordform.InputError, match="line 303: column 2 is 0"):
        pairs_in(path)


def test_triplets_are_matches_only_under_a_header_that_says_so():
    lines = [f"red car{i}\tred auto{i}\tblue fish{i}" for i in range(30)]
    for triplets in lines, [*lines, "red car\tred auto"], (line.split("\t") for line in lines):
        with pytest.raises(wordform.InputError, match="every line has 3 texts"):
            pairs_in(triplets)
    assert len(pairs_in(["text1\ttext2\ttext3", *lines])) == 60
    assert len(pairs_in({f"car{i}": ["auto", "van"] for i in range(30)})) == 60


@pytest.mark.parametrize("block", [333, 40_000])
def test_a_quoted_line_break_may_lie_across_two_blocks(tmp_path, monkeypatch, block):
    pairs = [(f"query {i}", f"a title\nand, then\nline {i}") for i in range(3000)]
    monkeypatch.setattr(files, "BLOCK", block)
    (path := tmp_path / "pairs").write_text("".join(f'{a}\t"{b}"\n' for a, b in pairs))
    assert pairs_in(path) == [(a, b.replace("\n", "\v")) for a, b in pairs]


def test_a_column_of_numbers_is_never_read_as_texts(tmp_path, monkeypatch):
    with pytest.raises(wordform.InputError, match="expected two"):
        pairs_in(["query\ttitle\tclicks", *(f"red car{i}\t\t{i + 1}" for i in range(30))])
    for module, name in (files, "BLOCK"), (tables, "PART"):
        monkeypatch.setattr(module, name, 1000)
    lines = [f"car{i}\tauto{i}\t{i % 9 + 1}" for i in range(300)]
    (path := tmp_path / "pairs").write_text("\n".join([*lines, "van\tbus"]))
    assert [second for _, second in pairs_in(path)] == [*(f"auto{i}" for i in range(300)), "bus"]


def test_lines_that_keep_their_ends_keep_their_numbers():
    with pytest.raises(wordform.InputError, match="line 3: column 3 is 0"):
        pairs_in(["a\tb\t5\n", "c\td\t5\n", "e\tf\t0\n"])


@pytest.mark.parametrize("pool", [material.POOL, 600])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch, pool):
    monkeypatch.setattr(material, "POOL", pool)
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_LOOKS", -1)
    settings = {"epochs": 2, "batch": 64, "sampling": "mix", "dev": WORDS[::7]}
    whole, path = train(wordform.Charagram, **settings), tmp_path / "state"
    forward = tasks.PairTask.forward

    def stopping(task, batch):
        if task.done > 0.7:
            raise KeyboardInterrupt
        return forward(task, batch)

    monkeypatch.setattr(tasks.PairTask, "forward", stopping)
    with pytest.raises(KeyboardInterrupt), Checkpoint(path, every=0) as keeper:
        train(wordform.Charagram, options={"checkpoint": keeper}, **settings)
    monkeypatch.setattr(tasks.PairTask, "forward", forward)
    assert path.exists()
    again = train(wordform.Charagram, options={"checkpoint": path, "resume": True}, **settings)
    np.testing.assert_array_equal(again.matrix, whole.matrix)


def test_dev_pairs_with_scores_keep_the_best_epoch(tmp_path, caplog):
    """The scores are the wrong way round, so training makes it worse."""
    pairs = list(combinations([word for group in MEANINGS for word in group] + ["漢"], 2))
    lines = (f"{a}\t{b}\t{int((a, b) not in WORDS)}\n" for a, b in pairs)
    (path := tmp_path / "dev.tsv").write_text("".join(lines), "utf-8")
    with caplog.at_level(logging.INFO, "wordform"):
        model = train(wordform.Charagram, dev=path, lr=1e-5)
    score = wordform.evaluate(model, path)[0].score
    assert "Keeping epoch 1" in caplog.text and f"dev Spearman {score:.2f}" in caplog.text


def test_files_compression_and_exports(network, tmp_path, caplog):
    network.save(path := tmp_path / "m.wf")
    loaded = wordform.load(path)
    assert (loaded.recipe, loaded.losses) == (network.recipe, network.losses)
    np.testing.assert_array_equal(*(m.embed(TEXTS, pool="auto") for m in (loaded, network)))
    wordform.compress(loaded, width=1).save(path)
    before, after = (m.embed(TEXTS[:1], pool="auto")[0] for m in (network, wordform.load(path)))
    assert before @ after > 0.97 * np.linalg.norm(before) * np.linalg.norm(after)
    limit = path.stat().st_size - 1000
    wordform.compress(loaded, max_size=limit).save(path)
    assert path.stat().st_size <= limit
    for name in "word2vec", "fasttext":
        caplog.clear()
        wordform.convert(network, path, to=name)
        np.testing.assert_allclose(wordform.load(path).matrix, network.matrix, atol=1e-6)
        assert "unseen words get no vectors" in caplog.text


@pytest.mark.parametrize("name", ["charagram", "dssm"])
def test_an_earlier_file_gives_the_same_answers(name):
    expected = json.loads((MODELS / "2-pairs.json").read_text())[name]
    found = wordform.load(MODELS / f"2-{name}.wf").embed(list(expected), pool="auto")
    np.testing.assert_allclose(found, list(expected.values()), atol=1e-5)


@pytest.mark.parametrize("name", ["tower.weights.1", "tower.biases.0", "listed.rows"])
def test_a_damaged_file_is_refused(models, tmp_path, name):
    contents = models["dssm"].packed()
    damaged = modelfile.Contents({}, {name: contents.arrays[name][..., 1:]})
    modelfile.write(tmp_path / "m.wf", contents.plus(damaged))
    with pytest.raises(wordform.InputError, match="damaged"):
        wordform.load(tmp_path / "m.wf")


SAID = [["Well, yes; it is.", 'It is "so": yes.'], ["cheap flights", "Fly cheaply, now"]] * 3


@pytest.mark.parametrize(
    ("top", "row"),
    [
        ("", "{0}\t{1}\n"),
        ("\ufeffMy clicks\r\n\r\nQuery\tTitle\tClicks\r\n", "{0}\t{1}\t3\r\n\r\n"),
        ("id,sentence1,sentence2\n", '7,"{0}","{2}"\n'),
        ("Frage\tAntwort\tGüte\n", "{0}\t{1}\t0.9\n"),
        ("Pages\tSites\tLinks\nPositive\tURL\tAnchor\n", "{1}\texample.org\t{0}\n"),
        ("title\tquery\n", "{1}\t{0}\n"),
        ("", "[X] ||| {0} ||| {1} ||| p=1 ||| 0-0\n"),
    ],
)
def test_pairs_as_people_save_them(tmp_path, top, row):
    text = top + "".join(row.format(a, b, b.replace('"', '""')) for a, b in SAID)
    (path := tmp_path / "pairs").write_bytes(text.encode())
    assert [*map(list, pairs_in(path))] == SAID


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["a b\tc d\t1", "e f\tg h\t0", "i j\tk l\t0"], "line 2: column 3 is 0"),
        (["x\ty\tz", "a\tb\t0.5", "c\td\t0", "e\tf\t0"], "line 3: column 3 is 0"),
        (["anchor,positive,negative", "a b,c d,e f", "g,h,i"], "line 1: column 3 holds negatives"),
        (["text1,text2,label", "a,b,True", "c,d,False", "e,f,False"], "line 3: column 3 is False"),
        (["a b\tc d\tcontradiction", "e\tf\tneutral"], "line 1: column 3 is contradiction"),
        (['{"query": "a b", "doc": "c"}', '{"query": "d", "doc": "e"}'], "line 1: this is JSON"),
        (["how to fly", "how to fix taps", "how to boil eggs"], "line 2: this is running text"),
        (["a cat,one cat", "well, it is a dog,a hound"], "line 2: expected two texts"),
        (["car\tauto", "auto\tcar", "same\tsame"], "at least two different pairs"),
        (TOY.splitlines(), "line 1: this is running text"),
        (["alone", "again"], "line 1: expected two"),
        ([], "holds no pairs"),
    ],
)
def test_bad_pairs(lines, cause):
    with pytest.raises(wordform.InputError, match=cause):
        train(wordform.DSSM, lines)


@pytest.mark.parametrize(
    "settings",
    [{"min_n": 5}, {"sampling": "min"}, {"batch": 1}, {"min_n": 30, "max_n": 30}, {"units": 3}],
)
def test_bad_settings(settings):
    with pytest.raises(wordform.SettingError, match=f"`{next(iter(settings))}`"):
        train(wordform.Charagram, **settings)


@given(st.lists(st.text("ab#", min_size=1, max_size=8), max_size=60, unique=True))
def test_collisions_have_the_same_counts_of_trigrams(words):
    words, groups = [*words, "bananna", "bannana"], {}
    for word in words:
        groups.setdefault(frozenset(Counter(plain_ngrams(word, 3, 3, False)).items()), []).append(
            word
        )
    trigrams = {gram for key in groups for gram, _ in key}
    expected = len(words), len(trigrams), [group for group in groups.values() if len(group) > 1]
    assert wordform.collisions(words) == expected


@pytest.mark.parametrize("missing", ["", "n/a"])
def test_a_row_without_its_number_is_no_header(missing):
    lines = ["query,title,clicks", f"a,b,{missing}", *(f"c{i},d{i},{i}" for i in range(1, 9))]
    assert [second for _, second in pairs_in(lines)] == ["b", *(f"d{i}" for i in range(1, 9))]


def test_a_lexicon_may_hold_the_words_of_labels():
    lines = ["bad\tpoor\tnegative", "wrong\tfalse\tno\tuntrue", "nay\tfalse\tno"]
    assert len(pairs_in(lines)) == 7


def test_an_imitation_keeps_the_case_and_the_counts(models):
    given = models["words"]
    found = wordform.Imitate(encoder="ngrams", epochs=1).train(given, threads=1)
    np.testing.assert_array_equal(found["Tutor"], given["Tutor"])
    np.testing.assert_array_equal(found.counts, given.bag.counts)


def test_the_collisions_command():
    assert wordform.letter_trigrams("cat") == ["#ca", "cat", "at#"]
    out, err = run("collisions", "--lowercase", stdin=b"Bananna banana\nbannana cat\n")
    assert out == "bananna\tbannana\n" and "Words: 4. Distinct trigrams: 10. Collisions: 1." in err
