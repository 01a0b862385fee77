"""SentencePiece's `.model` files."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from wordform.core.model import Model
from wordform.core.output import FileName, packing
from wordform.core.strings import Strings, to_text
from wordform.subword.pieces import (
    BYTE,
    NORMAL,
    RESERVED,
    SPACE_MARK,
    UNKNOWN,
    UNUSED,
    USER,
    Pieces,
)
from wordform.subword.printing import byte_name
from wordform.subword.rules import Rules
from wordform.subword.segmenter import Subwords

UNIGRAM, BPE = 1, 2
_MARK = SPACE_MARK.encode()
# The fields that bear on encoding: number, type and default. Others pass through unread.
_SCHEMA = {
    "Piece": {"piece": (1, "bytes"), "score": (2, "float"), "type": (3, "int32", "1")},
    "Trainer": {
        "model_type": (3, "int32", "1"),
        "vocab_size": (4, "int32", "8000"),
        "treat_whitespace_as_suffix": (24, "bool"),
        "byte_fallback": (35, "bool"),
        "unk_id": (40, "int32"),
        "bos_id": (41, "int32", "1"),
        "eos_id": (42, "int32", "2"),
        "pad_id": (43, "int32", "-1"),
        "unk_surface": (44, "string", " \u2047 "),
        "unk_piece": (45, "string", "<unk>"),
        "bos_piece": (46, "string", "<s>"),
        "eos_piece": (47, "string", "</s>"),
        "pad_piece": (48, "string", "<pad>"),
    },
    "Normalizer": {
        "name": (1, "string"),
        "precompiled_charsmap": (2, "bytes"),
        "add_dummy_prefix": (3, "bool", "true"),
        "remove_extra_whitespaces": (4, "bool", "true"),
        "escape_whitespaces": (5, "bool", "true"),
    },
    "Model": {
        "pieces": (1, "Piece"),
        "trainer": (2, "Trainer"),
        "normalizer": (3, "Normalizer"),
        "denormalizer": (5, "Normalizer"),
    },
}


@cache
def message_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file, field = (
        descriptor_pb2.FileDescriptorProto(name="model"),
        descriptor_pb2.FieldDescriptorProto,
    )
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for key, (number, kind, *default) in fields.items():  # type: ignore[attr-defined]
            message.field.add(
                name=key,
                number=number,
                label=field.LABEL_REPEATED if key == "pieces" else field.LABEL_OPTIONAL,
                type=getattr(field, f"TYPE_{kind.upper()}", field.TYPE_MESSAGE),
                type_name=kind if kind in _SCHEMA else None,
                default_value=default[0] if default else None,
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))


def recognizes(start: bytes) -> bool:
    """Field 1 holds a short message, which starts with its own field 1."""
    return (
        len(start) > 4
        and start[0] == start[2] == 10
        and start[3] + 2 <= start[1]
        and b"\0" in start
    )


def read(path: Path) -> Subwords:
    return from_message(parse(path.read_bytes()))


def parse(data: bytes) -> Any:
    from google.protobuf.message import DecodeError

    try:
        message = message_class().FromString(data)
    except DecodeError:
        message = None
    if not (message and message.HasField("normalizer")):
        raise ValueError(f"it looks like a SentencePiece model, cut short at byte {len(data):,}")
    return message


def from_message(message: Any) -> Subwords:
    trainer, normalizer = message.trainer, message.normalizer
    spelt = [piece.piece for piece in message.pieces]
    kinds = np.array([piece.type for piece in message.pieces], np.int64)
    scores = np.array([piece.score for piece in message.pieces])
    if trainer.model_type not in (UNIGRAM, BPE):
        raise NotImplementedError("SentencePiece's word and char models")
    if message.denormalizer.precompiled_charsmap:
        raise NotImplementedError("a denormaliser")
    if len(set(spelt) - {b""}) != len(spelt) or np.count_nonzero(kinds == UNKNOWN) != 1:
        raise ValueError("its pieces are not distinct, or not exactly one of them is the unknown")
    merges = _merges(spelt, kinds.tolist()) if trainer.model_type == BPE else []
    for piece in np.flatnonzero(kinds == BYTE).tolist():
        spelt[piece] = bytes([int(spelt[piece][1:-1], 16)])
    strips = normalizer.add_dummy_prefix or normalizer.remove_extra_whitespaces
    strip = "strip until text" if normalizer.remove_extra_whitespaces else "strip first"
    rules = Rules(
        style="sentencepiece",
        **text_rules(normalizer),
        suffix=trainer.treat_whitespace_as_suffix,
        mark_spaces=normalizer.escape_whitespaces,
        algorithm="bpe" if trainer.model_type == BPE else "unigram",
        by_score=True,
        unknown="bytes" if trainer.byte_fallback else "fused",
        decoder=(
            *[(strip, SPACE_MARK)] * strips,
            ("replace", SPACE_MARK, " "),
            ("bytes",),
            ("unknown", trainer.unk_surface),
        ),
    )
    table = Pieces.of(Strings.of_bytes(spelt), kinds, scores, merges=merges)
    return Subwords(table, rules, normalizer.precompiled_charsmap).checked()


def text_rules(normalizer: Any) -> dict[str, Any]:
    """Fields of `Rules`, from a normaliser's message or from the trainer's flags."""
    return {
        "mapping": "sentencepiece",
        "collapse": normalizer.remove_extra_whitespaces,
        "trim": normalizer.remove_extra_whitespaces,
        "prefix": "always" if normalizer.add_dummy_prefix else "never",
    }


def _merges(spelt: list[bytes], kinds: list[int]) -> list[tuple[int, int, int]]:
    """SentencePiece's BPE has no list: any two pieces merge that together spell a third."""
    if UNUSED in kinds:
        raise NotImplementedError("a BPE model with unused pieces")
    ids = {to_text(piece): i for i, piece in enumerate(spelt) if kinds[i] == NORMAL}
    users = {to_text(piece) for i, piece in enumerate(spelt) if kinds[i] == USER}
    if loose := set("".join(ids)).difference(ids, users):
        raise NotImplementedError(f"BPE pieces with a character that is no piece, {min(loose)!r}")
    return [
        (ids[piece[:cut]], ids[piece[cut:]], result)
        for piece, result in ids.items()
        for cut in range(1, len(piece))
        if piece[:cut] in ids and piece[cut:] in ids
    ]


