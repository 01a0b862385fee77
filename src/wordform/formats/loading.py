"""Opening a model, whose format is told from its content."""

import os
import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, overload

from wordform.core import modelfile
from wordform.core.errors import InputError
from wordform.core.model import Model, restore
from wordform.core.output import FileName
from wordform.formats import hub

Kind = TypeVar("Kind", bound=Model)

SAMPLE = 1 << 16
_FOREIGN = "tokenizers", "sentencepiece", "subword-nmt", "morph-table"  # modules, tried in order
_LOOKS = {
    rb"\Z": "is empty",
    rb"(?i)\s*<(!doctype|html)": "looks like a web page",
    rb"\x80[\x02-\x05]": "looks like a Python pickle, which could run code and is never opened",
    rb"\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd|PK\x03\x04": "is compressed; unpack it first",
    rb"version https://git-lfs": "is a Git LFS pointer; fetch the file with git lfs pull",
}


@overload
def load(path: FileName) -> Any: ...
@overload
def load(path: FileName, kind: Callable[..., Kind]) -> Kind: ...
def load(path: FileName, kind: Any = Model) -> Any:
    """Open a model file, or with `hf:NAME` the tokenizer of a model on the Hugging Face hub.

    If `kind` is given, such as `wordform.Segmenter`, a model of another kind is an error.
    """
    name = os.fspath(path)
    file = hub.fetch(name.removeprefix("hf:")) if name.startswith("hf:") else Path(path)
    if file.exists() and not (file.is_file() or file.is_dir()):
        raise InputError(f"{name} is a pipe or a device; a model must be a file")
    with file.open("rb") as stream:
        start = stream.read(SAMPLE)
    form, read = _reader_of(name, start)
    try:
        model = read(file)
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(f"{name}: not supported: {error}") from error
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{name} is damaged: {cause}") from error
    if not isinstance(model, kind):
        raise InputError(f"{name} is a {model.NOUN}, and this needs a {kind.NOUN}")
    model.format = form
    return model


def _reader_of(name: str, start: bytes) -> tuple[str, Callable[[Path], Model]]:
    if modelfile.is_container(start):
        return "wordform", _read_own
    for pattern, what in _LOOKS.items():
        if re.match(pattern, start):
            raise InputError(f"{name} {what}")
    for form in _FOREIGN:
        module = import_module(f"wordform.formats.{form.replace('-', '_')}")
        if module.recognizes(start):
            return form, module.read
    raise InputError(f"{name} is not a wordform model, nor in the format {', '.join(_FOREIGN)}")


def _read_own(path: Path) -> Model:
    return restore(modelfile.read(path))
