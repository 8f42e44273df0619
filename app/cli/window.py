"""The commands that open the window."""

import os
import sys

from ...engines.errors import InputError
from ...experiments.workspace import Workspace


def _require_display() -> None:
    if sys.platform == "linux" and not any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    ):
        raise InputError(
            "There is no display to open the window on. To train in the terminal, try: "
            "sapwood train boosting data=example:breast-cancer"
        )


def open_window(select: str | None = None) -> None:
    _require_display()
    from ..window.start import open_window

    sys.exit(open_window(Workspace(), select))


def demo() -> None:
    """Open the window with a boosting, a forest and a self-play run under way."""
    _require_display()
    from ...experiments.examples import launch_demo

    open_window(launch_demo(Workspace())[0].id)
