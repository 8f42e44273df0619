"""Colours and short texts that mean the same in all three tabs."""

import math

from PySide6.QtGui import QColor

from .. import theme
from ..widgets.numbers import counted, number_text

OTHER_CLASSES = -1
"""As a class's index, all those that have no colour of their own."""
_GOLDEN_TURN = 0.381966


def sign_colour(value: float, alpha: float = 1.0) -> QColor:
    """Orange raises a score and blue lowers it. They are also the second and the first class's colours."""
    return theme.series_colour(int(value > 0), alpha)


def class_colour(index: int, alpha: float = 1.0) -> QColor:
    if index == OTHER_CLASSES:
        return theme.colour("faint", 0.55 * alpha)
    if index < len(theme.colours().series):
        return theme.series_colour(index, alpha)
    lightness = (0.42, 0.58)[index % 2] + 0.1 * theme.colours().dark
    return QColor.fromHslF(index * _GOLDEN_TURN % 1, 0.5, lightness, alpha)


def level_colour(level: float, alpha: float = 1.0) -> QColor:
    """From blue at 0, through purple, to orange at 1."""
    middle = theme.series_colour(3)
    made = theme.blend(middle, sign_colour(level - 0.5), abs(2 * level - 1))
    made.setAlphaF(alpha)
    return made


def signed_text(value: float, digits: int = 3) -> str:
    return ("+" if value > 0 else "−" if value < 0 else "") + number_text(abs(float(value)), digits)


def percent_text(share: float) -> str:
    """Never 0% or 100% unless it is exactly that."""
    if math.isnan(share):
        return "–"
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.0%}" if share in (0, 1) else f"{share:.1%}"


def count_text(count: float) -> str:
    """A count in at most five characters."""
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if count >= max(unit, 1e4):
            return f"{count / unit:.{int(count < 100 * unit)}f}{suffix}"
    return f"{count:,.0f}" if count >= 100 else f"{count:.3g}"


def rows_text(count: int) -> str:
    return counted(count, "row")
