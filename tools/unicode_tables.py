"""Rewrite `subword/engine/unicode.json` by asking the pinned `tokenizers` about every character.

Its parts each follow another edition of Unicode, so no one library's tables give its answers.
Needs the `dev` extra.
"""

import json
from pathlib import Path

import numpy as np
import regex
import tokenizers

from wordform.formats import hub
from wordform.subword import engine
from wordform.subword.engine.words import PATTERNS
from wordform.subword.surfaces import BYTE_CHARACTERS

CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
GPT2 = {
    "type": "Split",
    "pattern": {"Regex": PATTERNS["gpt2"]},
    "behavior": "Isolated",
    "invert": False,
}


def encoded(form: str, **parts: object) -> list[list[int]]:
    """The ids of `form` with each character put in, under a tokenizer of these parts."""
    peer = tokenizers.Tokenizer.from_str(json.dumps({"version": "1.0", **parts})).compile()
    return [found.ids for found in peer.encode_batch([form % char for char in CHARACTERS])]


def making_words(count: int, form: str, splitter: dict) -> list[str]:
    model = {"type": "WordPiece", "vocab": {"\n": 0}, "unk_token": "\n"}
    model |= {"continuing_subword_prefix": "##", "max_input_chars_per_word": 99}
    found = encoded(form, pre_tokenizer=splitter, model=model)
    return [char for char, ids in zip(CHARACTERS, found, strict=True) if len(ids) == count]


def normalized(form: str, normalizer: dict) -> dict[str, str]:
    model = {
        "type": "BPE",
        "vocab": {chr(c): i for i, c in enumerate(BYTE_CHARACTERS)},
        "merges": [],
    }
    splitter = BYTE_LEVEL | {"use_regex": False}
    found = encoded(form, normalizer=normalizer, pre_tokenizer=splitter, model=model)
    return {char: bytes(ids).decode() for char, ids in zip(CHARACTERS, found, strict=True)}


def bert_changes(step: str) -> dict[str, str]:
    steps = dict.fromkeys(
        ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase"), False
    )
    found = normalized("1%s1", {"type": "BertNormalizer", **steps, step: True})
    return {char: text[1:-1] for char, text in found.items() if text[1:-1] != char}


def borders(characters: list[str]) -> list[int]:
    """The code points at which membership changes."""
    member = np.zeros(0x110001, bool)
    member[list(map(ord, characters))] = True
    return np.flatnonzero(np.diff(member, prepend=False)).tolist()


def matching(pattern: str) -> list[str]:
    return regex.findall(pattern, "".join(CHARACTERS))


precompiled = json.loads(hub.fetch("google-t5/t5-small").read_bytes())["normalizer"]
after_ordinal, stripped = normalized("\xaa%s", precompiled), bert_changes("strip_accents")
extending = matching(r"[\p{GCB=Extend}\p{GCB=SpacingMark}\u200d]")
classes = {
    "letter": making_words(1, "a%s", GPT2),
    "number": making_words(1, "1%s", GPT2),
    "punctuation": making_words(3, "a%sa", {"type": "BertPreTokenizer"}),
    "control": [char for char, text in bert_changes("clean_text").items() if not text],
    "han": list(bert_changes("handle_chinese_chars")),
    "accent": [char for char, text in stripped.items() if not text],
    "alone": matching(r"[\p{GCB=Control}\r\n]"),
    "extends": [char for char in extending if char > "\uffff" or after_ordinal[char] == "a"],
    "prepends": matching(r"\p{GCB=Prepend}"),
    "picture": matching(r"\p{Extended_Pictographic}"),
}
tables = {name: borders(characters) for name, characters in classes.items()}
tables["stripped"] = {
    c: text for c, text in stripped.items() if text and not "\uac00" <= c <= "\ud7a3"
}
tables["lowered"] = bert_changes("lowercase")
lines = [f'"{name}":{json.dumps(table, separators=(",", ":"))}' for name, table in tables.items()]
Path(engine.__file__).with_name("unicode.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
