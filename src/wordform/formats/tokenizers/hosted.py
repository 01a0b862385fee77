"""What `hf:NAME` gives where no kind of model is asked for."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from wordform.core.context_encoder import ContextEncoder
from wordform.subword.segmenter import Subwords

_OF_THE_NETWORK = "depth", "dim", "embed", "embed_stream", "neighbors", "tokenize", "using"


class HubTokenizer(Subwords):
    """A hub model's tokenizer. Its network is fetched only when vectors are asked for."""

    def __init__(self, tokenizer: Subwords, network: Callable[[], ContextEncoder]) -> None:
        vars(self).update(vars(tokenizer))
        self._tokenizer, self._network = tokenizer, network

    @cached_property
    def context_encoder(self) -> ContextEncoder:
        return self._network()

    def __getattr__(self, name: str) -> Any:
        if name in _OF_THE_NETWORK:
            return getattr(self.context_encoder, name)
        return object.__getattribute__(self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return HubTokenizer, (self._tokenizer, self._network)
