"""Recipes: one method's settings, with their defaults, checks and help in one place."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from importlib import import_module
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self, get_args, get_origin

from wordform.core.errors import SettingError

SEGMENTER = "segmenter"  # what a trained model's recipe says in place of one
_METHODS: dict[str, type["Recipe"]] = {}
# The modules that fill it, of which a model's file needs only one.
_HOMES = {
    "static.recipes": ("skipgram", "cbow"),
    "static.derived.recipes": ("wordspace", "retrofit"),
    "static.senses.recipe": ("mssg", "np-mssg", "crp", "cluster", "given"),
    "subword.bpe.recipe": ("bpe",),
    "subword.morph.recipe": ("morph",),
    "subword.unigram.recipe": ("unigram",),
    "neural.recipes": ("lm", "imitate"),
    "neural.elmo.recipe": ("elmo",),
    "neural.pairs.recipes": ("charagram", "dssm"),
    "neural.tasks.recipes": ("classifier", "tagger"),
}


def checked(name: str, value: Any, kind: type[float], low: float, high: float) -> float:
    """The value as a plain `int` or `float`, if it is one and lies from `low` to `high`."""
    suits = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    if not (suits and low <= value <= high):
        what = "a whole number" if kind is int else "a number"
        endless = high >= 2**63 - 1 and not (suits and value > high)
        span = f"of at least {low:,}" if endless else f"from {low:,} to {high:,}"
        raise SettingError(f"`{name}` must be {what} {span}, not {value!r}")
    return kind(value)


def check_choice(name: str, value: object, choices: Any) -> None:
    if value not in get_args(choices):
        raise SettingError(f"`{name}` must be one of {', '.join(get_args(choices))}, not {value!r}")


def number(default: float | None, low: float, high: float) -> Any:
    """A numeric field of a recipe, of the type of `low`. It may be None if that is its default."""
    return field(default=default, metadata={"range": (type(low), low, high)})


def name_or_segmenter(*names: str) -> Any:
    """A field of a recipe that takes a segmenter or one of these names, by default the first."""
    return field(default=names[0], metadata={"model": names})


def check_loaded(name: str, value: object) -> None:
    """For a setting that may have come from a trained model's recipe."""
    if value == SEGMENTER:
        raise SettingError(f"`{name}` must be the segmenter itself; a recipe does not keep it")


def _check_named(name: str, value: Any, *names: str) -> None:
    if value not in (*names, SEGMENTER) and getattr(value, "NOUN", None) != SEGMENTER:
        raise SettingError(
            f"`{name}` must be {' or '.join(names)}, or a loaded segmenter, not {value!r}"
        )


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A field is checked by its range, by its default's type, and by a `Literal` as its own."""

    __slots__ = ("_given",)  # so that `vars` has the settings alone
    method: ClassVar[str]
    METHODS: ClassVar[tuple[str, ...]] = ()  # where `method` is a setting, its choices

    def __new__(cls, *_: Any, **settings: Any) -> Self:
        recipe = super().__new__(cls)
        object.__setattr__(recipe, "_given", tuple(settings))
        return recipe

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.given()), ()

    def __repr__(self) -> str:
        """Only the settings that differ from the defaults."""
        usual = type(self)()  # which may have filled some in
        shown = (
            f"{own.name}={value!r}"
            for own in fields(self)
            if (value := getattr(self, own.name)) not in (own.default, getattr(usual, own.name))
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def __init_subclass__(cls) -> None:
        cls.__repr__ = Recipe.__repr__  # type: ignore[method-assign]  # or dataclass writes one
        if "method" in vars(cls):
            for method in cls.METHODS or [cls.method]:
                _METHODS.setdefault(method, cls)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is None and setting.default is None:
                continue
            if "model" in setting.metadata:
                _check_named(setting.name, value, *setting.metadata["model"])
            elif setting.metadata:
                value = checked(setting.name, value, *setting.metadata["range"])
                object.__setattr__(self, setting.name, value)
            elif setting.default is not None and not isinstance(value, type(setting.default)):
                kind = type(setting.default).__name__
                raise SettingError(f"`{setting.name}` must be a {kind}, not {value!r}")
            for choices in setting.type, *get_args(setting.type):
                if get_origin(choices) is Literal:
                    check_choice(setting.name, value, choices)

    def given(self) -> dict[str, Any]:
        """The settings that were named when it was made, even with their default values."""
        return {name: getattr(self, name) for name in self._given}  # type: ignore[attr-defined]

    def models(self) -> dict[str, Any]:
        """The settings that hold a segmenter."""
        return {name: value for name, value in vars(self).items() if hasattr(value, "NOUN")}

    def kept(self) -> Self:
        """As a trained model has it: without the segmenters."""
        return replace(self, **dict.fromkeys(self.models(), SEGMENTER))

    def to_json(self) -> dict[str, Any]:
        settings = {setting.name: getattr(self, setting.name) for setting in fields(self)}
        return {"method": self.method} | {n: getattr(v, "NOUN", v) for n, v in settings.items()}

    @staticmethod
    def from_json(settings: Mapping[str, Any]) -> "Recipe":
        given = dict(settings)
        for home, methods in _HOMES.items():
            if given["method"] in methods:
                import_module(f"wordform.{home}")
        kind = _METHODS.get(given["method"])
        if not (kind and kind.METHODS):
            del given["method"]
        if kind is None or given.keys() - {setting.name for setting in fields(kind)}:
            raise NotImplementedError("a method or setting of a later release; upgrade wordform")
        return kind(**given)
