from xml.etree import ElementTree

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage
from sklearn.ensemble import ExtraTreesRegressor

from sapwood.app.inspection.legend import Legend
from sapwood.app.trees import cards
from sapwood.app.trees.camera import CARD_ZOOM
from sapwood.app.trees.view import FOLLOW, ROWS, TreesView
from sapwood.experiments import track

LEFT = Qt.MouseButton.LeftButton


def click(qtbot, canvas, box):
    qtbot.mouseClick(canvas, LEFT, pos=canvas.camera.to_screen(box.center()).toPoint())


def test_the_tree_follows_the_cursor_and_the_strip_moves_the_cursor(qtbot, show, settle, imported, customers):
    view = show(TreesView, imported(customers))
    assert view.outline.index == 11
    view.state.move_cursor(4)
    assert settle(view).outline.index == 3
    qtbot.mouseClick(view.strip, LEFT, pos=QPoint(round(view.strip.x_of(7.5)), 5))
    assert (view.state.pinned, view.outline.index, view.toolbar.tree.value()) == (8, 7, 8)
    assert [lane.title for lane in view.strip.lanes] == ["Gain", "Depth", "Δ valid/logloss"]
    assert view.strip.lanes[2].values[0] < 0


def test_every_tree_can_be_reached_in_a_run_that_logged_no_steps(show, settle, workspace, customers):
    with track("script", workspace=workspace) as tracker:
        tracker.log_model(ExtraTreesRegressor(3).fit(customers[["age"]], customers.left))
    view = show(TreesView, tracker.run)
    view.toolbar.tree.setValue(2)
    assert settle(view).outline.index == 1


def test_a_node_shows_category_names_and_the_rows_that_the_model_sends_it(
    qtbot, show, settle, imported, customers
):
    view = show(TreesView, imported(customers))
    view.show_tree(0)
    assert view.canvas.drawing.cards.texts(0)[::2] in (
        ("town", "is Avon or Dale"),
        ("town", "not Avon or Dale"),
    )
    for child in view.outline.children(0):
        click(qtbot, view.canvas, view.canvas.drawing.box(child))
        view.pages.set_index(ROWS)
        towns = set(settle(view).node.table.texts("town"))
        assert towns in ({"Avon", "Dale"}, {"Bree", "Cork", "Esk"})
        assert all(town in view.node.rule.text() for town in towns)
        assert view.node.histogram.histogram.counts.sum() == customers.town.isin(towns).sum()


def test_a_split_on_hundreds_of_categories_keeps_its_size(show, imported):
    codes = np.arange(4000) % 400
    frame = pd.DataFrame(
        {"shop": pd.Categorical([f"shop {code}" for code in codes]), "sales": codes % 2 * 1.0}
    )
    loose = {"max_cat_threshold": 400, "min_data_per_group": 1, "cat_smooth": 1, "max_bin": 500}
    view = show(
        TreesView, imported(frame, lightgbm.LGBMRegressor(n_estimators=1, verbose=-1, n_jobs=1, **loose))
    )
    assert view.canvas.drawing.box(0).size().toTuple() == (cards.WIDTH, cards.HEIGHT)
    assert view.canvas.drawing.cards.texts(0)[2].endswith("of 200 categories")
    assert view.node.categories.toPlainText().count("shop ") == 400
    assert len(view.node.histogram.histogram.names) <= 16


def test_the_keyboard_moves_about_and_folds(qtbot, show, imported, customers):
    view = show(TreesView, imported(customers))
    view.show_tree(0)
    canvas, (yes, no) = view.canvas, view.outline.children(0)
    for key, node in (
        (Qt.Key.Key_Down, 0),
        (Qt.Key.Key_Right, yes),
        (Qt.Key.Key_Down, no),
        (Qt.Key.Key_Left, 0),
    ):
        qtbot.keyClick(canvas, key)
        assert canvas.marks.selected == node
    qtbot.keyClick(canvas, Qt.Key.Key_Space)
    assert len(canvas.drawing.layout.levels) == 1
    click(qtbot, canvas, canvas.drawing.fold_box(0))
    assert len(canvas.drawing.layout.levels) == 4
    qtbot.keyClick(canvas, Qt.Key.Key_Asterisk)
    assert all(map(canvas.drawing.layout.shows, range(len(view.outline))))


