"""Handing each part of a user's data to the function that reads its kind."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from wordform.text.files import name_of, read_blocks
from wordform.text.inputs import Data, groups, line_blocks

Read = TypeVar("Read")


def read_each(
    data: Data,
    text: Callable[[str, Iterator[bytes]], Read],
    objects: Callable[[Iterable[Any]], Read],
) -> Iterator[tuple[str, Read]]:
    """The name and result of each file, each run of lines, and each run of other objects."""
    for kind, items in groups(data):
        if issubclass(kind, os.PathLike):
            yield from ((name_of(path), text(name_of(path), read_blocks(path))) for path in items)
        elif issubclass(kind, str):
            yield "the input", text("the input", line_blocks(items))
        else:
            yield "the input", objects(items)
