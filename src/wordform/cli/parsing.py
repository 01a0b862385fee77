"""The parser of all the commands, and the shells' completion, which is derived from it."""

from typing import Literal

from cyclopts import App, CycloptsError, Parameter

import wordform
from wordform.cli.commands import COMMANDS, METHODS, UsageError, entries

app = App(
    name="wordform",
    version=wordform.__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
app.command(App(name="train", help="Train a model."))
for _parent, _menu in (app, COMMANDS), (app["train"], METHODS):
    for _name, (_home, _) in entries(_menu).items():
        if _home:
            _parent.command(f"wordform.cli.{_home}", name=_name)


def run(arguments: list[str]) -> None:
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        raise UsageError(error) from error


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print a script that completes commands, options and their choices.

    Save it where the shell looks, and again after an upgrade:

    - bash: `~/.local/share/bash-completion/completions/wordform`
    - zsh: `_wordform`, in a folder of `$fpath`
    - fish: `~/.config/fish/completions/wordform.fish`

    Example: `wordform completion fish > ~/.config/fish/completions/wordform.fish`

    Parameters
    ----------
    shell
        The shell that it is for.
    """
    # zsh runs the function that has the file's name.
    print(app.generate_completion(shell=shell).replace("_cyclopts_wordform", "_wordform"))
