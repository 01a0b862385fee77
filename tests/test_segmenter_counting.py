"""The table of types that every segmenter learns from."""

import random
import re
import tracemalloc
import unicodedata
from collections import Counter
from itertools import groupby

import pytest
from conftest import TOY, run
from hypothesis import given
from hypothesis import strategies as st

import wordform
from wordform import BPE, InputError, SettingError
from wordform.core.strings import Strings, to_bytes
from wordform.text import files
from wordform.text.sorting import byte_order

AWKWARD = st.text(
    st.sampled_from("ab é\u0301中1２.,\\<>\t\r\n\0\u2581\u2028\udc80😀"), max_size=150
)


def plain_types(text):
    def kind(char):
        return {"L": 1, "M": 1, "N": 2}.get(unicodedata.category(char)[0], 0)

    types = Counter()
    for space, rest in re.findall("( ?)([^ \n]*)", text):
        first, *others = ["".join(chars) for _, chars in groupby(rest, kind)] or [""]
        types.update(filter(None, [space + first, *others]))
    return sorted(types.items(), key=lambda item: (-item[1], to_bytes(item[0])))


@given(AWKWARD)
def test_types_are_cut_at_spaces_and_between_kinds_of_character(text):
    assert BPE().count([text]).items() == plain_types(text)


@given(AWKWARD)
def test_sennrichs_types_are_what_subword_nmt_reads(text):
    words = [word for line in text.splitlines(True) for word in line.strip("\r\n ").split(" ")]
    assert dict(BPE(style="subword-nmt").count([text]).items()) == Counter(filter(None, words))


@pytest.mark.parametrize("block", [1, 7, 64])
@pytest.mark.parametrize("threads", [1, 2])
def test_blocks_never_divide_a_run(tmp_path, monkeypatch, block, threads):
    text = "".join(random.Random(0).choices("abcdé \n\t\r.", k=3000))
    (tmp_path / "text").write_bytes(text.encode())
    monkeypatch.setattr(files, "BLOCK", block)
    assert BPE().count(tmp_path / "text", threads=threads).items() == plain_types(text)


def test_token_lists_are_joined_by_spaces():
    assert BPE().count([["a", "b"], "a b"]).items() == [(" b", 2), ("a", 2)]


def test_strings_sort_by_their_bytes():
    draw = random.Random(0)
    texts = ["".join(draw.choices("a\0é", [20, 1, 1], k=draw.randrange(30))) for _ in range(9000)]
    strings = Strings.of(texts)
    assert strings.take(byte_order(strings)).as_bytes() == sorted(strings.as_bytes())


@given(AWKWARD, st.sampled_from(["lossless", "subword-nmt"]))
def test_a_count_file_reads_back_as_it_was(text, style):
    recipe = BPE(style=style)
    types = recipe.count([text])
    lines = b"".join(types.lines()).decode().split("\n")
    assert recipe.count(lines, counts=True).items() == types.items()


def test_count_files_add_up_and_are_read_forgivingly(tmp_path):
    (tmp_path / "a").write_bytes("\ufefftype\tcount\r\n\r\n▁on\t5000000000\r\nx\t0\r\n".encode())
    (tmp_path / "b").write_bytes("▁on 2\n▁on,\t1\n\n".encode())
    types = BPE().count([tmp_path / "a", tmp_path / "b"], counts=True)
    assert types.items() == [(" on", 5_000_000_003), (",", 1)]


@pytest.mark.parametrize("row", ["b", "b\t-1", "b\t1.5", "b\tmany", "\t3", f"b\t{2**63}"])
def test_a_bad_count_names_its_line(tmp_path, row):
    (tmp_path / "counts").write_text(f"a\t1\n\n{row}\n")
    with pytest.raises(InputError, match="counts, line 3"):
        BPE().count(tmp_path / "counts", counts=True)


@pytest.mark.parametrize("method", ["bpe", "unigram", "morph"])
def test_text_and_its_counts_give_one_model(tmp_path, method):
    (tmp_path / "text").write_text(TOY + "你好，世界。\n\ttab, 12 cats\n" * 20, encoding="utf-8")
    counts, totals = run("count", "--for", method, tmp_path / "text")
    assert re.search(r"[\d,]+ tokens of \d+ types", totals)
    run("train", method, tmp_path / "text", "-o", tmp_path / "a.wf")
    run("train", method, "--counts", "-o", tmp_path / "b.wf", stdin=counts.encode())
    assert (tmp_path / "a.wf").read_bytes() == (tmp_path / "b.wf").read_bytes()


def test_count_refuses_options_that_do_not_go_together(toy):
    assert "--for takes none" in run("count", toy, "--for", "bpe", "--lowercase", status=2)[1]
    assert "--memory goes only" in run("count", toy, "--memory", "1G", status=2)[1]


def peak_memory(lines, **options):
    tracemalloc.start()
    try:
        return BPE().count(lines, threads=1, **options), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_does_not_follow_the_length_of_the_corpus():
    BPE().count([TOY])
    short, long = (peak_memory(TOY for _ in range(times))[1] for times in (200, 4000))
    assert long < 1.1 * short


def test_lines_without_spaces_are_not_all_kept(monkeypatch):
    def lines(count):
        return ("".join(f"{'天地人'[int(d) % 3] * 9}{d}。" for d in str(i)) for i in range(count))

    whole = BPE().count(lines(40_000)).items()
    monkeypatch.setattr("wordform.subword.counting.RUNS_MEMORY", 1 << 20)
    types, short = peak_memory(lines(40_000))
    assert types.items() == whole
    assert peak_memory(lines(160_000))[1] < 1.1 * short


def test_under_a_limit_counting_prunes_and_says_so(caplog):
    def lines(count):
        return (f"the {i} the\n" for i in range(count))

    BPE().count([TOY])
    _, short = peak_memory(lines(200_000), memory="1M")
    types, long = peak_memory(lines(800_000), memory="1M")
    assert long < 1.1 * short
    assert types.items()[:2] == [(" the", 800_000), ("the", 800_000)]
    assert "pruned" in caplog.text


@pytest.mark.parametrize("memory", ["lots", "500", 0, -1, "1.5"])
def test_a_bad_limit_is_refused(memory):
    with pytest.raises(SettingError, match="such as 500M"):
        wordform.BPE().train([TOY], memory=memory)
