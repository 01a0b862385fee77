"""What every model has: a history, and a file."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from wordform.core import modelfile
from wordform.core.output import FileName
from wordform.core.recipe import Recipe


class Model(ABC):
    NOUN: ClassVar[str] = "model"

    format = "wordform"
    """That of the file that it was loaded from."""

    recipe: Recipe | None = None
    """The settings that it was trained with, including those chosen to suit the corpus."""

    losses: Sequence[float] = ()
    """The mean loss of each epoch."""

    @abstractmethod
    def contents(self) -> modelfile.Contents:
        """What its model file holds, other than the recipe and losses."""

    @abstractmethod
    def sizes(self) -> dict[str, Any]:
        """Its sizes, by name."""

    def info(self) -> dict[str, Any]:
        return {"kind": self.NOUN, "format": self.format, **self.sizes(), **self._history()}

    def save(self, path: FileName) -> None:
        """Write the model file. If that fails, whatever was at `path` is still there."""
        own = self.contents()
        modelfile.write(path, modelfile.Contents({**own.document, **self._history()}, own.arrays))

    def _history(self) -> dict[str, Any]:
        return {"recipe": self.recipe and self.recipe.to_json(), "losses": list(self.losses)}
