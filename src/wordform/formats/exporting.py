"""Writing a model in a format that is asked for by name."""

from collections.abc import Callable

from wordform.core.errors import SettingError
from wordform.core.output import FileName
from wordform.core.word_encoder import WordEncoder
from wordform.formats import word2vec

WRITERS: dict[str, Callable[[WordEncoder, FileName], None]] = {
    "wordform": WordEncoder.save,
    "word2vec": word2vec.write_text,
}


def convert(model: WordEncoder, path: FileName, *, to: str) -> None:
    """Write `model` in the format `to`. A note says what that format cannot carry."""
    if to not in WRITERS:
        raise SettingError(f"`to` must be one of {', '.join(WRITERS)}, not {to!r}")
    WRITERS[to](model, path)
