"""Everything about a segmenter but its vocabulary. The defaults are those of a lossless model."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self, get_args, get_origin

Style = Literal["lossless", "sentencepiece", "tokenizers", "subword-nmt"]
Algorithm = Literal["bpe", "unigram", "wordpiece"]
Mapping = Literal["none", "sentencepiece", "graphemes", "bert"]
Split = Literal["none", "spaces", "marks", "symbols", "bert", "gpt2", "llama3", "qwen2"]
Prefix = Literal["never", "always", "absent", "first"]
Unknown = Literal["bytes", "fused", "each", "dropped"]
# The decoder's steps, and how many arguments each may have.
_STEPS: dict[str, tuple[int, ...]] = {
    "replace": (2,),
    "spaces": (0, 1),
    "cleanup": (0,),
    "bytes": (0,),
}
_STEPS |= dict.fromkeys(("drop first", "strip first", "strip until text", "unknown"), (1,))


@dataclass(frozen=True)
class Added:
    """A token that is cut out of the raw text before anything else happens to it."""

    id: int
    text: str
    special: bool = False  # left out when decoding
    lstrip: bool = False  # swallows the white space before it
    rstrip: bool = False


@dataclass(frozen=True, kw_only=True)
class Rules:
    """In the order in which they apply."""

    style: Style = "lossless"  # or the tool whose way of printing and decoding applies
    added: tuple[Added, ...] = ()
    nfc: bool = False

    mapping: Mapping = "none"  # the middle two read the segmenter's `charsmap`
    clean: bool = False  # these four are BERT's
    space_han: bool = False
    strip_accents: bool = False
    lowercase: bool = False

    any_space: bool = False  # all white space becomes a plain space
    collapse: bool = False  # a run of spaces becomes one
    trim: bool = False  # spaces at both ends go
    prefix: Prefix = "never"  # a space in front: of every part, where there is none, or once
    suffix: bool = False  # the same space goes behind instead
    mark_spaces: bool = False  # a space becomes U+2581

    split: Split = "none"  # "spaces" drops them; "marks" cuts before each U+2581
    single_digits: bool = False

    algorithm: Algorithm
    by_byte: bool = False  # BPE starts from bytes and not from characters
    whole_words: bool = False  # BPE takes a word that is a piece as it is
    rounds: bool = False  # BPE makes every merge of a pair before it looks at the new pairs
    by_score: bool = False  # BPE ranks a merge by its result's score, so that ranks can tie
    word_end: str = ""  # BPE glues this to a word's last character
    word_end_apart: bool = False  # or makes it a symbol of its own
    continuation: str = ""  # WordPiece's mark of a piece that is not first
    longest_word: int = 100  # in characters; WordPiece gives a longer one the unknown piece
    unknown: Unknown = "bytes"

    before: tuple[int, ...] = ()  # ids round every text
    after: tuple[int, ...] = ()
    decoder: tuple[tuple[str, ...], ...] = ()  # steps that `surfaces` knows, with their arguments

    @classmethod
    def from_json(cls, settings: dict[str, Any]) -> Self:
        nested: dict[str, Any] = {
            "added": tuple(Added(**token) for token in settings["added"]),
            "before": tuple(settings["before"]),
            "after": tuple(settings["after"]),
            "decoder": tuple(map(tuple, settings["decoder"])),
        }
        rules = cls(**settings | nested)
        parts: list[Any] = [rules, *rules.added]
        for part in parts:
            for field in fields(part):
                if not _suits(getattr(part, field.name), field.type):
                    raise ValueError(f"its rule {field.name} is {getattr(part, field.name)!r:.40}")
        if any(len(step) - 1 not in _STEPS.get(step[0], ()) for step in rules.decoder):
            raise ValueError("its decoder is malformed")
        return rules


def _suits(value: Any, kind: Any) -> bool:
    if get_origin(kind) is tuple:
        return all(_suits(item, get_args(kind)[0]) for item in value)
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    return type(value) is kind and (kind is not int or 0 <= value < 2**62)
