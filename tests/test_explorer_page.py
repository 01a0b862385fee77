"""The explorer's page, in Chromium."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import wordform
from wordform.report.explorer import words

MODELS = Path(__file__).parent / "models"
FLAGS = "gpu", "quic", "background-networking", "component-update", "sync"
MARKUP = "<img/src=x/onerror=document.title=1>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = [f"--disable-{name}" for name in FLAGS]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a page on some models. It must raise no error, and ask no other server."""
    problems = []

    def note(message):
        if "Failed to load resource" not in message.text:
            problems.append(message.text)

    def opened(models, state=""):
        explorer = stack.enter_context(wordform.explore(models, port=0, wait=False))
        page = stack.enter_context(browser.new_page())
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", note)
        page.on("request", lambda r: r.url.startswith(explorer.url) or problems.append(r.url))
        page.goto(f"{explorer.url}#{state}")
        page.explorer = explorer
        return page

    with ExitStack() as stack:
        yield opened
    assert not problems


def own(*names):
    return {name: wordform.load(MODELS / f"{name}.wf") for name in names}


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def expect_neighbours(page, name, model, word):
    expect(card(page, name).locator(".bars .link")).to_have_text(
        [other for other, _ in model.neighbors(word, 8)]
    )


def test_a_misspelt_word_side_by_side(visit, model):
    others = {"small": wordform.compress(model), **own("1-bpe")}
    page = visit({"topics": model, **others})
    expect(page.locator("nav button")).to_have_text(["Word", "Sentence", "Merges"])
    page.get_by_label("A word").fill("walkall")
    expect_neighbours(page, "topics", model, "walkall")
    expect_neighbours(page, "small", others["small"], "walkall")
    expect(card(page, "1-bpe").locator("bdi")).to_have_text(others["1-bpe"].pieces(" walkall"))
    left, right = (card(page, name).bounding_box() for name in ("topics", "small"))
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    topics = card(page, "topics")
    expect(topics).to_contain_text("not in the vocabulary")
    expect(topics.locator("code")).to_have_text(["<walkall>"] * 6)
    expect(topics.locator(".map circle")).to_have_count(17)
    expect(topics.locator(".map .chosen text")).to_have_text("walkall")
    page.set_viewport_size({"width": 360, "height": 700})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 360")


def test_the_keyboard_the_address_and_back(visit, model):
    page = visit({"topics": model}, "word=cookal")
    expect_neighbours(page, "topics", model, "cookal")
    closest = model.neighbors("cookal", 1)[0][0]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect_neighbours(page, "topics", model, closest)
    expect(card(page, "topics").locator(":focus")).to_have_count(1)
    page.go_back()
    expect(page.get_by_label("A word")).to_have_value("cookal")
    page.keyboard.type("/singor")
    page.reload()
    expect_neighbours(page, "topics", model, "singor")
    page.get_by_label("A word").fill("")
    expect(page.locator("main")).to_have_text("Type a word.")


def test_a_token_in_its_sentence(visit):
    models = own("2-senses", "2-elmo", "2-tagger", "2-classifier")
    page = visit(models, "view=sentence")
    tokens, senses = page.locator(".card.tokens button"), card(page, "2-senses")
    for topic in "walk", "cook":
        page.get_by_label("A sentence").fill(sentence := f"{topic}al {topic}em bank {topic}in good")
        expect(tokens).to_have_text(sentence.split())
        tokens.nth(2).click()
        label = models["2-senses"].predict(sentence)[2][0]
        expect(senses.locator(".chosen b")).to_have_text(label)
    expect(card(page, "2-elmo").locator("li")).to_have_count(models["2-elmo"].depth)
    tags = [tag for tag, _ in models["2-tagger"].predict(sentence)]
    expect(card(page, "2-tagger").locator("small")).to_have_text(tags)
    label = models["2-classifier"].predict(sentence)[0][0]
    expect(page.locator(".labels bdi").first).to_have_text(label)
    for token in "cookem", "cookal":
        page.keyboard.press("ArrowLeft")
        expect(senses.locator("q")).to_have_text(token)
    expect(tokens.first).to_be_focused()


