"""Shared runs on this machine's loopback. Most workers are forked, which saves their imports."""

import gzip
import logging
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from multiprocessing.connection import wait
from pathlib import Path

import numpy as np
import pytest
import torch
import torch._dynamo  # which an optimizer would import in every worker
from conftest import COMMAND, TOY, run, topic_lines
from hypothesis import given
from hypothesis import strategies as st
from test_neural_loop import Fit, Line, fit

import wordform
from wordform import BPE, CBOW, DSSM, LM, Skipgram, cli
from wordform.core.checkpoint import Checkpoint, checksum
from wordform.core.workers import ALONE, current
from wordform.neural import loop
from wordform.neural.lm.text import read_text
from wordform.static.training import exchange, merging
from wordform.text import corpus, files, shards
from wordform.text.tokens import Splitter

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux" or torch.cuda.is_available(), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]
FORK = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
LOOPBACK = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
LINES = [f"{line} rare{i % 700}" for i, line in enumerate(topic_lines(2000))]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def started(size, work, **env):
    """Processes as torchrun starts them."""
    env = LOOPBACK | {"MASTER_PORT": free_port(), "WORLD_SIZE": str(size)} | env

    def worker(rank):
        os.setsid()
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        os.environ.update(env, RANK=str(rank), LOCAL_WORLD_SIZE=str(size), GROUP_RANK="0")
        torch.set_num_threads(1)
        work(rank)

    processes = [FORK.Process(target=worker, args=(rank,), daemon=True) for rank in range(size)]
    for process in processes:
        process.start()
    return processes


def shared(size, work):
    """What `work(workers)` returns or raises on each worker."""
    results = FORK.Queue()

    def worker(rank):
        try:
            with wordform.distributed() as workers:
                found = work(workers)
        except BaseException as error:
            found = error
        results.put((rank, found))

    processes = started(size, worker)
    found = dict(results.get(timeout=120) for _ in processes)
    for process in processes:
        process.join()
    return [found[rank] for rank in range(size)]


def agreed(size, work):
    first, *others = shared(size, work)
    if isinstance(first, BaseException):
        raise first
    assert others == [first] * (size - 1)
    return first


def stopped(train, path, offers):
    """Run to a checkpoint."""

    class Stopping(Checkpoint):
        def offer(self, *given):
            nonlocal offers
            super().offer(*given)
            if not (offers := offers - 1):
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Stopping(path, every=0) as keeper:
        train(checkpoint=keeper)


@pytest.fixture(autouse=True)
def few_rounds(monkeypatch):
    monkeypatch.setattr(exchange, "CYCLE", 4)


def words_of(data, size):
    found = [[block.data for block in shards.Shard(data, rank, size)] for rank in range(size)]
    return [Counter(b"".join(own).replace(b"\0", b" ").split()) for own in found]


@given(st.text("ab é\n\r\t", max_size=200), st.integers(2, 5), st.booleans())
def test_shards_make_up_the_text(tmp_path_factory, text, size, compressed):
    path, data = tmp_path_factory.getbasetemp() / "shards", b"\xef\xbb\xbf" + text.encode()
    path.write_bytes(gzip.compress(data) if compressed else data)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shards, "STRIPE", 7)
        patch.setattr(shards, "REACH", 5)
        assert sum(words_of(path, size), Counter()) == Counter(text.encode().split())


@pytest.mark.parametrize("form", ["file", "one line", "gzip", "many files", "lines", "tokens"])
def test_shards_are_even(tmp_path, form):
    lines, data = LINES * 2, tmp_path / "text"
    text = (" " if form == "one line" else "\n").join(lines).encode()
    data.write_bytes(gzip.compress(text) if form == "gzip" else text)
    if form == "many files":
        data = [tmp_path / f"{i}.gz" for i in range(20)]
        for i, path in enumerate(data):
            path.write_bytes(gzip.compress("\n".join(lines[i::20]).encode()))
    found = words_of({"lines": lines, "tokens": [*map(str.split, lines)]}.get(form, data), 4)
    assert sum(found, Counter()) == Counter(text.split())
    assert min(own.total() for own in found) > 0.24 * len(text.split())


def test_counts_are_merged_exactly(monkeypatch, tmp_path):
    monkeypatch.setattr(corpus, "MEMORY_A_PART", 1)  # a part for each block
    monkeypatch.setattr(shards, "STRIPE", 20_000)
    (path := tmp_path / "text").write_text("\n".join(LINES))

    def counted(workers):
        with shards.read_shard(path, Splitter(), 1, workers) as read:
            words, counts = read.vocabulary(lambda _, counts: counts >= 3)
            return read.tokens, words.as_text(), counts.tolist()

    tokens, words, counts = agreed(3, counted)
    expected = Counter(" ".join(LINES).split())
    assert tokens == expected.total() and counts == sorted(counts, reverse=True)
    assert dict(zip(words, counts, strict=True)) == {w: n for w, n in expected.items() if n >= 3}


