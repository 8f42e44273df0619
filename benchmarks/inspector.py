"""TreeSHAP against XGBoost, LightGBM and shap, and how fast the tree inspector opens and paints."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measure import THREADS, at_most, interleaved, print_table, run_cases


def table(rows: int, features: int) -> tuple[np.ndarray, np.ndarray]:
    """Generated rows, and a noisy score in which every feature and some pairs matter."""
    random = np.random.default_rng(0)
    matrix = random.normal(size=(rows, features)).astype(np.float32)
    score = np.sin(matrix) @ random.normal(size=features) + 2 * (matrix[:, :4] * matrix[:, 4:8]).sum(axis=1)
    return matrix, score + random.normal(size=rows)


def contribution_cases() -> Iterator[tuple[str, Any, np.ndarray, dict[str, Callable[[np.ndarray], Any]]]]:
    """A name, the model as Sapwood imports it, the rows to explain, and the peers that can explain it."""
    import lightgbm
    import shap
    import xgboost
    from sklearn.ensemble import RandomForestClassifier

    from sapwood.engines.formats.lightgbm_reading import parse_lightgbm
    from sapwood.engines.formats.scikit_learn import convert_scikit_learn
    from sapwood.engines.formats.xgboost_reading import parse_xgboost

    matrix, score = table(20_000, 28)
    for depth, rows in ((3, 20_000), (6, 2_000), (10, 256), (6, 1)):
        settings = {"objective": "binary:logistic", "max_depth": depth, "eta": 0.1, "nthread": THREADS}
        booster = xgboost.train(settings, xgboost.DMatrix(matrix, score > 0), 100)
        peers = {
            "XGBoost": lambda rows, booster=booster: booster.predict(
                xgboost.DMatrix(rows, nthread=THREADS), pred_contribs=True
            ),
            "shap": shap.TreeExplainer(booster).shap_values,
        }
        model = parse_xgboost(bytes(booster.save_raw("json")))
        yield f"XGBoost, 100 trees of depth {depth}", model, matrix[:rows], peers

    settings = {"objective": "binary", "num_leaves": 63, "verbose": -1, "num_threads": THREADS}
    light = lightgbm.train(settings, lightgbm.Dataset(matrix, score > 0), 100)
    peers = {
        "LightGBM": lambda rows: light.predict(rows, pred_contrib=True, num_threads=THREADS),
        "shap": shap.TreeExplainer(light).shap_values,
    }
    yield (
        "LightGBM, 100 trees of 63 leaves",
        parse_lightgbm(light.model_to_string().encode()),
        matrix[:1000],
        peers,
    )

    for classes in (2, 10):
        target = np.digitize(score, np.quantile(score, np.arange(1, classes) / classes))
        forest = RandomForestClassifier(10, n_jobs=THREADS, random_state=0).fit(matrix[:5000], target[:5000])
        peers = {"shap": shap.TreeExplainer(forest).shap_values}
        yield f"Forest, 10 full trees, {classes} classes", convert_scikit_learn(forest), matrix[-256:], peers


def contributions(_: Path) -> None:
    def measure(name: str, model: Any, rows: np.ndarray, peers: dict[str, Any]) -> list[Any]:
        model.margin_contributions(rows[:1])
        contenders = {peer: lambda explain=explain: explain(rows) for peer, explain in peers.items()}
        contenders["Sapwood"] = lambda: model.margin_contributions(rows, THREADS)
        results = interleaved(contenders, repeats=3 if len(rows) > 1 else 15)
        ours = results["Sapwood"][1][:, :, :-1].transpose(0, 2, 1)
        difference = np.abs(ours - results["shap"][1].reshape(ours.shape)).max()
        times = {peer: f"{1000 * seconds:,.1f}" for peer, (seconds, _) in results.items()}
        share = results["Sapwood"][0] / min(results[peer][0] for peer in peers)
        cells = times.get("XGBoost", times.get("LightGBM", "")), times["shap"], times["Sapwood"]
        return [name, f"{len(rows):,}", *cells, at_most(share, 0.5, "{:.2f}"), f"{difference:.0e}"]

    header = ["Model", "Rows", "Its library, ms", "shap, ms", "Sapwood, ms"]
    header += ["Share of the faster peer's time", "Largest difference from shap"]
    print_table(header, (measure(*case) for case in contribution_cases()))


def painting(folder: Path) -> None:
    """The Trees tab at its size in a 1280x720 window, offscreen and drawing in software."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    import xgboost
    from PySide6.QtCore import QPointF, qInstallMessageHandler
    from PySide6.QtWidgets import QApplication
    from sklearn.ensemble import ExtraTreesRegressor

    from sapwood.app import theme
    from sapwood.app.run_state import RunState
    from sapwood.app.trees.drawing import TreeDrawing
    from sapwood.app.trees.view import TreesView
    from sapwood.app.window.start import collect_garbage_here
    from sapwood.experiments import Workspace
    from sapwood.experiments.importing import import_model

    application = QApplication([])
    collect_garbage_here(application)
    qInstallMessageHandler(lambda *message: None)
    matrix, score = table(50_001, 8)

    frames, paint = [], TreeDrawing.paint
    TreeDrawing.paint = lambda *arguments: frames.append(paint(*arguments))

    def timed(action: Callable[[], object], pause: float = 0) -> float:
        """Milliseconds until the tree has been painted. `pause` leaves room for a thread that reads."""
        frames.clear()
        start = time.perf_counter()
        action()
        while not frames:
            application.processEvents()
            time.sleep(pause)
        return 1000 * (time.perf_counter() - start)

    def line(name: str, times: list[float], target: float = 33) -> list[Any]:
        return [name, len(times), f"{np.median(times):.1f}", at_most(max(times), target, "{:.1f}")]

    def opening(run: Any) -> tuple[TreesView, float]:
        """From nothing: build the tab, read the model's file, lay the tree out and paint it."""
        start = time.perf_counter()
        view = TreesView(RunState(run, application))
        view.resize(990, 495)
        timed(view.show, 0.001)
        return view, 1000 * (time.perf_counter() - start)

    def measures(workspace: Workspace) -> Iterator[list[Any]]:
        run = import_model(ExtraTreesRegressor(1, random_state=0).fit(matrix, score), workspace=workspace)
        times = []
        for _ in range(5):
            view, milliseconds = opening(run)
            view.hide()
            times.append(milliseconds)
        canvas = view.canvas
        timed(view.show)
        assert view.outline
        yield line(f"Open a tree of {len(view.outline):,} nodes, {view.outline.height} deep", times, 200)
        yield line("Unfold all of it", [timed(view.toolbar.whole.toggle) for _ in range(9)][::2])
        middle = int(np.median(canvas.drawing.layout.levels[20]))
        factors = [1.3] * 32 + [1 / 1.3] * 32
        yield line(
            "Zoom from the whole tree to one card and back",
            [timed(partial(canvas.zoom, by)) for by in factors],
        )
        for name, zoom in (("the overview", 0.01), ("the smallest cards", 0.37), ("full cards", 0.6)):
            canvas.select(middle)
            timed(partial(canvas.zoom, zoom / canvas.camera.zoom))
            yield line(f"Pan {name}", [timed(partial(canvas.pan, QPointF(1, -25))) for _ in range(40)])

        view.hide()
        settings = {"max_depth": 6, "eta": 0.01, "max_bin": 16, "nthread": THREADS}
        booster = xgboost.train(settings, xgboost.DMatrix(matrix[:500], score[:500]), 5000)
        view, _ = opening(import_model(booster, workspace=workspace))
        for name in ("Move the cursor through 5,000 trees", "The same with every level unfolded"):
            yield line(name, [timed(partial(view.state.move_cursor, step)) for step in range(1, 5000, 50)])
            view.toolbar.whole.toggle()

    theme.apply("light")
    header = ["Action", "Times", "Median, ms", "Worst, ms"]
    print_table(header, measures(Workspace(folder)))


if __name__ == "__main__":
    run_cases(contributions, painting)
