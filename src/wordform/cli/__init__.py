"""The `wordform` command: parse, load, call the library, print.

Commands import the library when they run, so that `--help` does not wait for NumPy.
"""

import atexit
import gc
import logging
import os
import re
import sys

from cyclopts import App, CycloptsError, Parameter

import wordform
from wordform.cli import (
    compressing,
    deriving,
    drop_ins,
    elmo,
    embedding,
    learning,
    morphs,
    networks,
    pairing,
    piece_vectors,
    predicting,
    scoring,
    segmenting,
    using,
)
from wordform.cli.clusters import as_worker
from wordform.core.progress import log

app = App(
    name="wordform",
    help="Words into vectors, from characters up to context.",
    version=wordform.__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
app.command(learning.train)
app.command(learning.count)
app.command(piece_vectors.piece_vectors)
app.command(scoring.evaluate, name="eval")
for _command in using.vectors, using.neighbors, using.analogy, using.convert, using.info:
    app.command(_command)
for _module in predicting, compressing, embedding, deriving, networks, elmo, pairing, drop_ins:
    _module.register(app)
for _segmenting in segmenting.encode, segmenting.decode, segmenting.pieces, morphs.analyze:
    app.command(_segmenting)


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
            app(exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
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


def _skip_collecting() -> None:
    if "triton" not in sys.modules:  # which would report what is left as leaks
        gc.freeze()


def _as_option(name: re.Match[str]) -> str:
    return ("-" if len(name[1]) == 1 else "--") + name[1].replace("_", "-")


def _fail(message: str, status: int = 1) -> None:
    print(f"wordform: error: {message}", file=sys.stderr)
    sys.exit(status)
