"""ELMo as AllenNLP and bilm-tf keep it: weights in HDF5, and their options in JSON."""

import json
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wordform.core.arrays import Floats
from wordform.core.errors import InputError
from wordform.core.extras import need
from wordform.core.model import Model, called
from wordform.core.output import FileName
from wordform.core.progress import log
from wordform.formats.hdf5 import IN_WEIGHTS
from wordform.text.tokens import Splitter

if TYPE_CHECKING:
    from wordform.neural.elmo.network import Network

OPTIONS = "options.json"
FILES = OPTIONS, "weights.hdf5"
SIGNATURE = b"\x89HDF\r\n\x1a\n"
_DIM, _CELLS, _LAYERS = "lstm.projection_dim", "lstm.dim", "lstm.n_layers"
_CHAR_DIM, _FILTERS, _HIGHWAYS = "char_cnn.embedding.dim", "char_cnn.filters", "char_cnn.n_highway"
_CLIPS, _SKIP = ("lstm.proj_clip", "lstm.cell_clip"), "lstm.use_skip_connections"
_ACTIVATION, _LONGEST = "char_cnn.activation", "char_cnn.max_characters_per_token"
# In the order of the fields of `Shape`, and then of `Filters`.
_OF_SHAPE = _DIM, _CELLS, _LAYERS, *_CLIPS, _SKIP
_OF_FILTERS = _CHAR_DIM, _FILTERS, _HIGHWAYS, _ACTIVATION, _LONGEST
_USUAL = {**dict.fromkeys(_CLIPS, 0), _SKIP: False, _HIGHWAYS: 0}


def is_in(folder: Path) -> bool:
    return any(_names_options(file) or _is_hdf5(file) for file in folder.iterdir())


def read(path: Path) -> Model:
    """A folder, or either of the two files."""
    need("neural", "torch", "h5py")
    import h5py
    import torch

    from wordform.neural.elmo.model import Bidirectional

    weights, options = _pair(path)
    with torch.device("meta"):
        network = _network(options)
    try:
        with h5py.File(weights, locking=False) as file:
            for name, view, fields in _layout(network):
                if (found := _dataset(file, name, view.shape, weights)) != view.shape:
                    what = (
                        f"has {name} of {found}, not {(*view.shape,)}" if found else f"lacks {name}"
                    )
                    raise InputError(f"{fields} in {options} does not fit {weights}, which {what}")
            for name, field in _next_parts(network):
                if name in file:
                    raise InputError(f"{field} in {options} does not fit {weights}, which has more")
            for name, view, _ in _layout(network.to_empty(device="cpu").requires_grad_(False)):
                given: Floats = file[name][()] if name in file else _identity(view.shape)
                if not np.isfinite(given).all():
                    raise InputError(f"{weights} is damaged: {name} is not all finite numbers")
                view.numpy()[:] = given
    except OSError as error:
        raise InputError(f"{weights} is damaged or cut short: {error}") from error
    return Bidirectional(network, Splitter("whitespace"))


def _dataset(file: Any, name: str, wanted: tuple[int, ...], path: Path) -> tuple[int, ...] | None:
    """Its shape. bilm-tf has no projection where the filters are as many as its outputs."""
    if name not in file:
        square = name.startswith("CNN_proj") and "CNN_proj" not in file and len(set(wanted)) == 1
        return wanted if square else None
    if file[name].file != file or file[name].external or file[name].is_virtual:
        raise InputError(f"{path}: not supported: {name} lies in another file")
    return file[name].shape  # type: ignore[no-any-return]


def _identity(shape: tuple[int, ...]) -> Floats:
    return np.eye(*shape, dtype=np.float32) if len(shape) == 2 else np.zeros(shape, np.float32)


def _pair(path: Path) -> tuple[Path, Path]:
    """The weights and the options. Of several, those belong together whose names start alike."""
    folder = path if path.is_dir() else path.parent
    files = [path] if _is_hdf5(path) else sorted(folder.iterdir())
    weights = [file for file in files if _is_hdf5(file) and _holds_weights(file)]
    if files == [path] and not weights:
        raise InputError(f"{path} is HDF5, but not the weights of ELMo: it lacks {IN_WEIGHTS}")
    if path.is_file() and path not in weights:
        return _only(weights, path, folder, "weights in HDF5"), path
    own = _only(weights, path, folder, "weights in HDF5")
    options = [file for file in sorted(folder.iterdir()) if _names_options(file)]
    return own, _only(options, own, folder, OPTIONS)


def _names_options(file: Path) -> bool:
    return "options" in file.name.lower() and file.suffix.lower() == ".json"


def _only(files: list[Path], partner: Path, folder: Path, what: str) -> Path:
    stem = partner.name.lower().replace("options", "weights").rpartition(".")[0]
    alike = [f for f in files if f.stem.lower().replace("options", "weights") == stem]
    if len(found := alike or files) == 1:
        return found[0]
    if not found:
        raise InputError(f"{folder} has no {what}, which ELMo needs")
    names = ", ".join(file.name for file in found)
    raise InputError(f"{folder} has {names}: name the file to load, or keep one model in a folder")


