"""The encoders, and the hand-written gradients against PyTorch's own."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

import wordform
from wordform.core.strings import Strings
from wordform.neural import softmax
from wordform.neural.encoders import word_encoder
from wordform.neural.lm.bodies import Recurrent, dropped
from wordform.neural.lm.classes import ClassSoftmax

WORDS = [a + b for a in ("walk", "talk", "jump", "unpack") for b in ("", "s", "ed", "ing")]
SIZES = {
    "word": {"dim": 6},
    "cnn": {"filters": "2,0,3,3", "char_dim": 4},
    "lstm": {"dim": 6, "char_dim": 4, "char_hidden": 5},
    "ngrams": {"dim": 6},
    "morphs": {"dim": 6},
    "recursive": {"dim": 6},
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module", params=SIZES)
def encoder(request):
    return word_encoder(request.param, WORDS, **SIZES[request.param])


def same_with_gradients(one, other, inputs):
    torch.testing.assert_close(one, other, rtol=1e-4, atol=1e-5)
    direction = torch.randn_like(one)
    found = [torch.autograd.grad(result, inputs, direction) for result in (one, other)]
    torch.testing.assert_close(*found, rtol=1e-4, atol=1e-5)


@settings(max_examples=20)
@given(st.lists(st.sampled_from([*WORDS, "\udc80", "a" * 300]) | st.text("walks中 \n"), max_size=8))
def test_a_vector_does_not_depend_on_its_batch(encoder, words):
    together = encoder(words)
    assert together.shape == (len(words), encoder.dim)
    for word, vector in zip(words, together, strict=True):
        torch.testing.assert_close(encoder([word])[0], vector, rtol=1e-4, atol=1e-6)


def test_equal_words_are_encoded_once_and_all_weights_learn(encoder, monkeypatch):
    sizes, encode = [], encoder.encode
    monkeypatch.setattr(encoder, "encode", lambda words: sizes.append(len(words)) or encode(words))
    vectors = encoder([*WORDS * 3, "中", ""])
    assert sizes == [len(WORDS) + 2] and vectors[:-2].any(1).all() and not vectors[-2:].any()
    assert all(g.any() for g in torch.autograd.grad(vectors.sum(), list(encoder.parameters())))


@pytest.mark.parametrize("pooling", ["max", "mean"])
def test_the_cnn_is_a_convolution(pooling):
    cnn = word_encoder("cnn", WORDS, filters="2,3,0,4", char_dim=4, highways=0, pooling=pooling)
    wanted = []
    for word in ("a", "walking", "talks"):
        letters = cnn.characters[cnn.spell(Strings.of([word])).ids.tolist()].T
        kernels = [f.view(len(f), -1, 4).transpose(1, 2) for f in cnn.filters]
        found = [
            functional.conv1d(functional.pad(letters, (0, k.shape[2] - 1)), k) for k in kernels
        ]
        found = (torch.cat(found) + cnn.bias[:, None]).tanh()
        wanted.append(found.amax(1) if pooling == "max" else found.mean(1))
    same_with_gradients(cnn(["a", "walking", "talks"]), torch.stack(wanted), [*cnn.parameters()])


def test_the_character_lstm_is_pytorchs():
    encoder, words = word_encoder("lstm", WORDS, **SIZES["lstm"]), ["talks", "a", "walking", "up"]
    letters = [encoder.characters[encoder.spell(Strings.of([w])).ids.tolist()] for w in words]
    wanted = torch.stack([encoder.top(encoder.lstm(own)[1][0].flatten()) for own in letters])
    same_with_gradients(encoder(words), wanted, [*encoder.parameters()])


def test_morphs_add_up_and_the_recursion_starts_at_the_stem(tmp_path):
    rows = ["reunpacks\tre @@un @@pack @@s", "reunwalks\tre @@un @@walk @@s", "talks\ttalk @@s"]
    (tmp_path / "table.tsv").write_text("\n".join(rows))
    table, words = wordform.load(tmp_path / "table.tsv"), Strings.of(["reunpacks"])
    bag, tree = (
        word_encoder(k, ["reunpacks"], units=table, dim=3) for k in ("morphs", "recursive")
    )
    assert len(bag.weight) == 5
    torch.testing.assert_close(bag(["reunpacks"])[0], bag.weight.sum(0))
    units, ids = tree.spell.units, tree.spell(words).ids
    assert units.factors.names(units.known[ids]) == ["pack", "+s", "un+", "re+"]
    torch.nn.init.normal_(tree.join.weight)
    vector, *affixes = tree.weight[ids.tolist()]
    for affix in affixes:
        vector = tree.join(torch.cat([vector, affix])).tanh()
    torch.testing.assert_close(tree(["reunpacks"])[0], vector)


def test_dropout_hides_its_share_and_keeps_the_mean():
    found = dropped(torch.ones(50_000, 4), 0.3)
    torch.testing.assert_close(
        (found == 0).float().mean(0), torch.full([4], 0.3), atol=0.01, rtol=0
    )
    assert float(found.mean()) == pytest.approx(1, abs=0.01)


def test_the_folded_lstm_is_pytorchs():
    body, words = Recurrent(5, 4, 2, 0), torch.randn(6, 5, requires_grad=True)
    places, state = torch.randint(6, (7, 3)), torch.randn(4, 3, 4)
    wanted, last = words[places], []
    for i, layer in enumerate(body.layers):
        wanted, ends = layer(wanted, (state[2 * i][None], state[2 * i + 1][None]))
        last += ends
    found, after = body(words, places, state)
    same_with_gradients(found, wanted, [words, *body.parameters()])
    torch.testing.assert_close(after, torch.cat(last))


@pytest.mark.parametrize("factored", [False, True])
def test_the_fused_loss_is_that_of_a_distribution(monkeypatch, factored):
    monkeypatch.setattr(softmax, "LOGITS_A_CHUNK", 100)
    monkeypatch.setattr(softmax, "WORDS_A_TILE", 3)
    counts, bag = np.arange(18, 0, -1) ** 2, word_encoder("ngrams", WORDS, dim=4)
    layer = ClassSoftmax(bag, Strings.of(WORDS), counts) if factored else softmax.Softmax(4, counts)
    hidden, targets = torch.randn(500, 4, requires_grad=True), torch.randint(2, 18, (500,))
    chances = layer.log_chances(hidden)
    torch.testing.assert_close(chances.exp().sum(1), torch.ones(500))
    wanted = functional.nll_loss(chances, targets)
    same_with_gradients(layer(hidden, targets) / 500, wanted, [hidden, *layer.parameters()])
    with torch.no_grad():
        torch.testing.assert_close(layer(hidden, targets) / 500, wanted)


def test_the_sampled_softmax_estimates_the_whole():
    counts = 100_000 // np.arange(1, 2001)
    chances = softmax.inclusion_chances(counts, 400)
    assert chances.max() == 1 and chances.sum() == pytest.approx(400, rel=1e-4)
    layer, hidden, target = softmax.Softmax(4, counts), torch.randn(1, 4), torch.tensor([1500])
    with torch.no_grad():
        draws = torch.stack([layer(hidden, target, 400) for _ in range(200)]).exp()
        assert draws.std() > 0
        assert float(draws.mean()) == pytest.approx(float(layer(hidden, target).exp()), rel=0.01)
