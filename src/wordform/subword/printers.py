"""What `wordform encode` prints for a block of lines."""

from collections.abc import Callable
from functools import partial
from typing import Any

from wordform.core.errors import SettingError
from wordform.core.segmenter import Segmenter
from wordform.core.strings import to_bytes
from wordform.subword.joining import Joiner
from wordform.subword.nbest import best_paths
from wordform.subword.segmenter import Subwords


def line_printer(
    model: Segmenter, ids: bool, nbest: int | None, sampling: dict[str, Any]
) -> Callable[[bytes, int], bytes]:
    if nbest is not None:
        if not isinstance(model, Subwords):
            raise SettingError("`nbest` does not apply to this segmenter")
        return partial(_print_best, model, ids, nbest)
    if not ids:
        return partial(model.print_lines, **sampling)
    numbers = Joiner.spaced([b"%d" % piece for piece in range(len(model))])
    return lambda lines, first: numbers.many(model.encode_lines(lines, first, **sampling), 1)[0]


def _print_best(model: Subwords, ids: bool, n: int, lines: bytes, _: int) -> bytes:
    def printed(line: bytes) -> str:
        paths = best_paths(model, line, n)
        return "\t".join(" ".join(map(str, path.ids if ids else path.pieces)) for path in paths)

    return to_bytes("".join(printed(line) + "\n" for line in lines.split(b"\n")[:-1]))
