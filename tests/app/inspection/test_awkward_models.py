"""Every page of every tab, on models and names that break viewers."""

from xml.etree import ElementTree

import lightgbm
import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QLabel
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from sapwood.app import theme
from sapwood.app.evaluate.view import EvaluateView
from sapwood.app.explain.view import ExplainView
from sapwood.app.trees.view import TreesView
from sapwood.app.widgets.figure import PaintedFigure
from sapwood.app.widgets.pictures import save_picture


@pytest.fixture
def tour(show, settle):
    """Paint each page and ask for its tooltips. None may fail, outgrow the window or read text as markup."""

    def visit(run):
        views = [show(view_class, run) for view_class in (TreesView, EvaluateView, ExplainView)]
        for view, pages in zip(views, (3, 1, 4), strict=True):
            for page in range(pages):
                if page:
                    view.pages.set_index(page)
                assert settle(view).showing_content, view.placeholder.detail.text()
                assert view.size().toTuple() == (990, 495)
                for figure in view.findChildren(PaintedFigure):
                    figure.tip_at(QPointF(figure.rect().center()))
            assert all(
                label.textFormat() == Qt.TextFormat.PlainText
                for label in view.findChildren(QLabel)
                if label.text()
            )
        return views

    return visit


def test_a_tree_of_one_leaf(tour, imported, customers):
    frame = customers[["age", "left"]].assign(left=7.5)
    trees, evaluate, explain = tour(imported(frame, RandomForestRegressor(2)))
    assert trees.canvas.drawing.cards.texts(0)[0] == "7.500"
    assert trees.canvas.marks.path == [0]
    assert evaluate.page.tiles.figures["RMSE"].value == 0
    assert (explain.waterfall.steps, explain.waterfall.waterfall.margins.tolist()) == ([], [7.5])


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(3, random_state=0),
        lightgbm.LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=1),
    ],
    ids=["forest", "boosting"],
)
def test_thirty_classes(tour, imported, estimator):
    frame = pd.DataFrame(np.random.default_rng(0).random((900, 2)).round(3), columns=["x", "y"])
    frame["kind"] = (frame.x * 29.99).astype(int)
    run = imported(frame, estimator)
    trees, evaluate, explain = tour(run)
    assert evaluate.page.matrix.confusion.cells.sum(axis=1).tolist() == np.bincount(frame.kind).tolist()
    assert len(evaluate.page.per_class.texts("Class")) == explain.output.count() == 30
    assert explain.waterfall.output == run.model_at().predict(frame[:1])[0]
    assert trees.toolbar.member.count() == (1 if run.model_at().average else 30)
    trees.show_tree(len(trees.ensemble) - 2)
    assert trees.outline.index == len(trees.ensemble) - 2


def test_long_cjk_and_markup_like_names_are_shown_as_typed(tour, settle, imported, tmp_path):
    names = ["<b>a&b</b>", "年齢, [歳]", "very_long_" * 40]
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)).round(2), columns=names)
    frame["<i>結果</i>"] = np.where(frame.sum(axis=1) > 0, "<img src=x>", "否" * 200)
    trees, evaluate, explain = tour(imported(frame, RandomForestClassifier(2, random_state=0)))
    assert evaluate.page.per_class.texts("Class") == ["<img src=x>", "否" * 200]
    assert explain.editor.values.texts("Column") == names
    assert sorted(explain.importance.texts("Feature")) == sorted(names)

    theme.apply("dark")
    save_picture(explain.waterfall, tmp_path / "row.svg")
    written = "".join(text.text for text in ElementTree.parse(tmp_path / "row.svg").findall(".//{*}text"))
    assert all(name in written for name in names[:2])
    trees.pages.set_index(0)
    for feature, name in enumerate(names):
        trees.canvas.select(int(trees.outline.splits_on(feature)[0]))
        assert settle(trees).node.title.text().startswith(f"{name} ")
        assert trees.size().toTuple() == (990, 495)
