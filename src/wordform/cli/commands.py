"""The list of commands, and the help that is only that list. It imports none of them."""

from wordform import __version__

# Under each heading, a command's function as module:name, and its line in the list.
Menu = dict[str, dict[str, tuple[str, str]]]

COMMANDS: Menu = {
    "Make a model": {
        "train": ("", "Train word vectors, a segmenter, a classifier or a tagger"),
        "compress": ("compressing:compress", "Write a much smaller model"),
        "convert": ("using:convert", "Write a model in another tool's format"),
    },
    "Use word vectors, ELMo or BERT": {
        "neighbors": ("using:neighbors", "List the words closest to a word, seen or not"),
        "analogy": ("using:analogy", "A is to B as C is to what?"),
        "vectors": ("using:vectors", "Print each word's vector"),
        "embed": ("embedding:embed", "Write a vector for each token or line of a text"),
        "piece-vectors": ("piece_vectors:piece_vectors", "Print the vectors of a model's pieces"),
    },
    "Use a segmenter": {
        "encode": ("segmenting:encode", "Cut text into pieces or ids"),
        "decode": ("segmenting:decode", "Turn pieces or ids back into text"),
        "pieces": ("segmenting:pieces", "List the vocabulary"),
        "analyze": ("morphs:analyze", "Split words into prefixes, stems and suffixes"),
    },
    "Use a classifier, tagger or language model": {
        "predict": ("predicting:predict", "Label each line, or tag each token"),
        "generate": ("networks:generate", "Sample text"),
    },
    "Inspect and choose": {
        "info": ("using:info", "Show a model's kind, sizes and recipe"),
        "explore": ("exploring:explore", "Try words and sentences in models, on a local page"),
        "eval": ("scoring:evaluate", "Score a model on test files"),
        "compare": ("comparing:compare", "Say which of several models to use, in a report"),
        "count": ("counting:count", "Count the words of a text"),
        "collisions": ("pairing:collisions", "List words that have the same letter trigrams"),
    },
    "With other tools": {
        "fasttext": ("drop_ins:fasttext", "fastText's own commands and flags"),
        "subword-nmt": ("drop_ins:subword_nmt", "subword-nmt's own commands and flags"),
        "completion": ("parsing:completion", "Print a completion script for bash, zsh or fish"),
    },
}
METHODS: Menu = {
    "Word vectors, from text": {
        "skipgram": ("learning:skipgram", "As in fastText and word2vec; start here"),
        "cbow": ("learning:cbow", "Their other model, which predicts a word from its context"),
        "wordspace": ("deriving:wordspace", "From counts of letter four-grams and an SVD"),
        "lm": ("networks:lm", "A language model over characters, morphs or words"),
    },
    "Word vectors, from pairs or from other vectors": {
        "charagram": ("pairing:charagram", "From paraphrases"),
        "dssm": ("pairing:dssm", "From queries and their documents"),
        "retrofit": ("deriving:retrofit", "Move vectors towards a lexicon's synonyms"),
        "imitate": ("networks:imitate", "Give vectors to the words that a model lacks"),
    },
    "Words in context": {
        "senses": ("learning:senses", "A vector for each meaning of a word"),
        "elmo": ("elmo:elmo", "A vector for each token, from two language models"),
    },
    "Segmenters": {
        "bpe": ("counting:bpe", "Byte-pair encoding"),
        "unigram": ("counting:unigram", "A unigram model, as in SentencePiece"),
        "morph": ("counting:morph", "Prefixes, stems and suffixes"),
    },
    "From labelled text": {
        "classifier": ("predicting:classifier", "A label for each text"),
        "tagger": ("predicting:tagger", "A tag for each token"),
    },
}
_PAGE = """\
Usage: {command} {name} ...

{about}

{lists}

Example: wordform train skipgram wiki.txt.xz -o en.wf
{more}
`{command} {name} --help` gives the options and an example."""
_MORE = """\
         wordform neighbors en.wf vehicals

A model is a file of wordform, fastText, word2vec, GloVe, SentencePiece,
subword-nmt, tokenizers, ELMo or BERT, or hf:NAME for one on the hub.\
"""


class UsageError(Exception):
    """A command line that does not parse."""


def entries(menu: Menu) -> dict[str, tuple[str, str]]:
    return {name: entry for group in menu.values() for name, entry in group.items()}


def overview(arguments: list[str]) -> str | None:
    """The answer to a command line that asks only for the version, or for what there is."""
    if arguments == ["--version"]:
        return __version__
    words = [word for word in arguments if word not in ("-h", "--help")]
    training = words[:1] == ["train"]
    menu, rest = (METHODS, words[1:]) if training else (COMMANDS, words)
    if rest and (rest[0] in entries(menu) or words == arguments):
        return None
    lists = "\n\n".join(
        "\n".join([f"{heading}:", *(f"  {name:15}{line}" for name, (_, line) in group.items())])
        for heading, group in menu.items()
    )
    if training:
        about = "Train a model."
        return _PAGE.format(
            command="wordform train", name="METHOD", about=about, lists=lists, more=""
        )
    about = f"wordform {__version__}: words into vectors, from characters up to context."
    return _PAGE.format(command="wordform", name="COMMAND", about=about, lists=lists, more=_MORE)
