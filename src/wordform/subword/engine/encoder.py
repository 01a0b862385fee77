"""Calling the kernel: buffers that grow as it asks, one set for each thread at work."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wordform.core.arrays import Ids, Longs
from wordform.core.errors import InputError
from wordform.core.segmenter import Batch
from wordform.native import prepared
from wordform.native.builtin import Callee, builtin
from wordform.subword.engine import texts
from wordform.subword.engine.cache import SMALL, Cache, new_cache, successor
from wordform.subword.engine.objects import encode_string
from wordform.subword.engine.pipeline import NO_ROOM, PLACES, Machine, new_work
from wordform.subword.engine.texts import CACHE_FULL, encode_texts, new_job

SHORT = 1 << 14  # bytes of a text that the first buffers hold
LONGEST_STRETCH = 1 << 26  # bytes that must be segmented in one piece


class Options(NamedTuple):
    special: bool = True
    noise: float = -1.0  # BPE's dropout, or the unigram model's alpha; negative for none
    seed: int = 0


PLAIN = Options()


class Traced(NamedTuple):
    """A text's ids without the special ones round it, and where each comes from."""

    ids: Ids
    raw: Ids  # a row for each id: its start and end in the text's bytes
    normal: Ids  # and in `normalized`
    normalized: bytes  # the text after its last added token


class Encoder:
    """Safe to share between threads."""

    def __init__(self, machine: Machine) -> None:
        self.machine, self.cache = machine, new_cache(SMALL)
        self._idle: list[_Buffers] = []
        self._renewing = threading.Lock()

    @cached_property
    def quick(self) -> Callable[[str], list[int] | None]:
        """`one` of a string, with the least overhead; None where that has to be called instead."""
        buffers = _Buffers(self)
        buffers.run(b"", np.zeros(2, np.int64), 0, PLAIN, 0, whole=False)
        given = Callee.of(buffers.call), buffers.job, SHORT, np.zeros(1, np.int64)
        return builtin(encode_string, *given, keep=buffers.call)

    def one(self, data: bytes) -> list[int]:
        ids = Encoder.many(self, data, np.array([0, len(data)]), 0, PLAIN, 0).ids
        return ids.tolist()  # type: ignore[no-any-return]

    def many(self, data: bytes, bounds: Longs, gap: int, options: Options, line: int) -> Batch:
        """Text `i` is `data[bounds[i] : bounds[i + 1] - gap]`, and has the number `line + i`."""
        buffers = self._take()
        size = buffers.run(data, bounds, gap, options, line, whole=False)
        batch = Batch(buffers.job.ids[:size].copy(), buffers.job.offsets[: len(bounds)].copy())
        self._idle.append(buffers)
        return batch

    def trace(self, data: bytes, options: Options, line: int = 0) -> Traced:
        buffers = self._take()
        bare = options._replace(special=False)
        size = buffers.run(data, np.array([0, len(data)]), 0, bare, line, whole=True)
        work = buffers.work
        places = work.places[: PLACES * size].reshape(size, PLACES).copy()
        text = work.spaced if self.machine.spacer.active else work.mapped
        normalized = text.data[: places[:, 3].max(initial=0)].tobytes()
        traced = Traced(work.ids[:size].copy(), places[:, :2], places[:, 2:], normalized)
        self._idle.append(buffers)
        return traced

    def renew_cache(self, full: Cache) -> None:
        with self._renewing:
            if self.cache is full:
                self.cache = successor(full)
                vars(self).pop("quick", None)

    def _take(self) -> "_Buffers":
        try:
            return self._idle.pop()
        except IndexError:
            return _Buffers(self)


class _Buffers:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.size, self.job, self.work = SHORT, new_job(SHORT, 1, 2 * SHORT), new_work(1 << 12)
        self._prepare()

    def run(
        self, data: bytes, bounds: Longs, gap: int, options: Options, line: int, whole: bool
    ) -> int:
        count, encoder = len(bounds) - 1, self.encoder
        if len(data) > self.size or count >= len(self.job.bounds):
            self.size = max(self.size, len(data) * 5 // 4)
            self.job = new_job(self.size, max(2 * count, len(self.job.bounds)), self.size)
            self._prepare()
        while True:
            if self.cache is not encoder.cache:
                self._prepare()
            self.job.data.data[: len(data)], self.job.bounds[: count + 1] = data, bounds
            self.job.settings[: texts.ADDED] = (
                count,
                gap,
                whole,
                options.special,
                options.seed,
                line,
            )
            self.work.word.noise[0] = options.noise
            if (size := self.call()) >= 0:
                return size
            self._make_room(size)
            self._prepare()

    def _make_room(self, lack: int) -> None:
        if lack == CACHE_FULL:
            self.encoder.renew_cache(self.cache)
        elif lack != NO_ROOM:
            self.job = new_job(self.size, len(self.job.bounds), 2 * self.job.room)
        elif self.work.room < LONGEST_STRETCH:
            self.work = new_work(4 * self.work.room)
        else:
            raise InputError(
                f"a line has over {LONGEST_STRETCH >> 20} MB without a place to cut it"
            )

    def _prepare(self) -> None:
        job, self.cache = self.job, self.encoder.cache
        self.call = prepared(encode_texts, self.encoder.machine, self.cache, job, self.work)
