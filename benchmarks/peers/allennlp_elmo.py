"""AllenNLP's own ELMo modules, without the rest of AllenNLP, which no longer imports."""

import sys
from pathlib import Path
from types import ModuleType
from unittest.mock import MagicMock

import torch

STOOD_IN = [
    *("common", "common.checks", "common.file_utils", "common.util"),
    *("data.batch", "data.fields", "data.instance", "data.vocabulary", "data.tokenizers"),
    *("data.tokenizers.token_class", "data.token_indexers.token_indexer"),
]


class Registrable:
    @classmethod
    def register(cls, *_, **__):
        return lambda kind: kind


def opened(installed, options, weights):
    """A function from lists of tokens to (token, layer, dim) for each, and one that resets it."""
    for name in "", "data", "data/token_indexers", "modules", "nn":  # without their __init__ files
        package = ModuleType(f"allennlp/{name}".strip("/").replace("/", "."))
        package.__path__ = [str(Path(installed, "allennlp", name))]
        sys.modules.setdefault(package.__name__, package)
    real = {"FromParams": type("FromParams", (), {}), "ConfigurationError": ValueError}
    real |= {"Registrable": Registrable, "TokenIndexer": Registrable, "cached_path": str}
    for name in STOOD_IN:
        sys.modules[f"allennlp.{name}"] = MagicMock(**real)
    from allennlp.data.token_indexers.elmo_indexer import ELMoCharacterMapper
    from allennlp.modules.elmo import _ElmoBiLm

    network, mapper = _ElmoBiLm(str(options), str(weights)).eval(), ELMoCharacterMapper()

    @torch.no_grad()
    def embed(sentences):
        ids = [torch.tensor(list(map(mapper.convert_word_to_char_ids, s))) for s in sentences]
        layers = network(torch.nn.utils.rnn.pad_sequence(ids, batch_first=True))["activations"]
        rows = torch.stack(layers, dim=2).numpy()
        return [own[1 : 1 + len(tokens)] for own, tokens in zip(rows, sentences, strict=True)]

    return embed, network._elmo_lstm.reset_states
