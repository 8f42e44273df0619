"""How quickly the window opens, shows points and pans, and what it costs while idle or streaming.

    python benchmarks/window.py [start] [first_point] [latency] [curves] [idle] [memory] [--minutes 10]

It draws on the display if there is one (`xvfb-run` serves), and otherwise offscreen.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
from measure import at_least, at_most, print_table
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication
from workspaces import fill

from sapwood.app.curves.chart import Chart
from sapwood.app.window.main_window import MainWindow
from sapwood.experiments import Workspace, control, track
from sapwood.experiments.config import make_config
from sapwood.experiments.metric_log import rows_path

Rows = Iterator[tuple[str, str]]
_paint_hooks: list[Callable[[Chart], object]] = []

# The real command, made to print the time when the list and then the first chart have been painted.
_PROBED_COMMAND = """
import os, time
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from sapwood.app.cli import main

def watch(run=QApplication.exec):
    window = next(widget for widget in QApplication.topLevelWidgets() if hasattr(widget, "run_page"))
    stages = [lambda: window.store.loaded, lambda: window.run_page.views or not window.store.records]
    def look():
        while stages and window.windowHandle().isExposed() and stages[0]():
            stages.pop(0)
            window.repaint()
            print(time.time(), flush=True)
        if not stages:
            os._exit(0)
    window.runs.rearranged.connect(look)
    timer = QTimer(interval=2, timeout=look)
    timer.start()
    return run()

QApplication.exec = staticmethod(watch)
main()
"""
_STREAM = """
import random, sys, time
from sapwood.experiments import track
with track("stream") as run:
    while True:
        run.log({name: random.random() for name in ("train/loss", "valid/loss", "train/auc", "valid/auc")})
        time.sleep(float(sys.argv[1]))
