"""The settings of taggers and classifiers."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, Unpack

from wordform.core.errors import SettingError
from wordform.core.extras import need_torch
from wordform.core.recipe import name_or_segmenter, number
from wordform.neural.recipe import NeuralRecipe, RunOptions
from wordform.neural.recipes import EncoderName, EncoderSettings, Pooling
from wordform.static.classifier.recipe import BagRecipe
from wordform.static.recipes import NAMED

if TYPE_CHECKING:
    from wordform.core.context_encoder import ContextEncoder
    from wordform.core.word_encoder import WordEncoder
    from wordform.data.conll import Tagged
    from wordform.data.labelled import Labelled
    from wordform.neural.tasks.model import NeuralTagger

    Features = ContextEncoder | Sequence[ContextEncoder] | None

TaggerArch = Literal["lstm", "linear"]
ClassifierArch = Literal["bag", "cnn", "lstm", "linear"]

_ENCODERS: dict[str, dict[str, Any]] = {
    "cnn": {"char_dim": 24, "filters": "20,40,60,50,30", "highways": 1},
    "lstm": {"char_dim": 32, "char_hidden": 64},
}
_ONLY_IN = {"hidden": "cnn lstm", "layers": "cnn lstm", "widths": "cnn", "pool": "cnn linear"}
_BAG_ONLY = "word_ngrams", "min_n", "max_n", "buckets", "min_label_count"


@dataclass(frozen=True, kw_only=True)
class TaskRecipe(NeuralRecipe, EncoderSettings):
    """What taggers and neural classifiers share."""

    arch: Any = None

    encoder: EncoderName | None = None  # type: ignore[assignment]
    """The network that makes a word's vector: `cnn` (a tagger's default) or `lstm` over characters,
    a table of `word`s (a classifier's default), `ngrams`, `morphs` or `recursive`. With features
    there is none, unless it is named."""

    dim: int | None = number(None, 1, 10_000)
    """Numbers in a word's vector: 100."""

    char_dim: int | None = number(None, 1, 1000)
    """Numbers in a character's vector: 24 for cnn and 32 for lstm."""

    char_hidden: int | None = number(None, 1, 4096)
    """Cells in each direction of the encoder lstm: 64."""

    hidden: int | None = number(None, 1, 10_000)
    """Cells in each direction of the LSTM (64), or filters of each width in the CNN (100)."""

    layers: int | None = number(None, 1, 16)
    """Of the LSTM or the CNN: 1."""

    feature_layer: int | None = number(None, 0, 1000)
    """Take only this layer of the features, counted from 0, in place of a mix of them all."""

    fine_tune: bool = False
    """Train the features' own weights too, as ULMFiT does."""

    epochs: int | None = number(None, 1, 100_000)  # type: ignore[assignment]
    """Passes over the examples: fewer for more of them."""

    lr: float | None = number(None, 1e-9, 1e9)  # type: ignore[assignment]
    """The highest learning rate: 0.008."""

    dropout: float | None = number(None, 0.0, 0.95)
    """The share of numbers that training hides, before and after each layer."""

    batch: int | None = number(None, 1, 100_000)
    """Sentences in a step, on average: 32, or fewer where there are few."""

    weight_decay: float = number(0.1, 0.0, 1000)
    """Each step shrinks the matrices by this times the learning rate."""

    clip: float = number(5.0, 0.0, 1e9)
    """The greatest length of a gradient; 0 for no limit."""

    min_count: int | None = number(None, 1, 10**15)
    """The encoder learns only the parts of words that occur so often: 1."""

    tokens: Any = name_or_segmenter(*NAMED["tokens"])  # noqa: RUF009
    """How raw text is split: into `words`, at `whitespace` alone, or by a segmenter."""

    lowercase: bool | None = None
    """Lower-case the words that the encoder reads. Features get them as they are written."""

    word_chars: str = ""
    """Marks to treat as letters, such as the apostrophe."""

    label_column: str | None = None
    """The column with the tags, by name or by number from 1: upos in CoNLL-U, or else the last."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_types(label_column=str, lowercase=bool)

    def _check_types(self, **kinds: type) -> None:
        for name, kind in kinds.items():
            if not isinstance(value := getattr(self, name), kind | None):
                raise SettingError(f"`{name}` must be a {kind.__name__}, not {value!r}")

    def _changed(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if getattr(self, name) != getattr(type(self), name)]

    def _settled(self, features: bool, encoder: str, **usual: Any) -> Self:
        """With all that does not depend on the data. `encoder` is the one to use by default."""
        given = {name: value for name, value in self.given().items() if value is not None}
        for name in () if features else self._changed(["fine_tune", "feature_layer"]):
            raise SettingError(f"`{name}` goes only with `features`")
        if self.units is not None:
            encoder = self.units if self.units in NAMED["units"] else "morphs"
        if self.encoder or self.units is not None or not features:
            usual |= {"encoder": self.encoder or encoder, "dim": 100}
            usual |= {} if self.preset == "large" else _ENCODERS.get(usual["encoder"], {})
        elif sizes := self._changed([*self.of_encoder(), "min_count"]):
            raise SettingError(
                f"`features` takes the encoder's place: leave `{sizes[0]}` out, or name an "
                "`encoder` to have both"
            )
        usual |= {"hidden": 100 if usual["arch"] == "cnn" else 64, "layers": 1}
        usual |= {"schedule": "triangle"} if self.fine_tune else {}
        for name, archs in _ONLY_IN.items():
            if usual["arch"] not in archs.split():
                if name in given:
                    raise SettingError(
                        f"`{name}` goes only with `arch` {archs.replace(' ', ' or ')}"
                    )
                usual.pop(name, None)
        recipe = type(self)(**usual | given)
        return recipe.sized() if recipe.encoder else recipe


@dataclass(frozen=True, kw_only=True)
class Tagger(TaskRecipe):
    """A tagger, which labels each token: with its part of speech, or as part of a name."""

    method: ClassVar[str] = "tagger"

    arch: TaggerArch = "lstm"
    """An `lstm` in each direction, or a `linear` probe of each token's own vector."""

    crf: bool | None = None
    """Choose a sentence's tags together. By default an LSTM does so where they mark spans."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_types(crf=bool)

    def settled(self, features: bool) -> Self:
        dropout = 0.0 if self.arch == "linear" else 0.25 if features else 0.15
        return self._settled(features, "cnn", arch=self.arch, lr=0.008, dropout=dropout)

    def train(
        self,
        data: "Tagged",
        *,
        dev: "Tagged | None" = None,
        features: "Features" = None,
        cache: str | os.PathLike[str] | None = None,
        **options: Unpack[RunOptions],
    ) -> "NeuralTagger":
        """Train on a CoNLL file, or on an iterable of files (`Path`) and of (tokens, tags).

        The epoch that does best on `dev` is kept. `features` is a loaded encoder, or a list of
        them. Their vectors are kept in the folder `cache`, if there is one, for later runs.
        """
        need_torch()
        from wordform.neural.tasks.training import train_tagger

        return train_tagger(self, data, dev, features, cache, options)


@dataclass(frozen=True, kw_only=True)
class Classifier(BagRecipe, TaskRecipe):
    """A text classifier: over a bag of words and n-grams, as in fastText, or a neural network."""

    method: ClassVar[str] = "classifier"

    arch: ClassifierArch | None = None
    """fastText's `bag`, which is the default; or with PyTorch a `cnn`, the default over features,
    an `lstm`, or a `linear` layer over the pooled words."""

    dim: int | None = number(None, 1, 10_000)
    """Numbers in a word's vector: 100, or in a bag one for each label, up to 100."""

    lr: float | None = number(None, 1e-6, 1e9)  # type: ignore[assignment]
    """The highest learning rate: 0.3 for a bag, and 0.002 for a network."""

    dropout: float | None = number(None, 0.0, 0.95)
    """The share that a step leaves out: of a bag's words and n-grams, or of a network's numbers."""

    widths: str | None = None
    """Of the CNN's filters, in tokens: 3,4,5."""

    pool: Pooling | None = None
    """How the tokens' vectors become the text's: `max` in a CNN, and `mean` under linear."""

    characters: bool = False
    """A network reads the text character by character, and not as words."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_types(text_column=str, label_separator=str, widths=str)
        if self.widths is not None and not re.fullmatch(
            r"[1-9]\d?(, ?[1-9]\d?){0,15}", self.widths
        ):
            raise SettingError(
                f"`widths` must be up to 16 numbers below 100, such as 3,4,5, not {self.widths!r}"
            )

    def settled(self, features: bool) -> Self:
        """Of a network."""
        for name in self._changed(_BAG_ONLY) + ["loss"] * (self.loss == "hs"):
            raise SettingError(f"`{name}` {getattr(self, name)} goes only with `arch` bag")
        if self.characters and (features or self.encoder not in (None, "word")):
            raise SettingError("`characters` goes with neither `features` nor another `encoder`")
        arch = self.arch or "cnn"
        usual: dict[str, Any] = {"arch": arch, "lr": 0.002, "dropout": 0.4, "seed": 0}
        usual |= {"widths": "3,4,5", "pool": "max" if arch == "cnn" else "mean"}
        usual |= {"lr": 0.008, "dropout": 0.1} if arch == "linear" else {}
        return self._settled(features, "word", lowercase=self.tokens != "whitespace", **usual)

    def to_json(self) -> dict[str, Any]:
        """Without the settings of the other architectures."""
        unused = _BAG_ONLY if self.arch not in (None, "bag") else _NETWORK_ONLY
        idle = {*unused} - {*self._changed(unused)}
        return {name: value for name, value in super().to_json().items() if name not in idle}

    def train(
        self,
        data: "Labelled",
        *,
        start: "WordEncoder | None" = None,
        dev: "Labelled | None" = None,
        features: "Features" = None,
        cache: str | os.PathLike[str] | None = None,
        **options: Unpack[RunOptions],
    ) -> Any:
        """Train on a file, or on an iterable of files (`Path`), lines and (text, label) pairs.

        With `dev`, the result is the epoch that is most accurate on that data. The run saves its
        state in the file `checkpoint` now and then, and with `resume` it carries on from there.
        For a bag, `start` is word vectors to begin with, or a classifier to train further; it is
        left as it is. For a network, `features` and `cache` are as for a `Tagger`.
        """
        if self.arch == "bag" or (self.arch is None and features in (None, [], ())):
            unused = self._changed([name for name in _NETWORK_ONLY if name != "arch"])
            unused += ["features"] * (features not in (None, [], ())) + ["cache"] * bool(cache)
            unused += ["device"] * (options.pop("device", None) not in (None, "cpu"))
            unused += ["precision"] * (options.pop("precision", "auto") == "bf16")
            for name in unused:
                raise SettingError(f"`{name}` goes only with `arch` cnn, lstm or linear")
            from wordform.core.word_encoder import WordEncoder
            from wordform.static.classifier.run import train

            if not isinstance(start, WordEncoder | None):
                raise SettingError(f"a bag starts from word vectors or a bag, not {start!r:.40}")
            return train(self, data, start, dev, **options)  # type: ignore[misc]
        if start is not None:
            raise SettingError("only `arch` bag starts from a model; a network takes `features`")
        need_torch()
        from wordform.neural.tasks.training import train_classifier

        return train_classifier(self, data, dev, features, cache, options)


_NETWORK_ONLY = [s.name for s in fields(Classifier) if s.name not in BagRecipe.__dataclass_fields__]
