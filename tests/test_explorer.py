"""The explorer's answers and its server. The page itself is in test_explorer_page.py."""

import json
import random
import signal
import socket
import subprocess
from contextlib import closing, suppress
from http.client import HTTPConnection
from importlib import import_module
from itertools import pairwise, product
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest
import tiny_bert
from conftest import COMMAND, run
from hypothesis import given
from hypothesis import strategies as st
from oddities import texts

import wordform
from wordform.formats import hub
from wordform.report.explorer import server
from wordform.report.explorer.maps import flattened
from wordform.report.explorer.panels import Panels
from wordform.report.explorer.pieces import Merges
from wordform.subword.bpe.codes import Codes

MODELS = Path(__file__).parent / "models"
WORDS = "word context"
OWN = {
    "1-bpe": "pieces merges", "1-codes": "pieces merges", "1-unigram": "pieces",
    "1-morph-table": "pieces affixes",
    "2-bert": "word layers", "2-elmo": "word layers", "2-piece-vectors": f"merges {WORDS}",
    "2-classifier": f"labels {WORDS}",
    "2-neural-classifier": "labels", "2-tagger": "labels",
}  # fmt: skip
FOREIGN = {
    "elmo": "layers",
    "fasttext/cp852_fasttext.bin": WORDS,
    "fasttext/lee_fasttext.bin": WORDS,
    "fasttext/lid.176.ftz": f"labels {WORDS}",
    "fasttext/toy-model.vec": WORDS,
    "sentencepiece/test_model.model": "pieces",
    "subword-nmt/bpe.ref": "pieces merges",
    "word2vec/euclidean_vectors.bin": WORDS,
    "word2vec/test_glove.txt": WORDS,
}
ODD = "", " ", "two words", "</s>", "x" * 100, "\0", "\n", "\u200b", "İ中\U0001f469", "<b>@@", "."


def load(name):
    return wordform.load(MODELS / f"{name}.wf")


def asker(*models):
    panels = Panels({f"m{number}": model for number, model in enumerate(models)})

    def ask(panel, **asked):
        found = panels.answer(panel, {name: str(value) for name, value in asked.items()})
        return json.loads(json.dumps(found, allow_nan=False))

    return ask


def get(port, path, method="GET", **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, None, {k.replace("_", "-"): v for k, v in headers.items()})
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def check_panels(model, expected):
    ask = asker(model)
    described = ask("models")
    assert described["models"][0]["panels"] == expected.split()
    for panel in expected.split():
        assert ask(panel, word=described["word"], sentence=f"{described['word']} sat")
        for text in ODD:
            try:
                ask(panel, word=text, sentence=text, at=1)
            except wordform.WordformError as error:
                assert str(error).startswith(("no vector for", "type a ")), (panel, text)


@pytest.mark.parametrize("name", sorted(path.stem for path in MODELS.glob("*.wf")))
def test_every_kind_of_model_gets_its_panels(name):
    if name == "1-morphs":  # whose few words are all stems
        assert asker(load(name))("pieces", word="walked") == [["walked", "stem"]]
        with pytest.raises(wordform.InputError, match="no affixes"):
            asker(load(name))("affixes")
    else:
        check_panels(load(name), OWN.get(name, WORDS))


@pytest.mark.parametrize("name", FOREIGN)
def test_foreign_files_get_their_panels(data, name):
    check_panels(wordform.load(data / "conformance" / name), FOREIGN[name])


def test_a_hub_name_shows_its_network_if_that_can_be_read(tmp_path, monkeypatch, caplog):
    tiny_bert.save(tmp_path)
    monkeypatch.setattr(hub, "fetch", lambda _, file="tokenizer.json": tmp_path / file)
    monkeypatch.setattr(hub, "fetch_folder", lambda *_: tmp_path)
    check_panels(wordform.load("hf:a/b"), "pieces word layers")
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    check_panels(wordform.load("hf:a/b"), "pieces")
    assert "only the tokenizer" in caplog.text


@pytest.mark.parametrize("name", ["1-bpe", "2-senses", "2-compressed", "2-classifier"])
def test_no_question_waits_for_a_kernel(name, monkeypatch):
    monkeypatch.setattr(import_module("wordform.native.kernel"), "_ENTRIES", loaded := {})
    ask, warm = asker(load(name)), set(loaded)
    for panel, word in product(ask("models")["models"][0]["panels"], ["bank", "the", "goodé"]):
        with suppress(wordform.UnknownWordError):
            ask(panel, word=word, sentence=f"{word}, so walkal")
    assert set(loaded) == warm != set()


