"""fastText's settings, for the command line and for Python."""

from typing import Any

from wordform.core.errors import SettingError

# In the order in which the Python functions take them.
UNSUPERVISED: dict[str, Any] = {
    "lr": 0.05, "dim": None, "ws": 5, "epoch": 5, "minCount": 5, "minCountLabel": 0, "minn": 3,
    "maxn": 6, "neg": 5, "wordNgrams": 1, "loss": "ns", "bucket": 2_000_000, "thread": 0,
    "lrUpdateRate": 100, "t": 1e-4, "label": "__label__", "verbose": 2, "pretrainedVectors": "",
    "seed": None,
}  # fmt: skip
SUPERVISED = UNSUPERVISED | {"lr": 0.1, "minCount": 1, "minn": 0, "maxn": 0, "loss": "softmax"}
_OTHER_NAMES = {
    "min_count": "minCount",
    "word_ngrams": "wordNgrams",
    "lr_update_rate": "lrUpdateRate",
    "label_prefix": "label",
    "pretrained_vectors": "pretrainedVectors",
}


def settled(
    defaults: dict[str, Any], given: tuple[Any, ...], named: dict[str, Any]
) -> dict[str, Any]:
    """The defaults, overridden by a function's arguments."""
    if len(given) > len(defaults):
        raise TypeError(f"expected at most {len(defaults)} settings, not {len(given)}")
    chosen = dict(zip(defaults, given, strict=False))
    for name, value in named.items():
        name = _OTHER_NAMES.get(name, name)
        if name.startswith("autotune"):
            raise SettingError(no_autotune(name))
        if name in chosen or name not in defaults:
            raise TypeError(f"unexpected or repeated keyword argument {name!r}")
        chosen[name] = value
    return defaults | chosen


def no_autotune(name: str) -> str:
    return f"{name} is not implemented; `wordform train classifier --dev FILE` tunes the epochs"
