import numpy as np
import polars as pl
import pytest
import xlsxwriter
from PySide6.QtCore import Qt

from sapwood.app.data.panel import DataPanel

MARKUP = "<b>size</b> & 大小"


@pytest.fixture
def table():
    rows = np.arange(60)
    return pl.DataFrame(
        {"id": rows, MARKUP: rows % 7 + 0.5, "zone": rows % 3, "y": np.where(rows % 2, "a", "b")}
    )


@pytest.fixture
def panel(qtbot):
    panel = DataPanel()
    qtbot.addWidget(panel)
    panel.resize(640, 500)
    panel.show()
    return panel


def roles(panel):
    return [column.role for column in panel.description.columns] if panel.description else []


def test_the_panel_shows_roles_rows_and_what_was_left_out_as_plain_text(panel, table, tmp_path, qtbot, until):
    table.write_csv(tmp_path / "t.csv")
    with qtbot.waitSignal(panel.columns_read, timeout=60_000) as read:
        panel.show_table(
            {"data": str(tmp_path / "t.csv"), "target": "y", "folds": "half-typed", "max_depth": 3}
        )
    assert read.args == [table.columns]
    assert roles(panel) == ["ignored", "number", "number", "target"]
    assert panel.summary.text() == "60 rows · 4 columns · comma-separated text · classification, 2 classes"
    assert [label.text() for label in panel.findings] == [
        "Columns left out because they look like ids: 'id'."
    ]
    name = panel.columns.model().index(1, 0)
    assert name.data() == MARKUP
    assert "&lt;b&gt;" in name.data(Qt.ItemDataRole.ToolTipRole)
    assert panel.rows.model().index(2, 1).data() == "2.5"
    assert not panel.grab().isNull()


def test_a_role_chosen_from_the_keyboard_reaches_the_form(panel, table, tmp_path, qtbot, until):
    table.write_csv(tmp_path / "t.csv")
    panel.show_table({"data": str(tmp_path / "t.csv"), "target": "y", "ignore": "zone"})
    until(lambda: panel.description)
    panel.columns.selectRow(2)
    qtbot.keyClick(panel.columns, Qt.Key.Key_Space)
    assert panel.columns.menu.isVisible()
    with qtbot.waitSignal(panel.values_changed) as changed:
        next(action for action in panel.columns.menu.actions() if action.text() == "Category").trigger()
    panel.columns.menu.close()
    assert changed.args == [{"ignore": (), "categories": ("zone",)}]
    until(lambda: roles(panel)[2] == "category")


def test_a_wrong_name_is_reported_without_hiding_the_table_and_a_bad_file_says_why(
    panel, table, tmp_path, until
):
    table.write_csv(tmp_path / "t.csv")
    panel.show_table({"data": str(tmp_path / "t.csv"), "target": "zones"})
    until(lambda: panel.description)
    assert "Did you mean 'zone'" in panel.findings[0].text()
    (tmp_path / "empty.csv").touch()
    panel.show_table({"data": str(tmp_path / "empty.csv")})
    until(lambda: panel.placeholder.detail.text() == "empty.csv is empty.")


def test_a_workbook_offers_its_sheets(panel, table, tmp_path, qtbot, until):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        table.write_excel(book, "All")
        table.head(12).write_excel(book, "Some")
    panel.show_table({"data": str(tmp_path / "t.xlsx")})
    until(lambda: panel.description)
    with qtbot.waitSignal(panel.values_changed) as changed:
        qtbot.keyClick(panel.sheets, Qt.Key.Key_Down)
    assert changed.args == [{"sheet": "Some"}]
    until(lambda: panel.description.rows == 12)
    assert panel.sheets.currentText() == "Some"
