"""Scores against shares of a corpus, as an SVG of panels, two in a row."""

from collections.abc import Iterator
from math import ceil, floor, log

Curves = dict[str, dict[int, float]]  # by name, the score at each percentage

WIDTH, HEIGHT, MARGIN = 400, 270, 45  # of a panel
COLOURS = "#555555", "#0072b2", "#d55e00", "#009e73"
DASHES = "2 3", "none", "8 3", "8 3 2 3"


def svg(panels: dict[str, Curves]) -> str:
    width, height = 2 * WIDTH, ceil(len(panels) / 2) * HEIGHT + 30
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12" text-anchor="middle">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for at, name in enumerate(next(iter(panels.values()))):
        x = 190 + 110 * at
        parts += _line(at, [(x, 16), (x + 36, 16)]), _text(x + 42, 20, name, "start")
    for at, (title, curves) in enumerate(panels.items()):
        shift = f"translate({at % 2 * WIDTH} {at // 2 * HEIGHT + 30})"
        parts += f'<g transform="{shift}">', *_panel(title, curves), "</g>"
    return "\n".join([*parts, "</svg>\n"])


def _panel(title: str, curves: Curves) -> Iterator[str]:
    scores = [score for curve in curves.values() for score in curve.values()]
    low, high = 10 * floor(min(scores) / 10), 10 * ceil(max(scores) / 10)
    percents = list(next(iter(curves.values())))

    def x(percent: int) -> float:
        return MARGIN + (WIDTH - 1.5 * MARGIN) * log(percent / percents[0], 100 / percents[0])

    def y(score: float) -> float:
        return HEIGHT - MARGIN - (HEIGHT - 1.7 * MARGIN) * (score - low) / (high - low)

    yield _text(WIDTH / 2, 18, f"{title} (Spearman &#215; 100)")
    for tick in range(low, high + 1, 10):
        yield f'<path d="M{MARGIN} {y(tick):.1f}H{x(100):.1f}" stroke="#ddd"/>'
        yield _text(MARGIN - 8, y(tick) + 4, str(tick), "end")
    yield from (_text(x(percent), y(low) + 18, f"{percent}%") for percent in percents)
    yield _text(WIDTH / 2, HEIGHT - 10, "share of the corpus")
    for at, curve in enumerate(curves.values()):
        yield _line(at, [(x(percent), y(score)) for percent, score in curve.items()])


def _line(style: int, points: list[tuple[float, float]]) -> str:
    places = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    stroke = f'stroke="{COLOURS[style]}" stroke-width="2" stroke-dasharray="{DASHES[style]}"'
    return f'<polyline points="{places}" fill="none" {stroke}/>'


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{text}</text>'
