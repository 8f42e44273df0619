"""Make the pictures in docs/images from real runs.

    python scripts/screenshots.py [SCENE ...] [--workspace DIR]

Each module of scripts/scenes has a `shoot(studio)` that takes its pictures. A workspace that is named keeps its
trained runs for the next time.
"""

import argparse
import os
import runpy
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget

from sapwood.app.tasks import Background, wait_for_tasks
from sapwood.app.window.main_window import MainWindow
from sapwood.experiments import Workspace, control
from sapwood.experiments.examples import launch_example
from sapwood.experiments.run import Run

SCENES = Path(__file__).with_name("scenes")
IMAGES = Path(__file__).parents[1] / "docs" / "images"


class Studio:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._window: MainWindow | None = None

    def trained(self, example: str, **changes: Any) -> Run:
        """A finished run of an example, trained now unless the workspace has one of that name."""
        name = changes.pop("name", example)
        if found := self.workspace.runs(f'name="{name}" status=finished'):
            return self.workspace.run(found[0].id)
        run = self.started(example, name=name, **changes)
        if (record := control.wait(run)).status != "finished":
            raise RuntimeError(f"{name} {record.status}: {record.message}")
        return run

    def started(self, example: str, **changes: Any) -> Run:
        """A run of an example that is under way. It is stopped when the scene ends."""
        return launch_example(self.workspace, example, now=True, **changes)

    def window(
        self,
        run: Run | None = None,
        tab: str = "Curves",
        theme: str = "light",
        size: tuple[int, int] = (1280, 720),
    ) -> MainWindow:
        """The window, open on a tab of a run. The tab's view is `window.run_page.views[tab]`."""
        if self._window:
            self._window.close()
        # With no file to write to, nothing is remembered from one picture to the next.
        window = self._window = MainWindow(
            self.workspace, run.id if run else None, QSettings("", QSettings.Format.IniFormat)
        )
        window.set_theme(theme)
        window.status.folder.hide()
        window.resize(*size)
        window.show()
        self.until(lambda: window.store.loaded)
        window.run_page.show_tab(tab)
        self.settle()
        return window

    def until(self, condition: Callable[[], object], seconds: float = 600) -> None:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError
            self.wait(0.05)

    def wait(self, seconds: float) -> None:
        loop = QEventLoop()
        QTimer.singleShot(round(1000 * seconds), loop.quit)
        loop.exec()

    def settle(self) -> None:
        """Wait for the views to finish loading."""
        assert self._window
        page = self._window.run_page
        for _ in range(2):
            self.wait(0.4)
            self.until(lambda: not any(each.busy for each in page.findChildren(Background)))

    def save(self, widget: QWidget, name: str) -> None:
        """Write docs/images/NAME.png, once the views have loaded."""
        self.settle()
        IMAGES.mkdir(exist_ok=True)
        widget.grab().toImage().convertToFormat(QImage.Format.Format_RGB888).save(
            str(IMAGES / f"{name}.png"), quality=0
        )

    def clear(self) -> None:
        if self._window:
            self._window.close()
        runs = [self.workspace.run(record.id) for record in self.workspace.active()]
        for act in (control.stop, control.wait, control.trash):
            for run in runs:
                act(run)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("scenes", nargs="*", default=sorted(path.stem for path in SCENES.glob("*.py")))
    parser.add_argument("--workspace")
    arguments = parser.parse_args()
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        studio = Studio(Workspace(arguments.workspace or folder))
        for name in arguments.scenes:
            try:
                runpy.run_path(str(SCENES / f"{name}.py"))["shoot"](studio)
            finally:
                studio.clear()
    wait_for_tasks(10)
    application.quit()


if __name__ == "__main__":
    main()
