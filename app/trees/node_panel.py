"""A node's rule in words, its figures, its feature's histogram and the rows that reach it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QGridLayout, QPlainTextEdit, QSizePolicy, QWidget

from ...experiments.inspection.node_rows import Histogram, histogram, reached_leaves
from ...experiments.inspection.outline import TreeOutline
from ...experiments.inspection.wording import Split, margin_name, rule, value_text
from ...experiments.tables.run_files import DataChangedError
from ..inspection.inks import OTHER_CLASSES, percent_text, rows_text
from ..inspection.legend import Legend
from ..inspection.rows import split_titles, table_columns
from ..inspection.view import InspectionView
from ..tasks import Task, error_text
from ..widgets.chooser import Chooser
from ..widgets.controls import STRETCH, button, column, row, scrolled
from ..widgets.labels import ElidedLabel, Label
from ..widgets.numbers import number_text
from ..widgets.table import Column, Table
from .cards import Cards
from .histogram import HistogramChart

if TYPE_CHECKING:
    from ...experiments.tables.task import Rows

_MOST_LISTED, _MOST_COLOURS = 5000, 8


class _Reaching(NamedTuple):
    titles: dict[str, str]
    split: str
    table: "Rows"
    rows: np.ndarray
    histogram: Histogram | None


class _Prose(Label):
    """Wraps, and never widens its panel for one long word."""

    def __init__(self, *, tone: str = "", scale: str = "") -> None:
        super().__init__(tone=tone, scale=scale, wrap=True, selectable=True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)


class NodePanel(QObject):
    """Fills two pages of the side panel: `details` and `rows_page`."""

    row_picked = Signal(str, int)

    def __init__(self, view: InspectionView) -> None:
        super().__init__(view)
        self._view, self._job = view, view.side_job()
        self._shown: tuple[Cards, int] | None = None
        self._leaves: tuple[TreeOutline, Rows, np.ndarray] | None = None

        self.title, self.missing = _Prose(scale="heading"), _Prose(tone="muted", scale="small")
        self.figures = {name: ElidedLabel() for name in ("Rows", "Value", "Gain", "Cover")}
        grid = QGridLayout()
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(1, 1)
        for line, (name, label) in enumerate(self.figures.items()):
            grid.addWidget(Label(name, tone="muted"), line, 0)
            grid.addWidget(label, line, 1)
        self.caption = _Prose(tone="muted", scale="small")
        self.histogram, self._legend = HistogramChart(), Legend()
        self._attach = button("Choose the table…", view.ask_for_table)
        self._attach.hide()
        self.rule = _Prose()
        self.categories = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.categories.setAccessibleName("All the categories on each side")
        self.categories.setFixedHeight(130)
        layout = column(
            column(self.title, self.missing, spacing=0),
            grid,
            column(self.caption, self.histogram, self._legend, self._attach, spacing=3),
            column(Label("Rule", scale="heading"), self.rule, spacing=2),
            self.categories,
            STRETCH,
            spacing=10,
        )
        layout.setContentsMargins(0, 0, 4, 0)
        self.details = scrolled(layout)
        self.details.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

        self.split, self.count = Chooser("Which rows", 7), ElidedLabel(tone="muted")
        self.split.activated.connect(self.find_rows)
        self.table = Table("Rows that reach the node")
        self.rows_page = QWidget()
        self.rows_page.setLayout(column(row(self.split, self.count, STRETCH), self.table))
        view.state.table_linked.connect(self.find_rows)
        view.progress.resumed.connect(self.find_rows)

    def show_node(self, cards: Cards, node: int) -> None:
        if self._shown == (cards, node):
            return
        self._shown, outline = (cards, node), cards.outline
        tree, split = outline.tree, Split(outline, node) if outline.is_split[node] else None
        self.title.setText(f"{split.feature.name} {split.question(7)}" if split else "Leaf")
        self.missing.setText(_where_it_is(outline, node, split))
        carried = f"{tree.rows[node]:,}, " if outline.counts_rows else ""
        unit = "" if tree.value.shape[1] > 1 else f" {margin_name(outline.model, tree.output[0])}"
        texts = {
            "Rows": f"{carried}{percent_text(outline.share(node))} of the tree's",
            "Value": cards.value_text(node) + unit,
            "Gain": number_text(float(tree.gain[node])) if split else "–",
            "Cover": number_text(float(tree.cover[node])),
        }
        for name, text in texts.items():
            self.figures[name].setText(text)
        self.rule.setText("\nand ".join(rule(outline, node).values()) or "Every row starts here.")
        self.categories.setVisible(split is not None and len(split.feature.categories or ()) > 3)
        self.categories.setPlainText(_sides(split) if split else "")
        self.find_rows()

    def find_rows(self) -> None:
        if self._shown is None:
            return
        (cards, node), subject, chosen = self._shown, self._view.subject, self.split.chosen
        outline, record = cards.outline, self._view.state.record

        def find(task: Task) -> _Reaching:
            task.progress(None, "Routing the rows")
            splits = subject.splits()
            split = chosen or ("train" if "train" in splits else splits[0])
            table = subject.rows(split, outline.model.schema)
            task.check()
            if self._leaves is None or self._leaves[0] is not outline or self._leaves[1] is not table:
                self._leaves = outline, table, reached_leaves(outline, table.dataset)
            rows = np.flatnonzero(outline.subtree(node)[self._leaves[2]])
            # A leaf has no split of its own, so it shows the one that made it.
            asking = node if outline.is_split[node] else int(outline.parent[node])
            bars = histogram(outline, asking, table.dataset, rows) if asking >= 0 and len(rows) else None
            return _Reaching(split_titles(splits, record), split, table, rows, bars)

        self._job.start(find, lambda found: self._show_rows(outline, node, found), self._show_problem)

    def _show_rows(self, outline: TreeOutline, node: int, found: _Reaching) -> None:
        schema, rows = outline.model.schema, found.rows
        self._attach.hide()
        self.split.offer(found.titles, found.split)
        self.count.setText(f"{rows_text(len(rows))}, {percent_text(len(rows) / len(found.table.lines))}")
        caption = f"{found.titles[found.split]} rows that reach it: {len(rows):,}"
        if found.histogram is None:
            self.histogram.show_histogram(None)
            self._legend.show_entries([])
        else:
            split = Split(outline, node if outline.is_split[node] else int(outline.parent[node]))
            caption += f", by {split.feature.name}"
            coloured = _coloured_classes(outline, found.histogram)
            self.histogram.show_histogram(found.histogram, split.question(), sorted(coloured))
            self._legend.show_entries(_legend(outline, found.histogram, coloured))
        self.caption.setText(caption)

        features = [*rule(outline, node), *outline.tree.feature[[node]][outline.is_split[[node]]]]
        line = Column(
            "Line",
            lambda at: str(found.table.lines[rows[at]]),
            tip="Click to follow the row",
            link=lambda at: self.row_picked.emit(found.split, int(rows[at])),
        )
        self.table.show_rows([line, *table_columns(schema, found.table, rows, features)], len(rows))

    def _show_problem(self, error: Exception) -> None:
        self.histogram.show_histogram(None)
        self._legend.show_entries([])
        self.table.show_rows([], 0)
        self.caption.setText(error_text(error))
        self.count.setText(error_text(error))
        self._attach.setVisible(isinstance(error, DataChangedError))


def _where_it_is(outline: TreeOutline, node: int, split: Split | None) -> str:
    text = f"Node {node:,} at depth {outline.depth[node]}."
    if split is None:
        return text
    side = {True: "yes", False: "no"}
    text += f" Missing values{' and zeros' * split.zero_is_missing} go to {side[split.missing_is_yes]}"
    return text + ("." if split.is_yes is None else f", unseen categories to {side[split.unseen_is_yes]}.")


def _sides(split: Split) -> str:
    if split.is_yes is None:
        return ""
    parts = []
    for title, codes in (("Yes", np.flatnonzero(split.is_yes)), ("No", np.flatnonzero(~split.is_yes))):
        names = [value_text(split.feature, code) for code in codes[:_MOST_LISTED]]
        more = f" and {len(codes) - len(names):,} more" if len(codes) > len(names) else ""
        parts.append(f"{title} ({len(codes):,}): {', '.join(names)}{more}")
    return "\n\n".join(parts)


def _coloured_classes(outline: TreeOutline, bars: Histogram) -> list[int]:
    """The commonest first. Too many to tell apart leave the tree's own class, or if it has none the commonest."""
    totals = bars.counts.sum(axis=0)
    if len(totals) == 1:
        return []
    present = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)].tolist()
    if len(present) > _MOST_COLOURS and outline.tree.value.shape[1] == 1:
        return [int(outline.tree.output[0])]
    return present[:_MOST_COLOURS]


def _legend(outline: TreeOutline, bars: Histogram, coloured: list[int]) -> list[tuple[int, str]]:
    schema, totals, means = outline.model.schema, bars.counts.sum(axis=0), bars.mean_target
    if coloured:
        entries = [(kind, totals[kind], schema.classes[kind]) for kind in coloured]
        if rest := totals.sum() - totals[coloured].sum():
            entries.append((OTHER_CLASSES, rest, "other classes"))
        return [(kind, f"{percent_text(rows / totals.sum())} · {name}") for kind, rows, name in entries]
    if np.isnan(means).all():
        return []
    low, high = (number_text(float(extreme(means)), 3) for extreme in (np.nanmin, np.nanmax))
    return [(1, f"Mean {schema.target}, from {low} to {high}")]
