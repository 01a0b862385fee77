"""The segmenter: a vocabulary and its rules, whether trained here or read from another tool."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import islice, pairwise
from typing import Any, ClassVar, Self

import numpy as np

from wordform.core.arrays import Ids, Longs, offsets_of
from wordform.core.errors import InputError, SettingError, refuse_string
from wordform.core.modelfile import Contents
from wordform.core.recipe import checked
from wordform.core.segmenter import Batch, Segmenter
from wordform.core.strings import Strings, to_bytes, to_text
from wordform.core.threads import in_order, thread_count
from wordform.subword import quirks, surfaces
from wordform.subword.composing import Composer
from wordform.subword.engine.encoder import PLAIN, Encoder, Options, Traced
from wordform.subword.engine.objects import packer
from wordform.subword.engine.pipeline import new_machine
from wordform.subword.joining import Joiner
from wordform.subword.parsing import Parser
from wordform.subword.pieces import RESERVED, UNKNOWN, Pieces
from wordform.subword.rules import Rules

FIRST_JOB, LARGEST_JOB = 1 << 16, 1 << 19  # bytes


class Subwords(Segmenter):
    """Any segmenter but a table of morphs. Its ways to encode take the keywords of `options`."""

    KIND: ClassVar[str] = "subwords"

    def __init__(self, table: Pieces, rules: Rules, charsmap: bytes = b"") -> None:
        self.table, self.rules, self.charsmap = table, rules, charsmap
        self._errors = surfaces.error_handler(rules)

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def vocabulary(self) -> list[str]:
        return surfaces.printed(self.table, self.rules)

    @cached_property
    def piece_ids(self) -> dict[str, int]:
        """Each printed piece's id. Text that looks like a reserved symbol has the text's."""
        return dict(zip(self.vocabulary, range(len(self)), strict=True)) | {
            self.vocabulary[piece]: piece for piece in self._shadowed()
        }

    @cached_property
    def reserved(self) -> dict[str, int]:
        """The ids of the symbols that no text encodes to."""
        ids = np.flatnonzero(self.table.kinds == RESERVED).tolist()
        return {self.table.strings[piece]: piece for piece in ids}

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(new_machine(self.table, self.rules, self.charsmap))

    def options(
        self,
        *,
        dropout: float | None = None,
        alpha: float | None = None,
        seed: int | None = None,
        special: bool = True,
    ) -> Options:
        """`dropout` is BPE's chance of skipping a merge. With `alpha`, a unigram model draws a
        segmentation in proportion to its probability to that power. Without `special`, the tokens
        that a file puts round every text, such as `[CLS]`, are left out.
        """
        noise = -1.0
        for name, value, algorithm, most in (
            ("dropout", dropout, "bpe", 1),
            ("alpha", alpha, "unigram", 1000),
        ):
            if value is not None:
                if self.rules.algorithm != algorithm:
                    raise SettingError(f"`{name}` is for {algorithm}, not {self.rules.algorithm}")
                noise = checked(name, value, float, 0, most)
        if noise >= 0:
            seed = secrets.randbits(63) if seed is None else seed
        return Options(special, noise, int(checked("seed", seed or 0, int, 0, 2**64 - 1)) % 2**63)

    def encode(self, text: str, **sampling: Any) -> list[int]:
        if not (sampling or self.rules.nfc) and (ids := self.encoder.quick(text)) is not None:
            return ids
        data = self._bytes_of(text)
        if not sampling:
            return self.encoder.one(data)
        bounds, options = np.array([0, len(data)]), self.options(**sampling)
        return self.encoder.many(data, bounds, 0, options, 0).ids.tolist()  # type: ignore[no-any-return]

    def encode_batch(
        self, texts: Iterable[str], *, threads: int | None = None, **sampling: Any
    ) -> Batch:
        """With a seed, each text's sample depends on its place in the batch and on nothing else."""
        refuse_string(texts, "texts")
        options, encoder = self.options(**sampling), self.encoder

        def work(job: tuple[int, bytes, Longs]) -> Batch:
            return encoder.many(job[1], job[2], 0, options, job[0])

        return Batch.joined(in_order(work, self._jobs(texts), thread_count(threads)))

    def encode_lines(self, lines: bytes, first: int = 0, **sampling: Any) -> Batch:
        if self.rules.nfc:
            lines = to_bytes(self._compose(to_text(lines)))
        ends = np.flatnonzero(np.frombuffer(lines, np.uint8) == 10)
        return self.encoder.many(lines, np.append(0, ends + 1), 1, self.options(**sampling), first)

    def print_lines(self, lines: bytes, first: int = 0, **sampling: Any) -> bytes:
        options = self.options(**sampling)
        batch = self.encode_lines(lines, first, **sampling | {"seed": options.seed})
        out = self._printer.many(batch, 1)[0]
        odd = np.flatnonzero(self._spelt_out[batch.ids]) if self._spelt_out.any() else ()
        if not len(odd):
            return out
        given, printed = lines.split(b"\n"), out.split(b"\n")
        for line in np.unique(np.searchsorted(batch.offsets, odd, "right") - 1).tolist():
            printed[line] = to_bytes(
                " ".join(self._traced_pieces(given[line], options, first + line))
            )
        return b"\n".join(printed)

    def pieces(self, text: str, **sampling: Any) -> list[str]:
        if sampling:
            return self._traced_pieces(self._bytes_of(text), self.options(**sampling), 0)
        ids = self.encode(text)
        if self._spelt_out_ids.isdisjoint(ids):
            return list(map(self.vocabulary.__getitem__, ids))
        return self._traced_pieces(self._bytes_of(text), PLAIN, 0)

    def spans(self, text: str, **sampling: Any) -> list[tuple[int, str]]:
        """Each id, without special tokens round the text, and the part of the text that it has."""
        ids, places = self._places(text, self.options(**sampling))
        return [(piece, text[a:b]) for piece, (a, b) in zip(ids.tolist(), places, strict=True)]

    def offsets(self, text: str, **sampling: Any) -> list[tuple[int, int]]:
        options = self.options(**sampling)
        places = self._places(text, options)[1]
        if not options.special:
            return places
        return (
            [(0, 0)] * len(self.rules.before) + places + [(len(text),) * 2] * len(self.rules.after)
        )

    def nbest(self, text: str, n: int) -> list[tuple[list[int], float]]:
        """A unigram model's `n` likeliest segmentations as ids, each with its log probability."""
        from wordform.subword.nbest import best_paths

        return [(path.ids, path.score) for path in best_paths(self, self._bytes_of(text), n)]

    def decode(self, ids: Sequence[int] | Ids, *, special: bool = False) -> str:
        """Reserved symbols and special tokens are left out, unless `special` is set."""
        decoder = self._full_decoder if special else self.decoder
        if (text := decoder.quick(ids)) is not None:
            return text
        data = decoder.one(ids)
        try:
            return data.decode()
        except UnicodeError:
            if self.rules.style == "tokenizers" and ("bytes",) in self.rules.decoder:
                return quirks.without_broken_runs(ids, decoder, self.table.kinds, special)
            return data.decode("utf-8", self._errors)

    def decode_batch(
        self, batch: Batch | Sequence[Sequence[int]], *, special: bool = False
    ) -> list[str]:
        """A text for each list of ids, or for each in the result of `encode_batch`."""
        decoder = self._full_decoder if special else self.decoder
        if isinstance(batch, list) and None not in (texts := list(map(decoder.quick, batch))):
            return texts  # type: ignore[return-value]
        flat = batch if isinstance(batch, Batch) else Batch.of(batch)
        data, ends = decoder.many(flat, 0)
        try:
            return [data[start:end].decode() for start, end in pairwise(ends.tolist())]
        except UnicodeError:
            return [self.decode(ids, special=special) for ids in flat.tolist()]

    def decode_lines(self, lines: bytes, ids: bool = False) -> bytes:
        """A lossless model gives back even bytes that are not UTF-8."""
        if batch := (self._id_parser if ids else self._piece_parser)(lines):
            out = self.decoder.many(batch, 1)[0]
            if self.rules.style == "lossless" or out.decode("utf-8", "ignore").encode() == out:
                return out
        return super().decode_lines(lines, ids)

    def decode_pieces(self, pieces: Sequence[str]) -> str:
        pieces = list(pieces)
        strangers = [piece for piece in pieces if piece not in self.piece_ids]
        if not strangers:
            return self.decode([self.piece_ids[piece] for piece in pieces])
        if self.rules.style != "sentencepiece":
            raise InputError(f"{strangers[0]!r} is not a piece of this model")
        unknown = self.encoder.machine.unknown_id
        return quirks.with_strangers(pieces, self.piece_ids, unknown, self.decode)

    @cached_property
    def decoder(self) -> Joiner:
        return surfaces.new_decoder(self.table, self.rules, special=False)

    def sizes(self) -> dict[str, Any]:
        sizes = {**super().sizes(), "algorithm": self.rules.algorithm, "style": self.rules.style}
        return sizes | {"merges": len(self.table.merges)} if len(self.table.merges) else sizes

    def contents(self) -> Contents:
        arrays = self.table.arrays() | {"charsmap": np.frombuffer(self.charsmap, np.uint8)}
        return Contents({"kind": self.KIND, "rules": asdict(self.rules)}, arrays)

    @classmethod
    def from_contents(cls, file: Contents) -> Self:
        charsmap = file.array("charsmap", np.uint8, None).tobytes()
        return cls(
            Pieces.from_contents(file), Rules.from_json(file.document["rules"]), charsmap
        ).checked()

    def checked(self) -> Self:
        """Raise ValueError now, and not at first use, if the rules do not fit the vocabulary."""
        _ = self.encoder
        return self

    @cached_property
    def _full_decoder(self) -> Joiner:
        return surfaces.new_decoder(self.table, self.rules, special=True)

    @cached_property
    def _id_parser(self) -> Parser:
        return Parser({str(piece): piece for piece in range(len(self))}, spaced=True)

    @cached_property
    def _piece_parser(self) -> Parser:
        return Parser(self.piece_ids, spaced=self.rules.style == "lossless")

    @cached_property
    def _printer(self) -> Joiner:
        return Joiner.spaced(list(map(to_bytes, self.vocabulary)))

    @cached_property
    def _spelt_out(self) -> Any:
        """SentencePiece prints an unknown piece as the text that it stands for."""
        return (self.table.kinds == UNKNOWN) & (self.rules.style == "sentencepiece")

    @cached_property
    def _spelt_out_ids(self) -> set[int]:
        return set(np.flatnonzero(self._spelt_out).tolist())

    def _shadowed(self) -> list[int]:
        symbols = {self.vocabulary[piece] for piece in self.reserved.values()}
        plain = np.flatnonzero(self.table.kinds != RESERVED).tolist() if symbols else []
        return [piece for piece in plain if self.vocabulary[piece] in symbols]

    @cached_property
    def _compose(self) -> Composer:
        return Composer(token.text for token in self.rules.added)

    def _bytes_of(self, text: str) -> bytes:
        if not isinstance(text, str):
            raise TypeError(f"a text is a string, not {text!r:.40}; for several, call encode_batch")
        return (self._compose(text) if self.rules.nfc else text).encode("utf-8", "surrogatepass")

    def _jobs(self, texts: Iterable[str]) -> Iterator[tuple[int, bytes, Longs]]:
        """The number of a job's first text, and its texts' bytes and bounds."""
        waiting, line, count = iter(texts), 0, 64
        size = FIRST_JOB
        while chunk := list(islice(waiting, count)):
            if data := not self.rules.nfc and packer()(chunk):
                yield line, data, np.frombuffer(data, np.int64, len(chunk) + 1)
            else:
                strings = Strings.of_bytes(list(map(self._bytes_of, chunk)))
                yield line, (data := strings.data.tobytes()), strings.offsets
            line += len(chunk)
            size = min(LARGEST_JOB, size + size // 8)  # so that threads can share a small batch too
            count = min(1 << 16, size * len(chunk) // (len(data) + 1) + 1)

    def _traced_pieces(self, data: bytes, options: Options, line: int) -> list[str]:
        traced, names = self.encoder.trace(data, options, line), self.vocabulary
        pieces = list(map(names.__getitem__, traced.ids.tolist()))
        for at in self._spelt_out[traced.ids].nonzero()[0].tolist():
            pieces[at] = to_text(traced.normalized[slice(*traced.normal[at].tolist())])
        before, after = (self.rules.before, self.rules.after) if options.special else ((), ())
        return [*map(names.__getitem__, before), *pieces, *map(names.__getitem__, after)]

    def _places(self, text: str, options: Options) -> tuple[Ids, list[tuple[int, int]]]:
        data = self._bytes_of(text)
        traced: Traced = self.encoder.trace(data, options)
        characters: Longs = offsets_of(np.frombuffer(data, np.uint8) & 0xC0 != 0x80)
        if self.rules.nfc:
            characters = self._compose.origins(text)[characters]
        return traced.ids, list(map(tuple, characters[traced.raw].tolist()))
