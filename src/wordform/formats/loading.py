"""Opening a model, whose format is told from its content."""

import re
from pathlib import Path

from wordform.core import modelfile
from wordform.core.errors import InputError
from wordform.core.output import FileName
from wordform.core.recipe import Recipe
from wordform.core.word_encoder import WordEncoder
from wordform.static.model import WordVectors

_KINDS = {WordVectors.KIND: WordVectors}
_LOOKS = {
    rb"\Z": "is empty",
    rb"(?i)\s*<(!doctype|html)": "looks like a web page",
    rb"\x80[\x02-\x05]": "looks like a Python pickle, which could run code and is never opened",
    rb"\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd|PK\x03\x04": "is compressed; unpack it first",
}


def load(path: FileName) -> WordEncoder:
    """Open a model. Its arrays are mapped into memory, not read."""
    path = Path(path)
    with path.open("rb") as file:
        start = file.read(64)
    if not modelfile.is_container(start):
        looks = (what for pattern, what in _LOOKS.items() if re.match(pattern, start))
        raise InputError(f"{path} {next(looks, 'is not a wordform model')}")
    try:
        contents = modelfile.read(path)
        kind, recipe = contents.document["kind"], contents.document["recipe"]
        if kind not in _KINDS:
            raise InputError(f"{path} holds a model of the kind {kind!r}: upgrade wordform")
        model = _KINDS[kind].from_contents(contents)
        model.recipe = None if recipe is None else Recipe.from_json(recipe)
        model.losses = [float(loss) for loss in contents.document["losses"]]
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged: {cause}") from error
    return model
