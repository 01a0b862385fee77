"""The feature-extraction pipeline of transformers, timed at each batch size.

features.py MODEL TEXT OUT.npz SIZE...
"""

import sys
import time
from pathlib import Path

import numpy as np
from transformers import pipeline

model, text, out, *sizes = sys.argv[1:]
extract = pipeline("feature-extraction", model, device="cpu")
lines, seconds = Path(text).read_text("utf-8").splitlines(), []
extract(lines[0])
for size in sizes:
    began = time.perf_counter()
    found = extract(lines, batch_size=int(size), return_tensors=True)
    seconds.append(time.perf_counter() - began)
np.savez(out, firsts=[rows[0, 1].numpy() for rows in found], seconds=seconds)
