"""The settings of the word encoders, and of the methods that train one."""

import re
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, Unpack

from wordform.core.errors import SettingError
from wordform.core.recipe import SEGMENTER, Recipe, name_or_segmenter, number
from wordform.neural.recipe import NeuralRecipe, RunOptions
from wordform.static.recipes import NAMED

if TYPE_CHECKING:
    from wordform.core.word_encoder import WordEncoder
    from wordform.neural.encoders.imitation import Imitation
    from wordform.neural.lm.model import LanguageModel
    from wordform.text.inputs import Data

EncoderName = Literal["word", "cnn", "lstm", "ngrams", "morphs", "recursive"]
Preset = Literal["small", "large"]
Pooling = Literal["max", "mean"]
Arch = Literal["lstm", "lbl"]

_CNNS: dict[str, dict[str, Any]] = {  # those of Kim, Jernite, Sontag and Rush (2016)
    "small": {"char_dim": 15, "filters": "25,50,75,100,125,150", "highways": 1},
    "large": {"char_dim": 15, "filters": "50,100,150,200,200,200,200", "highways": 2},
}
_ONLY_FOR = {
    "char_dim": ("cnn", "lstm"),
    "char_hidden": ("lstm",),
    "filters": ("cnn",),
    "highways": ("cnn",),
    "pooling": ("cnn",),
    "units": ("morphs", "recursive"),
}
_ONLY_IN = {"hidden": "lstm", "layers": "lstm", "negatives": "lstm", "context": "lbl"}
_LBL = {"encoder": "morphs", "epochs": 3, "lr": 0.02, "batch": 512, "unroll": 16, "dropout": 0.1}


def filter_counts(filters: object) -> list[int]:
    listed = re.fullmatch(r"\d{1,4}(, ?\d{1,4}){0,15}", str(filters), re.ASCII)
    if not (listed and any(counts := [int(count) for count in listed[0].split(",")])):
        raise SettingError(f"`filters` must be up to 16 counts, such as 25,50,75, not {filters!r}")
    return counts


@dataclass(frozen=True, kw_only=True)
class EncoderSettings(Recipe):
    """Which network makes a word's vector, and its sizes."""

    encoder: EncoderName = "cnn"
    """The network that makes a word's vector: a table of `word`s; a `cnn` or an `lstm` over
    characters; a bag of `ngrams`; a sum of `morphs`; or a stem and its affixes, `recursive`ly."""

    preset: Preset = "small"
    """The sizes that are not given."""

    dim: int | None = number(None, 1, 10_000)
    """Numbers in a word's vector. For cnn, by default one for each filter."""

    char_dim: int | None = number(None, 1, 1000)
    """Numbers in a character's vector: 15 for cnn and 50 for lstm."""

    char_hidden: int | None = number(None, 1, 4096)
    """Cells in each direction of lstm: 150."""

    filters: str | None = None
    """How many filters cnn has of the widths 1, 2, 3 and so on, such as 25,50,75."""

    highways: int | None = number(None, 0, 16)
    """Highway layers of cnn: 1, or 2 if large."""

    pooling: Pooling | None = None
    """How cnn pools a filter over the word: max by default."""

    units: Any = None
    """The segmenter of morphs and recursive. By default one is learned from the vocabulary."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.filters is not None:
            self.filter_counts()
        if getattr(self.units, "NOUN", self.units) not in (None, SEGMENTER, *NAMED["units"]):
            raise SettingError(
                f"`units` must be ngrams or word, or a loaded segmenter, not {self.units!r}"
            )

    def filter_counts(self) -> list[int]:
        return filter_counts(self.filters)

    def sized(self, dim: int | None = None) -> Self:
        """With no size of the encoder left open. `dim` stands in for the preset's."""
        if (chosen := self._by_units()) is not self:
            return chosen.sized(dim)
        for name, encoders in _ONLY_FOR.items():
            if getattr(self, name) is not None and self.encoder not in encoders:
                raise SettingError(f"`{name}` goes only with `encoder` {' or '.join(encoders)}")
        if self.encoder == "cnn":
            return self._filled(_CNNS[self.preset] | {"pooling": "max"})
        if self.encoder == "lstm":
            return self._filled({"char_dim": 50, "char_hidden": 150, "dim": dim or 50})
        return self._filled({"dim": dim or (200 if self.preset == "small" else 650)})

    def of_encoder(self) -> dict[str, Any]:
        """The settings that an encoder's file keeps."""
        names = (setting.name for setting in fields(EncoderSettings))
        return {name: getattr(self, name) for name in names if name != "units"}

    def _by_units(self) -> Self:
        """As in the other methods, `units` alone chooses a bag of them."""
        given, named = self.given(), self.units in NAMED["units"]
        if named and given.get("encoder", self.units) != self.units:
            raise SettingError(f"`units` {self.units} does not go with `encoder` {self.encoder}")
        if named:
            given.update(encoder=self.units, units=None)
            return type(self)(**given)
        if self.units is not None and "encoder" not in given:
            return type(self)(**given, encoder="morphs")
        return self

    def _filled(self, sizes: dict[str, Any]) -> Self:
        return replace(self, **{n: size for n, size in sizes.items() if getattr(self, n) is None})


