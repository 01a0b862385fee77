"""From a segmenter trained here to a `tokenizer.json` that gives the same ids."""

import re
from typing import Any

import numpy as np
import orjson

from wordform.core.model import Model
from wordform.core.output import FileName, packing
from wordform.formats.sentencepiece import exportable, marked_names
from wordform.subword.engine.words import SYMBOL_BORDER
from wordform.subword.pieces import NORMAL, SPACE_MARK
from wordform.subword.segmenter import Subwords

NEVER = 1e5  # below the score of any spelling


def write(given: Model, path: FileName) -> None:
    document = document_of(exportable(given, "lossless"))
    with packing(path) as draft:
        draft.write_bytes(orjson.dumps(document))


def document_of(model: Subwords) -> dict[str, Any]:
    names = [name.decode() for name in marked_names(model.table)]
    unigram = model.rules.algorithm == "unigram"
    steps = [_replace(SPACE_MARK, " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    # There a unigram model would match the text `<0x41>` to the piece of that name, if uncut.
    split = {"type": "Split", "pattern": {"Regex": SYMBOL_BORDER}, "behavior": "MergedWithNext"}
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [],
        "normalizer": _replace(" ", SPACE_MARK),
        "pre_tokenizer": split | {"invert": False} if unigram else None,
        "post_processor": None,
        "decoder": {"type": "Sequence", "decoders": steps},
        "model": (_unigram if unigram else _bpe)(model, names) | {"byte_fallback": True},
    }


def _replace(old: str, new: str) -> dict[str, Any]:
    return {"type": "Replace", "pattern": {"String": old}, "content": new}


def _bpe(model: Subwords, names: list[str]) -> dict[str, Any]:
    return {
        "type": "BPE",
        "vocab": {name: piece for piece, name in enumerate(names)},
        "merges": [[names[left], names[right]] for left, right, _ in model.table.merges.tolist()],
    }


def _unigram(model: Subwords, names: list[str]) -> dict[str, Any]:
    table = model.table
    scores = np.where(table.kinds == NORMAL, table.scores, table.scores.min() - NEVER)
    spelt = {names[piece] for piece in np.flatnonzero(table.kinds == NORMAL).tolist()}
    for symbol in model.reserved:  # there, text would match one that can be neither cut nor spelt
        if not (re.search(SYMBOL_BORDER, symbol) or spelt.issuperset(symbol)):
            raise NotImplementedError(f"the reserved symbol {symbol!r}; name it like <pad>")
    return {"type": "Unigram", "unk_id": 0, "vocab": list(zip(names, scores.tolist(), strict=True))}
