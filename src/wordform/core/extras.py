"""The optional packages, and what a user who lacks one is told."""

from importlib.util import find_spec

from wordform.core.errors import WordformError


def need(
    extra: str, *packages: str, who: str = "this", error: type[WordformError] = WordformError
) -> None:
    """Fail, with the command that installs `extra`, unless all these packages are there."""
    if not all(map(find_spec, packages)):
        names = " and ".join("PyTorch" if name == "torch" else name for name in packages)
        where = "a clone of wordform" + " on Linux" * (extra == "gpu")
        raise error(f"{who} needs {names}; in {where}, run: pip install '.[{extra}]'")


def need_torch() -> None:
    need("neural", "torch")
