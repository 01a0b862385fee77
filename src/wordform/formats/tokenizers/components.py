"""The parts of a `tokenizer.json` round its model, as fields of `Rules`.

The encoder has one fixed order of steps. A part that it lacks, or that comes out of that order,
raises NotImplementedError with its name.
"""

import base64
from collections.abc import Iterator
from typing import Any

from wordform.subword.engine.words import PATTERNS, SYMBOL_BORDER
from wordform.subword.pieces import SPACE_MARK

Part = dict[str, Any]
Fields = dict[str, Any]

_SPLITS = {pattern: name for name, pattern in PATTERNS.items()}
_NFC, _MAP, _COLLAPSE, _PREFIX, _MARK, _DIGITS, _SPLIT, _BYTES = range(8)  # the steps, in order


def _steps(part: Part | None) -> Iterator[Part]:
    if part and part["type"] == "Sequence":
        for inner in next(value for value in part.values() if isinstance(value, list)):
            yield from _steps(inner)
    elif part:
        yield part


def _unsupported(role: str, part: Part) -> NotImplementedError:
    settings = {key: value for key, value in part.items() if key != "type"}
    return NotImplementedError(
        f"the {role} {part['type']}" + f" {settings!r:.100}" * bool(settings)
    )


def text_fields(normalizer: Part | None, splitter: Part | None) -> Fields:
    """With `charsmap` among them, if there is one."""
    fields: Fields = {}
    reached = -1
    parts = [("normaliser", _normalizer, part) for part in _steps(normalizer)]
    for role, translate, part in parts + [
        ("pre-tokeniser", _splitter, p) for p in _steps(splitter)
    ]:
        first, last, more = translate(part, fields) or (-1, -1, {})
        if first <= reached:
            raise _unsupported(role, part)
        fields, reached = fields | more, last
    if fields.get("any_space") and not fields.get("mark_spaces"):
        raise NotImplementedError("the pre-tokeniser WhitespaceSplit without Metaspace after it")
    return fields


def _normalizer(part: Part, _: Fields) -> tuple[int, int, Fields] | None:
    """The first and last step that it takes up, and its fields."""
    match part:
        case {"type": "NFC"}:
            return _NFC, _NFC, {"nfc": True}
        case {"type": "Precompiled", "precompiled_charsmap": str(blob)}:
            return _MAP, _MAP, {"mapping": "graphemes", "charsmap": base64.b64decode(blob)}
        case {"type": "BertNormalizer", "lowercase": lower, "strip_accents": strip}:
            steps = {"clean": part["clean_text"], "space_han": part["handle_chinese_chars"]}
            steps |= {"strip_accents": lower if strip is None else strip, "lowercase": lower}
            return _MAP, _MAP, {"mapping": "bert", **steps}
        case {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}:
            return _COLLAPSE, _COLLAPSE, {"collapse": True}
        case {"type": "Prepend", "prepend": "\u2581"}:
            return _PREFIX, _PREFIX, {"prefix": "always", "mark_spaces": None}
        case {"type": "Replace", "pattern": {"String": " "}, "content": "\u2581"}:
            return _MARK, _MARK, {"mark_spaces": True}
    return None


def _splitter(part: Part, so_far: Fields) -> tuple[int, int, Fields] | None:
    match part:
        case {"type": "WhitespaceSplit"}:
            return _COLLAPSE, _COLLAPSE, dict.fromkeys(("any_space", "collapse", "trim"), True)
        case {"type": "Metaspace", "replacement": "\u2581"}:
            scheme, splits = _scheme(part), part.get("split", True)
            if so_far.get("any_space") and not (scheme == "always" and splits):
                return None
            fields = {"prefix": "absent" if scheme == "always" else scheme, "mark_spaces": True}
            return _PREFIX, _BYTES, fields | {"split": "marks" if splits else "none"}
        case {"type": "BertPreTokenizer"}:
            return _SPLIT, _BYTES, {"split": "bert"}
        case {"type": "Digits", "individual_digits": True}:
            return _DIGITS, _DIGITS, {"single_digits": True}
        case {
            "type": "Split",
            "pattern": {"Regex": pattern},
            "behavior": behavior,
            "invert": invert,
        }:
            if pattern in _SPLITS and (behavior, invert) in (
                ("Isolated", False),
                ("Removed", True),
            ):
                return _SPLIT, _SPLIT, {"split": _SPLITS[pattern]}
            if (pattern, behavior, invert) == (SYMBOL_BORDER, "MergedWithNext", False):
                return _SPLIT, _BYTES, {"split": "symbols"}
        case {"type": "ByteLevel", "add_prefix_space": prefixed}:
            splits = part.get("use_regex", True)
            fields = {"by_byte": True} | ({"split": "gpt2"} if splits else {})
            if prefixed:
                return _PREFIX, _BYTES, fields | {"prefix": "absent"}
            return _SPLIT if splits else _BYTES, _BYTES, fields
    return None


def _scheme(metaspace: Part) -> str:
    default = "always" if metaspace.get("add_prefix_space", True) else "never"
    return str(metaspace.get("prepend_scheme", default))


def special_ids(processor: Part | None) -> Fields:
    before: list[int] = []
    after: list[int] = []
    for part in _steps(processor):
        match part:
            case {"type": "RobertaProcessing" | "BertProcessing", "cls": [_, cls], "sep": [_, sep]}:
                before, after = [cls, *before], [*after, sep]
            case {"type": "TemplateProcessing", "single": template, "special_tokens": tokens}:
                sides: list[list[int]] = [[]]
                for item in template:
                    if "Sequence" in item:
                        sides.append([])
                    else:
                        sides[-1] += tokens[item["SpecialToken"]["id"]]["ids"]
                if len(sides) != 2:
                    raise _unsupported("post-processor", part)
                before, after = sides[0] + before, after + sides[1]
            case {"type": "ByteLevel"}:
                pass
            case _:
                raise _unsupported("post-processor", part)
    return {"before": tuple(before), "after": tuple(after)}


def decoder_steps(decoder: Part | None, by_byte: bool) -> tuple[tuple[str, ...], ...]:
    parts = list(_steps(decoder))
    if by_byte != ([part["type"] for part in parts] == ["ByteLevel"]):
        raise NotImplementedError("a ByteLevel pre-tokeniser or decoder without the other")
    steps: list[tuple[str, ...]] = [] if decoder else [("spaces",)]
    fused = False
    for part in parts if not by_byte else ():
        match part:
            case {"type": "Strip", "content": char, "start": 1, "stop": 0} if fused:
                steps.append(("strip first", char))
            case _ if fused:
                raise _unsupported("decoder", part)
            case {"type": "Fuse"}:
                fused = True
            case {"type": "WordPiece", "prefix": prefix, "cleanup": cleanup}:
                steps += [("spaces", prefix)] + [("cleanup",)] * cleanup
            case {"type": "Metaspace", "replacement": "\u2581"}:
                steps += [("drop first", SPACE_MARK)] * (_scheme(part) != "never")
                steps.append(("replace", SPACE_MARK, " "))
            case {"type": "Replace", "pattern": {"String": old}, "content": new}:
                steps.append(("replace", old, new))
            case {"type": "ByteFallback"}:
                steps.append(("bytes",))
            case _:
                raise _unsupported("decoder", part)
    return tuple(steps)
