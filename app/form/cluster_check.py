"""The connection check under the `cluster` setting."""

from PySide6.QtWidgets import QLineEdit

from ..tasks import Background, Task
from ..widgets.controls import STRETCH, button, row
from .field import Field


def add_cluster_check(field: Field) -> None:
    editor = field.editor
    assert isinstance(editor, QLineEdit)
    background = Background(field)

    def check() -> None:
        address = editor.text().strip()

        def describe(task: Task) -> str:
            from ...experiments.cluster.connection import describe_cluster

            return describe_cluster(address)

        field.show_note("Connecting…", "muted")
        background.start(describe, lambda text: field.show_note(text, "good"))

    def on_edited(text: str) -> None:
        background.cancel()
        asking.setVisible(bool(text.strip()))

    asking = button("Check connection", check)
    field.box.insertLayout(1, row(STRETCH, asking))
    background.failed.connect(field.show_note)
    editor.textChanged.connect(on_edited)
    on_edited(editor.text())
