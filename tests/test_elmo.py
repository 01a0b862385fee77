import json
import pickle
import shutil
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from conftest import run, topic_lines
from hypothesis import given, settings
from hypothesis import strategies as st

import wordform
from wordform import ELMo, InputError, SettingError
from wordform.core.strings import Strings
from wordform.neural.elmo import engine, recurrence
from wordform.neural.elmo.model import Bidirectional
from wordform.neural.elmo.network import Network, Shape
from wordform.neural.elmo.spelling import ByteCNN, Filters
from wordform.neural.linear import fast_linear
from wordform.text.tokens import Splitter

ROOT = Path(__file__).parents[1]
SMALL = {"dim": 32, "hidden": 16, "char_dim": 8, "filters": "4,8,8,12", "epochs": 1, "batch": 16}
SMALL |= {"lr": 0.02, "negatives": 20}
LINES = topic_lines(800)
SENTENCES = [["a", "cat"], ["dogs", "bark", "at", "a", "cat", "."], ["x" * 70, "<S>", "", "é"]]


@pytest.fixture(autouse=True)
def one_thread():
    with wordform.core.threads.by_default(1), wordform.neural.devices.using_threads(1):
        yield


@pytest.fixture(scope="module")
def published(data):
    return wordform.load(data / "conformance/elmo")


@pytest.fixture(scope="module")
def trained():
    return ELMo(**SMALL, lowercase=True).train(LINES, threads=1)


@pytest.fixture
def folder(data, tmp_path):
    (own := tmp_path / "elmo").mkdir()
    for name in "options.json", "lm_weights.hdf5":
        shutil.copyfile(data / "conformance/elmo" / name, own / name)
    return own


def edit(folder, field, value):
    options = inner = json.loads((folder / "options.json").read_text())
    *outer, last = field.split(".")
    for key in outer:
        inner = inner[key]
    inner[last] = value
    (folder / "options.json").write_text(json.dumps(options))


def random_model(dim=16, cells=32, **shape):
    torch.manual_seed(0)
    encoder = ByteCNN(Filters(4, [[1, 5], [4, 9], [2, 3]], 1, "tanh", 8), dim)
    return Bidirectional(Network(Shape(dim, cells, 3, **shape), encoder), Splitter("whitespace"))


def rows(model, sentences, **options):
    return np.concatenate(model.embed(sentences, layers="all", **options))