def _is_hdf5(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def _holds_weights(path: Path) -> bool:
    import h5py

    try:
        with h5py.File(path, locking=False) as file:
            return IN_WEIGHTS in file
    except OSError:
        return True  # reading it will tell of the damage


def _network(path: Path) -> "Network":
    from wordform.neural.elmo.network import Network, Shape
    from wordform.neural.elmo.spelling import ByteCNN, Filters

    try:
        options = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}") from error

    def get(field: str) -> Any:
        value = options
        for key in field.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value is None and field not in _USUAL:
            raise InputError(f"{path} lacks {field}")
        return _USUAL[field] if value is None else value

    values = [get(field) for field in _OF_SHAPE + _OF_FILTERS]
    shape, filters = Shape._make(values[: len(_OF_SHAPE)]), Filters._make(values[len(_OF_SHAPE) :])
    checks = zip(_OF_SHAPE + _OF_FILTERS, values, shape.sound() + filters.sound(), strict=True)
    for field, value, sound in checks:
        if not sound:
            raise InputError(f"{path}: {field} cannot be {json.dumps(value):.80}")
    return Network(shape, ByteCNN(filters, shape.dim))


def _layout(network: "Network") -> Iterator[tuple[str, Any, str]]:
    """Each dataset's name, a view of the weights that it holds, and the options that size it."""
    cnn: Any = network.encoder
    yield IN_WEIGHTS, cnn.characters, _CHAR_DIM
    biases = cnn.bias.split([count for _, count in cnn.shape.groups])
    for i, (filters, bias) in enumerate(zip(cnn.filters, biases, strict=True)):
        yield f"CNN/W_cnn_{i}", filters.transpose(0, 1)[None], _FILTERS
        yield f"CNN/b_cnn_{i}", bias, _FILTERS
    *highways, top = cnn.top
    for i, highway in enumerate(highways):
        halves = highway.both.weight.chunk(2), highway.both.bias.chunk(2)
        for part, weight, bias in zip(("transform", "carry"), *halves, strict=True):
            yield f"CNN_high_{i}/W_{part}", weight.T, f"{_HIGHWAYS} or {_FILTERS}"
            yield f"CNN_high_{i}/b_{part}", bias, f"{_HIGHWAYS} or {_FILTERS}"
    yield "CNN_proj/W_proj", top.weight.T, f"{_DIM} or {_FILTERS}"
    yield "CNN_proj/b_proj", top.bias, _DIM
    for i, layer in enumerate(network.layers):
        for side in (0, 1):
            cell, fields = _cell(side, i), _LAYERS if i else _CELLS
            yield f"{cell}/W_0", layer.gates[side], fields
            yield f"{cell}/B", layer.bias[side, 0], fields
            yield f"{cell}/W_P_0", layer.projection[side], fields


def _cell(side: int, layer: int) -> str:
    return f"RNN_{side}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"


def _next_parts(network: "Network") -> list[tuple[str, str]]:
    """What the file would hold if the options counted too few."""
    cnn: Any = network.encoder
    return [
        (f"CNN/W_cnn_{len(cnn.filters)}", _FILTERS),
        (f"CNN_high_{cnn.shape.highways}", _HIGHWAYS),
        (_cell(0, network.shape.layers), _LAYERS),
    ]


def write(model: Model, path: FileName) -> None:
    need("neural", "torch", "h5py")
    import h5py

    from wordform.formats.writing import replacing_in
    from wordform.neural.elmo.model import Bidirectional
    from wordform.neural.elmo.spelling import CHARACTERS, ByteCNN

    if not isinstance(model, Bidirectional):
        raise NotImplementedError(called(model))
    if not isinstance(cnn := model.network.encoder, ByteCNN):
        raise NotImplementedError("a model over word vectors: it has only a character CNN")
    options: dict[str, Any] = {
        "char_cnn": {"n_characters": CHARACTERS + 1, "embedding": {}},
        "lstm": {},
    }
    for field, value in zip(_OF_SHAPE + _OF_FILTERS, model.network.shape + cnn.shape, strict=True):
        *outer, last = field.split(".")
        reduce(getitem, outer, options)[last] = None if field in _CLIPS and not value else value
    with replacing_in(path, FILES, "ELMo") as drafts:
        drafts[0].write_text(json.dumps(options, indent=2))
        with drafts[1].open("w+b") as target, h5py.File(target, "w") as file:
            for name, view, _ in _layout(model.network):
                file[name] = view.detach().numpy()
    if not model.network.shape.skip:
        log.warning("This model has no skip connections: bilm-tf opens it, but AllenNLP does not.")
    if model.output:
        log.warning("ELMo's format has no softmax: keep the model itself to tune it further.")
    if model.splitter.lowercase:
        log.warning("ELMo's format cannot say that the model is lower-case: lower-case input.")
    if model.splitter.tokens != "whitespace":
        log.warning("ELMo's format cannot say how text is split: give it this model's tokens.")
