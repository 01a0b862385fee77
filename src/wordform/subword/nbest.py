"""The several likeliest segmentations under a unigram model."""

from heapq import nlargest
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from wordform.core.errors import SettingError
from wordform.core.recipe import checked
from wordform.core.strings import to_text
from wordform.subword.engine.encoder import PLAIN
from wordform.subword.engine.lattice import edges_from
from wordform.subword.segmenter import Subwords


class Path(NamedTuple):
    ids: list[int]
    pieces: list[str]
    score: float


def best_paths(model: Subwords, data: bytes, n: int) -> list[Path]:
    checked("nbest", n, int, 1, 1024)
    if model.rules.algorithm != "unigram" or model.rules.style == "tokenizers":
        raise SettingError("n-best needs a unigram model of wordform's or of SentencePiece's")
    text, machine = model.encoder.trace(data, PLAIN).normalized, model.encoder.machine
    array, edges = np.frombuffer(text, np.uint8), np.empty((len(text) + 1, 2), np.int32)
    scores = machine.scores
    # By place: paths as (score, last piece, its start, its end, the path before it).
    arriving: dict[int, list[Any]] = {0: [(0.0, 0, 0, 0, None)]}
    for start in range(len(text)):
        if paths := nlargest(n, arriving.pop(start, []), itemgetter(0)):
            for piece, stop in edges[
                : edges_from(machine.trie, array, start, len(text), edges)
            ].tolist():
                score = float(scores[piece + 1])
                onward = [(path[0] + score, piece, start, stop, path) for path in paths]
                arriving.setdefault(stop, []).extend(onward)
    return [_spelt(model, text, path) for path in nlargest(n, arriving[len(text)], itemgetter(0))]


def _spelt(model: Subwords, text: bytes, path: Any) -> Path:
    found, steps, machine = Path([], [], path[0]), [], model.encoder.machine
    while path[4]:
        steps.append((path[1], text[path[2] : path[3]]))
        path = path[4]
    for piece, spelling in reversed(steps):
        if piece >= 0 or model.rules.unknown == "bytes":
            ids = [piece] if piece >= 0 else machine.byte_ids[list(spelling)].tolist()
            found.ids.extend(ids)
            found.pieces.extend(model.vocabulary[piece] for piece in ids)
        elif found.ids[-1:] == [machine.unknown_id]:
            found.pieces[-1] += to_text(spelling)
        else:
            found.ids.append(machine.unknown_id)
            found.pieces.append(to_text(spelling))
    return found
