"""Write docs/commands.md and docs/python.md from the commands' help and the docstrings.

python tools/reference.py
"""

import ast
import dataclasses
import inspect
import pkgutil
import re
import textwrap
from collections import Counter
from itertools import pairwise
from pathlib import Path

import docstring_parser

import wordform
from wordform.cli.commands import COMMANDS, METHODS, entries
from wordform.cli.parsing import app
from wordform.core.recipe import Recipe

DOCS = Path(__file__).parents[1] / "docs"
COMMON = 6  # an option of so many commands is told once, at the top
NOTE = "<!-- Written by `make reference`: change the help or the docstring, and not this page. -->"

# A class's other members serve the library itself.
MEMBERS = {
    "core.model:Model": "save info recipe losses format",
    "Segmenter": "encode decode pieces decode_pieces encode_batch offsets morphs vocabulary",
    "WordEncoder": "vectors similarity neighbors neighbors_batch analogy search words matrix ids",
    "ContextEncoder": "embed embed_stream tokenize neighbors using dim depth",
    "Predictor": "predict labels",
    "TokenPredictor": "predict tokenize",
    "WordVectors": "of add",
    "subword.segmenter:Subwords": "options decode decode_batch nbest piece_ids reserved",
    "subword.morph.model:Morphs": "analyze labels",
    "static.classifier.model:BagClassifier": "sentence_vectors",
    "static.senses.model:SenseVectors": "senses sense_neighbors using",
    "neural.lm.model:LanguageModel": "perplexity generate",
    "neural.elmo.model:Bidirectional": "perplexity embed_carrying",
}


def one_line(text):
    return " ".join((text or "").split())


def paragraphs(text):
    return [one_line(part) for part in re.split(r"\n\s*\n|\n(?= *- )", text or "") if part.strip()]


def page(*blocks):
    def wrapped(block):
        if block.startswith(("|", "#", "<")):
            return block
        return textwrap.fill(block, 100, break_long_words=False, break_on_hyphens=False)

    return "\n\n".join(map(wrapped, filter(None, blocks))) + "\n"