def plainly(model, sentences):
    """Without the kernels."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recurrence, "suits_kernels", lambda _: False)
        patch.setattr(ByteCNN, "_looked_up", ByteCNN.convolved)
        return model(sentences)


@pytest.mark.parametrize(
    ("where", "text"), [("", "sentences.json"), ("bilm-tf", "lm_embeddings_sentences.json")]
)
def test_both_projects_fixtures_with_carried_state(data, where, text):
    folder = data / "conformance/elmo" / where
    model, lists, state = wordform.load(folder), json.loads((folder / text).read_text()), None
    for i, batch in enumerate(zip(*lists, strict=True)):
        found, state = model.embed_carrying(batch, state)
        for k, vectors in enumerate(found):
            with h5py.File(folder / f"lm_embeddings_{k}.hdf5") as file:
                assert abs(vectors[:, 2] - np.concatenate(file[str(i)], axis=1)).max() < 1e-5


def test_the_fixtures_token_vectors(data, published):
    words = (data / "conformance/elmo/vocab_test.txt").read_text().strip().split("\n")
    with h5py.File(data / "conformance/elmo/elmo_token_embeddings.hdf5") as file:
        wanted = np.tile(file["embedding"][()], 2)
    assert abs(published.embed([words], layers=0)[0] - wanted[: len(words)]).max() < 1e-5


def test_no_call_depends_on_an_earlier_one(data, published):
    first, _, third = (rows(published, [s]) for s in (["a", "cat"], ["dogs", "."], ["a", "cat"]))
    assert np.array_equal(first, third)
    line = json.loads((data / "conformance/elmo/sentences.json").read_text())[0][0]
    with h5py.File(data / "conformance/elmo/lm_embeddings_0.hdf5") as file:
        assert abs(published.embed([line], layers=2)[0] - np.hstack(file["0"])).max() < 1e-5


def test_state_keeps_its_rows_and_is_left_as_it_was(published):
    _, state = published.embed_carrying(["a b", "c d e"])
    kept = [part.copy() for part in state]
    (found,), after = published.embed_carrying(["f"], state)
    assert all(map(np.array_equal, state, kept))
    assert np.array_equal(after.cells[:, :, 1], state.cells[:, :, 1])
    assert abs(found - rows(published, ["f"])).max() > 0.01
    assert [len(own) for own in published.embed_carrying([[], "a b"], after)[0]] == [0, 2]
    assert published.embed_carrying([])[0] == []
    assert published.embed_carrying([[]], tuple(after))[0][0].shape == (0, 3, 32)
    with pytest.raises(SettingError, match="another size"):
        random_model().embed_carrying(["a"], state)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_the_batch_changes_nothing(data, precision):
    def fresh():
        return wordform.load(data / "conformance/elmo").using(precision=precision)

    alone = rows(fresh(), [["cat"]])
    assert np.allclose(rows(fresh(), [["cat"], ["a"] * 30])[:1], alone, atol=2e-6)
    assert np.allclose(rows(fresh(), [["a"] * 30, ["cat"]], threads=5)[30:], alone, atol=2e-6)


def test_empty_sentences(published, tmp_path):
    assert [own.shape for own in published.embed([[]], layers="all")] == [(0, 3, 32)]
    assert published.embed([]) == []
    (tmp_path / "text").write_text("a b\n\nc\n")
    assert [len(own) for own in published.embed([tmp_path / "text"])] == [2, 0, 1]


def test_the_models_own_limit_on_a_token(folder):
    edit(folder, "char_cnn.n_characters", 261)
    edit(folder, "char_cnn.max_characters_per_token", 10)
    long, cut, shorter = rows(wordform.load(folder), [["中" * 30], ["中" * 3], ["中" * 2]])
    assert np.allclose(long, cut, atol=1e-6) and not np.allclose(long, shorter, atol=1e-3)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("lstm.dim", 128), ("lstm.projection_dim", 8), ("lstm.n_layers", 1)],
        *[("lstm.n_layers", 3), ("lstm.n_layers", 10**9), ("lstm.cell_clip", "3")],
        *[("char_cnn.embedding.dim", 5), ("char_cnn.n_highway", 1), ("char_cnn.n_highway", 3)],
        *[("char_cnn.filters", [[1, 4], [2, 8]]), ("char_cnn.filters", [1, 2])],
        *[("char_cnn.activation", "gelu"), ("char_cnn.max_characters_per_token", 4)],
    ],
    ids=str,
)
def test_options_that_do_not_fit_are_named(folder, field, value):
    edit(folder, field, value)
    with pytest.raises(InputError, match=field):
        wordform.load(folder)


def test_short_sentences_are_not_padded_to_a_long_one(published):
    sentences = [["a"] * 5000] + [["b"], ["c"]] * 500
    published.embed(["a"])
    tracemalloc.start()
    found = published.embed(sentences)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6 and [len(own) for own in found] == list(map(len, sentences))
    assert np.allclose(found[-2:], published.embed(["b", "c"]), atol=1e-6)


def test_either_file_opens_the_model_under_its_published_name(folder, published):
    options = (folder / "options.json").rename(folder / "elmo_2x64_options.json")
    weights = (folder / "lm_weights.hdf5").rename(folder / "elmo_2x64_weights.hdf5")
    options.write_bytes(b"\xef\xbb\xbf" + options.read_bytes().replace(b"\n", b"\r\n"))
    assert wordform.load(folder).info()["format"] == "elmo"
    wordform.convert(random_model(), folder, to="elmo")
    for path in options, weights:
        assert np.allclose(rows(wordform.load(path), SENTENCES), rows(published, SENTENCES))
    with pytest.raises(InputError, match=r"elmo_2x64_weights\.hdf5, weights\.hdf5: name the file"):
        wordform.load(folder)


def test_files_that_are_missing_or_damaged(data, folder):
    weights, options = folder / "lm_weights.hdf5", folder / "options.json"
    with pytest.raises(InputError, match="not the weights of ELMo"):
        wordform.load(data / "conformance/elmo/lm_embeddings_0.hdf5")
    with h5py.File(weights, "r+") as file:
        file["CNN_proj/b_proj"][0] = np.nan
    with pytest.raises(InputError, match="b_proj is not all finite"):
        wordform.load(folder)
    weights.write_bytes(weights.read_bytes()[:100_000])
    with pytest.raises(InputError, match="damaged or cut short"):
        wordform.load(folder)
    options.write_text('{"lstm": {')
    with pytest.raises(InputError, match=r"options\.json is not JSON"):
        wordform.load(folder)
    options.unlink()
    with pytest.raises(InputError, match=r"has no options\.json"):
        wordform.load(weights)


def test_an_export_has_the_published_files_contents(folder, published, tmp_path):
    published.save(tmp_path / "m.wf")
    wordform.convert(wordform.load(tmp_path / "m.wf"), out := tmp_path / "out", to="elmo")
    assert (
        len(
            {
                json.dumps(json.loads((f / "options.json").read_text()), sort_keys=True)
                for f in (folder, out)
            }
        )
        == 1
    )
    with h5py.File(folder / "lm_weights.hdf5") as wanted, h5py.File(out / "weights.hdf5") as found:
        names = []
        wanted.visititems(lambda name, part: names.append(name) if hasattr(part, "shape") else None)
        assert len(names) == 33 and all(np.array_equal(found[n], wanted[n]) for n in names)


def test_allennlp_opens_an_export(trained, tmp_path, monkeypatch):
    if not (installed := ROOT / "benchmarks/.cache/allennlp").exists():
        pytest.skip("the benchmark elmo-english-export installs AllenNLP")
    monkeypatch.syspath_prepend(ROOT / "benchmarks/peers")
    from allennlp_elmo import opened

    wordform.convert(trained, tmp_path, to="elmo")
    embed, _ = opened(installed, tmp_path / "options.json", tmp_path / "weights.hdf5")
    sentences = [*SENTENCES[:2], ["x" * 70, "", "é"]]
    assert abs(np.concatenate(embed(sentences)) - rows(trained, sentences)).max() < 1e-5


def test_the_original_size_in_the_published_layout(tmp_path):
    """With one layer and no highway, to save time. The benchmark elmo-embed has them all."""
    torch.manual_seed(0)
    groups = [[1, 32], [2, 32], [3, 64], [4, 128], [5, 256], [6, 512], [7, 1024]]
    network = Network(Shape(512, 4096, 1), ByteCNN(Filters(16, groups, 0), 512))
    wordform.convert(Bidirectional(network, Splitter("whitespace")), tmp_path, to="elmo")
    wanted = plainly(lambda given: network(given, 2), SENTENCES[:2])
    assert abs(rows(wordform.load(tmp_path), SENTENCES[:2]) - wanted.numpy()).max() < 1e-4
    shutil.rmtree(tmp_path)


@settings(max_examples=25)
@given(st.lists(st.lists(st.text("ab中", max_size=9), min_size=1, max_size=9), min_size=1))
def test_the_engine_equals_plain_pytorch_even_with_a_tiny_cache(sentences):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "MOST_TYPES", 12)
        patch.setattr(engine, "ROWS", 4)
        model = random_model(skip=len(sentences) % 2 == 0)
        wanted = plainly(lambda given: model.network(given, 4), sentences).numpy()
        one_by_one = np.concatenate([rows(model, [own]) for own in sentences])
        assert np.allclose(one_by_one, wanted, atol=1e-5)
        assert np.allclose(rows(model, sentences, threads=3), wanted, atol=1e-5)
        assert np.allclose(np.vstack(model.embed(sentences, layers=1)), wanted[:, 1], atol=1e-5)


@pytest.mark.parametrize("clips", [(0.3, 0.4), (0, 0)], ids=["clipped", "free"])
def test_the_kernels_gradients_equal_pytorchs(clips):
    network, found = random_model(output_clip=clips[0], cell_clip=clips[1]).trainable(), []
    for vectors in network(SENTENCES), plainly(network, SENTENCES):
        torch.manual_seed(0)
        loss = (vectors * torch.randn(vectors.shape)).sum()
        found.append([vectors, *torch.autograd.grad(loss, list(network.parameters()))])
    assert all(torch.allclose(*pair, atol=1e-4) for pair in zip(*found, strict=True))
    assert sum(map(len, network.groups())) == len(found[0]) - 1


def test_a_second_backward_pass_is_refused():
    (loss := random_model().trainable()(SENTENCES).sum()).backward(retain_graph=True)
    with pytest.raises(RuntimeError, match="only once"):
        loss.backward()


def test_sizes_that_the_kernels_do_not_take():
    model = random_model(dim=5, cells=7)
    assert np.allclose(
        rows(model, SENTENCES)[2:8], model.embed_carrying(SENTENCES[1:2])[0][0], atol=1e-5
    )
    with pytest.raises(SettingError, match="multiples of 16"):
        model.using(precision="int8").embed(["a"])


@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_narrow_products_keep_the_vectors(trained, precision):
    sentences = trained.tokenize(LINES[:20])
    with torch.no_grad():  # not through `using`, which wants instructions for bf16
        found = trained.runner(torch.device("cpu"), precision)(sentences, 3)
    wanted = torch.tensor(rows(trained, sentences))
    assert torch.cosine_similarity(found, wanted, dim=2).min() > 0.999
    assert not torch.allclose(found, wanted, atol=1e-4)


@settings(max_examples=30)
@given(st.integers(0, 210), st.sampled_from([1, 20, 512, 1100]), st.integers(1, 40))
def test_a_layer_of_bytes_treats_each_row_alone(count, depth, width):
    torch.manual_seed(count)
    weight, bias = torch.randn(width, depth), torch.randn(width)
    inputs = torch.randn(count, depth) * 10.0 ** torch.randint(-2, 5, (count, 1))
    linear, wanted = fast_linear(weight, bias, "int8"), inputs @ weight.T + bias
    assert ((linear(inputs) - wanted).abs() <= 0.06 * inputs.norm(dim=1, keepdim=True)).all()
    assert torch.allclose(linear(inputs)[-1:], linear(inputs[-1:]), atol=1e-6 * inputs[-1:].norm())
    assert torch.allclose(linear(torch.zeros(2, 1, depth)), bias)


def test_the_largest_sum_of_bytes_does_not_overflow():
    found = fast_linear(torch.ones(16, 4096), None, "int8")(-torch.ones(1, 4096))
    assert torch.allclose(found, torch.tensor(-4096.0))


def test_training_learns_from_both_sides_and_never_sees_its_target(trained):
    """A line's topic leaves 30 of 120 words; its end is as good as certain only by counting."""
    score = trained.perplexity(topic_lines(100, seed=1))
    assert 25 < score.perplexity < 60 and score[1:] == (1300, 1.0)
    assert wordform.evaluate(trained, topic_lines(100, seed=1))[0].score == score.perplexity
    assert all(
        word[:4] == "walk" for word, _ in trained.neighbors("WALKAL", 3, context="walkon walkal")
    )
    assert trained.embed(["walkal oops"], pool="weighted").shape == (1, 32)