"""


def spin(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def spin_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        spin(0.005)


@contextmanager
def shown(workspace: Workspace) -> Iterator[MainWindow]:
    window = MainWindow(workspace)
    window.resize(1280, 720)
    window.show()
    spin_until(lambda: window.store.loaded and (window.run_page.views or not window.store.records))
    yield window
    window.close()


@contextmanager
def started(workspace: Workspace, *arguments: str) -> Iterator[subprocess.Popen]:
    environment = os.environ | {"SAPWOOD_WORKSPACE": str(workspace.folder)}
    with subprocess.Popen([sys.executable, *arguments], env=environment, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def on_paint(hook: Callable[[Chart], object]) -> Iterator[None]:
    """Call `hook` each time a chart has painted its lines."""
    _paint_hooks.append(hook)
    yield
    _paint_hooks.remove(hook)


def _paint_and_tell(chart: Chart, *how: object, paint: Callable = Chart.drawForeground) -> None:
    paint(chart, *how)
    for hook in _paint_hooks if chart.shapes else ():
        hook(chart)


def start(folder: Path) -> Rows:
    for count, target in ((0, 1), (20, 1), (10_000, 1.5)):
        workspace = Workspace(folder / str(count))
        if count:
            fill(workspace, count)
        times = []
        for _ in range(3):
            begun = time.time()
            with started(workspace, "-c", _PROBED_COMMAND) as process:
                times.append([float(line) - begun for line in process.stdout or ()])
        listed, charted = np.median(times, axis=0)
        charts = f"; its first charts {charted:.2f} s" if count else ""
        yield f"Command to a usable window, {count:,} runs", at_most(listed, target, "{:.2f} s") + charts


def first_point(folder: Path) -> Rows:
    table = folder / "small.csv"
    rows = np.random.default_rng(0).normal(size=(600, 30))
    cells = np.column_stack([rows, rows[:, 0] + rows[:, 1] > 0])
    np.savetxt(table, cells, "%.5g", ",", header=",".join([*(f"x{n}" for n in range(30)), "y"]), comments="")
    painted: dict[str, float] = {}
    with (
        shown(Workspace(folder)) as window,
        on_paint(lambda c: painted.setdefault(c.lines[0].run_name, time.time())),
    ):
        for kind in ("boosting", "forest"):
            times = []
            for attempt in range(4):
                name = f"{kind}-{attempt}"
                window.show_form(
                    make_config(kind, {"data": table, "target": "y", "name": name, "n_estimators": 50})
                )
                spin_until(lambda: window.form.panel and window.form.panel.description)
                spin(0.3)
                begun = time.time()
                window.form.start_button.click()
                spin_until(lambda name=name: name in painted)
                times.append(painted[name] - begun)
                control.wait(window.store.workspace.run(name))
            # The first attempt may have had to compile.
            seconds = statistics.median(times[1:])
            yield f"Start to first painted point, {kind}, 600×30", at_most(seconds, 1.5, "{:.2f} s")


def latency(folder: Path) -> Rows:
    workspace, delays, seen = Workspace(folder), [], [0]

    def note(chart: Chart) -> None:
        if chart.lines[0].metric.endswith("auc"):
            times = window.live.feeds[window.run_page.state.run.id].metrics.series("valid/auc").times
            drawn = len(chart.lines[0].tracks[0])
            delays.extend(time.time() - times[seen[0] : drawn])
            seen[0] = drawn

    with started(workspace, "-c", _STREAM, "0.023"), shown(workspace) as window, on_paint(note):
        spin_until(lambda: len(delays) > 40)
        delays.clear()
        spin(3)
    median, slow = 1000 * np.percentile(delays, [50, 95])
    yield "`log` call to painted point", f"{at_most(median, 50, '{:.0f} ms')}; 95th percentile {slow:.0f} ms"


def curves(folder: Path) -> Rows:
    workspace, random, count = Workspace(folder), np.random.default_rng(0), 1_000_000
    trackers = [track(f"long-{number}", workspace=workspace) for number in range(20)]
    for number, tracker in enumerate(trackers):
        tracker.log({"loss": 1.0}, 0)
        tracker.finish()
        rows = np.empty(count, [("step", "<i8"), ("time", "<f8"), ("loss", "<f8")])
        rows["step"], rows["time"] = np.arange(1, count + 1), time.time()
        rows["loss"] = np.exp(-rows["step"] / (1e5 + 2e4 * number)) + random.normal(0, 0.02, count)
        with rows_path(tracker.run.folder / "metrics", 0).open("ab") as file:
            rows.tofile(file)

    with shown(workspace) as window:
        begun = time.perf_counter()
        window.runs.set_ticked(list(window.store.records), True)
        view = window.run_page.views["Curves"]
        view.repaint()
        yield "20 curves of 1M points: tick to drawn", f"{time.perf_counter() - begun:.2f} s"

        def rate(change: Callable[[], object]) -> str:
            frames: list[float] = []
            painted: list[object] = [None]

            def note(chart: Chart) -> None:
                if chart.shapes is not painted[0]:
                    painted[0] = chart.shapes
                    frames.append(time.perf_counter())

            with on_paint(note):
                while len(frames) < 10 or frames[-1] - frames[5] < 1.2:
                    before = len(frames)
                    change()
                    while len(frames) == before:
                        QApplication.processEvents()
            return at_least((len(frames) - 6) / (frames[-1] - frames[5]), 30, "{:.0f} fps")

        def append() -> None:
            # What a socket delivers, without twenty writers competing with the window for the cores.
            for run_id, feed in window.live.feeds.items():
                held = len(feed.metrics.series("loss"))
                feed.metrics.accept(0, held, 0, np.array([(held, time.time(), 0.1)], rows.dtype).tobytes())
                window.live.points_arrived.emit(run_id)

        view.grid.view.zoom_to(0, 0.8 * count)
        yield "20 curves of 1M points: panning", rate(lambda: view.grid.view.pan(500))
        view.smoothing.setValue(12)
        yield "20 curves of 1M points: panning, smoothed", rate(lambda: view.grid.view.pan(500))
        view.smoothing.setValue(0)
        view.grid.view.reset_zoom()
        yield "20 curves of 1M points: all growing", rate(append)


def idle(folder: Path) -> Rows:
    workspace = Workspace(folder)
    fill(workspace, 1000)
    with started(workspace, "-m", "sapwood.app.cli") as process:
        time.sleep(3)
        window = psutil.Process(process.pid)
        yield "Share of a core while idle, 1,000 runs", at_most(window.cpu_percent(8), 1, "{:.1f}%")


def memory(folder: Path, minutes: float) -> Rows:
    workspace = Workspace(folder)
    with started(workspace, "-c", _STREAM, "0.01"), started(workspace, "-m", "sapwood.app.cli") as process:
        sizes = []
        for _ in range(5):
            time.sleep(minutes * 12)
            sizes.append(round(psutil.Process(process.pid).memory_info().rss / 1e6))
        points = 4 * workspace.runs()[0].step
    listed = ", ".join(map(str, sizes))
    yield f"Memory at each fifth of a {minutes:g}-minute stream of {points:,} points", f"{listed} MB"
    yield "Its growth", at_most(sizes[-1] - sizes[0], 5, "{} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--minutes", type=float, default=10, help="the length of the memory stream")
    arguments = parser.parse_args()
    cases = {case.__name__: case for case in (start, first_point, latency, curves, idle)}
    cases["memory"] = lambda folder: memory(folder, arguments.minutes)
    if not os.environ.get("DISPLAY") and sys.platform == "linux":
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    Chart.drawForeground = _paint_and_tell

    def rows() -> Rows:
        for name in arguments.cases or cases:
            with tempfile.TemporaryDirectory() as folder:
                yield from cases[name](Path(folder))

    print_table(("What", "Measured"), rows())
    application.quit()


if __name__ == "__main__":
    main()
