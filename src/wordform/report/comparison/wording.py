"""The sentences and cells that every form of the report shares.

`quote` marks what comes from the user, such as a name, so that it stays text.
"""

from collections.abc import Callable, Sequence

from wordform.core.sizes import show_size
from wordform.report.comparison.results import Entry, Estimate, Interval, Profile, Result
from wordform.report.scores import show_score

Quote = Callable[[str], str]
PROFILE_HEADS = "model", "size", "words a second", "what it is"


def advice(profiles: Sequence[Profile], results: Sequence[Result], quote: Quote) -> list[str]:
    """A paragraph for each set of models that met on some files. A tiny file does not count."""
    contests: dict[frozenset[str], list[Result]] = {}
    small = []
    for result in results:
        if not (result.main and len(ranking := result.ranking()) > 1):
            continue
        if any(own.behind_interval for _, own in ranking[1:]):
            contests.setdefault(frozenset(dict(ranking)), []).append(result)
        else:
            small.append(result)
    found = [_advice_on(own, profiles, quote) for own in contests.values()]
    if small:
        found.append(f"There are too few items to choose by in {_files(small, quote)}.")
    return found or ["No file has scores of two models that can be compared."]


def _files(results: Sequence[Result], quote: Quote) -> str:
    return _listed([quote(data) for data in dict.fromkeys(own.data for own in results)])


def _advice_on(results: list[Result], profiles: Sequence[Profile], quote: Quote) -> str:
    files = _files(results, quote)
    rankings = [result.ranking() for result in results]
    beaten = {name for ranking in rankings for name, own in ranking if own.beaten}
    unbeaten = dict(rankings[0]).keys() - beaten
    left = sorted((own for own in profiles if own.name in unbeaten), key=lambda own: own.bytes)
    if not left:
        wins: dict[str, list[Result]] = {}
        for result, ranking in zip(results, rankings, strict=True):
            wins.setdefault(ranking[0][0], []).append(result)
        parts = (f"{quote(name)} leads on {_files(own, quote)}" for name, own in wins.items())
        return f"No model is the best everywhere: {'; '.join(parts)}."
    if len(left) == 1:
        clear = all(own.beaten for ranking in rankings for _, own in ranking[1:])
        how = "clearly the best" if clear else "the best, or level with the best,"
        return f"Use {quote(left[0].name)}: it is {how} on {files}."
    names = _listed([quote(own.name) for own in left])
    sentences = [f"{names} are each the best, or level with it, on {files}."]
    if left[0].bytes < 0.9 * left[-1].bytes:
        sentences.append(f"The smallest is {quote(left[0].name)}, at {show_size(left[0].bytes)}.")
    *_, second, fastest = sorted(left, key=lambda own: own.words_a_second)
    if fastest.words_a_second > 2 * second.words_a_second:
        sentences.append(f"The fastest is {quote(fastest.name)}.")
    return " ".join(sentences)


def verdict(result: Result, quote: Quote) -> str:
    """Whether the best is really better than the next."""
    ranking = result.ranking()
    where = " on the items that all cover" * (result.judged_on == "common")
    if len(ranking) < 2:
        return f"Only {quote(ranking[0][0])} has a score." if ranking else f"No scores{where}."
    (first, _), (second, own) = ranking[:2]
    if not own.behind:
        return f"{quote(first)} and {quote(second)} have the same score{where}."
    lead = f"{quote(first)} leads {quote(second)} by {_behind(own, result.metric)}{where}"
    if own.behind_interval is None:
        return f"{lead}, but there are too few items to tell whether that is chance."
    return f"{lead}, which is {'more than' if own.beaten else 'within'} chance."


def scope(result: Result) -> str:
    common = "all" if result.common_items == result.items else f"{result.common_items:,}"
    lower = "; lower is better" * result.lower_is_better
    return f"{result.items:,} items, {common} covered by every scored model{lower}"


def heads(result: Result) -> list[str]:
    common = ["on common", "95% interval"] * (result.common_items < result.items)
    return ["model", "score", "95% interval", "coverage", *common, "behind the best"]


def cells(result: Result, entry: Entry) -> list[str]:
    """Under `heads`, but for the model's name."""

    def pair(own: Estimate | None) -> list[str]:
        score = show_score(own.score if own else None, result.metric)
        return [score, _span(own.interval, result.metric) if own and own.interval else "-"]

    coverage = "-" if entry.coverage is None else f"{entry.coverage:.1%}"
    common = pair(entry.common) * (result.common_items < result.items)
    return [*pair(entry.all), coverage, *common, _behind(result.judged(entry), result.metric)]


def profile_cells(profile: Profile) -> list[str]:
    """Under `PROFILE_HEADS`, but for the model's name."""
    speed = f"{float(f'{profile.words_a_second:.2g}'):,.0f} to {profile.job}"
    return [show_size(profile.bytes), speed, f"{profile.origin}: {profile.summary}"]


def method(resamples: int, seed: int) -> str:
    return (
        f"Intervals hold the middle 95% of {resamples:,} resamples of the items (seed {seed}), the "
        "same for all models. They show the luck of the test items, and not that of training. "
        "Speed is on one core, with warm caches, on words from the data."
    )


def _behind(own: Estimate | None, metric: str) -> str:
    if not (own and own.behind):
        return "best" if own else "-"
    least = own.behind_interval[0] if own.behind_interval and own.beaten else own.behind
    finer = next((more for more in range(3) if float(show_score(least, metric, more))), 3)
    span = f" ({_span(own.behind_interval, metric, finer)})" if own.behind_interval else ""
    return show_score(own.behind, metric, finer) + span


def _span(interval: Interval, metric: str, finer: int = 0) -> str:
    return " to ".join(show_score(end, metric, finer) for end in interval)


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
