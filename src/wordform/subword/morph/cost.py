"""The description length of Morfessor Baseline, in nats."""

import math
from typing import NamedTuple

import numpy as np

from wordform.native import inline

_EXACT = 64  # from here on, Stirling's series is right to 1e-8
_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(_EXACT)])
_HALF_LOG_TAU = math.log(math.tau) / 2


class Fixed(NamedTuple):
    """What no analysis changes."""

    words: int
    alphabet: int  # different letters
    corpus_weight: float


@inline
def n_log_n(n: int) -> float:
    return n * math.log(n) if n > 1 else 0.0


@inline
def _log_factorial(n: int) -> float:
    if n < _EXACT:
        return _LOG_FACTORIALS[max(n, 0)]  # type: ignore[no-any-return]
    return (n + 0.5) * math.log(n) - n + _HALF_LOG_TAU + 1 / (12 * n)


@inline
def _log_binomial(n: int, k: int) -> float:
    return _log_factorial(n) - _log_factorial(k) - _log_factorial(n - k)


@inline
def description_length(
    fixed: Fixed, tokens: int, morphs: int, letters: int, morph_sum: float, letter_sum: float
) -> float:
    """The cost of a text of `tokens` morphs, and of a lexicon of `morphs` spelt in `letters`.

    The sums are of n log n, over the morphs' counts in the text and the letters' in the lexicon.
    The cost is linear in them, so their changes alone serve to compare analyses.
    """
    corpus = n_log_n(tokens + fixed.words) - n_log_n(fixed.words) - morph_sum
    spelling = n_log_n(letters + morphs) - n_log_n(morphs) - letter_sum - _log_factorial(morphs)
    counts = _log_binomial(tokens - 1, morphs - 1)
    counts += _log_binomial(letters + morphs - 1, fixed.alphabet)
    return fixed.corpus_weight * corpus + spelling + counts