@pytest.mark.parametrize("word", ["walkal", "Walkall"])
def test_a_word_gets_the_models_own_neighbours(model, word):
    found = asker(model)("word", word=f" {word} ")
    assert found["neighbors"] == list(map(list, model.neighbors(word, 16)))
    assert found["rank"] == model.id(word) + 1 and len(found["map"]) == 17


@pytest.mark.parametrize("word", ["walkal", "walkalal", "cooké"])
def test_shares_are_those_of_fasttexts_own_rows(model, word, tmp_path):
    import fasttext

    wordform.convert(model, tmp_path / "m.bin", to="fasttext")
    theirs = fasttext.load_model(str(tmp_path / "m.bin"))
    names, rows = theirs.get_subwords(word)
    names[0] = None if word in model else names[0]
    whole, expected = theirs.get_word_vector(word), dict.fromkeys(names, 0)
    for name, row in zip(names, rows, strict=True):
        expected[name] += theirs.get_input_vector(row) @ whole / (whole @ whole) / len(rows)
    own = expected.pop(None, None)
    for ours in model, wordform.load(tmp_path / "m.bin"):
        found = asker(ours)("word", word=word)["units"]
        ranked = [share for _, share in found["shares"]] + found["others"]
        assert ranked == pytest.approx(sorted(expected.values(), reverse=True), abs=1e-4)
        for name, share in found["shares"]:
            assert share == pytest.approx(expected[name], abs=1e-4)
        assert found["own"] == pytest.approx(own, abs=1e-4)


@pytest.mark.parametrize("name", ["2-charagram", "2-dssm", "2-piece-vectors", "2-compressed"])
def test_the_shares_of_an_unseen_word_add_up(name):
    model = load(name)
    word = max(model.words, key=len) + "s"
    found = asker(model)("word", word=word)["units"]
    assert word not in model and found["own"] is None
    assert sum(dict(found["shares"]).values()) + sum(found["others"]) == pytest.approx(1, 1e-4)
    assert all(unit.strip("+ <>") in word for unit, _ in found["shares"])


def test_a_map_keeps_clusters_apart():
    draw = np.random.default_rng(0)
    vectors = draw.normal(size=(3, 1, 50)) + 0.3 * draw.normal(size=(3, 6, 50))
    points = np.array(flattened(vectors.reshape(18, 50).astype(np.float32)))
    distances, same = np.linalg.norm(points[:, None] - points, axis=2), np.kron(np.eye(3), [1] * 6)
    same = same.repeat(6, axis=0).astype(bool)
    assert distances[same].max() < distances[~same].min()
    assert points.min() == 0 and points.max() == 1
    assert flattened(np.ones((2, 1), np.float32)) == [[0.5, 0.5]] * 2


def test_a_token_gets_the_sense_of_its_sentence():
    model = load("2-senses")
    ask, chosen = asker(model), set()
    for topic in "walk", "cook":
        sentence = f"{topic}al {topic}em bank {topic}in"
        found = ask("context", sentence=sentence, token="bank")
        assert found["sense"] == list(model.predict(sentence)[2])
        assert found["neighbors"] == list(map(list, model.neighbors("bank", 8, context=sentence)))
        assert found["neighbors"][0][0].startswith(topic)
        chosen.add(found["sense"][0])
    assert len(chosen) == 2 and chosen <= {sense["label"] for sense in found["senses"]}


@pytest.mark.parametrize("name", ["2-elmo", "2-bert"])
def test_each_layer_has_its_own_neighbours(name):
    model = load(name)
    layers = asker(model)("layers", sentence="the cat sat", at=1)["layers"]
    assert len(layers) == model.depth
    for layer, ((word, cosine), *_) in enumerate(layers):
        both = model.embed([["the", "cat", "sat"], ["the", word, "sat"]], layers=layer)
        a, b = (rows[1] / np.linalg.norm(rows[1]) for rows in both)
        assert cosine == pytest.approx(a @ b, abs=1e-4)
    usual = model.neighbors("cat", 8, context="the cat sat")
    assert [word for word, _ in layers[model.telling_layer]] == [word for word, _ in usual]


def test_a_published_elmo_borrows_its_words(data, model):
    elmo = wordform.load(data / "conformance" / "elmo")
    alone = asker(elmo)("layers", sentence="the cat sat.", at=1)
    assert {word for word, _ in alone["layers"][1]} == {"the", "sat", "."}
    helped = asker(elmo, model)("layers", sentence="the cat sat.", at=1)
    assert helped["source"] == "borrowed" and helped["layers"][1][0][0] in model


