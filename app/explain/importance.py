"""Every measure of importance, side by side. Clicking a heading sorts by it."""

import numpy as np
from PySide6.QtCore import Qt, Signal

from ...engines.trees.importances import permutation_metric
from ...experiments.inspection.explanation import Explanation
from ..inspection.inks import percent_text
from ..widgets.numbers import number_text
from ..widgets.table import Column, Table


class ImportanceTable(Table):
    feature_picked = Signal(int)

    def __init__(self) -> None:
        super().__init__("Importances")
        self._shown: tuple[Explanation, int] | None = None
        self._sorted_by = ""
        self._titles: list[str] = []
        self.verticalHeader().setDefaultSectionSize(26)
        self.horizontalHeader().setSortIndicatorShown(True)
        self.horizontalHeader().sectionClicked.connect(self._sort)

    def show_explanation(self, explanation: Explanation, output: int) -> None:
        self._shown = explanation, output
        names, measures = explanation.model.schema.names, _measures(explanation, output)
        self._titles = ["Feature", *measures]
        key = self._sorted_by if self._sorted_by in self._titles else self._titles[len(measures) > 0]
        order = np.argsort(names if key == "Feature" else -measures[key][0], kind="stable")

        def measure(title: str, values: np.ndarray, tip: str) -> Column:
            largest, total = values.max() or 1, values.sum() or 1

            def text(at: int) -> str:
                value = float(values[order[at]])
                return (
                    percent_text(value / total)
                    if title in ("Gain", "Cover")
                    else number_text(value, 3 if abs(value) > 0.01 else 2)
                )

            return Column(title, text, 0, tip=tip, bar=lambda at: float(values[order[at]] / abs(largest)))

        feature = Column(
            "Feature",
            lambda at: names[order[at]],
            190,
            tone=lambda _: "text",
            link=lambda at: self.feature_picked.emit(int(order[at])),
        )
        self.show_rows([feature, *(measure(title, *parts) for title, parts in measures.items())], len(order))
        direction = Qt.SortOrder.AscendingOrder if key == "Feature" else Qt.SortOrder.DescendingOrder
        self.horizontalHeader().setSortIndicator(self._titles.index(key), direction)

    def _sort(self, section: int) -> None:
        if self._shown:
            self._sorted_by = self._titles[section]
            self.show_explanation(*self._shown)


def _measures(explanation: Explanation, output: int) -> dict[str, tuple[np.ndarray, str]]:
    """Those that are ready: each one's title, values and meaning."""
    measures = {}
    if (attribution := explanation.attribution) is not None:
        magnitudes = np.zeros(len(explanation.model.schema.features))
        magnitudes[attribution.features] = attribution.magnitudes(output)
        measures["Contribution"] = magnitudes, "The mean absolute SHAP value"
    if explanation.permutation is not None:
        tip = f"How much worse {permutation_metric(explanation.model)} gets when the feature is shuffled"
        measures["Permutation"] = explanation.permutation.mean(axis=1), tip
    tips = {
        "gain": "Its splits' share of the fall in training loss",
        "cover": "Its splits' share of the weight that passed through all splits",
        "splits": "How many nodes split on it",
    }
    return measures | {kind.title(): (values, tips[kind]) for kind, values in explanation.by_splits.items()}
