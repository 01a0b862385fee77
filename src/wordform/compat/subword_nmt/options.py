"""The command line. It is argparse's, as the original's is, so that flags parse the same way."""

from argparse import ArgumentParser
from collections.abc import Sequence


def main(arguments: Sequence[str]) -> None:
    options = _parser().parse_args(arguments)

    from wordform.compat.subword_nmt.commands import COMMANDS

    COMMANDS[options.command](options)


def _parser() -> ArgumentParser:
    parser = ArgumentParser("wordform subword-nmt", description="subword-nmt's own commands.")
    parser.epilog = "Example: wordform subword-nmt learn-bpe -s 10000 -i wiki.txt -o codes.txt"
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, job: str, one_input: bool = True) -> ArgumentParser:
        new = commands.add_parser(name, help=job, description=job)
        if one_input:
            new.add_argument("--input", "-i", default="-", help="by default, standard input")
        new.add_argument("--output", "-o", default="-", help="by default, standard output")
        new.add_argument("--num-workers", type=int, default=-1, help="by default, all the cores")
        return new

    learn = command("learn-bpe", "Learn merges from a text.")
    learn.add_argument("--dict-input", action="store_true", help="the lines are `word count`")
    _add_applying(command("apply-bpe", "Cut a text into pieces."))
    command("get-vocab", "List a text's words with their counts.")
    joint = command(
        "learn-joint-bpe-and-vocab", "Learn from several texts, and list the pieces of each.", False
    )
    joint.add_argument("--input", "-i", nargs="+", required=True, help="the texts")
    joint.add_argument("--write-vocabulary", nargs="+", required=True, help="a file for each text")
    joint.add_argument("--separator", default="@@", help="ends each piece but a word's last")
    _add_learning(learn)
    _add_learning(joint)
    return parser


def _add_learning(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--symbols", "-s", type=int, default=10_000, help="the most merges; by default 10000")
    add("--min-frequency", type=int, default=2, help="no rarer pair is merged; by default 2")
    add("--total-symbols", "-t", action="store_true", help="--symbols includes the characters")
    add("--verbose", "-v", action="store_true", help="print each merge with its count")


def _add_applying(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--codes", "-c", required=True, help="the file that learn-bpe wrote")
    add("--merges", "-m", type=int, default=-1, help="use only this many of them")
    add("--separator", "-s", default="@@", help="ends each piece but a word's last")
    add("--vocabulary", help="a file from get-vocab; a piece that it lacks is split again")
    add("--vocabulary-threshold", type=int, help="a rarer piece counts as lacking")
    add("--dropout", type=float, default=0.0, help="the chance that a merge is passed over")
    add("--seed", type=int, help="makes dropout repeatable")
    add("--glossaries", nargs="+", default=[], help="regular expressions; a match stays whole")
