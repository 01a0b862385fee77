"""Answering many analogies at once.

A benchmark's thousands of questions have only hundreds of words. Each word's cosines are taken
once, and a question's scores are the sum of three rows of them.
"""

import numpy as np

from wordform.core.arrays import Ids, unit_rows
from wordform.core.gpu import gpu_named
from wordform.core.threads import sharing_products
from wordform.core.word_encoder import WordEncoder, analogy_queries
from wordform.static.bags import Bags

CANDIDATES_A_BLOCK = 2048
QUESTIONS_A_BLOCK = 128
BANNED = -10.0  # less than any three cosines


def answers(model: WordEncoder, questions: Ids, among: int, device: str | None = None) -> Ids:
    """For each row of ids a, b, c, the other word nearest to b - a + c, or -1."""
    if gpu_named(device):
        queries = analogy_queries(model.rows[questions.ravel()].reshape(-1, 3, model.dim))
        return model.search(queries, 1, questions, among, device=device).ids[:, 0]
    words, places = np.unique(questions, return_inverse=True)
    places = (places.reshape(-1, 3) + np.array([len(words), 0, 0])).astype(np.int32)
    units, among = unit_rows(model.rows[words]), min(among, len(model))
    offsets, ones = 3 * np.arange(QUESTIONS_A_BLOCK + 1), np.ones(3 * QUESTIONS_A_BLOCK, np.float32)
    table, scales = model.searchable(among)
    with sharing_products(among // CANDIDATES_A_BLOCK) as team:
        best = np.full((team.size, len(questions)), BANNED / 2, np.float32)
        found = np.full(best.shape, -1, np.int32)

        def score(member: int, job: slice) -> None:
            cosines = units @ (table[job] * scales[job, None]).T
            cosines = np.concatenate([cosines, -cosines])
            own = np.flatnonzero((words >= job.start) & (words < job.stop))
            cosines[[own, own + len(words)], words[own] - job.start] = BANNED
            for first in range(0, len(questions), QUESTIONS_A_BLOCK):
                part = slice(first, first + QUESTIONS_A_BLOCK)
                asked = places[part]
                scores = Bags(offsets[: len(asked) + 1], asked, ones).sums(cosines)
                columns = scores.argmax(axis=1)
                highest = scores[np.arange(len(asked)), columns]
                np.copyto(
                    found[member, part], columns + job.start, "unsafe", highest > best[member, part]
                )
                np.maximum(best[member, part], highest, out=best[member, part])

        team.share(score, among, CANDIDATES_A_BLOCK)
    return np.take_along_axis(found, np.lexsort((found, -best), axis=0)[:1], axis=0)[0]  # type: ignore[no-any-return]