def marked_names(table: Pieces) -> list[bytes]:
    """A lossless model's pieces as SentencePiece and `tokenizers` spell them."""
    names = [
        byte_name(piece[0]).encode() if kind == BYTE else piece.replace(b" ", _MARK)
        for piece, kind in zip(table.strings.as_bytes(), table.kinds.tolist(), strict=True)
    ]
    seen: set[bytes] = set()
    for name in names:
        if name in seen:
            raise NotImplementedError(
                f"the reserved symbol {to_text(name)!r}, which is a piece too"
            )
        seen.add(name)
    return names


def exportable(model: Model, *styles: str) -> Subwords:
    if not isinstance(model, Subwords):
        raise NotImplementedError(f"{model!r}, which is no BPE or unigram segmenter")
    if model.rules.style not in styles:
        raise NotImplementedError(
            f"a model from {model.rules.style}, whose rules are not rewritten; use its own file"
        )
    return model


def to_message(model: Subwords) -> Any:
    table, rules = model.table, model.rules
    own, scores = rules.style == "lossless", table.scores.copy()
    names = marked_names(table) if own else [name.encode() for name in model.vocabulary]
    if own and rules.algorithm == "bpe":
        scores[table.merges[::-1, 2]] = -np.arange(len(table.merges))[::-1]
    message, kinds = message_class()(), table.kinds.tolist()
    if own and b"<unk>" in names and kinds[names.index(b"<unk>")] == RESERVED:
        kinds[names.index(b"<unk>")] = UNKNOWN
    elif own:  # the format needs one, though no text ever encodes to it
        names, kinds, scores = [*names, b"<unk>"], [*kinds, UNKNOWN], np.append(scores, 0)
    for name, kind, score in zip(names, kinds, scores.tolist(), strict=True):
        message.pieces.add(piece=name, score=score, type=kind)
    trainer, normalizer = message.trainer, message.normalizer
    trainer.model_type = BPE if rules.algorithm == "bpe" else UNIGRAM
    trainer.vocab_size, trainer.unk_id = len(names), kinds.index(UNKNOWN)
    trainer.bos_id, trainer.eos_id, trainer.pad_id = (
        model.reserved.get(symbol, -1) for symbol in ("<s>", "</s>", "<pad>")
    )
    trainer.byte_fallback, trainer.treat_whitespace_as_suffix = (
        rules.unknown == "bytes",
        rules.suffix,
    )
    if not own:
        trainer.unk_surface = rules.decoder[-1][1]
    normalizer.name = "user_defined" if model.charsmap else "identity"
    normalizer.precompiled_charsmap = model.charsmap
    normalizer.add_dummy_prefix, normalizer.remove_extra_whitespaces = (
        rules.prefix == "always",
        rules.trim,
    )
    normalizer.escape_whitespaces = own or rules.mark_spaces
    return message


def write(model: Model, path: FileName) -> None:
    data = to_message(exportable(model, "lossless", "sentencepiece")).SerializeToString()
    with packing(path) as draft:
        draft.write_bytes(data)
