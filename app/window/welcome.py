"""What an empty workspace shows: a place to drop a file, and the examples."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QPushButton, QWidget

from ...experiments.examples import Example, examples
from ...experiments.kinds import KINDS
from .. import theme
from ..widgets.controls import STRETCH, button, card, column, row, scrolled
from ..widgets.labels import ElidedLabel, Label, restyle

_ACROSS = 3


class Welcome(QWidget):
    example_chosen = Signal(str)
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
        self.examples: dict[str, QPushButton] = {}
        grid = QGridLayout()
        grid.setSpacing(theme.SPACING)
        for place, example in enumerate(
            sorted(examples().values(), key=lambda each: list(KINDS).index(each.kind))
        ):
            self.examples[example.name] = self._example_button(example)
            grid.addWidget(self.examples[example.name], *divmod(place, _ACROSS))
            grid.setColumnStretch(place % _ACROSS, 1)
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
                column(Label("Or start an example. None needs a download.", tone="muted"), grid),
                spacing=18,
            )
        )
        centred = row(STRETCH, middle, STRETCH, spacing=0)
        centred.setStretch(1, 100)
        self.setLayout(column(scrolled(column(STRETCH, centred, STRETCH, margin=24, spacing=0))))

    def show_dropping(self, dropping: bool) -> None:
        restyle(self.target, "dropping", dropping)

    def _example_button(self, example: Example) -> QPushButton:
        made = button("", lambda: self.example_chosen.emit(example.name))
        made.setObjectName("example")
        made.setAccessibleName(f"Start the example {example.name}")
        made.setCursor(Qt.CursorShape.PointingHandCursor)
        description = Label(example.description, tone="muted", scale="small", wrap=True)
        description.setAlignment(Qt.AlignmentFlag.AlignTop)
        top = row(
            ElidedLabel(example.name, scale="heading"),
            STRETCH,
            Label(KINDS[example.kind].title, tone="good", scale="small"),
        )
        made.setLayout(column(top, description, STRETCH, margin=10, spacing=2))
        return made