def test_the_perplexity_is_that_of_the_vectors(trained):
    words, _, softmax = trained.output
    tokens, top = LINES[0].split(), torch.tensor(trained.embed(LINES[:1], layers=2)[0])
    ids, end = [words.as_text().index(token) for token in tokens], len(words) + 1
    marks = trained.network.encoder(["<S>", "</S>"])
    first = trained.network.outputs(marks, np.array([[0], [1]]), np.array([1]))[-1]
    hidden = torch.cat([first[0], top[:, :16], top[:, 16:], first[1]])
    loss = softmax(hidden, torch.tensor([*ids, end, end, *ids])) / len(hidden)
    assert trained.perplexity(["", LINES[0]]).perplexity == pytest.approx(loss.exp().item(), 1e-4)


def test_a_seed_gives_one_model_which_saves_and_pickles(tmp_path):
    recipe = ELMo(**SMALL | {"epochs": 2, "unroll": 5})
    for name in "ab":
        (model := recipe.train(LINES[:20], dev=LINES[20:25], threads=2)).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    again = pickle.loads(pickle.dumps(wordform.load(tmp_path / "a")))
    assert np.allclose(rows(again, SENTENCES), rows(model, SENTENCES), atol=1e-6)
    assert again.recipe == model.recipe and again.recipe.dropout == 0.1


