"""Runs: their configuration, storage, processes and messages."""

from typing import TYPE_CHECKING

from ..engines.lazy import lazy_names

if TYPE_CHECKING:
    from .tracking import track
    from .workspace import Workspace

_HOMES = {"Workspace": ".workspace", "track": ".tracking"}

__all__ = ["Workspace", "track"]

__getattr__ = lazy_names(__name__, _HOMES)
