"""The window's look: light and dark colours, the palette for series, fonts and icons.

Widgets that paint themselves read `colours()` as they paint, and repaint on `events.changed`.
The style sheet knows these dynamic properties:

    QLabel       tone = muted | good | warning | bad;  scale = title | heading | small
    QPushButton  primary = true
    QFrame       card = true
"""

import dataclasses
import functools
import string
from importlib import resources
from typing import TYPE_CHECKING, Literal

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from .glyphs import GlyphEngine

if TYPE_CHECKING:
    from ..experiments.record import RunRecord

Mode = Literal["system", "light", "dark"]

MARGIN = 12
"""Pixels between a view's edge and its content."""
SPACING = 8
"""Pixels between neighbouring controls."""


@dataclasses.dataclass(frozen=True)
class Colours:
    """Colours by their job, as `#rrggbb`."""

    dark: bool
    window: str
    """Behind the toolbar, the run list and the status bar."""
    surface: str
    """Behind views, charts and fields."""
    raised: str
    """Hovered rows, table headers, tracks of bars."""
    border: str
    grid: str
    text: str
    muted: str
    faint: str
    accent: str
    on_accent: str
    selection: str
    good: str
    warning: str
    bad: str
    series: tuple[str, ...]
    """Okabe and Ito's hues, which colour-blind people can tell apart, adjusted to stand out on `surface`."""


LIGHT = Colours(
    dark=False,
    window="#f5f6f4",
    surface="#ffffff",
    raised="#eceeea",
    border="#d9ddd7",
    grid="#eceeea",
    text="#1d2320",
    muted="#5f6a64",
    faint="#9aa39d",
    accent="#1f7a5a",
    on_accent="#ffffff",
    selection="#dcece4",
    good="#1f7a5a",
    warning="#9a6200",
    bad="#c03a2b",
    series=("#0072b2", "#d55e00", "#009e73", "#c2609a", "#c98a00", "#3fa2dc", "#6b52b8", "#6e7a2e"),
)
DARK = Colours(
    dark=True,
    window="#161a19",
    surface="#1d2221",
    raised="#282f2d",
    border="#343c39",
    grid="#282f2d",
    text="#e3e8e5",
    muted="#9aa6a0",
    faint="#66716c",
    accent="#4cc39a",
    on_accent="#0d1f18",
    selection="#24403a",
    good="#4cc39a",
    warning="#e6b04a",
    bad="#f2806f",
    series=("#4d9fe0", "#f0853c", "#2fc49a", "#de8fbc", "#ecb731", "#8fd3f7", "#a48ff0", "#b3c261"),
)


class _Events(QObject):
    changed = Signal()


events = _Events()
_current = LIGHT


def colours() -> Colours:
    return _current


def colour(job: str, alpha: float = 1.0) -> QColor:
    """One of `Colours`' fields, by name."""
    made = QColor(getattr(_current, job))
    made.setAlphaF(alpha)
    return made


def series_colour(index: int, alpha: float = 1.0) -> QColor:
    made = QColor(_current.series[index % len(_current.series)])
    made.setAlphaF(alpha)
    return made


def run_colour(record: "RunRecord", alpha: float = 1.0) -> QColor:
    """The colour that a run has everywhere."""
    return series_colour(record.number, alpha)


def blend(start: QColor, end: QColor, share: float) -> QColor:
    """The colour `share` of the way from `start` to `end`."""
    return QColor.fromRgbF(
        start.redF() + (end.redF() - start.redF()) * share,
        start.greenF() + (end.greenF() - start.greenF()) * share,
        start.blueF() + (end.blueF() - start.blueF()) * share,
    )


@functools.cache
def icon(name: str, job: str = "muted") -> QIcon:
    """A Material Design icon, such as "pause", that follows the theme by itself."""
    return QIcon(GlyphEngine(name, lambda enabled: colour(job if enabled else "faint")))


def font(scale: float = 1.0, *, bold: bool = False, figures: bool = False) -> QFont:
    """With `figures`, digits have one width, so that columns line up and live numbers keep still."""
    made = QApplication.font()
    made.setPointSizeF(made.pointSizeF() * scale)
    if bold:
        made.setWeight(QFont.Weight.DemiBold)
    if figures:
        made.setFeature(QFont.Tag("tnum"), 1)
    return made


def mono_font() -> QFont:
    made = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    made.setPointSizeF(QApplication.font().pointSizeF() * 0.95)
    return made


def apply(mode: Mode = "system") -> None:
    """Dress the running application. Offscreen and under Xvfb, Qt's own colour schemes do nothing."""
    global _current
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    chosen = DARK if mode == "dark" or (mode == "system" and system_is_dark) else LIGHT
    if not application.styleSheet():
        application.setStyle("Fusion")
        application.setFont(_interface_font(application.font()))
    elif chosen is _current:
        return
    _current = chosen
    application.setPalette(_palette())
    application.setStyleSheet(_style_sheet(chosen))
    events.changed.emit()


def _interface_font(system: QFont) -> QFont:
    # A bare X server names no font, and its fallback is too wide for a dense window.
    if system.family() == "Sans Serif":
        system.setFamilies(["Inter", "Noto Sans", "Liberation Sans", "Sans Serif"])
        system.setPointSizeF(9.5)
    return system


def _palette() -> QPalette:
    role = QPalette.ColorRole
    jobs = {
        "window": [role.Window],
        "surface": [role.Base, role.Button, role.ToolTipBase, role.Light],
        "raised": [role.AlternateBase, role.Midlight],
        "border": [role.Mid, role.Dark, role.Shadow],
        "text": [role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText],
        "faint": [role.PlaceholderText],
        "selection": [role.Highlight],
        "accent": [role.Accent, role.Link, role.LinkVisited],
    }
    palette = QPalette()
    for job, roles in jobs.items():
        for each in roles:
            palette.setColor(each, colour(job))
    for each in jobs["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, each, colour("faint"))
    return palette


@functools.cache
def _style_sheet(chosen: Colours) -> str:
    folder = resources.files("sapwood.assets") / "theme"
    points = QApplication.font().pointSizeF()
    return string.Template((folder / "window.qss").read_text()).substitute(
        dataclasses.asdict(chosen),
        images=str(folder).replace("\\", "/"),
        shade="dark" if chosen.dark else "light",
        accent_hover=blend(QColor(chosen.accent), QColor(chosen.text), 0.18).name(),
        title=f"{points * 1.4:.1f}pt",
        small=f"{points * 0.9:.1f}pt",
    )
