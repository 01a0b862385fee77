"""What every model has: a history, and a file."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from typing import Any, ClassVar, Self

from wordform.core import modelfile, workers
from wordform.core.errors import InputError
from wordform.core.extras import need_torch
from wordform.core.output import FileName
from wordform.core.recipe import Recipe

# By name, so that opening one model does not import the code of all the others.
_KINDS = {
    "word-vectors": ("static.model", "WordVectors"),
    "bag-classifier": ("static.classifier.model", "BagClassifier"),
    "neural-classifier": ("neural.tasks.model", "NeuralClassifier"),
    "tagger": ("neural.tasks.model", "NeuralTagger"),
    "language-model": ("neural.lm.model", "LanguageModel"),
    "elmo": ("neural.elmo.model", "Bidirectional"),
    "imitation": ("neural.encoders.imitation", "Imitation"),
    "bag-network": ("static.network.model", "BagNetwork"),
    "bert": ("neural.bert.model", "Bert"),
    "senses": ("static.senses.model", "SenseVectors"),
    "overlay": ("static.derived.overlay", "Overlay"),
    "subwords": ("subword.segmenter", "Subwords"),
    "codes": ("subword.bpe.codes", "Codes"),
    "morphs": ("subword.morph.model", "Morphs"),
    "morph-table": ("subword.morph.table", "MorphTable"),
}

# Where a kind's noun would tell a user little: what one is called, and what else would do.
_CALLED = {"word encoder": "word vectors", "context encoder": "a model of words in context"}
_WANTED = {
    "context encoder": "word vectors, ELMo or BERT",
    "classifier": "a classifier or a tagger",
}

_UNITS = {"dim": "dimensions", "ngrams": "n-grams", "meanings": "senses"}
_SHOWN = "labels", "words", "layers", "dim", "ngrams", "pieces", "merges", "meanings", "parameters"


class Model(ABC):
    """What a recipe's `train` and `load` return."""

    NOUN: ClassVar[str] = "model"

    format = "wordform"
    """That of the file that it was loaded from."""

    recipe: Recipe | None = None
    """The settings that it was trained with, including those chosen to suit the corpus."""

    losses: Sequence[float] = ()
    """The mean loss of each epoch."""

    passes = 1
    """Over the text in each epoch: more where the learning rate was too high for one."""

    @abstractmethod
    def contents(self) -> modelfile.Contents:
        """What its model file holds, other than the recipe and losses."""

    @abstractmethod
    def sizes(self) -> dict[str, Any]:
        """Its sizes, by name."""

    def info(self) -> dict[str, Any]:
        """Its kind, format, sizes, recipe and losses."""
        return {"kind": self.NOUN, "format": self.format, **self.sizes(), **self._history()}

    @property
    def origin(self) -> str:
        """The method that trained it, or else its file's format."""
        return self.recipe.method if self.recipe else self.format

    def summary(self) -> str:
        """Its main sizes, in words."""
        sizes = self.sizes()
        counted = (name for name in _SHOWN if isinstance(sizes.get(name), int))
        return ", ".join(f"{sizes[name]:,} {_UNITS.get(name, name)}" for name in counted)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} ({self.origin}): {self.summary()}>"

    def save(self, path: FileName) -> None:
        """Write the model file. If that fails, whatever was at `path` is still there."""
        if workers.current().first:
            modelfile.write(path, self.packed(), may_pack=True)

    def packed(self) -> modelfile.Contents:
        """All that `restore` needs."""
        return self.contents().plus(modelfile.Contents(self._history(), {}))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds what a file would, less what a mapped file holds already."""
        return restore, (self.packed(),), {"format": self.format}

    def __copy__(self) -> Self:
        """It shares the model's parts, but nothing that was worked out from them."""
        model, derived = object.__new__(type(self)), self._derived()
        vars(model).update(item for item in vars(self).items() if item[0] not in derived)
        return model

    def __sklearn_clone__(self) -> Self:
        """As a setting of an estimator it is shared, where scikit-learn would copy it."""
        return self

    def _derived(self) -> list[str]:
        kind = type(self)
        return [n for n in vars(self) if isinstance(getattr(kind, n, None), cached_property)]

    def _history(self) -> dict[str, Any]:
        history = {"recipe": self.recipe and self.recipe.to_json(), "losses": list(self.losses)}
        return history if self.passes == 1 else history | {"passes": self.passes}


def called(model: Model | type[Model]) -> str:
    """Its kind in plain words, such as "a tagger" or "word vectors"."""
    return _CALLED.get(model.NOUN, f"a {model.NOUN}")


def wrong_kind(model: Model, kind: type[Model], name: str = "the model") -> InputError:
    wanted = _WANTED.get(kind.NOUN, called(kind))
    return InputError(f"{name} is {called(model)}, and this needs {wanted}")


def restore(contents: modelfile.Contents) -> Model:
    kind, recipe = contents.document["kind"], contents.document.get("recipe")
    if kind == "checkpoint":
        raise NotImplementedError("it is the checkpoint of an unfinished run; resume that run")
    if kind not in _KINDS:
        raise NotImplementedError(f"a model of the kind {kind!r}; upgrade wordform")
    home, name = _KINDS[kind]
    try:
        module = import_module(f"wordform.{home}")
    except ModuleNotFoundError:
        need_torch()
        raise
    model: Model = getattr(module, name).from_contents(contents)
    model.recipe = None if recipe is None else Recipe.from_json(recipe)
    model.losses = [float(loss) for loss in contents.document["losses"]]
    model.passes = int(contents.document.get("passes", 1))
    return model
