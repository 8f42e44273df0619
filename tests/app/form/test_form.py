import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QPushButton

from sapwood.app.form.settings_form import SettingsForm
from sapwood.experiments.config import read_config
from sapwood.experiments.kinds import KINDS, TRAINABLE


@pytest.fixture
def page(open_window):
    window = open_window()
    window.acts["new"].trigger()
    return window.form


@pytest.mark.parametrize("kind", TRAINABLE)
def test_every_setting_has_a_named_field_whose_text_reads_back_as_its_default(qtbot, kind):
    form = SettingsForm(KINDS[kind].definitions)
    qtbot.addWidget(form)
    for key, setting in form.definitions.items():
        field = form.field(key)
        editor = field.editor
        assert editor.accessibleName() == setting.about.label
        assert key in editor.toolTip()
        if isinstance(editor, QCheckBox):
            text = str(editor.isChecked())
        elif isinstance(editor, QComboBox):
            text = editor.currentText() if editor.isEditable() else editor.currentData()
        else:
            text = editor.text()
        field.edited.emit(key, text)
    assert form.values() == {}


def test_bad_settings_are_explained_beside_their_fields_and_nothing_starts(page, workspace):
    page.form.set_values({"subsample": "7"})
    page.form.field("n_estimators").editor.setText("many")
    page.start_button.click()
    assert page.form.field("n_estimators").note.text() == "Must be a whole number, not 'many'."
    assert page.form.field("subsample").note.isVisible()
    assert page.message.text() == "2 settings need a change."
    assert not workspace.runs()


def test_an_unreadable_file_gets_one_message_before_anything_starts(page, workspace, until, tmp_path):
    page.form.set_values({"data": str(tmp_path / "absent.csv"), "target": "y"})
    page.start_button.click()
    until(page.start_button.isEnabled)
    assert "absent.csv" in page.message.text() + page.form.field("data").note.text()
    assert not workspace.runs()


def test_settings_save_as_toml_and_open_again(page, tmp_path):
    page.kinds.set_index(1)
    values = {"data": "example:iris", "ignore": ("a, b", "c"), "max_features": 0.5, "bootstrap": False}
    page.form.set_values(values)
    page.save(tmp_path / "mine.toml")
    assert read_config(tmp_path / "mine.toml").given == values

    page.form.set_values({}, only=True)
    page.kinds.set_index(0)
    page.load(tmp_path / "mine.toml")
    assert (page.kind, page.form.values()) == ("forest", values)
    assert not page.form.field("bootstrap").editor.isChecked()


def test_searching_finds_a_folded_setting_by_another_tools_spelling(page):
    page.search.setText("nfold")
    assert page.form.field("folds").isVisible()
    assert not page.form.field("data").isVisible()


def test_a_dropped_table_offers_its_columns_and_follows_a_change_of_kind(open_window, until, tmp_path):
    table = tmp_path / "größe 1.csv"
    table.write_text(
        "größe,<b>label\n" + "".join(f"{n % 17}.5,{n % 2}\n" for n in range(50)), encoding="utf-8"
    )
    window, dragged = open_window(), QMimeData()
    dragged.setUrls([QUrl.fromLocalFile(table)])
    window.dropEvent(QDropEvent(QPointF(), Qt.CopyAction, dragged, Qt.LeftButton, Qt.NoModifier))
    target = window.form.form.field("target").editor
    until(target.count)
    assert [target.itemText(place) for place in range(target.count())] == ["größe", "<b>label"]
    target.setCurrentIndex(1)
    window.form.kinds.set_index(1)
    assert window.form.form.values() == {"data": str(table), "target": "<b>label"}


@pytest.mark.parametrize(
    ("address", "tone", "words"), [("local", "good", "worker"), ("nowhere", "bad", "nowhere")]
)
def test_the_cluster_check_answers_beside_the_field(page, until, address, tone, words):
    field = page.form.field("cluster")
    field.editor.setText(address)
    field.findChild(QPushButton).click()
    until(lambda: field.note.property("tone") == tone)
    assert words in field.note.text()
