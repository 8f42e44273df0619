"""Values, splits and rules in the user's own names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...engines.schema import Feature
from ...engines.trees.model import TableModel
from ...engines.trees.nodes import CATEGORICAL, MISSING_LEFT, UNSEEN_LEFT, ZERO_IS_MISSING, set_members
from .outline import TreeOutline

_ENDLESS = 3e38
"""A threshold beyond float32 only parts missing values from the rest."""
_MOST_DAYS = 2_000_000


def value_text(feature: Feature, value: float, digits: int = 7) -> str:
    """An encoded value as the user would write it."""
    if math.isnan(value):
        return "missing"
    if feature.categories is not None:
        return feature.categories[int(value)] if 0 <= value < len(feature.categories) else "unseen"
    if feature.part == "days" and abs(value) < _MOST_DAYS:
        return str(np.datetime64(round(value * 86400), "s")).replace("T", " ").removesuffix(" 00:00:00")
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    decimals = max(1, digits - 1 - math.floor(math.log10(abs(value))))
    return f"{value:.{decimals}f}".rstrip("0").rstrip(".")


def bound_text(feature: Feature, threshold: float, digits: int = 7) -> tuple[str, bool]:
    """A threshold's text, and whether a value equal to that text takes the yes side.

    XGBoost's `< 28` is stored as `<= 27.999999`, which must not be read out as "at most 28".
    """
    rounding = 2e-7 * abs(threshold) + 1e-30
    if feature.part == "days":
        hour = round(threshold * 24) / 24
        shown = hour if abs(hour - threshold) <= rounding else threshold
    else:
        shown = float(value_text(feature, threshold, digits))
    return value_text(feature, shown, digits), not 0 < shown - threshold <= rounding


def output_names(model: TableModel) -> list[str]:
    """What each output scores: a class, or the target."""
    schema, count = model.schema, len(model.base)
    if schema.task == "classification":
        return [str(label) for label in schema.classes[-count:]]
    return [schema.target] if count == 1 else [f"{schema.target} {number + 1}" for number in range(count)]


def margin_name(model: TableModel, output: int) -> str:
    """The unit that tree values and contributions are in."""
    name = output_names(model)[output]
    if model.schema.task == "ranking":
        return "ranking score"
    if model.link == "identity":
        return f"probability of {name}" if model.schema.task == "classification" else name
    return {"sigmoid": "log-odds of ", "softmax": "score of ", "exp": "log of "}[model.link] + name


def listed(names: Sequence[str], most: int) -> str:
    """Such as "a, b or c", or "a, b or 98 others"."""
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} others"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} or {names[-1]}"


class Split:
    """The question that a node asks."""

    def __init__(self, outline: TreeOutline, node: int) -> None:
        tree, flags = outline.tree, int(outline.tree.flags[node])
        self.index = int(tree.feature[node])
        self.feature = outline.model.schema.features[self.index]
        self.threshold = float(tree.threshold[node])
        self.missing_is_yes = bool(flags & MISSING_LEFT)
        self.zero_is_missing = bool(flags & ZERO_IS_MISSING)
        self.unseen_is_yes = bool(flags & UNSEEN_LEFT) if flags & CATEGORICAL else self.threshold >= -1
        self.is_yes: np.ndarray | None = None
        """For a category, whether each code takes the yes side."""
        if self.feature.categories is not None:
            codes = np.arange(len(self.feature.categories))
            on_set = flags & CATEGORICAL
            self.is_yes = (
                np.isin(codes, set_members(tree, int(self.threshold))) if on_set else codes <= self.threshold
            )

    def question(self, digits: int = 5) -> str:
        """What follows the feature's name on a node. It stays short however many categories there are."""
        if self.is_yes is not None:
            inside, outside = np.flatnonzero(self.is_yes), np.flatnonzero(~self.is_yes)
            if not len(inside) or not len(outside):
                return "is known" if len(inside) else "is missing" if self.missing_is_yes else "is unseen"
            verb, codes = ("is", inside) if len(inside) <= len(outside) else ("not", outside)
            if len(codes) > 2:
                return f"{'one' if verb == 'is' else 'none'} of {len(codes):,} categories"
            return f"{verb} {' or '.join(value_text(self.feature, code) for code in codes.tolist())}"
        if abs(self.threshold) > _ENDLESS:
            return "is present" if self.threshold > 0 else "is missing"
        text, inclusive = bound_text(self.feature, self.threshold, digits)
        return f"{'≤' if inclusive else '<'} {text}"


@dataclass
class _Condition:
    """What all the splits on one feature along a path let through."""

    feature: Feature
    above: float = -math.inf
    at_most: float = math.inf
    codes: np.ndarray | None = None
    missing: bool = True
    unseen: bool = True
    zero_is_missing: bool = False

    def narrow(self, split: Split, yes: bool) -> None:
        self.missing &= split.missing_is_yes == yes
        self.unseen &= split.unseen_is_yes == yes
        self.zero_is_missing |= split.zero_is_missing
        if split.is_yes is not None:
            self.codes = (split.is_yes == yes) & (True if self.codes is None else self.codes)
        elif yes:
            self.at_most = min(self.at_most, split.threshold)
        else:
            self.above = max(self.above, split.threshold)

    def text(self) -> str:
        missing = "missing or zero" if self.zero_is_missing else "missing"
        known = self._range() if self.codes is None else self._categories(self.codes)
        if known is None:
            return f"{self.feature.name} is {missing if self.missing else 'an unseen category'}"
        return f"{self.feature.name} is {known}" + (f", or {missing}" if self.missing else "")

    def _categories(self, codes: np.ndarray) -> str | None:
        if not codes.any():
            return None
        if codes.all():
            return "any known category"
        negated = codes.sum() > max(3, (~codes).sum())
        names = listed(
            [value_text(self.feature, code) for code in np.flatnonzero(codes != negated).tolist()], 4
        )
        return f"any but {names}" if negated else names

    def _range(self) -> str | None:
        if self.above >= min(self.at_most, _ENDLESS) or self.at_most < -_ENDLESS:
            return None
        parts = []
        if self.above > -_ENDLESS:
            text, inclusive = bound_text(self.feature, self.above)
            parts.append(f"{'over' if inclusive else 'at least'} {text}")
        if self.at_most < _ENDLESS:
            text, inclusive = bound_text(self.feature, self.at_most)
            parts.append(f"{'at most' if inclusive else 'under'} {text}")
        known = " and ".join(parts) or "present"
        return f"{known} but not zero" if self.zero_is_missing and not self.missing else known


def rule(outline: TreeOutline, node: int) -> dict[int, str]:
    """What a row must satisfy to reach a node: one sentence for each feature on the way, by its index."""
    conditions: dict[int, _Condition] = {}
    path = outline.path(node)
    for parent, child in pairwise(path):
        split = Split(outline, parent)
        condition = conditions.setdefault(split.index, _Condition(split.feature))
        condition.narrow(split, child == outline.tree.left[parent])
    return {index: condition.text() for index, condition in conditions.items()}