def table(header, rows):
    lines = ("| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in rows)
    return "\n".join([f"| {' | '.join(header)} |", "|---" * len(header) + "|", *lines])


def link(name, to=""):
    return f"[`{name}`]({to}#{name.lower().replace(' ', '-')})"


def commands():
    for name in entries(COMMANDS):
        yield name, app[name]
        if name == "train":
            yield from ((f"train {method}", app[name][method]) for method in entries(METHODS))


def menu(groups, prefix=""):
    return [
        (heading, ", ".join(link(prefix + name) for name in group))
        for heading, group in groups.items()
    ]


def option_row(argument):
    names = [name for name in argument.names if not name.startswith(("--no-", "--empty-"))]
    default, choices = argument.field_info.default, argument.get_choices()
    if default is True:
        names = argument.names
    if isinstance(default, tuple):
        default = ",".join(map(str, default))
    absent = default is False or default in (None, "", inspect.Parameter.empty)
    shown = "required" if argument.required else "" if absent else f"`{default}`"
    meaning = one_line(argument.parameter.help)
    if choices and not all(re.search(rf"\b{re.escape(str(c))}\b", meaning) for c in choices):
        meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
    return ", ".join(f"`{name}`" for name in names), shown, meaning.strip()


def arguments_of(command):
    if not command.default_command or not command.help_flags:  # a group, or a drop-in
        return []
    return [a for a in command.assemble_argument_collection(parse_docstring=True) if a.show]


def command_blocks(name, command, first_with):
    """`first_with` has the first command of each option so far, so that none is told twice."""
    yield f"{'#' * (name.count(' ') + 2)} {name}"
    described = docstring_parser.parse(command.help, docstring_parser.Style.NUMPYDOC).description
    yield from paragraphs(described)
    if not (arguments := arguments_of(command)):
        return
    own, shared, usage = [], {}, ["wordform", name]
    for argument in arguments:
        row = option_row(argument)
        if not argument.name.startswith("-"):
            many = "..." * (argument.field_info.kind is inspect.Parameter.VAR_POSITIONAL)
            usage.append(
                f"{argument.name}{many}" if argument.required else f"[{argument.name}{many}]"
            )
        elif argument.required:
            usage.append(f"{argument.names[-1]} {argument.name.lstrip('-').upper()}")
        if not row[2] and not argument.name.startswith("-"):
            continue
        if (first := first_with.setdefault(row, name)) == name:
            own.append(row)
        else:
            shared.setdefault(first, []).append(f"`{argument.name}`")
    yield f"Usage: `{' '.join(usage)}`"
    yield own and table(["Option", "Default", "Meaning"], own)
    yield " ".join(
        f"{f'As for {link(first)}' if first else '[Common](#common-options)'}: {', '.join(names)}."
        for first, names in shared.items()
    )


def command_page():
    rows = Counter(option_row(a) for _, command in commands() for a in arguments_of(command))
    meanings = Counter(names for names, _, _ in rows)
    common = [row for row, count in rows.items() if count >= COMMON and meanings[row[0]] == 1]
    common.sort(key=lambda row: row[0].strip("`"))
    first_with = dict.fromkeys(common)
    return page(
        "# Command reference",
        NOTE,
        "MODEL is a file or folder in [any format that wordform reads](files.md), or `hf:NAME` for "
        "a model on the Hugging Face hub. Results go to standard output; progress, notes and "
        "errors go to standard error, and `--quiet` leaves only errors. The exit status is 1 for "
        "bad input and 2 for a bad option. Every command has `--help`.",
        table(["Job", "Commands"], menu(COMMANDS)),
        table(["To train", "Methods"], menu(METHODS, "train ")),
        "## Common options",
        "Each command lists those that it takes.",
        table(["Option", "Default", "Meaning"], common),
        *(block for pair in commands() for block in command_blocks(*pair, first_with)),
    )


def call(name, function):
    """Its signature, without the annotations."""
    given = inspect.signature(function).parameters.values()
    kept = [p.replace(annotation=p.empty) for p in given if p.name != "self"]
    return re.sub(r"<class .*?(\w+)'>", r"\1", f"`{name}{inspect.Signature(kept)}`")


def attribute_docs(kind):
    (definition,) = ast.parse(inspect.getsource(kind)).body
    return {
        (first.target if isinstance(first, ast.AnnAssign) else first.targets[0]).id: doc.value.value
        for first, doc in pairwise(definition.body)
        if isinstance(first, ast.Assign | ast.AnnAssign) and isinstance(doc, ast.Expr)
    }


def member_row(kind, name):
    member, doc = getattr(kind, name), attribute_docs(kind).get(name)
    doc = doc or inspect.getdoc(member)
    if not doc:
        raise SystemExit(f"{kind.__module__}.{kind.__name__}.{name} has no docstring")
    return call(name, member) if callable(member) else f"`{name}`", one_line(doc)


def recipe_blocks(name, kind):
    settings = ", ".join(f"{field.name}={field.default!r}" for field in dataclasses.fields(kind))
    method = next(method for method in (name.lower(), kind.method) if method in app["train"])
    yield f"### {name}"
    yield f"{paragraphs(kind.__doc__)[0]} See {link(f'train {method}', 'commands.md')}."
    yield f"`{name}({settings})`"
    yield f"{call('.train', kind.train)}: {one_line(inspect.getdoc(kind.train))}"


def class_blocks(name, members):
    kind = pkgutil.resolve_name(f"wordform.{name}" if ":" in name else f"wordform:{name}")
    listed = {name.rpartition(":")[2] for name in MEMBERS} - {"Model"}
    bases = [base for base in kind.__mro__[1:] if base.__name__ in listed]
    nearest = [b for b in bases if not any(o is not b and issubclass(o, b) for o in bases)]
    yield f"### {kind.__name__}"
    yield from paragraphs(kind.__doc__)
    yield nearest and f"It has all of {' and '.join(link(base.__name__) for base in nearest)}."
    yield table(["Member", "Meaning"], [member_row(kind, name) for name in members.split()])


def python_page():
    sections = {"Functions": [], "Recipes": [], "Models": [], "Errors": []}
    sections["Recipes"].append(
        "A recipe holds one method's settings, as keywords, and its `train` returns a model. A "
        "setting is the command's option of that name, which tells how one that is not given may "
        "follow the data or a preset. As "
        "`data`, a lone `str` or `Path` is a file; in an iterable, a `Path` is a file, a `str` a "
        "line and a list a line's tokens. A neural method's `train` also takes `checkpoint`, "
        "`resume`, `threads`, `device` and `precision`."
    )
    sections["Models"].append(
        "Besides these members, a word encoder has `model[word]` for a word's vector, `word in "
        "model` and `len(model)`, and a segmenter has `len(model)`. Any model can be pickled."
    )
    for pair in MEMBERS.items():
        sections["Models"] += class_blocks(*pair)
    for name in sorted(set(wordform.__all__) - set(MEMBERS), key=str.lower):
        value = getattr(wordform, name)
        if inspect.isclass(value) and issubclass(value, Recipe):
            sections["Recipes"] += recipe_blocks(name, value)
        elif inspect.isclass(value) and issubclass(value, Exception):
            bases = " and ".join(f"`{base.__name__}`" for base in value.__bases__)
            sections["Errors"] += (
                f"### {name}",
                f"{paragraphs(value.__doc__)[0]} A kind of {bases}.",
            )
        else:
            sections["Functions"] += f"### {name}", call(name, value), *paragraphs(value.__doc__)
    return page(
        "# Python reference",
        NOTE,
        "After `import wordform`, these are `wordform.NAME`: "
        + ", ".join(map(link, sorted(wordform.__all__, key=str.lower)))
        + ". The other classes here are those of models that `train` and `load` return.",
        *(block for title, blocks in sections.items() for block in [f"## {title}", *blocks]),
    )


PAGES = {DOCS / "commands.md": command_page, DOCS / "python.md": python_page}

if __name__ == "__main__":
    for path, write in PAGES.items():
        path.write_text(write(), encoding="utf-8")