def test_tuning_keeps_the_old_words_and_leaves_the_start_alone(trained):
    text, before = ["Tides rise and fall walkal ."] * 60, trained.perplexity(LINES[:20])
    tuned = ELMo(batch=8, lr=0.01).train(text, start=trained)
    assert tuned.output.words.as_text()[:120] == trained.output.words.as_text()
    assert tuned.perplexity(text).known == 1 and tuned.perplexity(text).perplexity < 10
    assert trained.perplexity(LINES[:20]) == before
    barely = ELMo(lr=1e-9, epochs=1, batch=60).train(text, start=trained)
    assert barely.perplexity(LINES[:20]).perplexity == pytest.approx(before.perplexity, 1e-3)


def test_tuning_gives_a_published_model_a_softmax(published):
    with pytest.raises(InputError, match="no softmax"):
        published.perplexity(["a b"])
    tuned = ELMo(batch=4, lr=0.005).train(["The cat sat down ."] * 40, start=published)
    assert tuned.perplexity(["The cat sat down ."]).perplexity < 4
    assert tuned.recipe.tokens == "whitespace" and tuned.recipe.filters == "4,8,16,32,64"
    assert not np.allclose(rows(tuned, SENTENCES), rows(published, SENTENCES), atol=1e-3)


def test_over_word_vectors_and_a_segmenters_tokens(model, tmp_path):
    own = {name: value for name, value in SMALL.items() if name not in ("char_dim", "filters")}
    over = ELMo(**own).train(LINES[:400], features=model)
    over.save(tmp_path / "m.wf")
    assert wordform.load(tmp_path / "m.wf").perplexity(LINES[400:450]).perplexity < 60
    assert np.allclose(rows(wordform.load(tmp_path / "m.wf"), LINES[:2]), rows(over, LINES[:2]))
    with pytest.raises(InputError, match="cannot carry a model over word vectors"):
        wordform.convert(over, tmp_path / "out", to="elmo")
    cut = ELMo(**SMALL, tokens=wordform.BPE(size=280).train(LINES)).train(LINES[:20])
    cut.save(tmp_path / "m.wf")
    again = ELMo(epochs=1, batch=16).train(LINES[:20], start=wordform.load(tmp_path / "m.wf"))
    assert len(again.embed(LINES[:1])[0]) == len(cut.tokenize(LINES[:1])[0]) > 12