def test_a_big_tree_zooms_about_the_pointer_and_pans_by_drag_and_minimap(qtbot, show, imported):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 3)), columns=[*"aby"])
    view = show(TreesView, imported(frame, ExtraTreesRegressor(1, random_state=0), attach=False))
    view.toolbar.whole.click()
    canvas, camera, pointer = view.canvas, view.canvas.camera, QPointF(300, 150)
    assert camera.zoom < CARD_ZOOM
    assert canvas.minimap.isHidden()
    under = camera.to_drawing(pointer)
    while camera.zoom < 1:
        canvas.zoom(2, pointer)
        canvas.grab()
    assert (camera.to_screen(under) - pointer).manhattanLength() < 1e-3
    qtbot.mousePress(canvas, LEFT, pos=QPoint(300, 150))
    qtbot.mouseMove(canvas, QPoint(340, 100))
    qtbot.mouseRelease(canvas, LEFT, pos=QPoint(340, 100))
    assert camera.to_screen(under).toPoint() == QPoint(340, 100)
    qtbot.mouseClick(canvas.minimap, LEFT, pos=canvas.minimap.rect().center())
    assert camera.seen.center().y() == pytest.approx(canvas.drawing.size.height() / 2, rel=0.05)


def test_finding_a_feature_visits_each_of_its_nodes_once(show, imported, customers):
    view = show(TreesView, imported(customers))
    view.toolbar.feature.choose(2)
    total = np.count_nonzero(view.ensemble.model.trees.feature == 2)
    visited = []
    for direction in [1] * total + [-1]:
        view.next_match(direction)
        assert view.outline.tree.feature[view.canvas.marks.selected] == 2
        visited.append((view.outline.index, view.canvas.marks.selected))
    assert len(set(visited)) == total
    assert visited[-1] == visited[-3]
    assert view.toolbar.found.text().endswith(f"{total} in all")


def test_a_followed_row_lights_its_path_and_moves_when_edited(
    qtbot, show, settle, imported, customers, click_cell
):
    run = imported(customers)
    view, model = show(TreesView, run), run.model_at()
    view.pages.set_index(FOLLOW)
    editor = settle(view).follow.editor
    editor.line.lineEdit().setText("Line 9")
    editor.line.interpretText()
    row = settle(view).inspection.row
    assert editor.values.texts("Value (click to edit)")[2] == customers.town[7]
    for tree in (0, 5):
        view.show_tree(tree)
        assert view.canvas.marks.path == model.path(row.values, tree)

    click_cell(editor.values, 0, 1)
    field = editor.values.indexWidget(editor.values.model().index(0, 1))
    field.setText("18" if customers.age[7] > 44 else "69")
    edited = customers.iloc[[7], :-1].assign(age=float(field.text()))
    qtbot.keyClick(field, Qt.Key.Key_Return)
    curve = settle(view).follow.chart.curves[0]
    assert curve.values[-1] == pytest.approx(model.predict_proba(edited)[0, 1])
    assert curve.unedited[-1] != pytest.approx(curve.values[-1])
    editor.edit(0, "eighteen")
    assert "eighteen" in editor.detail.text()
    editor.undo.click()
    assert settle(view).inspection.row is row


def test_a_tree_is_saved_as_svg_and_png(show, settle, imported, customers, tmp_path, monkeypatch):
    view = show(TreesView, imported(customers))
    for name in ("tree.svg", "tree.png"):
        monkeypatch.setattr("sapwood.app.trees.view.ask_save_path", lambda *_, name=name: tmp_path / name)
        view.toolbar.save.click()
        settle(view)
    assert (
        view.canvas.drawing.cards.texts(0)[0] in ElementTree.parse(tmp_path / "tree.svg").getroot().itertext()
    )
    assert QImage(str(tmp_path / "tree.png")).width() > 2 * view.canvas.drawing.size.width()


def test_a_linear_model_shows_its_coefficients(show, imported, customers):
    frame = customers[["age", "income"]].fillna(0).assign(y=lambda frame: 3 * frame.income)
    view = show(
        TreesView, imported(frame, xgboost.XGBRegressor(booster="gblinear", n_estimators=60, n_jobs=1))
    )
    assert not view.canvas.isVisible()
    assert view.coefficients.table.texts("Term") == ["income", "age"]
    assert view.coefficients.table.texts("Coefficient at the cursor")[0] == "+3.00"
    assert view.follow.editor.prediction.text()


def test_with_many_classes_a_node_sets_its_trees_class_against_the_rest(show, settle, imported, customers):
    frame = customers[["income", "age"]].assign(band=customers.index % 10)
    view = show(TreesView, imported(frame))
    view.show_tree(3)
    legend = settle(view).node.details.findChild(Legend)
    assert [text for _, text in legend.entries] == ["10.0% · 3", "90.0% · other classes"]
