"""Colours for rows by one feature's value."""

import numpy as np
from PySide6.QtGui import QColor

from ...engines.schema import Feature
from ...engines.trees.dependence import value_grid
from ...experiments.inspection.attribution import value_levels
from ...experiments.inspection.wording import value_text
from .. import theme
from ..inspection.inks import class_colour, level_colour

_LEVELS, _CATEGORIES, _ALPHA = 9, 7, 0.8


def dot_colours(
    feature: Feature, values: np.ndarray
) -> tuple[list[QColor], np.ndarray, list[tuple[int, str]]]:
    """The inks, each row's ink, and a legend. Missing values and rare categories are grey."""
    grey = theme.colour("faint", _ALPHA)
    if feature.categories is None:
        levels = np.round(value_levels(values) * (_LEVELS - 1))
        inks = [level_colour(level, _ALPHA) for level in np.linspace(0, 1, _LEVELS)]
        legend = [(0, f"Low {feature.name}"), (1, f"High {feature.name}")]
        return [*inks, grey], np.nan_to_num(levels, nan=_LEVELS).astype(np.intp), legend
    codes = value_grid(feature, values, _CATEGORIES)
    ink_of = np.column_stack([values[:, None] == codes, np.ones(len(values), bool)]).argmax(axis=1)
    legend = [(at, value_text(feature, code)) for at, code in enumerate(codes)]
    return [*(class_colour(at, _ALPHA) for at in range(len(codes))), grey], ink_of, legend