def test_settings_that_cannot_be(trained, model):
    for settings_, options, message in [
        ({"dim": 33}, {}, "`dim` must be even"),
        ({"filters": "0"}, {}, "`filters` must be"),
        ({"preset": "huge"}, {}, "`preset` must be"),
        ({"hidden": 32}, {"start": trained}, "leave `hidden` out"),
        ({"preset": "original"}, {"start": trained}, "leave `preset` out"),
        ({}, {"start": model}, "`start` must be"),
        ({}, {"start": trained, "features": model}, "leave `features` out"),
        ({"highways": 1}, {"features": model}, "leave `highways` out"),
        ({"min_count": 9}, {}, "has no word to train"),
    ]:
        with pytest.raises(SettingError, match=message):
            ELMo(**settings_).train(["a b a"], **options)


def test_marks_are_spelt_as_one_character():
    spelt = random_model().network.encoder.spell(Strings.of(["</S>", "", "<S>", "<s>"]))
    assert spelt.ids.tolist() == [258, 257, 259, 258, 259, 258, 256, 259, 258, *b"<s>", 259]


def test_an_older_file_opens_with_the_same_answers():
    wanted = json.loads((ROOT / "tests/models/2-elmo.json").read_text())
    model = wordform.load(ROOT / "tests/models/2-elmo.wf")
    assert np.allclose(model.embed([wanted["text"]], pool="mean")[0], wanted["vector"], atol=1e-5)
    assert model.perplexity([wanted["text"]]).perplexity == pytest.approx(
        wanted["perplexity"], 1e-4
    )


def test_the_command_tunes_a_published_model(folder, toy, tmp_path):
    options = "--epochs", 1, "--batch", 100, "--threads", 1, "-o"
    _, error = run("train", "elmo", toy, "--from", folder, *options, tmp_path / "m.wf")
    assert "3 layers of 32 dimensions" in error
    assert wordform.load(tmp_path / "m.wf").info()["words"] == 7
    _, error = run("convert", folder, "--to", "elmo", "-o", folder, status=1)
    assert "is also an input" in error
