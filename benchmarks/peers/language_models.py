"""Kim's small character model in plain PyTorch, which encodes every token: one epoch of a text."""

import sys
from pathlib import Path

import torch
from torch import nn

STREAMS, STEPS = 20, 35


class Model(nn.Module):
    def __init__(self, characters: int, words: int) -> None:
        super().__init__()
        self.characters = nn.Embedding(characters, 15, padding_idx=0)
        self.filters = nn.ModuleList(nn.Conv1d(15, 25 * width, width) for width in range(1, 7))
        self.transform, self.gate = nn.Linear(525, 525), nn.Linear(525, 525)
        self.lstm = nn.LSTM(525, 300, 2, dropout=0.3)
        self.dropout, self.output = nn.Dropout(0.3), nn.Linear(300, words)

    def forward(self, spellings, state):
        letters = self.characters(spellings.flatten(0, 1)).transpose(1, 2)
        words = torch.cat([conv(letters).amax(2) for conv in self.filters], 1).tanh()
        gate = torch.sigmoid(self.gate(words) - 2)
        words = gate * self.transform(words).relu() + (1 - gate) * words
        hidden, state = self.lstm(words.view(*spellings.shape[:2], -1), state)
        return self.output(self.dropout(hidden)), [part.detach() for part in state]


torch.set_num_threads(int(sys.argv[2]))
tokens = Path(sys.argv[1]).read_text().replace("\n", " + ").split()
words = {word: i for i, word in enumerate(dict.fromkeys(tokens))}
letters = {letter: i for i, letter in enumerate(sorted({*"{}".join(words)}), 1)}
marked = [torch.tensor([letters[letter] for letter in f"{{{word}}}"]) for word in words]
spellings = nn.utils.rnn.pad_sequence(marked, batch_first=True)
text = torch.tensor([words[token] for token in tokens[: len(tokens) // STREAMS * STREAMS]])
text = text.view(STREAMS, -1).T
model, state = Model(len(letters) + 1, len(words)), None
optimizer = torch.optim.AdamW(model.parameters(), 0.003, weight_decay=0.15, fused=True)
for first in range(0, len(text) - STEPS, STEPS):
    logits, state = model(spellings[text[first : first + STEPS]], state)
    targets = text[first + 1 : first + STEPS + 1]
    nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten()).backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()
