"""The folder of real data and the plain baseline script, which are not part of the project."""

import os
import sys
from pathlib import Path


def reference(name: str) -> Path:
    folder = os.environ.get("PORTCLUST_REFERENCE")
    if not folder:
        sys.exit("Set PORTCLUST_REFERENCE to the reference folder; see docs/studies.md.")
    return Path(folder).resolve() / name