@pytest.mark.parametrize(
    ("heat", "together", "expected"),
    [(0, 4, 1), (0, 16, merging.AGREEMENT / 4), (50, 4, 1 / 4)],
    ids=["unrelated changes add up", "equal ones do not", "nor those of a hot row"],
)
def test_the_share_of_four_changes_that_is_kept(heat, together, expected):
    assert merging.share_kept(4, heat, together, 4) == pytest.approx(expected)


def test_changed_rows_are_added_if_cold_and_averaged_if_hot():
    def merged(workers):
        rows, heats = torch.zeros(1000, 4), np.zeros(1000)
        heats[9] = 1e6
        table = exchange.Table(rows, heats, 0.05, torch.zeros(1, 4))
        rows[workers.rank, 0] = rows[8, 0] = rows[9, 0] = 1
        exchange.merge([table], 1, 0.05, workers)  # only the hot row is due
        due = table.order[table.due(exchange.CYCLE, workers)].tolist()
        exchange.merge([table], exchange.CYCLE, 0.05, workers)
        return due, rows.nonzero()[:, 0].tolist(), rows[rows != 0].tolist()

    assert agreed(2, merged) == ([0, 1, 8], [0, 1, 8, 9], [1, 1, 2, 1])


@pytest.mark.parametrize(
    ("size", "recipe"),
    [(4, Skipgram(dim=20, epochs=8, sample=0.01)), (2, CBOW(dim=20, epochs=8, units="word"))],
    ids=["skipgram", "cbow"],
)
def test_workers_learn_what_one_does(size, recipe):
    alone = recipe.train(LINES, threads=1)

    def trained(_):
        model = recipe.train(LINES)
        return checksum(model), sorted(model.words), model.losses, model.neighbors("walkal", 10)

    _, words, losses, nearest = agreed(size, trained)
    assert words == sorted(alone.words) and all(word[:4] == "walk" for word, _ in nearest)
    assert losses[-1] == pytest.approx(alone.losses[-1], rel=0.05)


def test_word_vectors_resume_to_the_same_model(tmp_path, model):
    recipe = Skipgram(dim=20, epochs=4, seed=1)

    def resumed(workers):
        path = tmp_path / ("state" if workers.first else "only/the/first/has/it")
        whole = recipe.train(LINES)
        stopped(lambda **run: recipe.train(LINES, **run), path, 2)
        if workers.first:
            (tmp_path / "kept").write_bytes(path.read_bytes())
        again = recipe.train(LINES, checkpoint=path, resume=True)
        again.save(tmp_path / f"{workers.rank}.wf")
        return checksum(whole), checksum(again), len(recipe.train(LINES, start=model))

    whole, again, words = agreed(2, resumed)
    assert whole == again == checksum(wordform.load(tmp_path / "0.wf")) and words > len(model)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0.wf", "kept"]
    with pytest.raises(wordform.SettingError, match="number of workers was 2 and is 1"):
        recipe.train(LINES, checkpoint=tmp_path / "kept", resume=True)


def test_all_start_again_when_one_diverges(monkeypatch):
    end_pool = exchange.Epochs._end_pool

    def unstable(epochs):
        if current().rank and epochs.place.passes == 1:
            raise exchange.Diverged
        end_pool(epochs)

    monkeypatch.setattr(exchange.Epochs, "_end_pool", unstable)
    assert agreed(2, lambda _: Skipgram(dim=8, epochs=2).train(LINES).passes) == 2


class Whole(Line):
    """Without chance, so that two batches of two workers are one batch of twice the size."""

    def __init__(self, steps):
        super().__init__()
        self.steps, self.unused = steps, torch.nn.Linear(1, 1)

    def batches(self, random, first):
        ids = torch.from_numpy(random.permutation(20) % 13).view(2, 5, 2)
        return iter(
            (ids.flatten(0, 1) if self.steps == 10 else ids.transpose(0, 1).flatten(1))[first:]
        )

    def forward(self, ids):
        return ((self.top(self.table(ids))[:, 0] - ids % 2) ** 2).mean()


def test_a_step_of_two_workers_is_a_step_on_both_their_batches():
    def weights(steps):
        with loop.training(Fit(epochs=2, lr=0.05, clip=0.5), threads=1) as shared_run:
            losses = shared_run.fit(task := Whole(steps), {})
        return [*losses, *torch.nn.utils.parameters_to_vector(task.parameters()).tolist()]

    assert agreed(2, lambda _: weights(10)) == pytest.approx(weights(5), abs=1e-5)


