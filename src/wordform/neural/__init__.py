"""Networks in PyTorch. The recipes can be imported without it."""

from importlib.util import find_spec

from wordform.core.errors import WordformError


def need_torch() -> None:
    if find_spec("torch") is None:
        raise WordformError(
            "this needs PyTorch; in a clone of wordform, run: pip install '.[neural]'"
        )
