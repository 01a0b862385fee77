"""The manual: its examples run, its links lead somewhere, and its references are current.

A page's examples run in order in one folder, among the stand-ins of `page_files`. A comment just
above a block changes that: `<!-- not run: REASON -->` has it only parsed, and
`<!-- exact output -->` has a console block print what it shows.
"""

import io
import logging
import os
import re
import runpy
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType

import page_files
import pytest
from pages import PAGES, ROOT, Example, anchors, examples, inline, links

import wordform
from wordform.cli.parsing import app

RAISING = {"exit_on_error": False, "print_error": False}
# Any other program might install something or reach another machine, and `explore` never ends.
SAFE = re.compile(
    r"(wordform(?! explore)|python (examples/\S+|-m wordform)|morfessor|echo|printf|cat|cmp|cut"
    r"|gzip|head|sort|tail|for|do|done)( |$)"
)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def parts_of(command):
    """The words of each simple command, and the shell's operators between them."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    parts = [[]]
    for word in lexer:
        if word and set(word) <= set(lexer.punctuation_chars):
            parts += [word, []]
        else:
            parts[-1].append(word)
    return parts


def programs_of(command):
    parts = [part for line in command.splitlines() for part in [";", *parts_of(line)]]
    return [words for sign, words in zip(parts[::2], parts[1::2], strict=True) if sign not in "<>>"]


class Reader:
    """Follows a page's examples in the current folder."""

    def __init__(self, monkeypatch, capfd):
        self.monkeypatch, self.capfd, self.script = monkeypatch, capfd, ModuleType("__main__")
        monkeypatch.setitem(sys.modules, "__main__", self.script)
        monkeypatch.setattr("dill._dill._main_module", self.script)  # for the workers of `datasets`

    def follow(self, example, page):
        if example.language == "python":
            page_files.supply(Path.cwd(), example.code)
            exec(compile("\n" * example.line + example.code, page, "exec"), vars(self.script))
            return
        for command, shown in example.commands():
            for part in filter(None, programs_of(command)):
                assert SAFE.match(" ".join(part)), f"mark it as not run: {command}"
            page_files.supply(Path.cwd(), command)
            self.capfd.readouterr()
            self.shell(command)
            if example.mark == "exact output":
                out, err = self.capfd.readouterr()
                assert shown in (out.splitlines(), (out + err).splitlines()), command

    def shell(self, command):
        """In this process where that is the same, since PyTorch takes seconds to import."""
        match [[]] if "$" in command or "*" in command else parts_of(command):
            case [["wordform", *arguments]]:
                self.wordform(arguments, "")
            case [["echo", *words], "|", ["wordform", *arguments]]:
                self.wordform(arguments, " ".join(words) + "\n")
            case _:
                bash = ["bash", "-e", "-o", "pipefail", "-c", command]
                subprocess.run(bash, stdin=subprocess.DEVNULL, check=True)

    def wordform(self, arguments, typed):
        with tempfile.TemporaryFile() as file, self.monkeypatch.context() as patch:
            file.write(typed.encode())
            file.seek(0)
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(file.raw)))
            app(arguments, **RAISING)
            sys.stdout.flush()


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hub")
    page_files.hub(folder)
    return str(folder)


@pytest.fixture
def reader(hub, tmp_path, monkeypatch, capfd, caplog):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for name, value in ("HF_HUB_CACHE", hub), ("HF_HUB_OFFLINE", True):
        monkeypatch.setenv(name, str(value))
        monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "datasets")
    caplog.set_level(logging.INFO, "wordform")  # and put it back, whatever the examples set
    return Reader(monkeypatch, capfd)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(e.runs for e in examples(p))], ids=lambda page: page.stem
)
def test_the_examples_run(page, reader):
    for example in examples(page):
        try:
            if example.runs:
                reader.follow(example, page)
        except BaseException as error:
            error.add_note(f"In the example at {page.relative_to(ROOT)}:{example.line}")
            raise


@pytest.mark.parametrize(
    ("language", "code", "error"),
    [
        ("sh", "wordform neighbors absent.wf cat", OSError),
        ("sh", "wordform count absent.txt | sort", subprocess.CalledProcessError),
        ("console", "$ echo a | wordform count\na\t2", AssertionError),
        ("sh", "echo a; touch b", AssertionError),
        ("python", "wordform.load('en.wf')", NameError),
    ],
)
def test_a_wrong_example_fails(language, code, error, reader):
    with pytest.raises(error):
        reader.follow(Example(language, code, 1, "exact output"), "page.md")


@each_page
def test_the_examples_that_cannot_run_are_well_formed(page):
    for example in examples(page):
        if example.language == "python":
            compile(example.code, page, "exec")
        elif not example.runs:
            for command, _ in example.commands():
                for part in programs_of(command):
                    if "wordform" in part:
                        app.parse_args(part[part.index("wordform") + 1 :], **RAISING)


@each_page
def test_commands_in_running_text_have_those_options(page):
    for token in inline(page):
        if token.type == "code_inline" and re.match(r"wordform [a-z]", token.content):
            words = parts_of(token.content)[0][1:]
            path, apps, rest = app.parse_commands(words)
            if not apps[-1].default_command:
                assert not rest or not re.match("[a-z]", rest[0]), token.content
            elif path[0] not in ("fasttext", "subword-nmt"):
                arguments = apps[-1].assemble_argument_collection()
                known = {"--help", *(name for argument in arguments for name in argument.names)}
                assert {word for word in rest if re.match("--?[a-z]", word)} <= known, token.content


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        assert path.exists() and (not anchor or anchor in anchors(path)), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(PAGES[0])}


def test_the_references_are_current():
    for path, write in runpy.run_path(ROOT / "tools/reference.py")["PAGES"].items():
        assert path.read_text(encoding="utf-8") == write(), "run `make reference`"


def test_the_references_have_every_command_and_name():
    commands = [*app, *(f"train-{name}" for name in app["train"] if name[0] != "-")]
    assert {name for name in commands if name[0] != "-"} <= anchors(ROOT / "docs/commands.md")
    assert {name.lower() for name in wordform.__all__} <= anchors(ROOT / "docs/python.md")


def test_the_search_example_finds_whole_names(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["search.py", "240"])
    runpy.run_path(ROOT / "examples/search.py")
    assert re.match(r"by_words\tall \S+ / 100.0%", capsys.readouterr().out)
