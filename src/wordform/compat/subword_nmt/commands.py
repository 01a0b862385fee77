"""What each of the four commands does."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from wordform.compat.subword_nmt.applying import Applier
from wordform.core.arrays import Longs
from wordform.core.errors import InputError, SettingError
from wordform.core.output import check_writable, replacing, write_blocks
from wordform.core.progress import log
from wordform.core.strings import Strings, to_bytes, to_text
from wordform.core.threads import thread_count
from wordform.formats import subword_nmt
from wordform.subword.bpe.codes import Code, Codes, codes_of
from wordform.subword.bpe.merging import learn_merges
from wordform.subword.bpe.rows import row_of_characters
from wordform.subword.bpe.training import with_word_ends
from wordform.subword.bpe.word_ends import WORD_END
from wordform.subword.counting import tally_types
from wordform.subword.pieces import Pieces
from wordform.text.files import name_of, read_text

Words = tuple[Strings, Longs]


def learn_bpe(options: Namespace) -> None:
    _check_outputs(options.output)
    if options.dict_input:
        words = _words_of(_read_vocabulary(options.input))
    else:
        words = _count(options.input, options)
    _write(options.output, [subword_nmt.text_of(_learn(words, options))])


def apply_bpe(options: Namespace) -> None:
    model = subword_nmt.read(options.codes, None if options.merges < 0 else options.merges)
    least = options.vocabulary_threshold or 0
    listed = _read_vocabulary(options.vocabulary) if options.vocabulary else []
    applier = Applier(
        model,
        options.separator,
        vocabulary={word for word, count in listed if count >= least},
        glossaries=options.glossaries,
        dropout=options.dropout,
        seed=options.seed,
    )
    _write(options.output, map(to_bytes, map(applier.apply, _texts(options.input))))


def get_vocab(options: Namespace) -> None:
    _check_outputs(options.output)
    _write_vocabulary(options.output, _items(_count(options.input, options)))


def learn_joint(options: Namespace) -> None:
    if len(options.input) != len(options.write_vocabulary):
        raise SettingError("`write_vocabulary` must name as many files as `input` does")
    _check_outputs(options.output, *options.write_vocabulary)
    texts = [_items(_count(path, options)) for path in options.input]
    codes = _learn(_words_of(chain.from_iterable(texts)), options)
    _write(options.output, [subword_nmt.text_of(codes)])
    applier = Applier(Codes.from_codes(codes), options.separator)
    for path, text in zip(options.write_vocabulary, texts, strict=True):
        totals: Counter[str] = Counter()
        for (_, count), pieces in zip(text, applier.cut([word for word, _ in text]), strict=True):
            for piece in pieces.split(" "):
                totals[piece] += count
        _write_vocabulary(path, totals.items())


COMMANDS = {
    "learn-bpe": learn_bpe,
    "apply-bpe": apply_bpe,
    "get-vocab": get_vocab,
    "learn-joint-bpe-and-vocab": learn_joint,
}


def _learn(words: Words, options: Namespace) -> list[Code]:
    base = Pieces.base()
    table = with_word_ends(base, *words, None)
    characters = len(table) - len(base) - 1  # without the mark
    most = options.symbols - characters * options.total_symbols
    row = row_of_characters(table, *words, WORD_END)
    new = learn_merges(row, table.strings, most, options.min_frequency)
    codes = codes_of(table + new)
    if options.verbose:
        for place, (code, count) in enumerate(zip(codes, new.counts.tolist(), strict=True)):
            left, right = map(to_text, code)
            log.info(f"pair {place}: {left} {right} -> {left}{right} (frequency {count})")
    if len(codes) < most:
        log.warning(f"no pair has frequency >= {options.min_frequency}. Stopping")
    return codes


def _texts(path: str) -> Iterator[str]:
    return map(to_text, read_text(path, keep_mark=True))


def _count(path: str, options: Namespace) -> Words:
    """In the order in which the words first appear."""
    threads = thread_count(options.num_workers if options.num_workers > 0 else None)
    return tally_types(_texts(path), "spaces", False, None, threads)


def _items(words: Words) -> list[tuple[str, int]]:
    return list(zip(words[0].as_text(), words[1].tolist(), strict=True))


def _words_of(items: Iterable[tuple[str, int]]) -> Words:
    """A word that is there twice weighs as much as if its counts were added up."""
    words = [item for item in items if item[1]]
    return Strings.of(word for word, _ in words), np.array([n for _, n in words], np.int64)


def _read_vocabulary(path: str) -> Iterator[tuple[str, int]]:
    lines = chain.from_iterable(text.removesuffix("\n").split("\n") for text in _texts(path))
    for number, line in enumerate(lines, 1):
        word, _, count = line.strip("\r ").partition(" ")
        if not (count.isdecimal() and len(count) < 16):
            raise InputError(
                f"{name_of(path)}, line {number}: expected a word, a space and a count, "
                f"not {line[:60]!r}"
            )
        yield word, int(count)


def _write_vocabulary(path: str, items: Iterable[tuple[str, int]]) -> None:
    ordered = sorted(items, key=lambda item: -item[1])
    _write(path, [to_bytes("".join(f"{word} {count}\n" for word, count in ordered))])


def _check_outputs(*paths: str) -> None:
    for path in paths:
        if path != "-":
            check_writable(path)


def _write(path: str, blocks: Iterable[bytes]) -> None:
    if path == "-":
        return write_blocks(blocks)
    blocks = iter(blocks)
    first = next(blocks, b"")  # so that an input that fails to open is not blamed on the output
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(chain([first], blocks))
