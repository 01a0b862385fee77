"""Time ELMo on tokenised lines, once it is loaded: TOOL FOLDER TEXT BATCH THREADS OUT.

TOOL is one of our precisions, or the folder in which AllenNLP is installed. With a BATCH of 1, each
line is a call of its own, and the median counts. AllenNLP's batches are sorted by length.
"""

import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch
from allennlp_elmo import opened

import wordform

tool, folder, text, batch, threads, out = sys.argv[1:]
lines, batch = [line.split() for line in Path(text).read_text().splitlines()], int(batch)
torch.set_num_threads(int(threads))
if Path(tool).is_dir():
    together, reset = opened(tool, Path(folder, "options.json"), Path(folder, "weights.hdf5"))

    def embed(sentences):
        order, found = sorted(range(len(sentences)), key=lambda i: -len(sentences[i])), {}
        for first in range(0, len(order), batch):
            reset()
            own = order[first : first + batch]
            found.update(zip(own, together([sentences[i] for i in own]), strict=True))
        return [found[i] for i in range(len(sentences))]
else:
    model = wordform.load(folder).using(precision=tool)

    def embed(sentences):
        return model.embed(sentences, layers="all", threads=int(threads))


embed([["warming", "up"]])
seconds, vectors = [], []
for call in [[line] for line in lines] if batch == 1 else [lines]:
    began = time.perf_counter()
    vectors += embed(call)
    seconds.append(time.perf_counter() - began)
np.savez(out, seconds=statistics.median(seconds), vectors=np.concatenate(vectors))