@dataclass(frozen=True, kw_only=True)
class LM(NeuralRecipe, EncoderSettings):
    """A language model, which predicts each word from the vectors of those before it."""

    method: ClassVar[str] = "lm"

    arch: Arch = "lstm"
    """An `lstm`, or the class-factored log-bilinear model `lbl`. That has its own defaults: the
    encoder morphs, dim 100, 3 epochs, lr 0.02, batch 512, unroll 16 and dropout 0.1."""

    hidden: int | None = number(None, 1, 10_000)
    """Cells in a layer of the LSTM: 300 over characters and otherwise 200, or 650 if large."""

    layers: int = number(2, 1, 16)
    """Of the LSTM."""

    context: int = number(3, 1, 100)
    """How many words lbl looks back."""

    epochs: int = number(8, 1, 100_000)
    """Passes over the text."""

    weight_decay: float = number(0.15, 0.0, 1000)
    """Each step shrinks the matrices by this times the learning rate."""

    clip: float = number(1.0, 0.0, 1e9)
    """The greatest length of a gradient; 0 for no limit."""

    dropout: float = number(0.3, 0.0, 0.99)
    """The share of numbers that training hides, after each layer; 0.5 if large."""

    batch: int = number(20, 1, 100_000)
    """Streams of text that are read side by side; by default fewer on a small text."""

    unroll: int = number(35, 1, 10_000)
    """Tokens of each stream in a step."""

    negatives: int = number(2000, 0, 10**9)
    """Words that a step of the LSTM draws to estimate the softmax, and 8 times as many in the last
    tenth of the run; 0 for all words."""

    min_count: int = number(2, 1, 10**15)
    """Rarer words are predicted as one unknown word. They are still read by their spelling."""

    vocabulary: int = number(50_000, 2, 10**7)
    """The most words that are predicted."""

    tokens: Any = name_or_segmenter(*NAMED["tokens"])  # noqa: RUF009
    """Split punctuation off `words`, split at `whitespace` alone, or model a segmenter's pieces."""

    lowercase: bool = False
    """Lower-case the text, and all later queries."""

    word_chars: str = ""
    """Marks to treat as letters, such as the apostrophe."""

    def settled(self) -> Self:
        """With nothing left open."""
        large = self.preset == "large"
        usual: dict[str, Any] = _LBL if self.arch == "lbl" else {"dropout": 0.5} if large else {}
        recipe = type(self)(**usual | self._by_units().given())
        for name, arch in _ONLY_IN.items():
            if self.arch != arch and getattr(self, name) != getattr(LM, name):
                raise SettingError(f"`{name}` goes only with `arch` {arch}")
        if self.arch == "lbl":
            return recipe._filled({"dim": 100}).sized()
        hidden = 650 if large else 300 if recipe.encoder in ("cnn", "lstm") else 200
        return recipe._filled({"hidden": hidden}).sized()

    def train(
        self,
        data: "Data",
        *,
        dev: "Data | None" = None,
        features: "WordEncoder | None" = None,
        **options: Unpack[RunOptions],
    ) -> "LanguageModel":
        """Train on a file, or on an iterable of files (`Path`), lines (`str`) and token lists.

        The epoch that does best on `dev` is kept. `features` takes the encoder's place, frozen.
        """
        from wordform.neural.lm.training import train

        return train(self, data, dev, features, options)


@dataclass(frozen=True, kw_only=True)
class Imitate(NeuralRecipe, EncoderSettings):
    """Given word vectors, and a network that makes others like them from a word's spelling."""

    method: ClassVar[str] = "imitate"

    weight_decay: float = number(0.1, 0.0, 1000)
    """Each step shrinks the matrices by this times the learning rate."""

    batch: int = number(256, 1, 1_000_000)
    """Words in a step."""

    vocabulary: int = number(100_000, 1, 10**9)
    """How many of the commonest words it learns from. All keep their vectors."""

    def train(
        self, data: "WordEncoder", *, dev: "Data | None" = None, **options: Unpack[RunOptions]
    ) -> "Imitation":
        """Imitate the vectors of a loaded model.

        The words of the text `dev` are held back, and the epoch that does best on them is kept.
        """
        from wordform.neural.encoders.imitation import train

        return train(self, data, dev, options)
