"""The window on tables that nothing was tuned on, from the form to a file of predictions.

    python benchmarks/window_untuned.py [small] [wide] [classes] [categories] [text] [long]

Each stage's cell is the seconds until it has nothing left to compute. A timer on the event loop finds the longest
freeze, and the longest wait with no progress bar on screen. It draws on the display if there is one.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from measure import at_most, print_table
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication, QProgressBar

from sapwood.app.data.predict_dialog import PredictDialog
from sapwood.app.export.dialog import ExportDialog
from sapwood.app.tasks import Background, wait_for_tasks
from sapwood.app.window.main_window import MainWindow
from sapwood.app.window.start import collect_garbage_here
from sapwood.experiments import Workspace

STAGES = ("Form", "Curves", "Trees", "Evaluate", "Explain", "Export", "Predict")
_ROUNDS, _PATIENCE, _TICK = 20, 0.3, 0.01
_SHOPS = np.concatenate([np.arange(50_000) % 10_000, np.arange(50_000) % 500])
"""Many rare categories and some common ones."""
_QUIET = 0.2
"""Seconds without work after which a stage has ended. A view may pause for less between two jobs."""


def _numbers(path: Path, rows: int, columns: int, classes: int, **more: np.ndarray) -> Path:
    random = np.random.default_rng(0)
    values = random.standard_normal((columns, rows), np.float32)
    score = values[:3].sum(axis=0) + sum(2 * np.sin(codes) for codes in more.values())
    labels = score.argsort().argsort() * classes // rows
    numbers = {f"measurement {at}": column for at, column in enumerate(values)}
    words = {name: np.char.add(f"{name} ", codes.astype(str)) for name, codes in more.items()}
    pl.DataFrame(numbers | words | {"y": "kind " + pl.Series(labels).cast(pl.String)}).write_csv(
        path, float_precision=3
    )
    return path


def _text(path: Path) -> Path:
    random = np.random.default_rng(0)
    with path.open("w") as file:
        for _ in range(5000):
            words, counts = np.unique(random.zipf(1.2, 100) % 50_000 + 1, return_counts=True)
            label = int((words % 7 == 3).sum() > (words % 7 == 4).sum())
            print(label, *(f"{word}:{count}" for word, count in zip(words, counts, strict=True)), file=file)
    return path


TABLES: dict[str, tuple[str, Callable[[Path], Path]]] = {
    "small": ("300 rows", lambda folder: _numbers(folder / "t.csv", 300, 8, 2)),
    "wide": ("2,000 columns", lambda folder: _numbers(folder / "t.csv", 2000, 2000, 2)),
    "classes": ("100 classes", lambda folder: _numbers(folder / "t.csv", 5000, 10, 100)),
    "categories": (
        "10,000 categories",
        lambda folder: _numbers(folder / "t.csv", 100_000, 5, 2, shop=_SHOPS),
    ),
    "text": ("Counts of 50,000 words", lambda folder: _text(folder / "t.svm")),
    "long": ("3M rows", lambda folder: _numbers(folder / "t.csv", 3_000_000, 8, 2)),
}


class Watch:
    """Times what the user asks of a window."""

    def __init__(self, window: MainWindow) -> None:
        self.window = window
        self.seconds: dict[str, float] = {}
        self.freeze = self.unsigned = 0.0

    def time(
        self, stage: str, act: Callable[[], object], is_done: Callable[[], object] = lambda: True
    ) -> None:
        loop, timer = QEventLoop(), QTimer(interval=round(1000 * _TICK), timerType=Qt.TimerType.PreciseTimer)
        begun = ticked = worked = signed = time.perf_counter()

        def tick() -> None:
            nonlocal ticked, worked, signed
            now = time.perf_counter()
            self.freeze = max(self.freeze, now - ticked)
            working = not is_done() or self._is_computing()
            if working or now - ticked > 2 * _TICK:
                worked = now
            if not working or self._shows_progress():
                signed = now
            self.unsigned, ticked = max(self.unsigned, now - signed), now
            if now > worked + _QUIET or now > begun + 90:
                loop.quit()

        timer.timeout.connect(tick)
        timer.start()
        act()
        loop.exec()
        timer.stop()
        if not is_done():
            raise TimeoutError(stage)
        self.seconds[stage] = self.seconds.get(stage, 0) + worked - begun

    def _is_computing(self) -> bool:
        polling = self.window.store
        return any(job.busy and job.parent() is not polling for job in self.window.findChildren(Background))

    def _shows_progress(self) -> bool:
        state = self.window.run_page.state
        bars = self.window.findChildren(QProgressBar)
        return bool(state and state.record.active) or any(bar.isVisible() for bar in bars)


def walk(watch: Watch, table: Path, *, trains: bool) -> None:
    window, page = watch.window, watch.window.run_page

    def choose_table() -> None:
        window.open_file(table)
        target = {"target": "y"} if table.suffix == ".csv" else {}
        window.form.panel.values_changed.emit(target | {"n_estimators": _ROUNDS})

    def click_tab(title: str) -> None:
        titles = [page.tabs.tabText(at) for at in range(page.tabs.count())]
        watch.time(title, lambda: page.tabs.setCurrentIndex(titles.index(title)), lambda: title in page.views)

    watch.time("Form", choose_table, lambda: window.form.panel.description)
    if not trains:
        return
    watch.time("Curves", window.form.start_button.click, lambda: not window.store.active)
    assert page.state, window.form.message.text()
    assert page.state.record.status == "finished", page.state.record.message
    for title in ("Trees", "Evaluate", "Explain"):
        click_tab(title)
    for index in (1, 2, 3):
        watch.time("Explain", lambda index=index: page.views["Explain"].pages.set_index(index))

    watch.time("Export", window.acts["export"].trigger)
    export = window.findChild(ExportDialog)
    export.choose("onnx")
    export.path.setText(str(table.with_suffix(".onnx")))
    watch.time("Export", export.go.click)
    assert export.report, export.detail.text()
    export.close()

    watch.time("Predict", window.acts["predict"].trigger)
    predict = window.findChild(PredictDialog)
    watch.time("Predict", lambda: predict.data.setText(str(table)))
    watch.time("Predict", predict.go.click)
    assert predict.report, predict.detail.text()
    predict.close()


def rows(cases: list[str]) -> Iterator[list[str]]:
    for case in cases:
        title, write = TABLES[case]
        with tempfile.TemporaryDirectory() as folder:
            table = write(Path(folder))
            window = MainWindow(Workspace(Path(folder) / "workspace"))
            window.resize(1280, 720)
            window.show()
            Watch(window).time("Opening", window.update, lambda store=window.store: store.loaded)
            walk(watch := Watch(window), table, trains=case != "long")
            window.close()
            wait_for_tasks(10)
        stages = (f"{watch.seconds[stage]:.2f} s" if stage in watch.seconds else "" for stage in STAGES)
        yield [
            title,
            *stages,
            *(at_most(wait, _PATIENCE, "{:.2f} s") for wait in (watch.freeze, watch.unsigned)),
        ]


def main() -> None:
    if not os.environ.get("DISPLAY") and sys.platform == "linux":
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    collect_garbage_here(application)
    print_table(
        ("Table", *STAGES, "Longest freeze", "Longest wait with no sign"), rows(sys.argv[1:] or list(TABLES))
    )


if __name__ == "__main__":
    main()
