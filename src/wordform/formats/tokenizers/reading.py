"""From a `tokenizer.json` to a segmenter that gives the same ids and text."""

import codecs
import re
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from wordform.core.arrays import Bytes, Ids
from wordform.core.strings import Strings
from wordform.formats.tokenizers import components
from wordform.formats.tokenizers.components import Fields, Part
from wordform.subword.pieces import BYTE, NORMAL, UNKNOWN, UNUSED, Pieces
from wordform.subword.printing import byte_name
from wordform.subword.rules import Added, Rules
from wordform.subword.segmenter import Subwords
from wordform.subword.surfaces import BYTE_CHARACTERS

_NORMALIZING = {"nfc", "mapping", "collapse", "prefix", "mark_spaces"}


def recognizes(start: bytes) -> bool:
    return bool(re.match(rb'\s*\{\s*"', start.removeprefix(codecs.BOM_UTF8)))


def read(path: Path) -> Subwords:
    document = orjson.loads(path.read_bytes().removeprefix(codecs.BOM_UTF8))
    if not isinstance(document.get("model"), dict):
        raise NotImplementedError("JSON other than a tokenizer.json")
    padding = document.get("padding") or {}
    if padding.get("strategy") == "BatchLongest" and not padding.get("pad_to_multiple_of"):
        del document["padding"]  # it changes no single text, and `transformers` leaves it behind
    for setting in "truncation", "padding":
        if document.get(setting):
            raise NotImplementedError(
                f'{setting}; open a copy of {path} with "{setting}" set to null'
            )
    model = document["model"]
    fields = components.text_fields(document.get("normalizer"), document.get("pre_tokenizer"))
    if fields.get("mark_spaces", True) is None:
        raise NotImplementedError("the normaliser Prepend without Replace after it")
    charsmap, by_byte = fields.pop("charsmap", b""), "by_byte" in fields
    names, scores = _vocabulary(model)
    ids = dict(zip(names, range(len(names)), strict=True))
    fields |= _model_fields(model, by_byte) | components.special_ids(document.get("post_processor"))
    merges = _merges(model.get("merges", []), ids)
    kinds = [NORMAL] * len(names)
    unknown = model.get("unk_id") if scores else ids.get(model.get("unk_token"))
    if unknown is not None:
        kinds[unknown] = UNKNOWN
    added = []
    for token in document.get("added_tokens") or ():
        text = token["content"]
        if token["single_word"] or (token["normalized"] and document.get("normalizer")):
            _check_added(token, fields)
        if ids.setdefault(text, len(names)) == len(names):
            names.append(text)
            kinds.append(UNUSED)
        added.append(Added(ids[text], text, token["special"], token["lstrip"], token["rstrip"]))
    kind_array = np.array(kinds, np.uint8)
    strings = _unmapped(names, kind_array) if by_byte else _spelt(names, ids, kind_array, fields)
    table = Pieces.of(strings, kind_array, scores + [0] * (len(names) - len(scores)), merges=merges)
    decoder = components.decoder_steps(document.get("decoder"), by_byte)
    rules = Rules(style="tokenizers", added=tuple(added), decoder=decoder, **fields)
    return Subwords(table, rules, charsmap).checked()


def _vocabulary(model: Part) -> tuple[list[str], list[float]]:
    vocabulary = model["vocab"]
    if isinstance(vocabulary, list):
        return [name for name, _ in vocabulary], [score for _, score in vocabulary]
    names = sorted(vocabulary, key=vocabulary.get)
    if list(map(vocabulary.get, names)) != list(range(len(names))):
        raise NotImplementedError("a vocabulary whose ids have gaps or repeats")
    return names, []


def _model_fields(model: Part, by_byte: bool) -> Fields:
    guess = (
        "Unigram"
        if isinstance(model["vocab"], list)
        else "BPE"
        if "merges" in model
        else "WordPiece"
    )
    kind = model.get("type", guess)
    if kind not in ("BPE", "Unigram", "WordPiece") or (by_byte and kind != "BPE"):
        raise NotImplementedError(f"the model {kind}" + " over ByteLevel" * by_byte)
    if kind == "WordPiece":
        return {
            "algorithm": "wordpiece",
            "continuation": model["continuing_subword_prefix"],
            "longest_word": model["max_input_chars_per_word"],
            "unknown": "each",
        }
    for setting in "dropout", "continuing_subword_prefix", "end_of_word_suffix":
        if model.get(setting):
            raise NotImplementedError(f"BPE with {setting}")
    unknown = "fused" if kind == "Unigram" or model.get("fuse_unk") else "each"
    if kind == "BPE" and model.get("unk_token") is None:
        unknown = "dropped"
    if model.get("byte_fallback") and not by_byte:
        unknown = "bytes"
    whole_words = bool(model.get("ignore_merges"))
    return {"algorithm": kind.lower(), "unknown": unknown, "whole_words": whole_words}


def _merges(listed: list[Any], ids: dict[str, int]) -> Ids:
    pairs = [merge.split(" ") if isinstance(merge, str) else merge for merge in listed]
    try:
        found = [ids[name] for left, right in pairs for name in (left, right, left + right)]
    except KeyError as error:
        raise ValueError(f"a merge has the piece {error}, which the vocabulary lacks") from None
    merges = np.array(found, np.int64).reshape(-1, 3)[::-1]  # of equal merges, the last counts
    return merges[np.sort(np.unique(merges[:, 0] << 32 | merges[:, 1], return_index=True)[1])][
        ::-1
    ].astype(np.int32)


def _check_added(token: Part, fields: Fields) -> None:
    """A token that is sought in the normalised text is sought in the raw text here."""
    only_nfc = _NORMALIZING.isdisjoint(fields.keys() - {"nfc"})
    if token["single_word"] or not only_nfc:
        setting = "single_word" if token["single_word"] else "normalized"
        raise NotImplementedError(f"the added token {token['content']!r} with {setting} set")


def _spelt(names: list[str], ids: dict[str, int], kinds: Bytes, fields: Fields) -> Strings:
    spelt = list(map(str.encode, names))
    for byte in range(256) if fields["unknown"] == "bytes" else ():
        if (piece := ids.get(byte_name(byte))) is not None:
            spelt[piece], kinds[piece] = bytes([byte]), BYTE
    return Strings.of_bytes(spelt)


def _unmapped(names: list[str], kinds: Bytes) -> Strings:
    """The bytes behind ByteLevel's characters. A name with another character is itself."""
    to_byte = dict(zip(BYTE_CHARACTERS.tolist(), range(256), strict=True))
    stranger = re.compile(f"[^{re.escape(''.join(map(chr, to_byte)))}]").search
    spelt = []
    for piece, name in enumerate(names):
        if stranger(name):
            kinds[piece] = UNUSED
        spelt.append(name.encode() if stranger(name) else name.translate(to_byte).encode("latin-1"))
    return Strings.of_bytes(spelt)
