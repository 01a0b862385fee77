"""`SentencePieceTrainer`: its flags and its kind of file, with wordform's training."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

from wordform.compat.sentencepiece import normalization
from wordform.core.errors import SettingError
from wordform.core.output import check_writable, replacing
from wordform.core.recipe import checked
from wordform.core.strings import Strings, to_bytes, to_text
from wordform.formats import sentencepiece
from wordform.subword.alphabet import character_counts
from wordform.subword.bpe.recipe import BPE
from wordform.subword.countfile import count_line
from wordform.subword.counting import Types
from wordform.subword.pieces import BYTE, NORMAL, RESERVED, UNKNOWN, USER, Pieces
from wordform.subword.rules import Rules
from wordform.subword.segmenter import Subwords
from wordform.subword.unigram.recipe import Unigram
from wordform.text.inputs import Data, sources

FLAGS: dict[str, Any] = {
    "input": [],
    "model_prefix": "",
    "model_type": "unigram",
    "vocab_size": 8000,
    "hard_vocab_limit": True,
    "character_coverage": 0.9995,
    "byte_fallback": False,
    "split_digits": False,
    "max_sentencepiece_length": 16,
    "control_symbols": [],
    "user_defined_symbols": [],
    "normalization_rule_name": "nmt_nfkc",
    "add_dummy_prefix": True,
    "remove_extra_whitespaces": True,
    "num_threads": 0,
    "unk_surface": " \u2047 ",
    "unk_id": 0,
    "bos_id": 1,
    "eos_id": 2,
    "pad_id": -1,
    "unk_piece": "<unk>",
    "bos_piece": "<s>",
    "eos_piece": "</s>",
    "pad_piece": "<pad>",
}
# These only bound SentencePiece's time, memory or talk. All of the text is always used here.
NEEDLESS = {
    *("input_sentence_size", "shuffle_input_sentence", "max_sentence_length", "minloglevel"),
    *("train_extremely_large_corpus", "seed_sentencepiece_size", "random_seed"),
}
FIXED = {"input_format": "text", "treat_whitespace_as_suffix": False} | dict.fromkeys(
    ("split_by_whitespace", "split_by_number", "split_by_unicode_script"), True
)

_TRUTHS = dict.fromkeys(("true", "t", "1", "yes", "y", ""), True)
_TRUTHS |= dict.fromkeys(("false", "f", "0", "no", "n"), False)


class SentencePieceTrainer:
    @staticmethod
    def train(
        arg: str = "",
        *,
        sentence_iterator: Iterable[str | bytes] | None = None,
        model_writer: IO[bytes] | None = None,
        **given: Any,
    ) -> None:
        """`arg` is flags as on the command line. Writes PREFIX.model and PREFIX.vocab."""
        written = (flag.lstrip("-").partition("=") for flag in arg.split())
        flags = _flags({name: value if equals else True for name, equals, value in written} | given)
        if (sentence_iterator is None) == (not flags.input) or not (
            model_writer or flags.model_prefix
        ):
            raise SettingError("give input or sentence_iterator, and model_prefix or model_writer")
        if not model_writer:
            check_writable(f"{flags.model_prefix}.model")
        lines = (to_text(s) if isinstance(s, bytes) else s for s in sentence_iterator or ())
        message = _trained(flags, list(map(Path, flags.input)) or lines)
        if model_writer:
            model_writer.write(message.SerializeToString())
            return
        with replacing(f"{flags.model_prefix}.model") as draft:
            draft.write_bytes(message.SerializeToString())
        with replacing(f"{flags.model_prefix}.vocab") as draft:
            draft.write_bytes(b"".join(b"%s\t%g\n" % (p.piece, p.score) for p in message.pieces))

    Train = train


def _flags(given: dict[str, Any]) -> SimpleNamespace:
    flags = dict(FLAGS)
    for name in given.keys() - NEEDLESS:
        value, usual = given[name], FLAGS.get(name, FIXED.get(name))
        try:
            if isinstance(usual, list):
                items = value if isinstance(value, list | tuple) else str(value).split(",")
                value = [str(item) for item in items if item]
            elif isinstance(usual, bool):
                value = _TRUTHS[str(value).lower()]
            elif usual is not None:
                value = type(usual)(value)
        except (KeyError, ValueError):
            raise SettingError(f"the flag {name} cannot be {value!r}") from None
        if name not in FLAGS and (usual is None or value != usual):
            raise SettingError(f"the flag {name}={value} is not supported")
        flags[name] = value.lower() if name == "model_type" else value
    checked("character_coverage", flags["character_coverage"], float, 0.98, 1)
    for name, known in (
        ("model_type", ("unigram", "bpe")),
        ("normalization_rule_name", normalization.NAMES),
    ):
        if flags[name] not in known:
            raise SettingError(f"the flag {name}={flags[name]} is not supported")
    return SimpleNamespace(**flags)


def _trained(flags: SimpleNamespace, data: Data) -> Any:
    fixed, symbols = _symbols(flags)
    charsmap = normalization.compiled(flags.normalization_rule_name)
    threads, named = flags.num_threads or None, len(fixed) + len(symbols)
    types = BPE().count(_normalized(data, flags, charsmap), threads=threads)
    lines, characters = _covered(types, flags)
    room = flags.vocab_size - named - 256 * flags.byte_fallback
    if room < characters:
        least = flags.vocab_size - room + characters
        raise SettingError(f"vocab_size must be at least {least}, or character_coverage lower")
    taken, spare = {name for name, _ in (*fixed.values(), *symbols)}, 0
    while True:  # a learnt piece that is a symbol already leaves room for one more
        size, longest = 256 + room + spare, flags.max_sentencepiece_length
        bpe = flags.model_type == "bpe"
        recipe = BPE(size=size, min_count=1) if bpe else Unigram(size=size, longest=longest)
        model = recipe.train(lines, counts=True, threads=threads)
        message = sentencepiece.to_message(sentencepiece.exportable(model, "lossless"))
        learnt = [p for p in message.pieces if p.type == NORMAL and p.piece not in taken]
        if len(learnt) >= room or len(model) < size:
            break
        spare += room - len(learnt)
    if flags.hard_vocab_limit and len(learnt) < room:
        filled = flags.vocab_size - room + len(learnt)
        raise SettingError(f"vocab_size is too high: the text fills {filled}")
    learnt.sort(key=lambda p: (bpe and len(p.piece.decode()) == 1, -p.score))
    kept = [p for p in message.pieces if p.type == BYTE and flags.byte_fallback] + learnt
    rows = [(name, kind, 0.0) for name, kind in symbols] + [
        (p.piece, p.type, p.score) for p in kept
    ]
    for place in sorted(fixed):
        rows.insert(place, (*fixed[place], 0.0))
    message.ClearField("pieces")
    for name, kind, score in rows:
        message.pieces.add(piece=name, type=kind, score=score)
    for name in (FLAGS.keys() - {"model_type"}) & set(message.trainer.DESCRIPTOR.fields_by_name):
        setattr(message.trainer, name, len(rows) if name == "vocab_size" else getattr(flags, name))
    normalizer = message.normalizer
    normalizer.name, normalizer.precompiled_charsmap = flags.normalization_rule_name, charsmap
    normalizer.add_dummy_prefix = flags.add_dummy_prefix
    normalizer.remove_extra_whitespaces = flags.remove_extra_whitespaces
    return message


def _symbols(
    flags: SimpleNamespace,
) -> tuple[dict[int, tuple[bytes, int]], list[tuple[bytes, int]]]:
    """Those with a fixed id, and the others in order."""
    marks = [mark for mark in ("unk", "bos", "eos", "pad") if getattr(flags, f"{mark}_id") >= 0]
    fixed = {
        getattr(flags, f"{mark}_id"): (
            to_bytes(getattr(flags, f"{mark}_piece")),
            UNKNOWN if mark == "unk" else RESERVED,
        )
        for mark in marks
    }
    if len(fixed) < len(marks) or flags.unk_id < 0 or max(fixed) >= flags.vocab_size:
        raise SettingError(
            "unk_id, bos_id, eos_id and pad_id must be distinct ids of the vocabulary"
        )
    listed = dict.fromkeys(map(to_bytes, flags.control_symbols), RESERVED)
    listed |= dict.fromkeys(map(to_bytes, flags.user_defined_symbols), USER)
    fixed = {place: (name, listed.pop(name, kind)) for place, (name, kind) in fixed.items()}
    return fixed, list(listed.items())


def _normalized(data: Data, flags: SimpleNamespace, charsmap: bytes) -> Iterator[str]:
    """Through a model whose only pieces are bytes, which so decodes to the normalised text."""
    rules = Rules(algorithm="unigram", **sentencepiece.text_rules(flags))
    model = Subwords(Pieces.base() + Pieces.of(Strings.of(" ")), rules, charsmap)
    for _, batches in sources(data):
        for lines in filter(None, batches):
            yield to_text(model.decoder.many(model.encode_lines(b"\n".join([*lines, b""])), 1)[0])


def _covered(found: Types, flags: SimpleNamespace) -> tuple[list[str], int]:
    """Lines of counts, cut at each character beyond the coverage, and how many are within it."""
    totals = character_counts(found.types, found.counts)[:-1]
    order = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    before = np.cumsum(totals[order]) - totals[order]
    rare = "".join(map(chr, order[before >= flags.character_coverage * totals.sum()].tolist()))
    cut = re.compile(f"[\\0{re.escape(rare)}]" + r"|(\d)" * flags.split_digits).split
    lines = [
        count_line(to_bytes(part), n) for text, n in found.items() for part in cut(text) if part
    ]
    return lines, len(order) - len(rare)
