import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage

from sapwood.app import theme
from sapwood.experiments import track

LEFT = Qt.MouseButton.LeftButton
METRICS = {
    "train/loss": np.linspace(2, 0, 100),
    "valid/loss": np.linspace(2, 1, 100),
    "valid/auc": np.arange(100.0),
}


def at(chart, step):
    return QPoint(round(float(chart.frame.x(step))), chart.height() // 2)


def test_a_click_moves_the_cursor_and_a_drag_zooms_every_chart(qtbot, logged_run, open_window, chart_of):
    logged_run("run", METRICS)
    window = open_window()
    loss, auc = chart_of(window, "loss"), chart_of(window, "auc")
    assert [(line.split, bool(line.dashes)) for line in loss.lines] == [("train", True), ("valid", False)]

    qtbot.mouseClick(loss.viewport(), LEFT, pos=at(loss, 80))
    assert window.run_page.state.cursor == window.run_page.cursor_bar.step.value() == 80
    assert auc.parent().legend.entries[0][2] == "79"

    qtbot.mousePress(loss.viewport(), LEFT, pos=at(loss, 20))
    qtbot.mouseMove(loss.viewport(), at(loss, 40))
    qtbot.mouseRelease(loss.viewport(), LEFT, pos=at(loss, 40))
    assert auc.box.viewRange()[0] == pytest.approx([20, 40], abs=0.5)
    assert auc.box.viewRange()[1] == pytest.approx([19, 39], abs=3)

    qtbot.mouseDClick(loss.viewport(), LEFT, pos=at(loss, 30))
    assert auc.view.zoom is None
    assert window.run_page.state.cursor == 80


def test_ticked_runs_overlay_in_their_own_colours_and_seeds_average(logged_run, open_window, chart_of):
    runs = [
        logged_run("a", {"loss": [1.0, 1.0]}, rate=1, seed=0),
        logged_run("b", {"loss": [3.0, 5.0]}, rate=1, seed=1),
        logged_run("c", {"loss": [9.0, 9.0]}, rate=2, seed=0),
    ]
    window = open_window()
    chart = chart_of(window, "loss")
    window.runs.set_ticked([run.id for run in runs], True)
    assert {line.run_name: line.colour for line in chart.lines} == {"a": 0, "b": 1, "c": 2}

    window.run_page.views["Curves"].averaging.setCurrentText("Mean of seeds")
    assert [(shape.points[1].tolist(), shape.band is not None) for shape in chart.shapes] == [
        ([2, 3], True),
        ([9, 9], False),
    ]


def test_folds_are_drawn_as_a_mean_and_band(workspace, open_window, chart_of):
    with track("folds") as tracker:
        for fold in range(3):
            for step in (1, 2):
                tracker.log({"valid/loss": fold + step}, step, fold)
    (shape,) = chart_of(open_window(), "loss").shapes
    assert (shape.points[1].tolist(), shape.band[0].tolist()) == ([2, 3], [1, 2])


def test_a_logged_interval_is_a_band_and_not_charts_of_its_own(logged_run, open_window, chart_of):
    logged_run("run", {"elo": [5.0, 7.0], "elo_low": [4.0, 5.0], "elo_high": [6.0, 9.0]})
    window = open_window()
    assert np.array(chart_of(window, "elo").shapes[0].band).tolist() == [[4, 5], [6, 9]]
    assert window.run_page.views["Curves"].grid.names == ["elo"]


def test_a_window_opened_mid_run_has_the_whole_curve_and_it_goes_on(workspace, open_window, chart_of, until):
    with track("live") as tracker:
        first = open_window()
        tracker.log({"loss": 1.0})
        chart_of(first, "loss")
        first.close()
        tracker.log({"loss": 2.0})
        second = open_window()
        chart = chart_of(second, "loss")
        until(lambda: tracker.watched)
        tracker.log({"loss": 3.0})
        until(lambda: chart.shapes[0].points[1].tolist() == [1, 2, 3])
    until(lambda: "live finished" in second.status.notice.text())


def test_charts_save_as_png_svg_and_every_point_as_csv(logged_run, open_window, chart_of, until, tmp_path):
    values = np.random.default_rng(0).random(5000)
    logged_run("=SUM(A1)", {"loss": values})
    window = open_window()
    card, curves = chart_of(window, "loss").parent(), window.run_page.views["Curves"]
    for suffix in ("png", "svg", "csv"):
        curves.save(card, tmp_path / f"chart.{suffix}")

    assert QImage(str(tmp_path / "chart.png")).size() == card.size() * 2
    drawing = ElementTree.parse(tmp_path / "chart.svg")
    lines = [each.get("points").split() for each in drawing.iter("{http://www.w3.org/2000/svg}polyline")]
    assert max(map(len, lines)) == len(card.chart.shapes[0].points[0]) < 5000
    until((tmp_path / "chart.csv").exists)
    rows = list(csv.DictReader((tmp_path / "chart.csv").read_text().splitlines()))
    assert [float(row["value"]) for row in rows] == values.tolist()
    assert rows[0]["run"] == "'=SUM(A1)"


def test_only_the_charts_in_sight_exist(logged_run, open_window, chart_of):
    logged_run("wide", {f"layer{number}": [1.0, 2.0] for number in range(300)})
    window = open_window()
    chart_of(window, "layer0")
    curves = window.run_page.views["Curves"]
    assert len(curves.grid.cards) <= 6
    curves.grid.verticalScrollBar().setValue(curves.grid.verticalScrollBar().maximum())
    assert chart_of(window, "layer299").lines[0].metric == "layer299"
    curves.filter.setText("R17")
    assert curves.grid.names == ["layer17", *(f"layer17{digit}" for digit in range(10))]


@pytest.mark.parametrize("values", [[1.0], [np.nan, np.nan], [0.0, 0.0], [1e308, -1e308], [1e-320, 2e-320]])
def test_awkward_values_draw_under_every_option(qtbot, logged_run, open_window, chart_of, values):
    logged_run("odd", {"valid/loss": values})
    window = open_window()
    chart, curves = chart_of(window, "loss"), window.run_page.views["Curves"]
    for change in (curves.log.toggle, lambda: curves.smoothing.setValue(5), lambda: curves.axis.set_index(1)):
        qtbot.mouseMove(chart.viewport(), chart.rect().center())
        chart.grab()
        assert np.isfinite(chart.box.viewRange()).all()
        change()
    chart.grab()


def test_charts_follow_the_theme(logged_run, open_window, chart_of):
    logged_run("run")
    window = open_window()
    chart = chart_of(window, "loss")
    window.acts["dark"].trigger()
    assert chart.grab().toImage().pixelColor(2, 2).name() == theme.DARK.surface


def test_four_opponents_can_be_told_apart(logged_run, open_window, chart_of):
    logged_run(
        "run", {f"score_vs_{name}": [0.1, 0.9] for name in ("random", "rollouts", "previous", "older")}
    )
    chart = chart_of(open_window(), "score")
    assert len({line.dashes for line in chart.lines}) == 4
    legend = chart.parent().legend
    assert legend.height() == 2 * legend.fontMetrics().height()
