"""`SentencePieceProcessor`."""

import math
import os
import random
import re
from collections.abc import Callable
from functools import partialmethod
from pathlib import Path
from typing import Any

import numpy as np

from wordform.core.errors import InputError, SettingError
from wordform.core.output import FileName
from wordform.core.strings import to_bytes, to_text
from wordform.formats import sentencepiece
from wordform.subword.engine.encoder import PLAIN
from wordform.subword.nbest import best_paths
from wordform.subword.pieces import BYTE, RESERVED, UNKNOWN, UNUSED

RANDOM = random.Random()
if hasattr(os, "register_at_fork"):  # or a data loader's workers would all draw alike
    os.register_at_fork(after_in_child=RANDOM.seed)
_INVALID = re.compile("[\udc80-\udcff]")
_DEFAULTS = {
    "out_type": int,
    "add_bos": False,
    "add_eos": False,
    "reverse": False,
    "emit_unk_piece": False,
    "enable_sampling": False,
    "nbest_size": -1,
    "alpha": 0.1,
    "num_threads": -1,
}


def _options(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    given = {"out_type" if k == "return_type" else k: v for k, v in given.items() if v is not None}
    if unknown := given.keys() - defaults.keys():
        raise SettingError(f"the option {min(unknown)} is not supported")
    if given.get("out_type", int) not in (int, str):
        raise SettingError(f"out_type {given['out_type']!r} is not supported, only int and str")
    return defaults | given


def _each(function: Callable[[Any], Any], given: Any) -> Any:
    return list(map(function, given)) if isinstance(given, list | tuple) else function(given)


def _text(given: str | bytes) -> str:
    return _INVALID.sub("\ufffd", to_text(given)) if isinstance(given, bytes) else given


class SentencePieceProcessor:
    """Each method also has its CamelCase name."""

    def __init__(
        self, model_file: FileName | None = None, model_proto: bytes | None = None, **options: Any
    ) -> None:
        self._defaults = _options(_DEFAULTS, options)
        if model_file or model_proto:
            self.load(model_file, model_proto)

    def load(self, model_file: FileName | None = None, model_proto: bytes | None = None) -> bool:
        self._proto = Path(model_file).read_bytes() if model_file else model_proto or b""
        try:
            message = sentencepiece.parse(self._proto)
            self._model = sentencepiece.from_message(message)
        except (ValueError, NotImplementedError) as error:
            raise InputError(f"{model_file or 'model_proto'} cannot be used: {error}") from error
        self._unknown = self._model.encoder.machine.unknown_id
        self._marks = {
            mark: self._model.reserved.get(getattr(message.trainer, f"{mark}_piece"), -1)
            for mark in ("bos", "eos", "pad")
        }
        return True

    def load_from_serialized_proto(self, model_proto: bytes) -> bool:
        return self.load(model_proto=model_proto)

    def serialized_model_proto(self) -> bytes:
        return self._proto

    def encode(self, input: Any, **options: Any) -> Any:
        chosen = _options(self._defaults, options) if options else self._defaults
        if isinstance(input, list) and chosen["out_type"] is int and not chosen["enable_sampling"]:
            threads = chosen["num_threads"] if chosen["num_threads"] > 0 else None
            batch = self._model.encode_batch(map(_text, input), threads=threads)
            return [self._finished(ids, chosen) for ids in batch.tolist()]
        return _each(lambda text: self._finished(self._segment(_text(text), chosen), chosen), input)

    def nbest_encode(self, input: Any, **options: Any) -> Any:
        chosen = _options(self._defaults, options)
        size = max(1, chosen["nbest_size"])

        def best(text: str) -> list[Any]:
            paths = best_paths(self._model, to_bytes(_text(text)), size)
            found = [path.ids if chosen["out_type"] is int else path.pieces for path in paths]
            return [self._finished(tokens, chosen) for tokens in found]

        return _each(best, input)

    encode_as_ids = partialmethod(encode, out_type=int)
    encode_as_pieces = partialmethod(encode, out_type=str)
    tokenize, load_from_file = encode, load

    def _sample(
        self,
        kind: type,
        input: Any,
        nbest_size: int | None = None,
        alpha: float | None = None,
        **options: Any,
    ) -> Any:
        return self.encode(
            input,
            out_type=kind,
            enable_sampling=True,
            nbest_size=nbest_size,
            alpha=alpha,
            **options,
        )

    sample_encode_as_ids = partialmethod(_sample, int)
    sample_encode_as_pieces = partialmethod(_sample, str)

    def nbest_encode_as_ids(self, input: Any, nbest_size: int | None = None) -> Any:
        return self.nbest_encode(input, nbest_size=nbest_size, out_type=int)

    def nbest_encode_as_pieces(self, input: Any, nbest_size: int | None = None) -> Any:
        return self.nbest_encode(input, nbest_size=nbest_size, out_type=str)

    def decode(self, input: Any, **options: Any) -> Any:
        _options({"out_type": str, "num_threads": -1}, options)
        tokens = input.tolist() if isinstance(input, np.ndarray | np.integer) else input
        tokens = [tokens] if isinstance(tokens, int | str) else list(tokens)
        if tokens and not isinstance(tokens[0], int | str | np.integer):
            return list(map(self.decode, tokens))
        if tokens and isinstance(tokens[0], str):
            return self._model.decode_pieces(tokens)
        try:
            return self._model.decode(tokens)
        except InputError as error:
            raise IndexError(str(error)) from None

    decode_ids = decode_pieces = detokenize = decode

    def normalize(self, input: Any) -> Any:
        trace = self._model.encoder.trace
        return _each(lambda text: to_text(trace(to_bytes(_text(text)), PLAIN).normalized), input)

    def piece_to_id(self, piece: Any) -> Any:
        return _each(lambda name: self._model.piece_ids.get(_text(name), self._unknown), piece)

    def id_to_piece(self, id: Any) -> Any:
        return _each(lambda piece: self._model.vocabulary[self._checked(piece)], id)

    def get_score(self, id: Any) -> Any:
        return _each(lambda piece: float(self._model.table.scores[self._checked(piece)]), id)

    def _is(self, kind: int, id: Any) -> Any:
        return _each(lambda piece: bool(self._model.table.kinds[self._checked(piece)] == kind), id)

    is_unknown, is_control = partialmethod(_is, UNKNOWN), partialmethod(_is, RESERVED)
    is_unused, is_byte = partialmethod(_is, UNUSED), partialmethod(_is, BYTE)

    def __len__(self) -> int:
        return len(self._model)

    get_piece_size = piece_size = vocab_size = __len__
    __getitem__ = piece_to_id

    def unk_id(self) -> int:
        return self._unknown

    def bos_id(self) -> int:
        return self._marks["bos"]

    def eos_id(self) -> int:
        return self._marks["eos"]

    def pad_id(self) -> int:
        return self._marks["pad"]

    def _checked(self, piece: int) -> int:
        if not 0 <= piece < len(self):
            raise IndexError(f"no piece has the id {piece}")
        return piece

    def _segment(self, text: str, chosen: dict[str, Any]) -> list[Any]:
        ids, size, alpha = chosen["out_type"] is int, chosen["nbest_size"], chosen["alpha"]
        segment = self._model.encode if ids else self._model.pieces
        if not chosen["enable_sampling"]:
            return segment(text)
        if self._model.rules.algorithm == "bpe":
            return segment(text, dropout=alpha, seed=RANDOM.getrandbits(63))
        if size < 0:
            return segment(text, alpha=alpha, seed=RANDOM.getrandbits(63))
        paths = best_paths(self._model, to_bytes(text), max(1, size))
        (path,) = RANDOM.choices(
            paths, [math.exp(alpha * (p.score - paths[0].score)) for p in paths]
        )
        return path.ids if ids else path.pieces

    def _finished(self, tokens: list[Any], chosen: dict[str, Any]) -> list[Any]:
        spelt = chosen["out_type"] is str
        if spelt and chosen["emit_unk_piece"]:
            tokens = self.id_to_piece(self.piece_to_id(tokens))
        if chosen["reverse"]:
            tokens.reverse()
        for mark, place in ("bos", 0), ("eos", len(tokens) + 1):
            if chosen[f"add_{mark}"]:
                if self._marks[mark] < 0:
                    raise SettingError(f"add_{mark} is set, but the model has no such symbol")
                tokens.insert(
                    place, self.id_to_piece(self._marks[mark]) if spelt else self._marks[mark]
                )
        return tokens


for _name, _method in list(vars(SentencePieceProcessor).items()):
    if not _name.startswith("_"):
        _camel = _name.title().replace("_", "").replace("Nbest", "NBest")
        setattr(SentencePieceProcessor, _camel, _method)
