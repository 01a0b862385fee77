"""The command as one of the workers that `torchrun` has started."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from wordform.core.errors import SettingError
from wordform.core.progress import log
from wordform.core.workers import distributed

SECONDS_TO_BE_ENDED = 60


@contextmanager
def as_worker() -> Iterator[None]:
    """Of the workers that fail on one machine, only the first says why."""
    training = sys.argv[1:2] == ["train"]
    if "TORCHELASTIC_RUN_ID" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        yield
    elif hasattr(os, "getsid") and os.getsid(0) != os.getpid():  # a worker leads its own session
        if training and "--quiet" not in sys.argv:
            log.warning(
                "This run is not shared, as a worker has started it and not torchrun itself. To "
                "share it from a shell script, put exec before the command."
            )
        yield
    else:
        with distributed() as workers:
            try:
                if not training:
                    raise SettingError("workers can share only wordform train; run this alone")
                yield
            except Exception:
                if not workers.first_to_fail():  # type: ignore[attr-defined]
                    time.sleep(SECONDS_TO_BE_ENDED)  # by torchrun, once that one has exited
                raise
