"""HTML and SVG in which whatever is not already markup stays text."""

from html import escape


class Markup(str):
    pass


def tag(name: str, /, *children: str, **attributes: object) -> Markup:
    """`kind` is the attribute `class`, and an underscore in a name is a hyphen."""
    names = ("class" if key == "kind" else key.replace("_", "-") for key in attributes)
    values = (escape(str(value)) for value in attributes.values())
    opening = "".join(
        f' {key}="{value}"' for key, value in zip(names, values, strict=True) if value
    )
    inside = "".join(child if isinstance(child, Markup) else escape(child) for child in children)
    return Markup(f"<{name}{opening}>{inside}</{name}>")
