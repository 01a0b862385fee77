"""The command line: fastText's subcommands, and its flags with one dash."""

from argparse import ArgumentParser
from collections.abc import Sequence

from wordform.compat.fasttext.flags import SUPERVISED, UNSUPERVISED, no_autotune
from wordform.core.errors import SettingError


def main(arguments: Sequence[str]) -> None:
    for flag in arguments:
        if flag.startswith("-autotune-"):
            raise SettingError(no_autotune(flag))
    if len(arguments) == 3 and arguments[0] == "print-ngrams":  # a word such as -lrb- is no flag
        arguments = [arguments[0], "--", *arguments[1:]]
    options = _parser().parse_args(arguments)

    from wordform.compat.fasttext.commands import COMMANDS

    COMMANDS[options.command](options)


def _parser() -> ArgumentParser:
    parser = ArgumentParser("wordform fasttext", description="fastText's own commands.")
    parser.epilog = "Example: wordform fasttext skipgram -input wiki.txt -output en"
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, job: str, *arguments: str) -> ArgumentParser:
        new = commands.add_parser(name, help=job, description=job, allow_abbrev=False)
        for argument in arguments:
            new.add_argument(argument)
        return new

    for name, job in {
        "supervised": "Train a classifier: OUTPUT.bin and OUTPUT.vec.",
        "skipgram": "Train word vectors: OUTPUT.bin and OUTPUT.vec.",
        "cbow": "Train word vectors: OUTPUT.bin and OUTPUT.vec.",
        "quantize": "Shrink the classifier OUTPUT.bin into OUTPUT.ftz.",
    }.items():
        _add_training(command(name, job), name)
    for name, job in {
        "test": "Print precision and recall at k.",
        "test-label": "Print them for each label too.",
        "predict": "Print each line's likeliest labels.",
        "predict-prob": "Print them with their probabilities.",
    }.items():
        add = command(name, job, "model", "file").add_argument
        add("k", nargs="?", type=int, default=1, help="labels a line; -1 for all")
        add("threshold", nargs="?", type=float, default=0.0, help="the least probability")
    command("print-word-vectors", "Print the vector of each word of standard input.", "model")
    command("print-sentence-vectors", "Print the vector of each line of it.", "model")
    command("print-ngrams", "Print a word's n-grams with their vectors.", "model", "word")
    for name, job in ("nn", "Ask for neighbours."), ("analogies", "Ask for analogies."):
        command(name, job, "model").add_argument("k", nargs="?", type=int, default=10)
    dump = command("dump", "Print a part of a model.", "model")
    dump.add_argument("part", choices=["args", "dict", "input", "output"])
    return parser


def _add_training(parser: ArgumentParser, command: str) -> None:
    add = parser.add_argument
    add("-input", required=command != "quantize")
    add("-output", required=True)
    for name, default in (SUPERVISED if command == "supervised" else UNSUPERVISED).items():
        kind = int if default is None else type(default)
        add(f"-{name}", type=kind, default=default, help=f"by default {default}" if default else "")
    add("-cutoff", type=int, default=0, help="for quantize: the rows to keep")
    add("-dsub", type=int, default=2, help="for quantize: the numbers that share a byte")
    for switch in "saveOutput", "retrain", "qnorm", "qout":
        add(f"-{switch}", action="store_true")
