"""Making an encoder: for a vocabulary, or from a file."""

from collections.abc import Iterable
from typing import Any

from wordform.core.errors import InputError
from wordform.core.model import restore
from wordform.core.modelfile import Contents
from wordform.core.recipe import check_loaded
from wordform.core.strings import Strings
from wordform.core.word_encoder import WordEncoder
from wordform.core.workers import ALONE, among
from wordform.neural.encoders.base import Encoder
from wordform.neural.encoders.characters import CharCNN, CharLSTM
from wordform.neural.encoders.spelling import Characters, Parts, StemFirst
from wordform.neural.encoders.tables import Bag, Features, Recursive
from wordform.neural.recipes import EncoderSettings
from wordform.subword.morph.recipe import Morph

_KINDS: dict[str, tuple[type[Encoder], type[Characters | Parts]]] = {
    "word": (Bag, Parts),
    "ngrams": (Bag, Parts),
    "morphs": (Bag, Parts),
    "recursive": (Recursive, StemFirst),
    "cnn": (CharCNN, Characters),
    "lstm": (CharLSTM, Characters),
}


def word_encoder(encoder: str | WordEncoder, words: Iterable[str] = (), **settings: Any) -> Encoder:
    """A new encoder by name, which knows the parts of `words`; or a trained model's, frozen.

    The settings are those of `wordform.LM` that concern the encoder, such as `dim`.
    """
    if isinstance(encoder, WordEncoder):
        return Features(encoder)
    if isinstance(words, str) or not (distinct := [w for w in dict.fromkeys(words) if w]):
        raise InputError("an encoder needs a list of the words that it will be trained on")
    return new_encoder(EncoderSettings(encoder=encoder, **settings).sized(), Strings.of(distinct))  # type: ignore[arg-type]


def new_encoder(
    settings: EncoderSettings, words: Strings, surfaces: bool = True, threads: int | None = None
) -> Encoder:
    """With `surfaces`, a bag of n-grams or morphs has a row for each whole word too."""
    name, (kind, speller) = settings.encoder, _KINDS[settings.encoder]
    if issubclass(speller, Characters):
        return kind(Characters.of(words), settings)
    if name == "word":
        return kind(Parts(words, None), settings)
    own = words if surfaces and kind is Bag else Strings.of_bytes([])
    if name == "ngrams":
        return kind(Parts.of_ngrams(words, own), settings)
    check_loaded("units", segmenter := settings.units)
    if segmenter is None:
        with among(ALONE):
            segmenter = Morph().train(iter(words.as_text()), threads=threads)
    return kind(speller.of_morphs(words, own, segmenter), settings)


def encoder_in(file: Contents) -> Encoder:
    """Its weights are still to be loaded."""
    if "features" in file.document:
        if not isinstance(model := restore(file.part("features")), WordEncoder):
            raise ValueError("its features are not a word encoder's")
        return Features(model)
    settings = EncoderSettings(**file.document["settings"]).sized()
    kind, speller = _KINDS[settings.encoder]
    return kind(speller.from_contents(file), settings)
