import threading
from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from sapwood.app.explain.view import DEPENDENCE, ONE_ROW, SUMMARY, ExplainView
from sapwood.app.widgets.pictures import save_picture
from sapwood.engines.trees.shap import TreeExplainer

LEFT = Qt.MouseButton.LeftButton


def test_importances_sort_by_any_measure_and_open_a_features_dependence(
    show, settle, imported, customers, click_cell
):
    run = imported(customers)
    view = show(ExplainView, run)
    table, sizes = view.importance, np.abs(run.model_at().contributions(customers)[:, 0, :-1]).mean(axis=0)
    assert table.texts("Feature") == [customers.columns[at] for at in np.argsort(-sizes)]
    assert [float(text) for text in table.texts("Contribution")] == pytest.approx(
        sorted(sizes)[::-1], rel=0.01
    )
    assert float(table.texts("Permutation")[0]) > float(table.texts("Permutation")[2])
    table.horizontalHeader().sectionClicked.emit(5)
    assert table.texts("Splits") == sorted(table.texts("Splits"), key=int, reverse=True)

    click_cell(table, table.texts("Feature").index("age"), 0)
    dependence = settle(view).findings.explanation.dependence
    assert (view.pages.index, dependence.feature) == (DEPENDENCE, 0)
    assert dependence.curves[-1].mean() > dependence.curves[0].mean() + 0.3


def test_a_dot_of_the_summary_opens_its_rows_waterfall(qtbot, show, settle, imported, customers, tmp_path):
    run = imported(customers)
    view = show(ExplainView, run)
    view.state.move_cursor(5)
    view.pages.set_index(SUMMARY)
    swarm, model = settle(view).swarm, run.model_at(5)
    save_picture(swarm, tmp_path / "summary.svg")
    assert len(ElementTree.parse(tmp_path / "summary.svg").findall(".//{*}circle")) == 3 * len(customers)

    shares = model.contributions(customers)[:, 0, swarm.features[0]]
    dot = QPointF(swarm.x_of(shares.max()), swarm.line_box(0).center().y())
    qtbot.mouseClick(swarm, LEFT, pos=dot.toPoint())
    chart = settle(view).waterfall
    index = chart.waterfall.row.index
    assert shares[index] == pytest.approx(shares.max(), rel=0.02)
    assert chart.steps[0].end == pytest.approx(model.margins(model.schema.encode(customers))[index, 0])


def test_a_model_without_a_table_has_importances_and_explains_a_typed_row(show, settle, imported, customers):
    run = imported(customers, attach=False)
    view = show(ExplainView, run)
    assert len(view.importance.texts("Gain")) == 3
    view.pages.set_index(SUMMARY)
    assert settle(view).no_rows.isVisible()
    view.pages.set_index(ONE_ROW)
    settle(view).editor.edit(2, "Dale")
    expected = run.model_at().contributions({"age": None, "income": None, "town": "Dale"})
    np.testing.assert_allclose(settle(view).waterfall.waterfall.shares, expected[0, :, :-1])


def test_a_slow_explanation_leaves_the_window_free_and_can_be_cancelled(
    show, settle, until, imported, customers, monkeypatch
):
    view, gate, batches = show(ExplainView, imported(customers)), threading.Event(), []
    explain = TreeExplainer.used_contributions

    def held(explainer, matrix):
        batches.append(len(matrix))
        gate.wait()
        return explain(explainer, matrix)

    monkeypatch.setattr(TreeExplainer, "used_contributions", held)
    view.state.move_cursor(3)
    until(lambda: batches and view.progress.cancel_button.isVisible())
    view.progress.cancel_button.click()
    gate.set()
    until(lambda: not any(thread.name == "sapwood-task" for thread in threading.enumerate()))
    assert sum(batches) < len(customers)
    view.progress.resume_button.click()
    assert settle(view).summary.text() == "500 rows at round 3"
