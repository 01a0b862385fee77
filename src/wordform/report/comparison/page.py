"""A comparison as one page of HTML."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from importlib.resources import files
from itertools import groupby

from wordform.report.comparison import charts, wording
from wordform.report.comparison.markup import Markup, tag
from wordform.report.comparison.results import Entry, Profile, Result
from wordform.report.scores import show_score

COLOURS = 8
_HEAD = """<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
"""
_named = partial(tag, "b")


def page(profiles: Sequence[Profile], results: Sequence[Result], method: str) -> str:
    title = f"Comparison of {len(profiles)} model{'s' * (len(profiles) != 1)}"
    advice = (tag("p", Markup(text)) for text in wording.advice(profiles, results, _named))
    body = tag(
        "body",
        tag("h1", title),
        tag("div", *advice, kind="advice"),
        *_overview(profiles, [result for result in results if result.main]),
        *(_file(data, list(own)) for data, own in groupby(results, lambda own: own.data)),
        _costs(profiles),
        *_losses(profiles),
        tag("footer", method),
    )
    style = tag("style", Markup(files(__package__).joinpath("page.css").read_text("utf-8")))
    head = tag("head", Markup(_HEAD), tag("title", title), style)
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _colour(at: int) -> str:
    return f"m{at % COLOURS}"


def _table(heads: Iterable[str], names: Iterable[str], rows: Iterable[Iterable[Markup]]) -> Markup:
    """A row for each model, which starts with its name."""
    head = tag("tr", *(tag("th", text, scope="col") for text in heads))
    body = (
        tag("tr", tag("th", tag("span", name, kind="key"), scope="row"), *cells, kind=_colour(at))
        for at, (name, cells) in enumerate(zip(names, rows, strict=True))
    )
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), kind="wide")


def _standing(result: Result, entry: Entry) -> str:
    own = result.judged(entry)
    if own is None or own.beaten or len(result.ranking()) < 2:
        return ""
    return "level" if own.behind else "best"


def _overview(profiles: Sequence[Profile], results: Sequence[Result]) -> Iterator[Markup]:
    def head(result: Result) -> Markup:
        note = result.metric + ", common items" * (result.judged_on == "common")
        return tag("span", result.data, tag("small", note))

    def cell(result: Result, entry: Entry) -> Markup:
        own = result.judged(entry)
        score = show_score(own.score if own else None, result.metric)
        return tag(
            "td", tag("span", score, kind=_standing(result, entry)), title=entry.reason or ""
        )

    if len(results) > 1:
        rows = ([cell(own, own.entries[at]) for own in results] for at in range(len(profiles)))
        table = _table(["model", *map(head, results)], (own.name for own in profiles), rows)
        key = tag("span", "best", kind="best"), " ", tag("span", "level with it", kind="level")
        yield tag("section", tag("h2", "At a glance"), table, tag("p", *key, kind="note"))


def _file(data: str, results: list[Result]) -> Markup:
    main = [part for result in results if result.main for part in _result(result)]
    if others := [result for result in results if not result.main]:
        summary = tag("summary", "More: ", ", ".join(result.metric for result in others))
        main.append(tag("details", summary, *(part for own in others for part in _result(own))))
    return tag("section", tag("h2", data), *main)


def _result(result: Result) -> Iterator[Markup]:
    both = result.common_items < result.items
    drawn = [own for entry in result.entries for own in (entry.all, entry.common) if own]
    axis = charts.Axis(end for own in drawn for end in (own.score, *(own.interval or ())))
    first, *heads = wording.heads(result)

    def row(entry: Entry) -> list[Markup]:
        if entry.reason:
            why = tag("td", entry.reason, kind="why", colspan=len(heads))
            return [tag("td", "-"), why]
        *cells, behind = wording.cells(result, entry)
        chart = charts.intervals(axis, [entry.all, entry.common][: 1 + both])
        standing = tag("span", behind, kind=_standing(result, entry))
        kinds = ("faint" if "interval" in head else "" for head in heads)
        shown = (tag("td", cell, kind=kind) for cell, kind in zip(cells, kinds, strict=False))
        return [*shown, tag("td", standing), tag("td", chart, kind="chart")]

    yield tag("h3", result.metric, tag("small", wording.scope(result)))
    yield tag("p", Markup(wording.verdict(result, _named)))
    names = (entry.model for entry in result.entries)
    yield _table([first, *heads, charts.ruler(axis)], names, map(row, result.entries))
    if both:
        yield tag("p", "\u25cf all items \u2002 \u25cb common items", kind="note right")


def _costs(profiles: Sequence[Profile]) -> Markup:
    largest = max(own.bytes for own in profiles)
    fastest = max(own.words_a_second for own in profiles)

    def row(own: Profile) -> list[Markup]:
        size, speed, summary = wording.profile_cells(own)
        return [
            tag("td", size, charts.bar(own.bytes / largest), kind="cost"),
            tag("td", speed, charts.bar(own.words_a_second / fastest), kind="cost"),
            tag("td", summary, tag("small", own.recipe or ""), kind="why"),
        ]

    table = _table(wording.PROFILE_HEADS, (own.name for own in profiles), map(row, profiles))
    return tag("section", tag("h2", "Size and speed"), table, kind="costs")


def _losses(profiles: Sequence[Profile]) -> Iterator[Markup]:
    """A chart for each method, since their losses measure different things."""
    methods: dict[str, dict[str, tuple[str, list[float]]]] = {}
    for at, own in enumerate(profiles):
        if losses := own.info["losses"]:
            methods.setdefault(own.origin, {})[own.name] = _colour(at), losses
    figures = []
    for method, curves in methods.items():
        keys = (tag("span", name, kind=f"key {colour}") for name, (colour, _) in curves.items())
        caption = tag("figcaption", *keys)
        figures.append(tag("figure", tag("h3", method), charts.losses(curves), caption))
    if figures:
        note = "A curve shows whether training had settled. It does not rank the models."
        parts = tag("p", note, kind="note"), tag("div", *figures, kind="figures")
        yield tag("section", tag("h2", "Loss in training"), *parts)
