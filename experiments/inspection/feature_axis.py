"""A line along which a feature's values are plotted, with places for categories and for missing values."""

import numpy as np

from ...engines.schema import Feature
from ...engines.trees.dependence import value_grid
from .wording import value_text

MOST_CATEGORIES = 12


class FeatureAxis:
    def __init__(self, feature: Feature, values: np.ndarray) -> None:
        self.feature = feature
        self.is_category = feature.categories is not None
        self.grid = (
            value_grid(feature, values, MOST_CATEGORIES) if self.is_category else value_grid(feature, values)
        )
        """The values at which to work out partial dependence. It ends with NaN if any are missing."""
        self.named: list[tuple[float, str]] = []
        """Places that have a name."""
        if self.is_category:
            names = [value_text(feature, code) for code in self.grid]
            names += ["others"] * bool((~np.isin(values, self.grid) & ~np.isnan(values)).any())
            self.named = list(enumerate(names))
            self.low, self.high, self.step = 0.0, len(names) - 1.0, 1.0
            self._missing = self.high + 1
        else:
            known = values[np.isfinite(values)]
            self.low, self.high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
            self.step = (self.high - self.low) / 14 or 1.0
            """The room that a named place takes."""
            self._missing = self.low - 1.5 * self.step
        if np.isnan(values).any():
            self.named.append((self._missing, "missing"))
            self.grid = np.append(self.grid, np.nan)

    @property
    def ends(self) -> list[float]:
        """All that a plot must show."""
        return [
            self.low,
            self.high,
            *(place + side * self.step / 2 for place, _ in self.named for side in (-1, 1)),
        ]

    def places(self, values: np.ndarray, *, scattered: bool = False) -> np.ndarray:
        """`scattered` spreads the rows at each named place, so that they do not hide each other."""
        missing = np.isnan(values)
        if self.is_category:
            matches = values[:, None] == self.grid
            values = np.where(matches.any(axis=1), matches @ np.arange(len(self.grid)), self.high)
        places = np.where(missing, self._missing, values)
        if scattered:
            # A generated table may have drawn a column from a common seed.
            scatter = np.random.default_rng(48271).uniform(-0.3, 0.3, len(values))
            places += self.step * scatter * (missing | self.is_category)
        return places
