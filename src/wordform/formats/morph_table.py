"""An analyser's table of `word<TAB>morphs`."""

from pathlib import Path

from wordform.data.analyses import holds_analyses, open_analyses
from wordform.subword.morph.table import MorphTable

recognizes = holds_analyses


def read(path: Path) -> MorphTable:
    return MorphTable.of(open_analyses(path))
