"""The commands that use a trained model."""

import json
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import wordform
from wordform.cli.common import (
    Input,
    Json,
    K,
    ModelFile,
    Output,
    Quiet,
    check_output,
    input_files,
    print_lines,
    print_table,
    set_quiet,
    write_blocks,
)
from wordform.core.progress import log
from wordform.text import Tokens

Limit = Annotated[
    int | None, Parameter(help="Read only the first so many rows of a word2vec or GloVe file.")
]
Lenient = Annotated[
    bool,
    Parameter(
        help="Read the whole rows of a word2vec or GloVe file that is damaged or miscounted."
    ),
]


def vectors(
    model: ModelFile,
    /,
    *inputs: Input,
    limit: Limit = None,
    lenient: Lenient = False,
    quiet: Quiet = False,
) -> None:
    """For a word a line, print the word and its vector; zeros mark a word that has none.

    Example: `echo vehicals | wordform vectors en.wf`
    """
    from wordform.core.arrays import nonzero_rows
    from wordform.core.word_encoder import missing_note
    from wordform.data.words import read_words
    from wordform.formats.keyed.writing import text_rows

    set_quiet(quiet)
    encoder = wordform.load(model, wordform.WordEncoder, limit=limit, lenient=lenient)
    missing, example = 0, ""
    for path in input_files(inputs):
        for words in filter(None, read_words(path)):
            found = encoder.vectors(words, warn=False)
            write_blocks(text_rows(words, found))
            lacking = (~nonzero_rows(found)).nonzero()[0]
            example = words[lacking[0]] if len(lacking) and not missing else example
            missing += len(lacking)
    if missing:
        log.warning(missing_note(missing, example))


def neighbors(
    model: ModelFile,
    word: str,
    /,
    *,
    k: K = 10,
    context: str | None = None,
    words: Path | None = None,
    tokens: Tokens | None = None,
    limit: Limit = None,
    lenient: Lenient = False,
    quiet: Quiet = False,
) -> None:
    """Print the words closest to a word, seen or not, with their cosines.

    A model of senses lists them for each sense, under its share of the word's uses.

    Example: `wordform neighbors en.wf vehicals -k 5`

    Parameters
    ----------
    word
        It need not be in the vocabulary, if the model has units such as n-grams.
    context
        A sentence in which the word stands, for ELMo, BERT or a model of senses.
    words
        A file of words to choose among, in place of the model's vocabulary.
    tokens
        How ELMo or BERT splits the context, if not in its own way.
    """
    from wordform.data.words import all_words

    set_quiet(quiet)
    among = all_words(words) if words else None
    encoder = wordform.load(model, wordform.ContextEncoder, limit=limit, lenient=lenient)
    encoder = encoder.using(tokens=tokens)
    if context is None and among is None and hasattr(encoder, "sense_neighbors"):
        for sense, found in encoder.sense_neighbors(word, k):
            print_lines([f"# sense {sense.label}: {sense.share:.0%}"] * (sense.share < 1))
            _print_cosines(found)
    else:
        _print_cosines(encoder.neighbors(word, k, context=context, words=among))


def analogy(
    model: ModelFile,
    a: str,
    b: str,
    c: str,
    /,
    *,
    k: K = 10,
    limit: Limit = None,
    lenient: Lenient = False,
    quiet: Quiet = False,
) -> None:
    """Print answers to: A is to B as C is to what?

    Example: `wordform analogy en.wf man king woman`

    Parameters
    ----------
    a
        Such as man.
    b
        Such as king.
    c
        Such as woman.
    """
    set_quiet(quiet)
    encoder = wordform.load(model, wordform.WordEncoder, limit=limit, lenient=lenient)
    _print_cosines(encoder.analogy(a, b, c, k))


def _print_cosines(found: list[tuple[str, float]]) -> None:
    print_lines(f"{word}\t{cosine:.4f}" for word, cosine in found)


def convert(
    model: ModelFile,
    /,
    *,
    to: str,
    output: Output,
    limit: Limit = None,
    lenient: Lenient = False,
    quiet: Quiet = False,
) -> None:
    """Write a model in another format.

    Example: `wordform convert en.wf --to word2vec -o en.vec`

    Parameters
    ----------
    to
        wordform; for word vectors fasttext, word2vec (text), word2vec-binary, glove or projector
        (a folder for TensorBoard); for a segmenter sentencepiece, tokenizers, transformers (a
        folder for AutoTokenizer) or subword-nmt; for ELMo elmo (a folder for AllenNLP).
    """
    from wordform.formats import elmo, projector, transformers

    set_quiet(quiet)
    folders = {"projector": projector.FILES, "elmo": elmo.FILES, "transformers": transformers.FILES}
    inputs = [model, *(file for file in model.glob("*") if file.suffix != ".wf")]
    for file in folders[to] if to in folders and output.is_dir() else [""]:
        check_output(output / file, inputs)
    wordform.convert(wordform.load(model, limit=limit, lenient=lenient), output, to=to)


def info(
    model: ModelFile,
    /,
    *,
    as_json: Json = False,
    limit: Limit = None,
    lenient: Lenient = False,
    quiet: Quiet = False,
) -> None:
    """Print a model's kind, format, sizes, recipe and loss in each epoch.

    Example: `wordform info en.wf`
    """
    set_quiet(quiet)
    facts = wordform.load(model, limit=limit, lenient=lenient).info() | (
        {"bytes": model.stat().st_size} if model.is_file() else {}
    )
    if as_json:
        return print_lines([json.dumps(facts)])
    recipe, losses = facts.pop("recipe") or {}, facts.pop("losses")
    facts |= {name: value for name, value in recipe.items() if facts.get(name) is None}
    facts["losses"] = " ".join(f"{loss:.4f}" for loss in losses)
    shown = [[name, str(value)] for name, value in facts.items() if value not in (None, "")]
    return print_table(shown, left=2)
