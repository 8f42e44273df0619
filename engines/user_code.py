"""Users' own objectives, metrics, callbacks and games, named as `module:attribute`."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from .errors import InputError


def load_user_code(reference: str) -> Any:
    """Import what `module:attribute` names. The working folder is searched after installed packages."""
    folder = str(Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        return pkgutil.resolve_name(reference)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot load {reference!r} from {folder}: {error}") from error
