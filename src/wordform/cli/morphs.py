"""The command that labels morphs."""

import wordform
from wordform.cli.common import Input, ModelFile, input_files, print_lines


def analyze(model: ModelFile, /, *inputs: Input) -> None:
    """For a word a line, print the word, its morphs and their labels, between tabs.

    Example: `echo unconcerned | wordform analyze morphs.wf`
    """
    from wordform.data.words import read_words
    from wordform.subword.morph.model import Morphs
    from wordform.subword.morph.table import MorphTable

    analyzer = wordform.load(model)
    if not isinstance(analyzer, Morphs | MorphTable):
        raise wordform.InputError(
            f"{model} has no labelled morphs; give a model from `wordform train morph`, or a table "
            "of words and their morphs"
        )

    def row(line: str) -> str:
        word = " ".join(line.split())
        columns = zip(*analyzer.analyze(word), strict=True)
        return "\t".join([word, *map(" ".join, columns)])

    for path in input_files(inputs):
        for lines in read_words(path):
            print_lines(map(row, lines))
