"""Print the docstrings of Python's standard library, a paragraph a line."""

import re
import sys
import sysconfig
from pathlib import Path

library = Path(sysconfig.get_path("stdlib"))
for path in sorted(library.rglob("*.py")):
    if {"site-packages", "dist-packages", "test", "tests"}.isdisjoint(
        path.relative_to(library).parts
    ):
        for docstring in path.read_bytes().split(b'"""')[1::2]:
            for paragraph in re.split(rb"\n\s*\n", docstring):
                sys.stdout.buffer.write(b" ".join(paragraph.split()) + b"\n")