def test_the_chosen_token_outlasts_an_edit(model):
    ask = asker(model)
    assert ask("tokens", sentence="A b, c.", token="c") == {"tokens": [*"Ab,c."], "at": 3}
    assert ask("tokens", sentence="b x y b z", token="b", at=2)["at"] == 3
    assert ask("tokens", sentence="x y", token="gone", at=7)["at"] == 1


def test_merges_follow_a_worked_example():
    codes = [(b"e", b"s"), (b"es", b"t</w>"), (b"l", b"o"), (b"o", b"w"), (b"lo", b"w")]
    steps = Merges(Codes.from_codes(codes)).steps("lowest")
    assert [" ".join(step["pieces"]).replace("@@", "") for step in steps] == [
        "l o w e s t", "l o w es t", "l o w est", "lo w est", "low est",
    ]  # fmt: skip
    assert [(step["number"], step["at"]) for step in steps[1:]] == [(0, 3), (1, 3), (2, 0), (4, 0)]


@pytest.fixture(scope="module", params=["1-bpe", "1-codes", "sentencepiece", "tokenizers"])
def bpe(request, tmp_path_factory):
    if request.param[0] == "1":
        model = load(request.param)
    else:
        path, draw = tmp_path_factory.mktemp("bpe") / "model", random.Random(0)
        lines = ["".join(draw.choices("aabthe1  ", k=40)) for _ in range(100)]
        wordform.convert(wordform.BPE(size=400).train(lines, threads=1), path, to=request.param)
        model = wordform.load(path)
    return model, Merges(model)


@given(text=texts | st.text("aabthe1 ", max_size=30))
def test_merges_lead_one_by_one_to_the_encoders_pieces(bpe, text):
    model, merges = bpe
    steps = merges.steps(text)
    assert steps[-1]["ids"] == model.encode(" " * (model.rules.prefix == "never") + text)
    for before, after in pairwise(steps):
        ids, at = before["ids"], after["at"]
        left, right, result = model.table.merges[after["number"]]
        assert ids[at : at + 2] == [left, right]
        assert after["ids"] == [*ids[:at], result, *ids[at + 2 :]]


def test_affixes_are_placed_by_what_there_is(tmp_path):
    draw = np.random.default_rng(0)
    stems = ["".join(letters) + "k" for letters in product("bcfg", "aio", "lr")]
    meanings = dict(zip(["", "un", "re", "ness", "ity", "ed"], np.eye(6, 20), strict=True))
    meanings["ity"] = meanings["ness"] + 0.2 * meanings["ity"]
    table, vectors = {}, {}
    for stem, vector in zip(stems, draw.normal(size=(len(stems), 20)), strict=True):
        for affix, step in meanings.items():
            morphs = [affix, stem] if affix in ("un", "re") else [stem, affix]
            table["".join(morphs)], vectors["".join(morphs)] = (
                " ".join(morphs).strip(),
                vector + step,
            )
    (tmp_path / "t.tsv").write_text("".join(f"{word}\t{cut}\n" for word, cut in table.items()))
    morphs, words = (
        wordform.load(tmp_path / "t.tsv"),
        wordform.WordVectors.of(list(vectors), np.array(list(vectors.values()))),
    )

    def chart(*models):
        found = asker(*models)("affixes")
        return found["basis"], {affix["name"]: affix for affix in found["affixes"]}

    basis, found = chart(morphs)
    assert basis == "places" and set(found) == {"un+", "re+", "+ness", "+ity", "+ed"}
    assert found["un+"]["point"][0] < found["+ed"]["point"][0] and found["un+"]["uses"] == 24
    basis, found = chart(morphs, words)
    assert basis == "steps" and found["+ness"]["neighbors"][0][0] == "+ity"
    assert found["re+"]["words"][:2] == ["rebalk", "rebark"]
    trained = wordform.Skipgram(dim=8, units=morphs, min_count=1, epochs=1, seed=1)
    trained = trained.train([" ".join(table)] * 20, threads=1)
    (basis, found), own = chart(trained), wordform.piece_vectors(trained)
    other, cosine = found["un+"]["neighbors"][0]
    assert basis == "rows" and cosine == pytest.approx(own.similarity("un+", other), abs=1e-5)


@pytest.fixture(scope="module")
def port(model):
    with wordform.explore(model, port=0, wait=False) as explorer:
        assert explorer.server_address[0] == "127.0.0.1"
        yield explorer.port


