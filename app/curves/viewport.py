"""What all the charts on a page share: their options, their range, the crosshair and the cursor."""

from PySide6.QtCore import QObject, Signal

from .lines import Options

_NARROWEST = {"step": 2.0, "time": 1e-3}


class Viewport(QObject):
    changed = Signal()
    """The options or the range changed, so lines must be thinned again."""
    pointed = Signal()
    """The crosshair or the cursor moved, so a repaint is enough."""
    cursor_requested = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.options = Options()
        self.step_name = "step"
        self.whole = (0.0, 1.0)
        """The range of all the data."""
        self.zoom: tuple[float, float] | None = None
        self.crosshair: float | None = None
        self.cursor: int | None = None
        """The step that the run's cursor is pinned to."""

    @property
    def range(self) -> tuple[float, float]:
        return self.zoom or self.whole

    def set_options(self, options: Options) -> None:
        if options.axis != self.options.axis:
            self.zoom = None
        self.options = options
        self.changed.emit()

    def set_whole(self, start: float, end: float) -> None:
        width = max(end - start, _NARROWEST[self.options.axis])
        self.whole = (start - width * 0.01, start + width * 1.02)

    def zoom_to(self, start: float, end: float) -> None:
        """Show a range, moved if need be to lie within the data. All of it or more is no zoom at all."""
        first, last = self.whole
        width = max(end - start, _NARROWEST[self.options.axis])
        start = max(first, min(start, last - width))
        self.zoom = None if width >= last - first else (start, start + width)
        self.changed.emit()

    def zoom_by(self, factor: float, around: float | None = None) -> None:
        start, end = self.range
        around = (start + end) / 2 if around is None else around
        self.zoom_to(around + (start - around) / factor, around + (end - around) / factor)

    def pan(self, distance: float) -> None:
        if self.zoom:
            self.zoom_to(self.zoom[0] + distance, self.zoom[1] + distance)

    def reset_zoom(self) -> None:
        self.zoom = None
        self.changed.emit()

    def set_crosshair(self, x: float | None) -> None:
        self.crosshair = x
        self.pointed.emit()

    def set_cursor(self, step: int | None) -> None:
        if step != self.cursor:
            self.cursor = step
            self.pointed.emit()
