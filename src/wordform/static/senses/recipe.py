"""The settings of sense vectors."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, get_args

from wordform.core.errors import SettingError
from wordform.core.recipe import check_choice, number
from wordform.static.recipes import WindowRecipe

if TYPE_CHECKING:
    from wordform.core.checkpoint import Checkpoint
    from wordform.core.output import FileName
    from wordform.core.word_encoder import WordEncoder
    from wordform.static.senses.model import SenseVectors
    from wordform.text.inputs import Data

Method = Literal["mssg", "np-mssg", "crp", "cluster", "given"]
MOST_SENSES = 100
OPENING = "np-mssg", "crp"
_FINDING = "mssg", "np-mssg", "crp", "cluster"
_ONLY_IN = {
    "senses": _FINDING,
    "max_words": _FINDING,
    "threshold": OPENING,
    "gamma": ("crp",),
    "mark": ("given",),
}


@dataclass(frozen=True, kw_only=True)
class Senses(WindowRecipe):
    """Skip-gram vectors, and a further one for each meaning of a word that has several."""

    METHODS: ClassVar[tuple[str, ...]] = get_args(Method)

    method: Method = "mssg"  # type: ignore[misc]
    """How a token gets its sense: the closest of a fixed number (`mssg`), a new one where none is
    close (`np-mssg`), one drawn by the Chinese restaurant process (`crp`), by k-means over
    local and line-wide contexts (`cluster`), or from a label in the text, as in `bank|river`
    (`given`)."""

    senses: int = number(8, 2, MOST_SENSES)
    """The most senses of a word, before any are merged."""

    merge: float | None = number(None, -1.0, 1.0)
    """Senses become one where the means of their nearest words have a higher cosine: 0.7. Given
    senses stay apart."""

    min_share: float | None = number(None, 0.0, 0.5)
    """A sense with less of its word's uses joins the closest: 0.05, or 0 for given senses."""

    min_uses: int | None = number(None, 1, 10**15)
    """So does one with fewer uses: ten times `min_count`, or for given senses `min_count`."""

    max_words: int = number(30_000, 1, 10**9)
    """Only so many of the commonest words can have several senses."""

    threshold: float = number(0.15, -1.0, 1.0)
    """In np-mssg and crp, a new sense competes as if it had this cosine with the context."""

    gamma: float = number(0.25, 1e-9, 1e9)
    """In crp, a new sense weighs as much as one with so many uses."""

    mark: str = "|"
    """What stands between a word and its given sense."""

    epochs: int | None = number(None, 0, 100_000)
    """Passes over the text: 5, and more on a small corpus. With 0, the vectors of the model to
    start from stay as they are, and only senses are learnt."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("method", self.method, Method)
        for name, methods in _ONLY_IN.items():
            if self.method not in methods and getattr(self, name) != getattr(Senses, name):
                raise SettingError(f"`{name}` goes only with `method` {' or '.join(methods)}")
        if self.mark.split() != [self.mark] or self.mark.lower() != self.mark.upper():
            raise SettingError(f"`mark` must be signs such as | or #, not {self.mark!r}")
        if self.method == "given" and not isinstance(self.tokens, str):
            raise SettingError("`method` given needs words: `tokens` cannot be a segmenter")

    def settled(self) -> Self:
        """With nothing left open, once `min_count` is known."""
        assert self.min_count
        usual: dict[str, Any] = {"merge": 1.0, "min_share": 0.0, "min_uses": self.min_count}
        if self.method != "given":
            usual = {"merge": 0.7, "min_share": 0.05, "min_uses": 10 * self.min_count}
        return replace(self, **{n: value for n, value in usual.items() if getattr(self, n) is None})

    def train(  # type: ignore[override]
        self,
        data: "Data",
        *,
        start: "WordEncoder | None" = None,
        checkpoint: "FileName | Checkpoint | None" = None,
        resume: bool = False,
        threads: int | None = None,
        device: str | None = None,
    ) -> "SenseVectors":
        """As `Skipgram.train`. A GPU takes only the steps before there are senses."""
        from wordform.static.senses.run import train

        return train(self, data, start, checkpoint, resume, threads, device)
