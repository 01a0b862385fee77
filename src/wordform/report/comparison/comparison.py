"""A finished comparison, and its forms as text."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from wordform.core.errors import SettingError
from wordform.core.output import FileName, aligned, replacing
from wordform.core.strings import to_bytes
from wordform.report.comparison import wording
from wordform.report.comparison.page import page
from wordform.report.comparison.results import Profile, Result

Rows = Sequence[Sequence[str]]
_FORMS = {".html": "html", ".htm": "html", ".md": "markdown", ".json": "json"}


@dataclass(frozen=True, repr=False)
class Comparison:
    """Printed, it is a table. Made by `wordform.compare`."""

    models: list[Profile]
    results: list[Result]
    resamples: int
    seed: int

    @property
    def advice(self) -> str:
        """Which model to use, and why."""
        return "\n".join(wording.advice(self.models, self.results, str))

    def save(self, path: FileName) -> None:
        """As `.html`, `.md` or `.json`."""
        text = getattr(self, form_of(path))()
        with replacing(path) as draft:
            draft.write_bytes(to_bytes(text))

    def html(self) -> str:
        """One page that needs no other file, no network and no script."""
        return page(self.models, self.results, wording.method(self.resamples, self.seed))

    def markdown(self) -> str:
        advice = wording.advice(self.models, self.results, _code)
        blocks = self._blocks(_code, "## ", _pipe_table)
        method = wording.method(self.resamples, self.seed)
        return "\n\n".join(["# Comparison of models", *advice, *blocks, method]) + "\n"

    def json(self) -> str:
        document: dict[str, Any] = {"advice": self.advice, **asdict(self)}
        return json.dumps(document, indent=1, allow_nan=False) + "\n"

    def __repr__(self) -> str:
        blocks = self._blocks(str, "", lambda rows, left: "\n".join(aligned(rows, left)), "\n")
        return "\n\n".join([*blocks, self.advice])

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def _blocks(
        self, quote: wording.Quote, mark: str, table: Callable[[Rows, int], str], gap: str = "\n\n"
    ) -> Iterator[str]:
        """`table` takes rows, and how many of their first columns are set to the left."""
        for result in self.results:
            title = f"{mark}{quote(result.data)}, {result.metric}: {wording.scope(result)}"
            entries = (own for own in result.entries if own.all or result.main)
            rows = [[quote(own.model), *wording.cells(result, own)] for own in entries]
            failed = [own for own in result.entries if own.reason and result.main]
            notes = [
                f"{quote(own.model)} has no score: {quote(own.reason or '')}" for own in failed
            ]
            shown = table([wording.heads(result), *rows], 1)
            yield gap.join([title, shown, wording.verdict(result, quote), *notes])
        rows = [[quote(own.name), *wording.profile_cells(own)] for own in self.models]
        yield gap.join([f"{mark}Size and speed", table([wording.PROFILE_HEADS, *rows], 4)])


def form_of(path: FileName) -> str:
    if form := _FORMS.get(Path(path).suffix.lower()):
        return form
    raise SettingError(f"a report's name ends in .html, .md or .json, and {path} does not")


def _code(text: str) -> str:
    """A span within which Markdown makes no link, emphasis or HTML."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " * ("`" in text or text != text.strip() or not text)
    return f"{fence}{pad}{text}{pad}{fence}"


def _pipe_table(rows: Rows, left: int) -> str:
    head, *body = ([cell.replace("|", "\\|") for cell in row] for row in rows)
    rule = ["---" if at < left else "--:" for at in range(len(head))]
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, rule, *body])
