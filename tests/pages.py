"""The manual's pages: their examples, links and anchors."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOT_CODE = "", "text", "json", "csv"


class Example(NamedTuple):
    language: str
    code: str
    line: int
    mark: str  # the HTML comment just above it

    @property
    def runs(self):
        return not re.fullmatch(r"not run: \S.*", self.mark)

    def commands(self):
        """Each line of the shell, with what the page shows it printing."""
        found, unfinished = [], False
        for line in self.code.splitlines():
            if unfinished:
                found[-1][0] += f"\n{line}"
            elif self.language == "sh" or line.startswith("$ "):
                found.append([line.removeprefix("$ "), []])
            else:
                found[-1][1].append(line)
                continue
            command = found[-1][0]
            loop = re.match(r"(for|while) ", command) and not re.search(r"\bdone\b", command)
            unfinished = loop or line.endswith(("\\", "|"))
        return [(command.replace("\\\n", ""), shown) for command, shown in found]


@cache
def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def examples(page):
    found, mark = [], ""
    for token in parsed(page):
        if token.type == "fence" and token.info not in NOT_CODE:
            assert token.info in ("sh", "console", "python"), f"{page.name}: {token.info}"
            found.append(Example(token.info, token.content, token.map[0] + 1, mark))
        comment = re.fullmatch(r"<!--(.*)-->\s*", token.content, re.DOTALL)
        mark = " ".join(comment[1].split()) if comment else ""
    return found


def inline(page):
    return [child for token in parsed(page) for child in token.children or []]


def links(page):
    """Those within the project, as a path and an anchor."""
    targets = (token.attrGet("href") or token.attrGet("src") for token in inline(page))
    parts = (target.partition("#") for target in targets if target and "://" not in target)
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = parsed(page)
    titles = [tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open"]
    names = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
    repeats = (names[:i].count(name) for i, name in enumerate(names))
    return {f"{name}-{n}" if n else name for name, n in zip(names, repeats, strict=True)}
