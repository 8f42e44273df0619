"""How quickly the Search tab answers, with a tree of 100,000 simulations.

    python benchmarks/search_view.py [connect4] [go9] [go19]

The networks have each game's default size and are untrained. Their even priors make the widest trees.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable

from measure import at_most, print_table
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from sapwood.app import theme
from sapwood.app.run_state import RunState
from sapwood.app.search.view import SearchView
from sapwood.engines.games.registry import make_game
from sapwood.engines.selfplay.checkpoint import Checkpoint
from sapwood.engines.selfplay.network import Network
from sapwood.engines.selfplay.presets import design_for, plan_for
from sapwood.engines.selfplay.settings import SelfPlaySettings
from sapwood.experiments import Workspace
from sapwood.experiments.config import make_config
from sapwood.experiments.control import create_run
from sapwood.experiments.run import Run
from sapwood.experiments.selfplay.networks import Networks

CASES = {"connect4": ("connect4", None), "go9": ("go", 9), "go19": ("go", 19)}
SIMULATIONS = 100_000
REPEATS = 7


def untrained_run(workspace: Workspace, name: str, board_size: int | None) -> Run:
    config, game = (
        make_config("selfplay", {"game": name, "board_size": board_size}),
        make_game(name, board_size),
    )
    run, design = (
        create_run(workspace, config),
        design_for(plan_for(config.section(SelfPlaySettings), game), game),
    )
    Networks(run.folder).save(Checkpoint(design, 1, 0.0, Network(design).weights()))
    run.edit(status="finished", step=1)
    return run


def milliseconds(view: SearchView, act: Callable[[], object], done: Callable[[], object]) -> float:
    """From an action until its result is there and the whole view has been painted."""
    start, loop, timer = time.perf_counter(), QEventLoop(), QTimer(interval=1)
    timer.timeout.connect(lambda: done() and loop.quit())
    act()
    if not done():
        timer.start()
        loop.exec()
    view.repaint()
    return 1000 * (time.perf_counter() - start)


def measure(case: str, workspace: Workspace) -> list[object]:
    state = RunState(untrained_run(workspace, *CASES[case]))
    # The first view loads the kernels, and the second is timed.
    first = SearchView(state)
    milliseconds(first, first.show, lambda: first.frame and not first.searching.busy)
    first.close()
    view = SearchView(state)
    view.resize(990, 495)
    milliseconds(view, view.show, lambda: view.frame)
    board = view.pane.board

    def idle() -> object:
        return view.frame and not view.searching.busy

    def fresh_frame(act: Callable[[], object]) -> float:
        before = view.frame
        return milliseconds(view, act, lambda: view.frame is not before)

    def click(move: int) -> None:
        cell = board.position.game.move_cell(board.position, move)
        QTest.mouseClick(board, Qt.MouseButton.LeftButton, pos=board.grid.centre(*cell).toPoint())

    milliseconds(view, lambda: view.settings.leaves.setValue(16), idle)
    rate = (
        SIMULATIONS / milliseconds(view, lambda: view.settings.simulations.setValue(SIMULATIONS), idle) * 1000
    )
    assert view.frame.root.visits == SIMULATIONS + 1
    opens = [fresh_frame(lambda: (view.hide(), view.show())) for _ in range(REPEATS)]
    paints = [milliseconds(view, lambda: None, lambda: True) for _ in range(REPEATS)]
    branches = list(view.frame.tree.walk())[1 : REPEATS + 1]
    selects = [
        fresh_frame(lambda branch=branch: view.canvas.selected.emit(branch.path)) for branch in branches
    ]
    fresh_frame(lambda: view.canvas.selected.emit(()))
    fresh_frame(lambda: view.settings.leaves.setValue(1))
    clicks = [fresh_frame(lambda move=move: click(move)) for move in range(REPEATS)]
    assert board.marks
    start, before = time.perf_counter(), view.frame.root.visits
    milliseconds(view, lambda: None, lambda: view.frame.root.visits > before + 3000)
    single = (view.frame.root.visits - before) / (time.perf_counter() - start)
    milliseconds(view, lambda: view.settings.simulations.setValue(1), idle)
    view.close()
    game = board.position.game
    judged = (
        at_most(statistics.median(times), target, "{:.0f}")
        for times, target in ((opens, 200), (paints, 33), (clicks, 300))
    )
    rates = (f"{round(each, -2):,.0f}" for each in (single, rate))
    return [f"{game.title} {game.columns}×{game.rows}", *judged, round(statistics.median(selects)), *rates]


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication([])
    theme.apply("light")
    header = ["Game", "Open, ms", "Paint, ms", "A click to candidates, ms", "Select a node, ms"]
    header += ["Simulations a second", "With a batch of 16"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, (measure(case, Workspace(folder)) for case in sys.argv[1:] or CASES))
    application.quit()


if __name__ == "__main__":
    main()