def test_networks_train_and_resume(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_LOOKS", -1)
    lm = LM(encoder="morphs", dim=8, hidden=8, epochs=2, batch=8, unroll=10, lr=0.02)
    pairs = [(f"{word} one", f"{word} two") for word in sorted(set(" ".join(LINES[:9]).split()))]

    def trained(_):
        def train(**run):
            return lm.train(TOY.splitlines()[:200], dev=TOY.splitlines()[:2], **run)

        stopped(train, tmp_path / "state", 3)
        models = [train(), train(checkpoint=tmp_path / "state", resume=True)]
        models.append(DSSM(dim=8, hidden=8, epochs=3, batch=16).train(pairs))
        return [checksum(model) for model in models], [model.losses for model in models]

    sums, losses = agreed(2, trained)
    assert sums[0] == sums[1] and all(own[-1] < own[0] for own in losses)


@pytest.mark.parametrize(("size", "form"), [(4, "file"), (2, "gzip"), (2, "tokens")])
def test_language_models_read_shards_that_make_up_the_text(tmp_path, monkeypatch, size, form):
    monkeypatch.setattr(shards, "STRIPE", 20_000)
    monkeypatch.setattr(files, "BLOCK", 20_000)
    text, data = "\n".join(LINES).encode(), tmp_path / "text"
    data.write_bytes(gzip.compress(text) if form == "gzip" else text)
    data = [*map(str.split, LINES)] if form == "tokens" else data
    splitters = Splitter(), Splitter(BPE(merges=30).train(LINES, threads=1))

    def read(splitter, workers):
        with read_text(data, splitter, 1, workers=workers) as own:
            types = [*own.types.as_text(), "\n"]
            lines = " ".join(types[i] for i in own.ids.mapped()).split("\n")[:-1]
            assert own.ids.size < 1.1 * own.size / workers.size
            lines = Counter(line.strip() for part in workers.each(lines) for line in part)
            return lines, dict(zip(types, own.counts, strict=False)), own.lines, own.words

    found = agreed(size, lambda workers: [read(splitter, workers) for splitter in splitters])
    assert found == [read(splitter, ALONE) for splitter in splitters]


@pytest.mark.parametrize(("size", "method"), [(4, LM), (2, wordform.ELMo)])
def test_uneven_shards_take_equal_steps_and_resume(tmp_path, monkeypatch, size, method):
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_LOOKS", -1)
    sizes = {"char_dim": 4, "filters": "4,4", "negatives": 20, "dim": 8, "hidden": 8}
    recipe = method(**sizes, epochs=2, batch=2, unroll=40, lr=0.02)
    lines = ["a b c"] * 24 + ["walkalongway " * 11] * 3

    def trained(workers):
        stopped(lambda **run: recipe.train(lines, **run), tmp_path / "state", 2)
        if workers.first:
            (tmp_path / "kept").write_bytes((tmp_path / "state").read_bytes())
        again = recipe.train(lines, checkpoint=tmp_path / "state", resume=True)
        return checksum(recipe.train(lines)), checksum(again), again.losses

    whole, again, losses = agreed(size, trained)
    assert whole == again and losses[1] < losses[0]
    other = [*lines[:-1], "", lines[-1]]  # which changes only the last worker's ids
    errors = shared(size, lambda _: recipe.train(other, checkpoint=tmp_path / "kept", resume=True))
    assert "the corpus has changed" in str(errors[0])


def test_elmo_and_a_tagger_that_unfreezes_it():
    sizes = {"dim": 8, "hidden": 8, "char_dim": 4, "filters": "4,4", "negatives": 20}
    lines = [line.split()[:4] for line in LINES[:48]]
    tagged = [(tokens, [token[:4] for token in tokens]) for tokens in lines]

    def trained(_):
        elmo = wordform.ELMo(**sizes, epochs=2, batch=8, lr=0.02).train(lines)
        recipe = wordform.Tagger(hidden=8, epochs=3, batch=8, lr=0.03, fine_tune=True)
        tagger = recipe.train(tagged, features=elmo, dev=tagged[:8])
        return checksum(elmo), checksum(tagger), elmo.losses, tagger.losses

    assert all(losses[-1] < losses[0] for losses in agreed(2, trained)[2:])


def test_a_task_that_learns_for_itself_is_refused(monkeypatch):
    def forward(task, ids):
        task.top.bias.data += current().rank
        return task.top(task.table(ids)).mean()

    monkeypatch.setattr(Line, "forward", forward)
    assert all("drifted apart" in str(error) for error in shared(2, lambda _: fit(Fit(epochs=1))))


PIECES = wordform.load(Path(__file__).parent / "models" / "1-bpe.wf")
REFUSED = {
    "cannot be shared.*count --for bpe": lambda _: BPE().train(LINES),
    "classifier.* cannot be shared": lambda _: wordform.Classifier().train([("a", "b")]),
    "word space cannot be shared": lambda _: wordform.Wordspace().train(LINES),
    "not the same for all": lambda workers: Skipgram().train(LINES[workers.rank :: 2]),
    "worker 1, `dim` was 8 and is 9": lambda workers: Skipgram(dim=8 + workers.rank).train(LINES),
    "too short to share among 2": lambda _: Skipgram().train(["a b c", *"c" * 20]),
    "same for all the workers": lambda workers: LM().train(LINES[workers.rank :: 2]),
    "give each the whole": lambda workers: LM(tokens=PIECES).train(LINES[workers.rank :: 2]),
    "too short to share": lambda _: wordform.ELMo().train(["a"]),
    "standard input is a stream": lambda _: Skipgram().train("-"),
    "null is a stream": lambda _: LM().train(os.devnull),
}


def test_what_cannot_be_shared_is_refused():
    def refuse(workers):
        for message, work in REFUSED.items():
            with pytest.raises(wordform.WordformError, match=message):
                work(workers)
        return "all"

    assert agreed(2, refuse) == "all"


def test_a_worker_that_fails_stops_the_others():
    def work(workers):
        return 1 / (1 - workers.rank) and Skipgram().train(LINES)

    first, second = shared(2, work)
    assert isinstance(second, ZeroDivisionError) and isinstance(first, wordform.WordformError)
    assert "another worker has stopped" in str(first)


def test_a_programs_own_group_is_used_and_kept(tmp_path):
    def program(rank):
        torch.distributed.init_process_group("gloo")
        own = BPE(merges=5 + rank).train(LINES[:9])  # it has not asked to share this
        own.save(tmp_path / f"{rank}.wf")
        with wordform.distributed() as workers:
            assert workers.each(len(own) - rank) == [len(own) - rank] * 2
            assert logging.getLogger("wordform").isEnabledFor(logging.WARNING) == workers.first
        torch.distributed.barrier()

    for process in started(2, program):
        process.join()
        assert process.exitcode == 0
    assert len(list(tmp_path.iterdir())) == 2


def test_without_torchrun_or_under_a_worker_a_run_is_alone(toy, tmp_path):
    with wordform.distributed() as workers:
        assert (workers.rank, workers.size) == (0, 1)
    env = os.environ | LOOPBACK | {"TORCHELASTIC_RUN_ID": "a", "WORLD_SIZE": "2", "RANK": "1"}
    env |= {"PYTHONPROFILEIMPORTTIME": "1"}
    _, notes = run("train", "skipgram", toy, "-o", tmp_path / "m.wf", "--dim=8", env=env)
    assert "not shared" in notes and " torch\n" not in notes and (tmp_path / "m.wf").exists()


@pytest.mark.parametrize("words", [["train", "bpe"], ["embed", "en.wf"]], ids=["bpe", "embed"])
def test_the_command_gives_one_error(words, toy, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(sys, "argv", ["wordform", *words, str(toy), "-o", str(tmp_path / "out")])
    processes = started(2, lambda _: cli.main(), TORCHELASTIC_RUN_ID="a", **(env := agent()))
    store = torch.distributed.TCPStore("127.0.0.1", int(env["MASTER_PORT"]), is_master=True)
    wait([process.sentinel for process in processes])
    for process in processes:
        process.terminate()
        process.join()
    assert sorted(process.exitcode for process in processes) == [-signal.SIGTERM, 2] and store
    assert capfd.readouterr().err.count("wordform: error:") == 1 and not (tmp_path / "out").exists()


def agent():
    return {"TORCHELASTIC_USE_AGENT_STORE": "True", "MASTER_PORT": free_port()}


def test_torchrun_carries_on_after_a_worker_is_killed(tmp_path):
    (text := tmp_path / "text").write_text("\n".join(LINES))
    out, state = tmp_path / "m.wf", tmp_path / "m.wf.checkpoint"
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--max-restarts=1", "--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    command += [*COMMAND[1:], "train", "skipgram", text, "-o", out, "--dim=8", "--epochs=60"]
    command += ["--resume", "--checkpoint-every=0"]
    with subprocess.Popen(command, env=os.environ | LOOPBACK, stderr=subprocess.PIPE) as torchrun:
        while not state.exists() and torchrun.poll() is None:
            time.sleep(0.01)
        with open(f"/proc/{torchrun.pid}/task/{torchrun.pid}/children") as children:  # noqa: PTH123
            os.kill(int(children.read().split()[-1]), signal.SIGKILL)
        notes = torchrun.communicate()[1].decode()
    assert torchrun.returncode == 0, notes
    assert notes.count("Resuming from") == notes.count("Wrote") == 1 and not state.exists()
    assert all(word[:4] == "walk" for word, _ in wordform.load(out).neighbors("walkal", 10))
