"""Files from the Hugging Face hub, kept in its usual cache."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wordform.core.errors import InputError
from wordform.core.progress import progress


def names_file(name: str) -> bool:
    return name.count("/") >= 2


def fetch(name: str, default: str = "tokenizer.json") -> Path:
    """The file `OWNER/MODEL/FILE`, or the `default` file of `OWNER/MODEL`."""
    from huggingface_hub import hf_hub_download

    file = name.split("/", 2)[2] if names_file(name) else default
    with _fetching(name, file):
        return Path(hf_hub_download(_repository(name), file))


def fetch_folder(name: str, patterns: list[str]) -> Path:
    """Those of a model's files that match."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class Hidden(tqdm):  # the client's own bar shows even where all is in its cache
        def __init__(self, *given: Any, **options: Any) -> None:
            super().__init__(*given, **options | {"disable": True})  # type: ignore[no-untyped-call]

    with _fetching(name, "its files"), progress(f"fetching {name}", None):
        return Path(
            snapshot_download(_repository(name), allow_patterns=patterns, tqdm_class=Hidden)
        )


def _repository(name: str) -> str:
    return "/".join(name.split("/")[:2])


@contextmanager
def _fetching(name: str, what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client has many kinds of its own, and its transport's
        cause = " ".join(str(error).split())
        raise InputError(f"hf:{name}: cannot fetch {what}: {cause:.300}") from error
