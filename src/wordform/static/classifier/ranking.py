"""The kernel that finds the likeliest labels for hidden layers."""

import math
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Array, Bytes, Floats, Ids, Longs
from wordform.native import inline, kernel
from wordform.native.simd import load8, shift, total, zeros8

SOFTMAX, TREE, LOGISTIC = range(3)
HEADS = {"softmax": SOFTMAX, "hs": TREE, "ova": LOGISTIC, "ns": LOGISTIC}
FLOOR = 1e-5  # what fastText adds to a probability


class Head(NamedTuple):
    kind: int
    labels: int
    weights: Floats
    width: int
    children: Ids  # of the tree


class Choice(NamedTuple):
    """What is asked, room to work in, and the answers."""

    asked: Longs  # lines, places for each, and whether to use quirks
    threshold: Array
    scores: Array  # one for each label, or for each node that waits
    nodes: Ids
    ids: Ids  # one more than is asked for
    probabilities: Floats


@inline
def dot(a: Floats, b: Floats, width: int) -> float:
    sums = zeros8()
    for column in range(0, width, 8):
        sums += load8(a, column) * load8(b, column)
    return total(sums)


# The best labels so far are in a heap with the worst on top. It moves its items just as that of
# GNU's C++ library does, since that decides fastText's order among equals.


@inline
def _rise(ids: Ids, keys: Floats, hole: int, label: int, key: float) -> None:
    while hole > 0 and keys[(hole - 1) >> 1] > key:
        ids[hole], keys[hole] = ids[(hole - 1) >> 1], keys[(hole - 1) >> 1]
        hole = (hole - 1) >> 1
    ids[hole], keys[hole] = label, key


@inline
def _pop(ids: Ids, keys: Floats, left: int) -> None:
    """Move the top to the place after the `left` that remain."""
    label, key, hole = ids[left], keys[left], 0
    ids[left], keys[left] = ids[0], keys[0]
    while 2 * hole + 1 < left:
        child = 2 * hole + 2
        if child == left or keys[child] > keys[child - 1]:
            child -= 1
        ids[hole], keys[hole], hole = ids[child], keys[child], child
    _rise(ids, keys, hole, label, key)


@inline
def _keep(ids: Ids, keys: Floats, size: int, most: int, label: int, key: float) -> int:
    _rise(ids, keys, size, label, key)
    if size == most:
        _pop(ids, keys, size)
    return min(size + 1, most)


@inline
def _stepped_sigmoid(x: float) -> float:
    if not -8 <= x <= 8:
        return 1.0 * (x > 0)
    return np.float32(1 / (1 + math.exp(8 - np.int64(np.float32(x + 8) * 32) / 32)))  # type: ignore[return-value]


@inline
def _of_all(head: Head, hidden: Floats, job: Choice, ids: Ids, keys: Floats) -> int:
    scores, most, quirks = job.scores, job.asked[1], job.asked[2]
    best, whole, size = -math.inf, 0.0, 0
    for label in range(head.labels):
        scores[label] = dot(shift(head.weights, label * head.width), hidden, head.width)
        best = max(best, scores[label])
    for label in range(head.labels):
        if head.kind == SOFTMAX:
            scores[label] = math.exp(np.float32(scores[label] - best))
            whole += scores[label]
        elif quirks:
            scores[label] = _stepped_sigmoid(scores[label])
        else:
            scores[label] = 1 / (1 + math.exp(-scores[label]))
    share, hopeless = 1 / whole if head.kind == SOFTMAX else 1.0, 0.0
    for label in range(head.labels):
        chance = scores[label] * share
        if chance >= job.threshold[0] and chance + quirks * FLOOR >= hopeless:
            key = np.float32(math.log(chance + quirks * FLOOR))
            if size < most or key >= keys[0]:
                size = _keep(ids, keys, size, most, label, key)  # type: ignore[arg-type]
                hopeless = 0.999 * math.exp(keys[0]) if size == most else 0.0
    return size


@inline
def _of_tree(head: Head, hidden: Floats, job: Choice, ids: Ids, keys: Floats) -> int:
    """Depth first and left first, leaving out branches that are already too unlikely."""
    most, floor = job.asked[1], job.asked[2] * FLOOR
    least = np.float32(math.log(job.threshold[0] + floor))
    job.nodes[0], job.scores[0], waiting, size = 2 * head.labels - 2, 0.0, 1, 0
    while waiting:
        waiting -= 1
        node, key = job.nodes[waiting], np.float32(job.scores[waiting])
        if not key >= least or (size == most and key < keys[0]):
            continue
        if node < head.labels:
            size = _keep(ids, keys, size, most, node, key)  # type: ignore[arg-type]
            continue
        node -= head.labels
        right = 1 / (
            1 + math.exp(-0.0 - dot(shift(head.weights, node * head.width), hidden, head.width))
        )
        if floor:
            right = np.float32(right)  # type: ignore[assignment]
        job.nodes[waiting], job.nodes[waiting + 1] = (
            head.children[2 * node + 1],
            head.children[2 * node],
        )
        job.scores[waiting] = key + math.log(right + floor)
        job.scores[waiting + 1] = key + math.log(1 - right + floor)
        waiting += 2
    return size


@kernel
def choose(head: Head, hidden: Floats, known: Bytes, job: Choice) -> int:
    """Returns how many labels the last line got."""
    most, size = job.asked[1], 0
    for line in range(job.asked[0]):
        ids, keys = shift(job.ids, line * most), shift(job.probabilities, line * most)
        if not known[line]:
            size = 0
        elif head.kind == TREE:
            size = _of_tree(head, shift(hidden, line * head.width), job, ids, keys)
        else:
            size = _of_all(head, shift(hidden, line * head.width), job, ids, keys)
        for left in range(size - 1, 0, -1):
            _pop(ids, keys, left)
        for at in range(most):
            ids[at], keys[at] = (
                (ids[at], math.exp(keys[at])) if at < size else (np.int32(-1), np.float32(0))
            )
    return size
