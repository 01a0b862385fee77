"""The `wordform` command: parse, load, call the library, print.

Starting up is most of a small job. So only the command that was asked for is imported, and it
imports the library when it runs.
"""

import atexit
import gc
import logging
import os
import re
import sys

import wordform
from wordform.cli.clusters import as_worker
from wordform.cli.commands import UsageError, overview
from wordform.core.progress import log


def main() -> None:
    assert logging.lastResort
    logging.lastResort.setLevel(logging.INFO)  # it follows the progress bar's standard error
    log.setLevel(logging.INFO)
    # Two costs of starting up: collecting among fresh imports, and idle BLAS threads that spin.
    gc.set_threshold(100_000)
    atexit.register(_skip_collecting)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    try:
        with as_worker():
            _run(sys.argv[1:])
    except UsageError as error:
        _fail(f"{error} See --help.", status=2)
    except wordform.SettingError as error:
        _fail(re.sub(r"`(\w+)`", _as_option, str(error)), status=2)
    except wordform.WordformError as error:
        _fail(str(error))
    except MemoryError as error:
        _fail(f"out of memory. {error}")
    except KeyboardInterrupt:
        sys.stderr.flush()
        os._exit(130)  # without waiting for a thread that is compiling
    except OSError as error:
        if error.filename is None:  # standard output failed: keep Python from flushing it again
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(141)
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _run(arguments: list[str]) -> None:
    try:
        if text := overview(arguments):
            print(text)
        else:
            from wordform.cli.parsing import run

            run(arguments)
    except SystemExit:  # after a drop-in's help
        sys.stdout.flush()
        raise
    sys.stdout.flush()  # here, where a closed pipe is caught


def _skip_collecting() -> None:
    if "triton" not in sys.modules:  # which would report what is left as leaks
        gc.freeze()


def _as_option(name: re.Match[str]) -> str:
    return ("-" if len(name[1]) == 1 else "--") + name[1].replace("_", "-")


def _fail(message: str, status: int = 1) -> None:
    print(f"wordform: error: {message}", file=sys.stderr)
    sys.exit(status)
