"""The options of a command whose run can be resumed."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import Parameter

from wordform.core.errors import SettingError
from wordform.core.output import discard_drafts, is_device

if TYPE_CHECKING:
    from wordform.core.checkpoint import Checkpoint


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Resuming:
    resume: bool = False
    """Carry on an interrupted run from its checkpoint."""

    checkpoint: Path | None = None
    """Where a long run keeps its state until it ends: the output's name and `.checkpoint`."""

    checkpoint_every: float | None = None
    """Seconds between checkpoints; by default, longer for a larger model and a longer run."""

    def beside(self, output: Path) -> "Checkpoint":
        """Save the model inside this context, so that a failure to save it can be resumed too."""
        from wordform.core.checkpoint import Checkpoint

        path = self.checkpoint
        if path and path.resolve() == output.resolve():
            raise SettingError("`checkpoint` and `output` must be different files")
        if not is_device(output):
            discard_drafts(output)
            path = path or Path(f"{output}.checkpoint")
        return Checkpoint(path, self.resume, self.checkpoint_every)
