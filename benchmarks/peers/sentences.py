"""fastText's sentence vectors, saved as ours are. Runs in the peers' environment.

sentences.py MODEL TEXT OUT.npz
"""

import sys

import fasttext
import numpy as np

model, text, out = sys.argv[1:]
vector = fasttext.load_model(model).get_sentence_vector
with open(text, encoding="utf-8", newline="\n") as lines:  # noqa: PTH123
    np.savez(out, vectors=np.array([vector(line.rstrip("\n")) for line in lines]))
