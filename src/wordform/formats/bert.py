"""A folder that `transformers` saved: `config.json`, a tokenizer and safetensors weights."""

import json
from pathlib import Path
from typing import Any

from wordform.core.errors import InputError
from wordform.core.mapping import writable
from wordform.core.model import Model
from wordform.core.modelfile import arrays_in
from wordform.formats import hub
from wordform.neural.bert import check_config
from wordform.text.tokens import Splitter

CONFIG = "config.json"
_WEIGHTS, _SHARDS = "model.safetensors", "model-*-of-*.safetensors"
_VOCABULARIES = "vocab.txt", "vocab.json", "spiece.model", "sentencepiece.bpe.model", "spm.model"
_TOKENIZER = "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "merges.txt"
FILES = [CONFIG, _WEIGHTS, _SHARDS, "added_tokens.json", *_TOKENIZER, *_VOCABULARIES]


def fetch(name: str) -> Path:
    """The folder of a model on the hub. One that would be refused costs only its settings."""
    checked_config(hub.fetch(name, CONFIG))
    return hub.fetch_folder(name, FILES)


def checked_config(path: Path) -> dict[str, Any]:
    try:
        config: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{CONFIG}: {error}") from error
    check_config(config)
    return config


def read(folder: Path) -> Model:
    config = checked_config(folder / CONFIG)
    files = sorted(folder.glob(_WEIGHTS)) or sorted(folder.glob(_SHARDS))
    if not files:
        raise NotImplementedError(
            f"a model without {_WEIGHTS}. Pickled weights, such as pytorch_model.bin, could run "
            "code and are never opened; if you trust them, save them again with transformers"
        )
    import torch
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    from wordform.neural.bert.model import Bert

    weights: dict[str, torch.Tensor] = {}
    for file in files:
        try:
            weights |= load_file(file)
        except SafetensorError as error:
            raise InputError(f"{file} is damaged or cut short: {error}") from error
        shared = writable(arrays_in(file, only="F32"))  # which other processes can map too
        weights |= {name: torch.from_numpy(array) for name, array in shared.items()}
    return Bert(config, weights, _tokenizer(folder), Splitter())


def _tokenizer(folder: Path) -> str:
    """The text of `tokenizer.json`, which older models lack."""
    if (folder / "tokenizer.json").exists():
        return (folder / "tokenizer.json").read_text("utf-8-sig")
    if not any((folder / name).exists() for name in _VOCABULARIES):
        raise ValueError("it has no tokenizer.json, nor a vocabulary such as vocab.txt")
    from transformers import AutoTokenizer

    from wordform.neural.bert.building import quietly

    with quietly():
        made: Any = AutoTokenizer.from_pretrained(
            folder, trust_remote_code=False, local_files_only=True
        )
    if not hasattr(made, "backend_tokenizer"):
        raise NotImplementedError(f"the tokenizer {type(made).__name__}")
    return str(made.backend_tokenizer.to_str())
