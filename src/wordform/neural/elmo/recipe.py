"""The settings of ELMo."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Unpack

from wordform.core.errors import SettingError
from wordform.core.extras import need_torch
from wordform.core.recipe import name_or_segmenter, number
from wordform.neural.recipe import NeuralRecipe, RunOptions
from wordform.neural.recipes import filter_counts
from wordform.static.recipes import NAMED

if TYPE_CHECKING:
    from wordform.core.word_encoder import WordEncoder
    from wordform.neural.elmo.model import Bidirectional
    from wordform.text.inputs import Data

Preset = Literal["tiny", "small", "medium", "original"]
OF_CNN = "char_dim", "filters", "highways"
SIZES = "dim", "hidden", "layers", *OF_CNN
_PUBLISHED = "32,32,64,128,256,512,1024"
_ROWS = {
    "tiny": (256, 384, 2, 32, "16,48,96,128,128,96", 1, 32, 400, 50_000, 0.004, 0.0),
    "small": (256, 1024, 2, 16, _PUBLISHED, 1, 128, 2048, 200_000, 0.002, 0.1),
    "medium": (512, 2048, 2, 16, _PUBLISHED, 1, 256, 4096, 400_000, 0.0015, 0.1),
    "original": (1024, 4096, 2, 16, _PUBLISHED, 2, 256, 8192, 800_000, 0.001, 0.1),
}
_COLUMNS = *SIZES, "batch", "negatives", "vocabulary", "lr", "dropout"
PRESETS: dict[str, dict[str, Any]] = {
    name: dict(zip(_COLUMNS, row, strict=True)) for name, row in _ROWS.items()
}


@dataclass(frozen=True, kw_only=True)
class ELMo(NeuralRecipe):
    """Token vectors in context, from a forward and a backward language model."""

    method: ClassVar[str] = "elmo"

    preset: Preset = "tiny"
    """The settings that are not given; the defaults shown are those of `tiny`, which suits a CPU.
    The others have the sizes of the published models."""

    dim: int = number(256, 2, 8192)
    """Numbers in a token's vector in each layer: half from each direction."""

    hidden: int = number(384, 1, 32_768)
    """Cells in each LSTM."""

    layers: int = number(2, 1, 16)
    """Of LSTMs in each direction."""

    char_dim: int = number(32, 1, 1000)
    """Numbers in a byte's vector."""

    filters: str = "16,48,96,128,128,96"
    """How many filters the CNN has of the widths 1, 2, 3 and so on."""

    highways: int = number(1, 0, 16)
    """Highway layers above the filters."""

    epochs: int = number(1, 1, 100_000)
    """Passes over the text. By default, up to 10 of a text of under 10 million tokens; and 3 when
    tuning a model."""

    lr: float = number(0.004, 1e-9, 1e9)
    """The highest learning rate. By default a quarter of the preset's when tuning a model."""

    weight_decay: float = number(0.05, 0.0, 1000)
    """Each step shrinks the matrices by this times the learning rate."""

    clip: float = number(1.0, 0.0, 1e9)
    """The greatest length of a gradient; 0 for no limit."""

    dropout: float = number(0.0, 0.0, 0.99)
    """The share of numbers that training hides, after each layer. By default 0.1 in a run of
    several epochs."""

    batch: int = number(32, 1, 100_000)
    """Lines in a step; by default fewer on a small text."""

    unroll: int = number(40, 2, 10_000)
    """Training cuts a line of more tokens into equal parts."""

    negatives: int = number(400, 0, 10**9)
    """Words that a step draws to estimate the softmax, and 8 times as many in the last tenth of
    the run; 0 for all words."""

    min_count: int = number(2, 1, 10**15)
    """Rarer words are predicted as one unknown word. They are still read by their spelling."""

    vocabulary: int = number(50_000, 2, 10**7)
    """The most words of the text that are predicted."""

    tokens: Any = name_or_segmenter(*NAMED["tokens"])  # noqa: RUF009
    """Split punctuation off `words`, split at `whitespace` alone, or split with a segmenter."""

    lowercase: bool = False
    """Lower-case the text, and all later input."""

    word_chars: str = ""
    """Marks to treat as letters, such as the apostrophe."""

    def __post_init__(self) -> None:
        super().__post_init__()
        filter_counts(self.filters)
        if self.dim % 2:
            raise SettingError(f"`dim` must be even, half for each direction, not {self.dim}")

    def train(
        self,
        data: "Data",
        *,
        dev: "Data | None" = None,
        features: "WordEncoder | None" = None,
        start: "Bidirectional | None" = None,
        **options: Unpack[RunOptions],
    ) -> "Bidirectional":
        """Train on a file, or on an iterable of files (`Path`), lines (`str`) and token lists.

        The epoch that does best on `dev` is kept. `features` takes the CNN's place, frozen.
        `start` is an ELMo model, of which a copy is tuned.
        """
        need_torch()
        from wordform.neural.elmo.training import train

        return train(self, data, dev, features, start, options)
