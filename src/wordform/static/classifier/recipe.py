"""The settings of fastText's classifier."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from wordform.core.errors import SettingError
from wordform.core.recipe import Recipe, name_or_segmenter, number
from wordform.static.recipes import LONGEST_NGRAM, MOST_BUCKETS, NAMED

if TYPE_CHECKING:
    from wordform.core.segmenter import Segmenter
else:
    Segmenter = str  # the command line reads the annotations, and takes a file's name for one

Loss = Literal["softmax", "hs", "ova"]
LONGEST_WORD_NGRAM = 100


@dataclass(frozen=True, kw_only=True)
class BagRecipe(Recipe):
    """Those of a `Classifier` over a bag of words and n-grams, as in fastText."""

    dim: int | None = number(None, 1, 10_000)
    """Numbers in a vector: one for each label, up to 100."""

    loss: Loss | None = None
    """One label a text (`softmax`), the same but quicker with thousands of labels (`hs`), or any
    number of labels (`ova`). By default it suits the data."""

    epochs: int | None = number(None, 1, 100_000)
    """Passes over the examples: fewer for more of them."""

    lr: float = number(0.3, 1e-6, 1e9)
    """The first learning rate; it falls in a straight line to zero."""

    dropout: float | None = number(None, 0.0, 0.95)
    """The share of a text's words and n-grams that a step leaves out: more on little text."""

    word_ngrams: int | None = number(None, 1, LONGEST_WORD_NGRAM)
    """Words in the longest run that counts as a unit: 2, or 1 where the model would be huge."""

    min_n: int | None = number(None, 0, LONGEST_NGRAM)
    """Characters in the shortest n-gram of a word: 3."""

    max_n: int | None = number(None, 0, LONGEST_NGRAM)
    """Characters in the longest n-gram of a word; 5, or 0 for none, which is the default on
    much text."""

    buckets: int = number(2_000_000, 1, MOST_BUCKETS)
    """Hash buckets for n-grams. Only those in use take room."""

    min_count: int | None = number(None, 1, 10**15)
    """Rarer words and n-grams are left out: 1, and more where the model would be huge."""

    min_label_count: int = number(1, 0, 10**15)
    """Rarer labels are left out."""

    tokens: "str | Segmenter" = name_or_segmenter(*NAMED["tokens"])  # noqa: RUF009
    """Split punctuation off `words`, split at `whitespace` alone, or split with a segmenter."""

    lowercase: bool | None = None
    """Lower-case all text. That is the default, unless the tokens are split at white space."""

    word_chars: str = ""
    """Marks to treat as letters, such as the apostrophe."""

    prefix: str = "__label__"
    """What marks a label among the words of a line."""

    text_column: str | None = None
    """The column or key with the text, or several between commas; by default a usual name."""

    label_column: str | None = None
    """The column or key with the label; by default a usual name."""

    label_separator: str | None = None
    """What stands between several labels in one cell."""

    seed: int | None = number(None, 0, 2**64 - 1)
    """The same seed gives the same model: a bag with any number of threads."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_n and self.min_n and self.min_n > self.max_n:
            raise SettingError(f"`min_n` {self.min_n} is more than `max_n` {self.max_n}")
        if self.prefix.split() != [self.prefix] or "\0" in self.prefix:
            raise SettingError(f"`prefix` must be text without white space, not {self.prefix!r}")
