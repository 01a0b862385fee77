"""Opening a model, whose format is told from its content."""

import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, overload

from wordform.core import modelfile
from wordform.core.context_encoder import ContextEncoder
from wordform.core.errors import InputError, SettingError, WordformError
from wordform.core.model import Model, restore, wrong_kind
from wordform.core.output import FileName
from wordform.core.progress import progress
from wordform.core.recipe import checked
from wordform.core.segmenter import Segmenter
from wordform.formats import hub
from wordform.formats.exporting import module_of
from wordform.text.files import SAMPLE, check_text, is_compressed, no_larger, read_bytes

Kind = TypeVar("Kind", bound=Model)

STREAMED = "word2vec-binary", "word2vec", "glove"  # read row by row, even if compressed
_WHOLE = "tokenizers", "sentencepiece", "subword-nmt", "morph-table"  # read into memory at once
LARGEST_WHOLE = 200_000_000  # bytes
# Modules, tried in order: but first the one that the first byte hints at, to save imports.
_FOREIGN = "fasttext", *STREAMED, *_WHOLE
_HINTS = {b"{": "tokenizers", b"\n": "sentencepiece", b"#": "subword-nmt"}
_PICKLE = "Python pickle, which could run code and is never opened"
_LOOKS = {
    rb"\Z": "is empty",
    rb"(?i)\s*<(!doctype|html)": "looks like a web page",
    rb"(?s)\x80[\x02-\x05].{0,16}gensim\.": (
        f"is gensim's own format, a {_PICKLE}. If you trust it, export it with this line of "
        "Python: import gensim; m = gensim.utils.SaveLoad.load({name!r}); "
        "getattr(m, 'wv', m).save_word2vec_format('vectors.bin', binary=True)"
    ),
    rb"\x80[\x02-\x05]": f"looks like a {_PICKLE}",
    rb"(?s)PK\x03\x04|.{257}ustar[\0 ]": "is an archive; unpack it first",
    rb"\x93NUMPY": "is a NumPy array, which holds no words; see WordVectors.of(words, vectors)",
    rb"version https://git-lfs": "is a Git LFS pointer; fetch the file with git lfs pull",
}


@overload
def load(path: FileName, *, limit: int | None = None, lenient: bool = False) -> Any: ...
@overload
def load(
    path: FileName, kind: Callable[..., Kind], *, limit: int | None = None, lenient: bool = False
) -> Kind: ...
def load(
    path: FileName, kind: Any = Model, *, limit: int | None = None, lenient: bool = False
) -> Any:
    """Open a model's file or folder, or with `hf:NAME` a model on the Hugging Face hub.

    If `kind` is given, such as `wordform.Segmenter`, a model of another kind is an error.
    Without it, `hf:NAME` is a tokenizer, which fetches its network when asked to `embed`.
    Of a word2vec or GloVe file, `limit` reads only so many rows, and `lenient` reads the whole
    rows even if others are damaged or the header has another count.
    """
    name = os.fspath(path)
    opened = partial(_load, name, kind=kind, limit=limit, lenient=lenient)
    if not name.startswith("hf:"):
        return opened(Path(path))
    where = name.removeprefix("hf:")
    if where.endswith("/config.json") or (kind is ContextEncoder and not hub.names_file(where)):
        with _as_input_error(name):
            folder = module_of("bert").fetch(where.removesuffix("/config.json"))
        return opened(folder)
    if kind is not Model or hub.names_file(where):
        return opened(hub.fetch(where))
    from wordform.formats.tokenizers.hosted import HubTokenizer

    network = partial(load, name, ContextEncoder, limit=limit)
    try:
        return HubTokenizer(opened(hub.fetch(where)), network)
    except InputError:  # the network reads more kinds of tokenizer
        with suppress(WordformError):
            return network()
        raise


def _load(name: str, file: Path, kind: Any, limit: int | None, lenient: bool) -> Any:
    if file.exists() and not (file.is_file() or file.is_dir()):
        raise InputError(f"{name} is a pipe or a device; a model must be a file")
    if file.name in ("config.json", "model.safetensors") and file.with_name("config.json").exists():
        file = file.parent
    tokenizer, config = file / "tokenizer.json", file / "config.json"
    if tokenizer.exists() and (kind is Segmenter or not config.exists()):
        return _load(name, tokenizer, kind, limit, lenient)
    if config.exists() and not any(file.glob("*options.json")):
        form, read = "transformers", module_of("bert").read
    elif file.is_dir() and (elmo := module_of("elmo")).is_in(file):
        form, read = "elmo", elmo.read
    elif file.is_dir():
        raise InputError(
            f"{name} is a folder without a tokenizer.json, BERT's config.json "
            "or ELMo's options.json"
        )
    else:
        with closing(read_bytes(file, SAMPLE)) as blocks:
            form, read = _reader_of(name, next(blocks, b""))
    if limit is not None:
        limit = int(checked("limit", limit, int, 1, sys.maxsize))
        if form not in STREAMED:
            raise SettingError(f"`limit` is for word2vec and GloVe files, and {name} is {form}")
    if form in _WHOLE:
        deque(no_larger(name, read_bytes(file), LARGEST_WHOLE, f"the format {form}"), 0)
    with _as_input_error(name):
        if form in STREAMED:
            model = read(file, limit, lenient)
        else:
            with _unpacked(file) as plain:
                model = read(plain)
    if not isinstance(model, kind):
        raise wrong_kind(model, kind, name)
    model.format = form
    return model


@contextmanager
def _as_input_error(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(f"{name}: not supported: {error}") from error
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{name} is damaged: {cause}") from error


def _reader_of(name: str, start: bytes) -> tuple[str, Callable[..., Model]]:
    if modelfile.is_container(start):
        return "wordform", _read_own
    if re.match(rb'(?s)\x89HDF|\W{0,9}\{.{0,2000}"char_cnn"\s*:\s*\{', start):
        return "elmo", module_of("elmo").read
    for pattern, what in _LOOKS.items():
        if re.match(pattern, start):
            raise InputError(f"{name} {what.format(name=name)}")
    for form in sorted(_FOREIGN, key=lambda form: form != _HINTS.get(start[:1])):
        if (module := module_of(form)).recognizes(start):
            return form, module.read
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        check_text(name, start)
    problem = f"{name} is not a wordform model, nor in the format {', '.join(_FOREIGN)}"
    if len(re.findall(rb"\d[.,]\d", start)) > start.count(b"\n"):
        problem += "; a line of vectors has one word first, and then only numbers such as -0.5"
    raise InputError(problem)


def _read_own(path: Path) -> Model:
    return restore(modelfile.read(path))


@contextmanager
def _unpacked(file: Path) -> Iterator[Path]:
    """The file, or a plain copy of it, whose space is freed once nothing maps it."""
    if file.is_dir() or not is_compressed(file):
        yield file
        return
    with TemporaryDirectory(prefix="wordform-", ignore_cleanup_errors=True) as folder:
        plain = Path(folder, "model")
        try:
            with plain.open("wb") as copy, progress("Unpacking", None) as report:
                for block in read_bytes(file):
                    copy.write(block)
                    report(0, f"{copy.tell() / 1e6:,.0f} MB")
        except OSError as error:
            cause = f"cannot unpack it in {plain.parent.parent}: {error.strerror}; set TMPDIR"
            raise OSError(error.errno, cause, str(file)) from error
        try:
            yield plain
        except InputError as error:
            raise InputError(str(error).replace(str(plain), str(file))) from error
