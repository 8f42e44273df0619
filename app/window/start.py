"""Opening the window."""

import gc
import signal
import sys
import traceback
from types import TracebackType

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication

from ...experiments.workspace import Workspace
from ..tasks import error_text, wait_for_tasks
from .main_window import MainWindow

_COLLECT_MS = 2000


def open_window(workspace: Workspace, select: str | None = None) -> int:
    """Show the window until it is closed, and return the exit status. Runs go on without it."""
    application = QApplication.instance() or QApplication(sys.argv[:1])
    application.setApplicationName("Sapwood")
    collect_garbage_here(application)
    window = MainWindow(workspace, select)

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        traceback.print_exception(kind, error, trace)
        window.status.notify(error_text(error), tone="bad")

    sys.excepthook = report
    signal.signal(signal.SIGINT, lambda *_: application.quit())
    window.show()
    status = application.exec()
    # A launch or an export that was asked for just before closing is let finish.
    wait_for_tasks(10)
    return status


def collect_garbage_here(application: QObject) -> None:
    """Collect cycles on the GUI thread alone: a background thread that freed a Qt object could crash the window."""

    def collect() -> None:
        young, middle, old = gc.get_count()
        if young > gc.get_threshold()[0]:
            # A full pass takes several frames, so it waits for a drag to end.
            at_rest = QApplication.mouseButtons() == Qt.MouseButton.NoButton
            gc.collect(2 if old > 10 and at_rest else 1 if middle > 5 else 0)

    gc.disable()
    timer = QTimer(application)
    timer.timeout.connect(collect)
    timer.start(_COLLECT_MS)
