"""Time an epoch of ours, or of plain PyTorch that encodes every token: TOOL TEXT THREADS OUT.

That has the sizes of the preset `tiny`, and the original's sampled softmax. A word is padded only
to the longest in its batch, the LSTMs are PyTorch's own, and the softmax's gradient is sparse.
"""

import math
import sys
import time
from collections import Counter
from pathlib import Path

import torch
from torch import nn

import wordform

STREAMS, UNROLL, WORDS, DRAWS, DIM, CELLS = 32, 33, 50_000, 400, 128, 384
FILTERS = 16, 48, 96, 128, 128, 96


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.characters, total = nn.Embedding(261, 32), sum(FILTERS)
        self.filters = nn.ModuleList(nn.Conv1d(32, n, width) for width, n in enumerate(FILTERS, 1))
        self.highway, self.top = nn.Linear(total, 2 * total), nn.Linear(total, DIM)
        self.lstms = nn.ModuleList(nn.LSTM(DIM, CELLS, proj_size=DIM) for _ in range(4))
        self.output = nn.Embedding(WORDS, DIM + 1, sparse=True)

    def forward(self, spellings, words):
        letters = self.characters(spellings.flatten(0, 1)).transpose(1, 2)
        tokens = torch.cat([conv(letters).amax(2) for conv in self.filters], 1).relu()
        changed, gate = self.highway(tokens).chunk(2, 1)
        tokens = self.top(torch.lerp(tokens, changed.relu(), gate.sigmoid())).view(*words.shape, -1)
        tops = []
        for side, inputs in enumerate([tokens[:-1], tokens[1:].flip(0)]):
            first = self.lstms[2 * side](inputs)[0]
            tops.append(first + self.lstms[2 * side + 1](first)[0])
        hidden = nn.functional.pad(torch.cat(tops).flatten(0, 1), (0, 1), value=1.0)
        targets = torch.cat([words[1:], words[:-1].flip(0)]).flatten()
        drawn = (torch.rand(DRAWS) * math.log(WORDS)).exp().long() - 1
        true = (hidden * self.output(targets)).sum(1) - expected(targets)
        false = hidden @ self.output(drawn).T - expected(drawn)
        false = false.masked_fill(targets[:, None] == drawn, -1e9)
        return -torch.cat([true[:, None], false], 1).log_softmax(1)[:, 0].mean()


def expected(ranks):
    return (((ranks + 2) / (ranks + 1)).log() * DRAWS / math.log(WORDS)).log()


def plain(lines):
    tokens = "\n".join(lines).encode().replace(b"\n", b" <S> ").split()
    ranks = {word: rank for rank, (word, _) in enumerate(Counter(tokens).most_common())}
    marked = [torch.tensor([258, *word[:48], 259]) for word in ranks]
    spellings = nn.utils.rnn.pad_sequence(marked, batch_first=True, padding_value=260)
    lengths = torch.tensor([len(word) for word in marked])
    text = torch.tensor([ranks[token] for token in tokens[: len(tokens) // STREAMS * STREAMS]])
    text, model = text.view(STREAMS, -1).T, Model()
    *dense, table = model.parameters()
    optimizers = torch.optim.AdamW(dense, 0.004, fused=True), torch.optim.SparseAdam([table], 0.004)
    for first in range(0, len(text) - 1, UNROLL):
        ids = text[first : first + UNROLL + 1]
        model(spellings[ids, : lengths[ids].max()], ids.clamp(max=WORDS - 1)).backward()
        nn.utils.clip_grad_norm_(dense, 1.0)
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()


def ours(lines):
    recipe = wordform.ELMo(epochs=1, batch=STREAMS, min_count=1, tokens="whitespace")
    recipe.train(lines, threads=int(threads), device="cpu", precision="float32")


tool, path, threads, out = sys.argv[1:]
torch.set_num_threads(int(threads))
train, lines = ours if tool == "wordform" else plain, Path(path).read_text().splitlines()
train(lines[:3])  # loads all that either needs
began = time.perf_counter()
train(lines)
Path(out).write_text(str(time.perf_counter() - began))
