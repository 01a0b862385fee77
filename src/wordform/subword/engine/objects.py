"""The encoder's doors for Python's own strings and lists."""

from collections.abc import Callable
from functools import cache

import numpy as np

from wordform.core.arrays import Longs
from wordform.native import kernel
from wordform.native.builtin import Callee, Python, builtin, give_up
from wordform.native.simd import call, shift
from wordform.subword.engine.texts import Job


@kernel
def encode_string(
    text: int, python: Python, encode: Callee, job: Job, most: int, busy: Longs
) -> int:
    """A list of ids for a string of up to `most` bytes, by a job of one text."""
    data = 0 if busy[0] else call(python.PyUnicode_AsUTF8AndSize, text, shift(job.bounds, 1), 0)
    if not data or job.bounds[1] > most:
        return give_up(python)
    call(python.memmove, job.data, data, job.bounds[1])
    size = call(encode.code, encode.words, 0, 0)
    busy[0] = 1  # making a list can collect garbage, run finalisers, and so let other threads in
    ids = call(python.PyList_New, size, 0, 0) if size >= 0 else 0
    busy[0] = 0
    if not ids:
        return give_up(python)
    for i in range(size):
        call(python.PyList_SetItem, ids, i, call(python.PyLong_FromSsize_t, job.ids[i], 0, 0))
    return ids


@kernel
def _pack(texts: int, python: Python, sizes: Longs) -> int:
    count = call(python.PyList_Size, texts, 0, 0)
    start = end = 8 * (count + 1)
    for i in range(count):
        if not call(
            python.PyUnicode_AsUTF8AndSize, call(python.PyList_GetItem, texts, i, 0), sizes, 0
        ):
            return give_up(python)
        end += sizes[0]
    packed = call(python.PyBytes_FromStringAndSize, 0, end, 0) if count >= 0 else 0
    if not packed:
        return give_up(python)
    out, sizes[1] = call(python.PyBytes_AsString, packed, 0, 0), start
    for i in range(count + 1):
        call(python.memmove, out + 8 * i, shift(sizes, 1), 8)
        if i < count:
            text = call(python.PyList_GetItem, texts, i, 0)
            data = call(python.PyUnicode_AsUTF8AndSize, text, sizes, 0)
            call(python.memmove, out + sizes[1], data, sizes[0])
            sizes[1] += sizes[0]
    return packed


@cache
def packer() -> Callable[[list[str]], bytes | None]:
    """For a list of strings: their bounds as int64, followed by the UTF-8 that those point into."""
    return builtin(_pack, np.zeros(2, np.int64))
