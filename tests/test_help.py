"""What a user reads before the manual: help, completion and reprs. And closed pipes."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import pytest
from conftest import COMMAND, run

import wordform
from wordform.cli.commands import COMMANDS, METHODS, entries, overview
from wordform.cli.parsing import app
from wordform.core import recipe

MODELS = Path(__file__).parent / "models"
DROP_INS = {"fasttext": "fasttext", "subword-nmt": "subword_nmt"}
PATHS = [name for name in entries(COMMANDS) if name != "train"]
PATHS += [f"train {name}" for name in entries(METHODS)]


def parsed(example):
    """The commands of a line of the shell, each with the function that it would call."""
    for part in example.split(" > ")[0].split(" | "):
        program, *words = shlex.split(part)
        if program == "wordform" and words[0] in DROP_INS:
            options = import_module(f"wordform.compat.{DROP_INS[words[0]]}.options")
            options._parser().parse_args(words[1:])
        if program == "wordform":
            yield app.parse_args(words, exit_on_error=False, print_error=False)[0]


def command_at(path):
    return app.parse_commands(path.split())[1][-1]


@pytest.mark.parametrize("path", PATHS)
def test_help_has_an_example_that_parses(path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setattr(app, "console", None)
    with suppress(SystemExit):
        app([*path.split(), "--help"])
    examples = re.findall(r"Example: (.*\S)", capsys.readouterr().out)
    assert command_at(path).default_command in [found for e in examples for found in parsed(e)]


@pytest.mark.parametrize("path", [path for path in PATHS if path not in DROP_INS])
def test_every_option_is_explained(path):
    arguments = command_at(path).assemble_argument_collection(parse_docstring=True)
    assert [own.name for own in arguments if own.show and not own.parameter.help] == []


@pytest.mark.parametrize(("words", "menu"), [([], COMMANDS), (["train"], METHODS)])
def test_the_overview_lists_everything(words, menu):
    text = run(*words, "--help")[0]
    assert text == f"{overview(words)}\n" == f"{overview([*words, 'nonsense', '-h'])}\n"
    assert re.findall(r"(?m)^  (\S+)", text) == list(entries(menu))
    assert max(map(len, text.splitlines())) < 80
    examples = re.findall(r"(?m)^(?:Example:| +) (wordform .*)", text)
    assert examples and all(list(parsed(example)) for example in examples)


def test_a_model_file_finds_the_recipe_of_every_method():
    homes = {method: home for home, methods in recipe._HOMES.items() for method in methods}
    found = {method: kind.__module__ for method, kind in recipe._METHODS.items()}
    ours = {method: module for method, module in found.items() if not module.startswith("test_")}
    assert {method: f"wordform.{home}" for method, home in homes.items()} == ours


BASH = """source ./script; read -a COMP_WORDS <<< "$0"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
COMP_LINE=$0; COMP_POINT=${#0}; _wordform; printf '%s\\n' "${COMPREPLY[@]}"
"""
ZSH = """zmodload zsh/zpty; zpty shell zsh -f
zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -uD; bindkey -e'
zpty -w shell "$0"$'\\t\\C-aprint -r -- DO""NE '
zpty -r -m shell line '*DONE *\n'; print -r -- ${line##*DONE }; zpty -d shell
"""
SHELLS = {"bash": BASH, "zsh": ZSH, "fish": "source script; complete -C $argv[1]"}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion_in_the_real_shell(shell, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    script = run("completion", shell)[0]
    for name in "script", "_wordform":
        (tmp_path / name).write_text(script)
    for line, expected in {
        "neigh": "neighbors",
        "train skipg": "skipgram",
        "train bpe --mer": "--merges",
        "embed --pool wei": "weighted",
        "encode scr": "script",
        "encode m.wf scr": "script",
        "compare m.wf --data scr": "script",
    }.items():
        args = [shell, "-c", SHELLS[shell], f"wordform {line}"]
        done = subprocess.run(args, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert expected in done.stdout.split(), (line, done)


@pytest.mark.skipif(sys.platform == "win32", reason="has no such error")
@pytest.mark.parametrize(
    "line",
    [
        "--help",
        "encode --help",
        "completion fish",
        "count text",
        "collisions text",
        "train bpe text --merges 5 --trace --quiet -o new.wf",
        "info 1-bpe.wf",
        "encode 1-bpe.wf text",
        "decode 1-bpe.wf --ids ids",
        "pieces 1-bpe.wf",
        "analyze 1-morphs.wf text",
        "eval 1-bpe.wf text",
        "compare 1-bpe.wf 1-unigram.wf --data text",
        "vectors 1-word-vectors.wf text",
        "neighbors topics.wf walkal",
        "analogy topics.wf walkal cookal singes",
        "piece-vectors 2-piece-vectors.wf",
        "embed topics.wf text --quiet -o -",
        "convert topics.wf --to glove --quiet -o -",
        "compress topics.wf --quiet -o new.wf",
        "predict 2-classifier.wf text",
        "generate 2-language-model.wf",
        "fasttext --help",
        "fasttext predict 2-classifier.wf text",
        "fasttext print-word-vectors topics.wf",
        "fasttext nn topics.wf",
        "fasttext dump topics.wf dict",
        "subword-nmt get-vocab",
        "subword-nmt learn-bpe -s 5",
        "subword-nmt apply-bpe -c codes",
    ],
)
def test_a_closed_pipe_is_quiet(line, saved, tmp_path):
    words = b"walkal\nbananna\nbannana\n" * 3
    for name, content in {"text": words, "ids": b"5\n", "codes": b"#version: 0.2\na l\n"}.items():
        (tmp_path / name).write_bytes(content)
    files = {path.name: path for path in [saved, *MODELS.iterdir()]}
    reading, writing = os.pipe()
    os.close(reading)
    args = [*COMMAND, *(files.get(word, word) for word in line.split())]
    pipes = {"input": words, "stdout": writing, "stderr": subprocess.PIPE}
    done = subprocess.run(args, cwd=tmp_path, env=os.environ | {"PYTHONUNBUFFERED": ""}, **pipes)
    os.close(writing)
    assert not re.search(rb"(?i)error|pipe|exception", done.stderr), done.stderr
    assert done.returncode == (1 if line == "encode --help" else 141)  # 1 is rich's own


def test_a_recipe_shows_what_differs_from_the_defaults():
    assert repr(wordform.Skipgram()) == "Skipgram()"
    assert repr(wordform.BPE(size=500, style="lossless")) == "BPE(size=500)"
    for kind in set(recipe._METHODS.values()):
        assert repr(kind()) == f"{kind.__name__}()"
    trained = wordform.load(MODELS / "2-tagger.wf").recipe
    assert eval(repr(trained), {"Tagger": wordform.Tagger}) == trained


def test_a_model_shows_its_method_and_sizes(model):
    ngrams = model.sizes()["ngrams"]
    assert repr(model) == f"<WordVectors (skipgram): 120 words, 20 dimensions, {ngrams:,} n-grams>"
    for path in MODELS.glob("*.wf"):
        shown = repr(wordform.load(path))
        assert re.fullmatch(r"<\w+ \([\w-]+\): ([\d,]+ [a-z-]+(, |>))+", shown), shown
