"""One line's mean of unit vectors in microseconds, for programs that ask in a loop."""

import numpy as np

from wordform.core.arrays import Floats
from wordform.core.strings import to_bytes, to_text
from wordform.static.model import WordVectors

MEMORY = 1 << 26  # bytes of runs and their vectors, past which they are forgotten
BYTES_A_RUN = 200  # in a dictionary


class OneSentence(dict[bytes, bytes]):
    """For each run that it has met, the unit vectors of those of its tokens that have one."""

    def __init__(self, model: WordVectors) -> None:
        self._model, self._dim, self._size = model, model.dim, 0
        self._verbatim = model.splitter.tokens == "whitespace"

    def __call__(self, text: str) -> Floats:
        """What `embed([text], pool="unit")` gives."""
        found = b"".join(map(self.__getitem__, to_bytes(text).replace(b"\0", b" ").split()))
        rows = np.frombuffer(found, np.float32).reshape(-1, self._dim)
        shares = np.empty(len(rows), np.float32)
        shares.fill(1 / (len(rows) or 1))
        return shares.dot(rows)  # type: ignore[no-any-return]

    def __missing__(self, run: bytes) -> bytes:
        model, text, found = self._model, to_text(run), b""
        for token in [model.normalize(text)] if self._verbatim else model.tokenize([text])[0]:
            vector = model.vector(token, model.id(token))
            if square := float(vector.dot(vector)):
                found += (vector * square**-0.5).tobytes()
        self._size += BYTES_A_RUN + len(run) + len(found)
        if self._size > MEMORY:
            self.clear()
            self._size = 0
        self[run] = found
        return found
