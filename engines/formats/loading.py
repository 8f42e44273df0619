"""Open any model file that Sapwood reads. Its content tells the format, whatever its name."""

import os
from pathlib import Path
from typing import Any

from .native import read_model


def load_model(path: str | os.PathLike[str]) -> Any:
    return read_model(Path(path))
