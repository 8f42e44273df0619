"""Runs: their configuration, storage, processes and messages."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .tracking import track
    from .workspace import Workspace

_HOMES = {"Workspace": ".workspace", "track": ".tracking"}

__all__ = ["Workspace", "track"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