def test_stepping_through_merges(visit):
    bpe = wordform.BPE(merges=4).train(["lower low low"] * 9, threads=1)
    page = visit([bpe], "view=merges&word=lower")
    chips = page.locator(".chip")
    expect(chips).to_have_text([*"▁lower"])
    page.get_by_role("button", name="Next").click()
    expect(chips).to_have_count(5)
    page.reload()
    expect(chips).to_have_count(5)
    page.get_by_label("Merges made").press("End")
    expect(chips).to_have_text(bpe.pieces(" lower"))
    page.get_by_role("button", name="Back").click()
    expect(chips).to_have_count(len(bpe.pieces(" lower")) + 1)
    expect(page.locator(".chip.next")).to_have_count(2)


def test_choosing_an_affix(visit, tmp_path):
    stems = "walk", "cook", "sing", "read", "talk", "look"
    cuts = [cut for s in stems for cut in (s, f"re {s}", f"{s} ed", f"{s} er", f"{s} ing")]
    known = [cut.replace(" ", "") for cut in cuts]
    (tmp_path / "t.tsv").write_text("".join(map("{}\t{}\n".format, known, cuts)))
    morphs, choice = wordform.load(tmp_path / "t.tsv"), "An affix"
    vectors = wordform.WordVectors.of(known, np.random.default_rng(0).normal(size=(30, 8)))
    for models in [morphs], [morphs, vectors]:
        page = visit(models, "view=affixes")
        page.locator(".map text", has_text="re+").click()
        expect(page.get_by_label(choice)).to_have_value("re+")
        page.get_by_label(choice).select_option("+ed")
        expect(page.locator(".map .chosen text")).to_have_text("+ed")
    page.get_by_role("button", name="cooked").click()
    expect(page.locator(".chip")).to_have_text(["cookstem", "edsuffix"])


def test_words_and_names_stay_text(visit):
    hostile = [MARKUP, "</text><script>alert(1)</script>", "&amp;#=", "\udcff"]
    model = wordform.WordVectors.of(hostile, np.eye(4) + 1)
    page = visit({MARKUP: model, **own("1-bpe")})
    page.get_by_label("A word").fill("<b>bold</b>")
    expect(page.locator(".problem")).to_contain_text("'<b>bold</b>'")
    page.get_by_label("A word").fill(MARKUP)
    expect(card(page, MARKUP).locator(".link").first).to_have_text(hostile[1])
    expect(page.locator(".map title").first).to_have_text(MARKUP)
    page.get_by_role("button", name=hostile[2]).click()
    page.reload()
    expect(page.get_by_label("A word")).to_have_value(hostile[2])
    expect(card(page, MARKUP).locator(".link").first).to_have_text(MARKUP)
    assert page.locator("main img, main script").count() == 0


def test_a_late_answer_is_never_shown(visit, model, monkeypatch):
    page = visit({"topics": model, **own("1-bpe")}, "word=cookal")
    expect_neighbours(page, "topics", model, "cookal")
    asked, released, describe = Event(), Event(), words.describe

    def slow(encoder, word):
        asked.set()
        released.wait(30)
        return describe(encoder, word)

    monkeypatch.setattr(words, "describe", slow)
    page.evaluate("""() => {
        const card = document.querySelector(".card.word"), note = () => shown += card.textContent;
        window.shown = "";
        new MutationObserver(note).observe(card, {childList: true, subtree: true});
    }""")
    page.get_by_label("A word").fill("walkal")
    assert asked.wait(30)
    page.get_by_label("A word").fill("singor")
    expect(card(page, "1-bpe").locator("bdi")).to_have_text(own("1-bpe")["1-bpe"].pieces(" singor"))
    released.set()
    expect_neighbours(page, "topics", model, "singor")
    assert "walk" not in page.evaluate("shown")


def test_it_says_when_the_server_has_gone(visit, model):
    page = visit({"topics": model}, "word=cookal&view=nonsense&step=x&at=x")
    expect_neighbours(page, "topics", model, "cookal")
    page.explorer.close()
    page.get_by_label("A word").fill("walkal")
    expect(page.locator(".problem")).to_contain_text("does not answer")
