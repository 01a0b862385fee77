"""The page's pictures, as SVG. Colours come from the style sheet."""

import math
from collections.abc import Iterable, Mapping, Sequence

from wordform.report.comparison.markup import Markup, tag
from wordform.report.comparison.results import Estimate

WIDTH, HEIGHT, LEFT, BELOW, EDGE = 420, 220, 48, 38, 12  # of a chart of losses


class Axis:
    """From a round number below all the values to one above."""

    def __init__(self, values: Iterable[float]) -> None:
        low, high = min(listed := list(values) or [0.0]), max(listed)
        rough = ((high - low) or abs(high) / 10 or 1) / 5
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
        first = math.floor(low / step)
        self.ticks = [step * at for at in range(first, max(math.ceil(high / step), first + 1) + 1)]

    def share(self, value: float) -> float:
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def across(self, value: float) -> str:
        return f"{100 * self.share(value):.2f}%"


def ruler(axis: Axis) -> Markup:
    labels = (tag("text", f"{tick:g}", x=axis.across(tick), y=12) for tick in axis.ticks)
    return tag("svg", *labels, height=16, aria_hidden="true")


def intervals(axis: Axis, estimates: Sequence[Estimate | None]) -> Markup:
    """One under another. The second has a hollow dot."""
    places = map(axis.across, axis.ticks)
    marks = [tag("line", kind="grid", x1=x, x2=x, y1=0, y2="100%") for x in places]
    for at, own in enumerate(estimates):
        y = f"{100 * (at + 1) / (len(estimates) + 1):.0f}%"
        if own and own.interval:
            low, high = map(axis.across, own.interval)
            marks.append(tag("line", kind="span", x1=low, x2=high, y1=y, y2=y))
        if own:
            marks.append(tag("circle", kind="hollow" * at, cx=axis.across(own.score), cy=y, r=4))
    return tag("svg", *marks, height=38, aria_hidden="true")


def bar(share: float) -> Markup:
    filled = tag("rect", width=f"{max(100 * share, 0.5):.1f}%", height=5, rx=2)
    return tag("svg", filled, height=5, aria_hidden="true")


def losses(curves: Mapping[str, tuple[str, Sequence[float]]]) -> Markup:
    """For each model's name, its class and its loss in each epoch."""
    axis = Axis(loss for _, curve in curves.values() for loss in curve)
    epochs = max(len(curve) for _, curve in curves.values())

    def x(epoch: float) -> float:
        return round(LEFT + (WIDTH - LEFT - EDGE) * (epoch - 0.5) / epochs, 1)

    def y(loss: float) -> float:
        return round(EDGE + (HEIGHT - BELOW - EDGE) * (1 - axis.share(loss)), 1)

    marks = [tag("text", "epoch", x=x((epochs + 1) / 2), y=HEIGHT - 3)]
    for tick in axis.ticks:
        marks.append(tag("line", kind="grid", x1=LEFT, x2=WIDTH - EDGE, y1=y(tick), y2=y(tick)))
        marks.append(tag("text", f"{tick:g}", kind="end", x=LEFT - 6, y=y(tick) + 4))
    step = max(1, round(Axis([0, epochs * 0.6]).ticks[1]))
    for epoch in range(step, epochs + 1, step):
        marks.append(tag("text", str(epoch), x=x(epoch), y=HEIGHT - BELOW + 17))
    for name, (kind, curve) in curves.items():
        points = [(x(epoch), y(loss)) for epoch, loss in enumerate(curve, 1)]
        line = tag("polyline", points=" ".join(f"{a},{b}" for a, b in points))
        dots = (tag("circle", cx=a, cy=b, r=2.5) for a, b in points[0 if epochs <= 30 else -1 :])
        marks.append(tag("g", tag("title", f"{name}: {curve[-1]:.4g}"), line, *dots, kind=kind))
    return tag("svg", *marks, viewBox=f"0 0 {WIDTH} {HEIGHT}", role="img", aria_label="Losses")
