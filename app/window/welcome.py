"""What an empty workspace shows: a place to drop a file, and the examples."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ...experiments.examples import examples
from ..form.example_cards import ExampleCards
from ..widgets.controls import STRETCH, button, card, column, row, scrolled
from ..widgets.labels import Label, restyle


class Welcome(QWidget):
    file_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        hint = Label(
            "CSV, Parquet, Excel, ARFF or libsvm to train on; an XGBoost or LightGBM model to look inside.",
            tone="muted",
            wrap=True,
        )
        words = column(Label("Drop a file here", scale="heading"), hint, spacing=2)
        inside = row(
            words, button("Choose a file…", self.file_wanted.emit, primary=True), margin=20, spacing=16
        )
        inside.setStretch(0, 1)
        self.target = card(inside)
        self.target.setObjectName("drop")
        self.examples = ExampleCards(examples().values(), across=3)
        intro = Label(
            "Train boosted trees, forests and game players, and look inside them while they learn.",
            tone="muted",
            wrap=True,
        )
        middle = QWidget()
        middle.setMaximumWidth(900)
        middle.setLayout(
            column(
                column(Label("Welcome to Sapwood", scale="title"), intro, spacing=2),
                self.target,
                column(Label("Or start an example. None needs a download.", tone="muted"), self.examples),
                spacing=18,
            )
        )
        centred = row(STRETCH, middle, STRETCH, spacing=0)
        centred.setStretch(1, 100)
        self.setLayout(column(scrolled(column(STRETCH, centred, STRETCH, margin=24, spacing=0))))

    def show_dropping(self, dropping: bool) -> None:
        restyle(self.target, "dropping", dropping)