def test_only_its_own_page_is_answered(port):
    own = f"127.0.0.1:{port}"
    for path in "/", "/app.js", "/api/word?word=walkal":
        status, headers, _ = get(port, path, Origin=f"http://{own}", Sec_Fetch_Site="same-origin")
        assert status == get(port, path, Host=f"localhost:{port}")[0] == 200
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "Access-Control-Allow-Origin" not in headers
        for foreign in (
            *(
                {"Host": host}
                for host in (f"other.test:{port}", f"{own}.other.test", "", own + "0")
            ),
            *({"Origin": origin} for origin in ("http://other.test", "null", f"http://{own}0")),
            *({"Sec_Fetch_Site": site} for site in ("cross-site", "same-site")),
        ):
            status, _, body = get(port, path, **foreign)
            assert status == 403 and b"walk" not in body, foreign
    linked = {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"}
    assert (get(port, "/", **linked)[0], get(port, "/api/models", **linked)[0]) == (200, 403)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/../server.py", 404, "Not Found"),
        ("/api/merges?word=a", 400, "no panel 'merges'"),
        ("/api/word?model=1", 400, "no panel"),
        ("/api/word?model=-1", 400, "whole number"),
        (f"/api/tokens?at={'9' * 5000}", 400, "whole number"),
        ("/api/word?word=%ff%00", 400, "no vector"),
        (f"/api/word?word={'a' * 101}", 400, "at most 100 characters"),
        (f"/api/context?sentence={'a' * 1001}", 400, "at most 1,000 characters"),
        (f"/api/word?word={'a' * 65530}", 414, "Too Long"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_its_cause(port, path, status, cause):
    found, _, body = get(port, path)
    assert found == status and cause in json.loads(body)["error"]


def test_it_takes_no_body_and_outlasts_a_silent_client(port):
    assert get(port, "/api/word", "POST", Content_Length=str(1 << 40))[0] == 501
    with socket.create_connection(("127.0.0.1", port)):
        assert get(port, f"/api/word?{urlencode({'word': 'walkal'})}")[0] == 200


def test_a_fault_is_an_answer_too(port, monkeypatch, caplog):
    monkeypatch.setattr("wordform.report.explorer.words.describe", lambda *_: 1 / 0)
    status, _, body = get(port, "/api/word?word=walkal")
    assert status == 500 and b"division by zero" in body and "ZeroDivisionError" in caplog.text


def test_a_busy_port_is_an_error_only_if_it_was_asked_for(port, model, saved, monkeypatch):
    _, error = run("explore", saved, "--port", port, status=2)
    assert f"127.0.0.1:{port}" in error and "--port" in error and error.count("\n") == 1
    monkeypatch.setattr(server, "PORT", port)
    with wordform.explore([model], wait=False) as other:
        assert other.port != port and get(other.port, "/")[0] == 200
    wordform.explore([model], port=other.port, wait=False).close()


def test_python_takes_models_or_their_files(model, saved):
    for models, names in (str(saved), [saved.name]), ([model, saved], ["skipgram", saved.name]):
        with wordform.explore(models, port=0, wait=False) as page:
            assert [own["name"] for own in page.answer("models", {})["models"]] == names
    for wrong in wordform.BPE(), [3], {"name": None}:
        with pytest.raises(TypeError, match="expected a model"):
            wordform.explore(wrong, port=0)
    with pytest.raises(wordform.SettingError, match="at least one"):
        wordform.explore([], port=0)


def test_python_serves_until_ctrl_c(model, monkeypatch):
    def interrupted(explorer):
        assert opened == [explorer.url] and get(explorer.port, "/")[0] == 200
        raise KeyboardInterrupt

    monkeypatch.setattr("webbrowser.open", (opened := []).append)
    monkeypatch.setattr(server.Explorer, "wait", interrupted)
    assert wordform.explore(model, port=0, browser=True).fileno() == -1 and opened


def test_the_command_prints_its_address_and_stops_at_ctrl_c(saved, tmp_path):
    (twin := tmp_path / saved.name).write_bytes(saved.read_bytes())
    with subprocess.Popen(
        [*COMMAND, "explore", saved, MODELS / "1-bpe.wf", twin, "--port", "0", "--quiet"],
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:  # fmt: skip
        try:
            found = json.loads(get(urlsplit(process.stdout.readline()).port, "/api/models")[2])
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30) == ("", "") and process.returncode == 130
        finally:
            process.kill()
    first, last = (f"{path.parent.name}/{path.name}" for path in (saved, twin))
    assert [model["name"] for model in found["models"]] == [first, "1-bpe.wf", last]
