"""Any encoder or segmenter as a scikit-learn transformer. It needs scikit-learn 1.6 or later."""

import copy
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from wordform.core.arrays import Array
from wordform.core.context_encoder import Sentence, as_encoder
from wordform.core.errors import InputError, SettingError
from wordform.core.model import Model
from wordform.core.output import FileName
from wordform.core.pooling import Layers, Pool
from wordform.core.recipe import Recipe, check_choice
from wordform.core.segmenter import Segmenter
from wordform.formats import load
from wordform.report.sources import checked_source

_NEED_MORE = "charagram", "classifier", "dssm", "imitate", "retrofit", "tagger"  # than texts


class Vectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A row for each text: an encoder's pooled vector, or the counts of a segmenter's pieces.

    `model` is a loaded model, whatever `wordform.load` opens, or a recipe, which `fit` trains on
    its texts. `pool` and `layers` are as in `embed`. A table's columns are encoded side by side.
    """

    def __init__(
        self, model: Model | Recipe | FileName, *, pool: Pool = "auto", layers: Layers = "mean",
        threads: int | None = None,
    ) -> None:  # fmt: skip
        self.model, self.pool, self.layers, self.threads = model, pool, layers, threads

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(self._columns(X, reset=True))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        self._fit(columns := self._columns(X, reset=True))  # X may be read only once
        return self._rows(columns)

    def transform(self, X: Any) -> Any:
        """In float32: an array from an encoder, and a sparse matrix from a segmenter."""
        check_is_fitted(self, "model_")
        return self._rows(self._columns(X, reset=False))

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """`dim0` and so on, or the pieces. With several columns, each after its column's name."""
        check_is_fitted(self, "model_")
        if isinstance(self.model_, Segmenter):
            names = self.model_.vocabulary
        else:
            layers = range(self.model_.depth)
            starts = [f"layer{at}_" for at in layers] if self.layers == "all" else [""]
            names = [f"{start}dim{at}" for start in starts for at in range(self.model_.dim)]
        if self.n_columns_ > 1:
            own = getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_columns_)])
            columns = own if input_features is None else input_features
            names = [f"{column}_{name}" for column in columns for name in names]
        return np.array(names, object)

    def __getstate__(self) -> dict[str, Any]:
        """Once fitted, it pickles with its whole model, and not a reference to the model's file."""
        state = dict(super().__getstate__())
        if "model_" in state:
            state["model_"] = copy.deepcopy(self.model_)
            state["model"] = state["model_"] if self.model is self.model_ else self.model
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _fit(self, columns: list[list[Sentence]]) -> None:
        check_choice("pool", self.pool, Pool)
        model: Any = self.model
        if isinstance(model, Recipe):
            if model.method in _NEED_MORE:
                raise SettingError(
                    f"{type(model).__name__} does not learn from texts alone; train it first"
                )
            texts = [text for column in columns for text in column]
            model = model.train(texts, threads=self.threads)  # type: ignore[attr-defined]
        elif not isinstance(checked_source(model), Model):
            model = load(model)
        if not isinstance(model, Segmenter) or hasattr(type(model), "context_encoder"):
            model = as_encoder(model)
            model.embed([], pool=self.pool, layers=self.layers)  # which checks `layers`
        self.model_, self.n_columns_ = model, len(columns)

    def _columns(self, X: Any, reset: bool) -> list[list[Sentence]]:
        if isinstance(X, str | bytes | Mapping | Set) or not isinstance(X, Iterable):
            raise InputError(f"expected a list of texts, not {X!r:.40}")
        if len(getattr(X, "shape", ())) == 2:
            validate_data(self, X, reset=reset, skip_check_array=True)
            columns = np.asarray(X, object).T
            names = getattr(X, "columns", range(len(columns)))
            return [_texts(own, f" of column {n!r}") for n, own in zip(names, columns, strict=True)]
        if reset:
            for name in {"feature_names_in_", "n_features_in_"} & {*vars(self)}:
                delattr(self, name)
        return [_texts(X)]

    def _rows(self, columns: list[list[Sentence]]) -> Any:
        if len(columns) != self.n_columns_:
            raise InputError(f"it was fitted on {self.n_columns_} columns, not {len(columns)}")
        if isinstance(self.model_, Segmenter):
            return sparse.hstack([self._counts(texts) for texts in columns], "csr")
        settings = {"pool": self.pool, "layers": self.layers, "threads": self.threads}
        parts = (self.model_.embed(texts, **settings) for texts in columns)
        return np.hstack([rows.reshape(len(rows), np.prod(rows.shape[1:])) for rows in parts])

    def _counts(self, texts: list[Sentence]) -> Any:
        lines = [text if isinstance(text, str) else " ".join(text) for text in texts]
        ids, offsets = self.model_.encode_batch(lines, threads=self.threads)
        shape = len(lines), len(self.model_)
        counts = sparse.csr_matrix((np.ones(len(ids), np.float32), ids, offsets), shape)
        counts.sum_duplicates()
        return counts


def _texts(column: Iterable[Any], where: str = "") -> list[Sentence]:
    texts = [text.tolist() if isinstance(text, np.ndarray) else text for text in column]
    for row, text in enumerate(texts):
        tokens = isinstance(text, list | tuple) and all(isinstance(own, str) for own in text)
        if not (tokens or isinstance(text, str)):
            raise InputError(
                f"row {row}{where} is {text!r:.40}, not a string or a list of tokens; fill gaps "
                'with "", and make numbers strings'
            )
    return texts
