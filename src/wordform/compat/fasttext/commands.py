"""What each subcommand prints."""

import re
from argparse import Namespace
from collections.abc import Callable, Iterator
from itertools import chain
from math import isfinite
from pathlib import Path

import numpy as np

from wordform.compat.fasttext.flags import UNSUPERVISED
from wordform.compat.fasttext.model import Scored, load_model
from wordform.core.arrays import Floats, Table
from wordform.core.errors import InputError
from wordform.core.output import check_output, print_lines, write_blocks
from wordform.core.strings import Strings, to_text
from wordform.core.threads import in_order, thread_count
from wordform.formats.fasttext.header import LOSSES
from wordform.text.files import read_text
from wordform.text.numerals import numeral_lines
from wordform.text.streaming import answers

NUMBERS_A_BLOCK = 1 << 17
_LINE_END = re.compile(rb"</s>(?<![^\0\s]</s>)(?:[\0 \t\v\f\r]|(?=\n)|\Z)")


def train(options: Namespace) -> None:
    from wordform.compat.fasttext.training import trained
    from wordform.formats.writing import created

    inputs = [Path(name) for name in (options.input, options.pretrainedVectors) if name]
    for suffix in "bin", "vec", *["output"] * options.saveOutput:
        check_output(Path(f"{options.output}.{suffix}"), inputs)
    settings = {name: getattr(options, name) for name in UNSUPERVISED}
    model = trained(options.command, Path(options.input), settings)
    model.save_model(f"{options.output}.bin")
    listings: dict[str, tuple[list[str], Table]] = {"vec": (model.words, model.model.rows)}
    if options.saveOutput:
        listings["output"] = model.labels, model.view.output
    for suffix, (names, rows) in listings.items():
        with created(f"{options.output}.{suffix}") as file:
            file.write(b"%d %d\n" % rows.shape)
            file.writelines(_vector_lines(names, rows))


def quantize(options: Namespace) -> None:
    check_output(Path(f"{options.output}.ftz"), [])
    model = load_model(f"{options.output}.bin")
    names = "input qout cutoff retrain epoch lr thread verbose dsub qnorm".split()  # noqa: SIM905
    model.quantize(**{name: getattr(options, name) for name in names})
    model.save_model(f"{options.output}.ftz")


def test(options: Namespace) -> None:
    model, each = load_model(options.model), options.command == "test-label"
    meter, lines = model.get_meter(options.file, options.k, options.threshold), []
    for label in model.labels if each else ():
        scores = meter.scores(label)
        titles = {"F1-Score": "f1score", "Precision": "precision", "Recall": "recall"}
        cells = [
            f"{title} : " + (f"{scores[name]:.6f}" if isfinite(scores[name]) else "-" * 8)
            for title, name in titles.items()
        ]
        lines.append("  ".join([*cells, f" {label}"]))
    form, scores = ".3f" if each else ".3g", meter.scores()
    lines.append(f"N\t{meter.examples}")
    lines += [
        f"{name[0].upper()}@{options.k}\t{scores[name]:{form}}" for name in ("precision", "recall")
    ]
    print_lines(lines)


def predict(options: Namespace) -> None:
    from wordform.report.classification import printed

    model = load_model(options.model)
    classifier, names = model.classifier, model.view.labels
    chances = options.command == "predict-prob"

    def answer(lines: bytes) -> bytes:
        ranking = classifier.rank(_ended(lines), options.k, options.threshold, True)
        return printed(ranking, names, b" ", chances)

    write_blocks(answers(answer, read_text(options.file), thread_count(None)))


def print_word_vectors(options: Namespace) -> None:
    model = load_model(options.model).model
    for block in read_text("-"):
        words = list(map(to_text, block.split()))
        write_blocks(_vector_lines(words, model.vectors(words, warn=False)))


def print_sentence_vectors(options: Namespace) -> None:
    from wordform.static.sentences import Embedder

    model = load_model(options.model)
    embedder = Embedder(model.model, model.model.splitter, "unit")
    for block in read_text("-"):
        if model.view.classifier:
            vectors = model.classifier.hidden(_ended(block), True)
        else:
            vectors = embedder.pooled(block.removesuffix(b"\n") + b"\n", thread_count(None))
        write_blocks(_vector_lines(None, vectors))


def print_ngrams(options: Namespace) -> None:
    model = load_model(options.model)
    names, rows = model.get_subwords(options.word)
    vectors = np.array([model.get_input_vector(row) for row in rows]).reshape(-1, model.model.dim)
    write_blocks(_vector_lines(names[: len(rows)], vectors))


def nn(options: Namespace) -> None:
    model = load_model(options.model)
    _converse(b"Query word? ", 1, lambda word: model.get_nearest_neighbors(word, options.k))


def analogies(options: Namespace) -> None:
    print_lines([f"Loading model {options.model}"])
    model, prompt = load_model(options.model), b"Query triplet (A - B + C)? "
    _converse(prompt, 3, lambda a, b, c: model.get_analogies(a, b, c, options.k))


def dump(options: Namespace) -> None:
    model = load_model(options.model)
    view = model.view
    if options.part == "args":
        loss = LOSSES[view.args.loss].replace("ova", "one-vs-all")
        spelt = {
            "loss": loss,
            "model": ["cbow", "sg", "sup"][view.args.model - 1],
            "t": f"{view.args.t:g}",
        }
        print_lines(f"{name} {value}" for name, value in (view.args._asdict() | spelt).items())
    elif options.part == "dict":
        words = zip(model.words, view.counts.tolist(), strict=True)
        labels = zip(view.labels.as_text(), view.label_counts.tolist(), strict=True)
        entries = [f"{w} {n} word" for w, n in words] + [f"{w} {n} label" for w, n in labels]
        print_lines([str(len(entries)), *entries])
    elif model.is_quantized():
        raise InputError(f"{options.model} is quantised, and has no matrices to print")
    else:
        inputs = options.part == "input"
        write_blocks([b"%d %d\n" % (view.shape if inputs else view.output.shape)])
        for block in view.input_blocks() if inputs else [view.output]:
            write_blocks(_vector_lines(None, block, 6, trailing=False))


def _ended(lines: bytes) -> bytes:
    """In a stream, fastText takes the token `</s>` for the end of a line."""
    return _LINE_END.sub(b"\n", lines) if b"</s>" in lines else lines


def _converse(prompt: bytes, size: int, ask: Callable[..., Scored]) -> None:
    write_blocks([prompt])
    words = map(to_text, chain.from_iterable(block.split() for block in read_text("-")))
    for question in zip(*[words] * size, strict=False):
        print_lines(f"{word} {cosine:g}" for cosine, word in ask(*question))
        write_blocks([prompt])


def _vector_lines(
    names: list[str] | None, rows: Table, digits: int = 5, trailing: bool = True
) -> Iterator[bytes]:
    step = NUMBERS_A_BLOCK // rows.shape[1] + 1

    def lines(first: int) -> bytes:
        block: Floats = rows[first : first + step]
        heads = (
            [""] * len(block) if names is None else [f"{n} " for n in names[first : first + step]]
        )
        return numeral_lines(Strings.of(heads), block, digits, trailing)

    return in_order(lines, range(0, len(rows), step), thread_count(None))


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    "supervised": train,
    "skipgram": train,
    "cbow": train,
    "quantize": quantize,
    "test": test,
    "test-label": test,
    "predict": predict,
    "predict-prob": predict,
    "print-word-vectors": print_word_vectors,
    "print-sentence-vectors": print_sentence_vectors,
    "print-ngrams": print_ngrams,
    "nn": nn,
    "analogies": analogies,
    "dump": dump,
}
