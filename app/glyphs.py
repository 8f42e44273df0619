"""Icons drawn from the Material Design font that qtawesome ships.

qtawesome itself is not imported: with its twelve fonts and qtpy, that takes a third of the window's start-up.
"""

import functools
import importlib.util
import json
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QIconEngine, QPainter, QPixmap


@functools.cache
def _icon_font() -> tuple[str, dict[str, str]]:
    """The font's family, and each icon's code point in hexadecimal."""
    package = importlib.util.find_spec("qtawesome")
    assert package and package.origin
    folder = Path(package.origin).with_name("fonts")
    number = QFontDatabase.addApplicationFont(str(next(folder.glob("materialdesignicons6-*.ttf"))))
    codes = json.loads(next(folder.glob("materialdesignicons6-*.json")).read_bytes())
    return QFontDatabase.applicationFontFamilies(number)[0], codes


class GlyphEngine(QIconEngine):
    """Asks for its colour each time it paints. `ink` is told whether the icon is enabled."""

    def __init__(self, name: str, ink: Callable[[bool], QColor]) -> None:
        super().__init__()
        self._name, self._ink = name, ink
        self._family, codes = _icon_font()
        self._glyph = chr(int(codes[name], 16))

    def clone(self) -> QIconEngine:
        return GlyphEngine(self._name, self._ink)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        font = QFont(self._family)
        font.setPixelSize(max(1, round(0.94 * rect.height())))
        font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
        font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
        painter.save()
        painter.setFont(font)
        painter.setPen(self._ink(mode != QIcon.Mode.Disabled))
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, self._glyph)
        painter.restore()

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        made = QPixmap(size)
        made.fill(Qt.GlobalColor.transparent)
        with QPainter(made) as painter:
            self.paint(painter, QRect(QPoint(), size), mode, state)
        return made
