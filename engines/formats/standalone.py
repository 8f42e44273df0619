"""A model exported by Sapwood. It needs only numpy.

    predict(rows)         labels, or numbers
    predict_proba(rows)   for a classifier, a column for each class in MODEL["classes"]

`rows` is a data frame, a dict of columns, a dict for one row, a list of such dicts, or an array whose columns
are in the order of training. A gap is None, NaN or "". A date is a date object, ISO text, or days since 1970.
"""

import base64
import io
from typing import Any

import numpy as np

LEAF, UNSEEN = -1, -1.0
MISSING_LEFT, CATEGORICAL, UNSEEN_LEFT, ZERO_IS_MISSING = 1, 2, 4, 8


class Predictor:
    def __init__(self, model: dict[str, Any], arrays: str) -> None:
        self.model = model
        self.arrays = dict(np.load(io.BytesIO(base64.b64decode(arrays))))
        self.codes = [
            None
            if "categories" not in feature
            else {name: code for code, name in enumerate(feature["categories"])}
            for feature in model["features"]
        ]

    def predict(self, rows: Any) -> np.ndarray:
        outputs = self.outputs(rows)
        if self.model["classes"]:
            return self.labels(outputs)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def predict_proba(self, rows: Any) -> np.ndarray:
        if not self.model["classes"]:
            raise ValueError("This model is not a classifier. Use predict.")
        return self.outputs(rows)

    def labels(self, probabilities: np.ndarray) -> np.ndarray:
        classes, threshold = np.array(self.model["classes"]), self.model["threshold"]
        # Rounded, so that a forest's tied vote is a tie in whatever order its trees were summed.
        probabilities = probabilities.round(12)
        if threshold is not None and len(classes) == 2:
            return classes[(probabilities[:, 1] >= threshold).astype(int)]
        return classes[probabilities.argmax(axis=1)]

    def outputs(self, rows: Any) -> np.ndarray:
        matrix = self.encode(rows)
        margins = np.tile(self.arrays["base"], (len(matrix), 1))
        if "slopes" in self.arrays:
            margins += self._linear_sums(matrix)
        else:
            batch = max(30_000 // len(self.arrays["root"]), 1)
            for start in range(0, len(matrix), batch):
                margins[start : start + batch] += self._tree_sums(matrix[start : start + batch])
        outputs = _apply_link(self.model["link"], margins)
        return np.hstack([1 - outputs, outputs]) if outputs.shape[1] < len(self.model["classes"]) else outputs

    def encode(self, rows: Any) -> np.ndarray:
        """(rows, features): numbers as they are, categories as codes, and NaN for a gap."""
        columns, encoded = self._columns(rows), []
        for feature, codes in zip(self.model["features"], self.codes, strict=True):
            column = columns[feature.get("date", feature["name"])]
            if "part" in feature:
                encoded.append(self._date_part(column, feature["part"]))
            elif codes is not None:
                names = map(_text, column.tolist())
                encoded.append([codes.get(name, np.nan if self._is_gap(name) else UNSEEN) for name in names])
            elif column.dtype.kind in "biuf":
                encoded.append(column)
            else:
                encoded.append([np.nan if self._is_gap(_text(value)) else float(value) for value in column])
        return np.array(encoded, np.float64).T

    def _is_gap(self, text: str) -> bool:
        return text in ("", "<NA>", "NaT") or text in self.model["missing"]

    def _columns(self, rows: Any) -> dict[str, np.ndarray]:
        names = list(
            dict.fromkeys(feature.get("date", feature["name"]) for feature in self.model["features"])
        )
        if isinstance(rows, list) and rows and isinstance(rows[0], dict):
            rows = {name: np.array([row[name] for row in rows], object) for name in rows[0]}
        if isinstance(rows, dict) or (hasattr(rows, "columns") and self.model["named"]):
            if absent := [name for name in names if name not in rows]:
                raise ValueError(f"These rows lack the columns {absent}.")
            return {name: np.atleast_1d(_array(rows[name])) for name in names}
        array = np.atleast_2d(_array(rows))
        if array.shape[1] != len(names):
            raise ValueError(f"These rows have {array.shape[1]} columns, and the model needs {len(names)}.")
        return dict(zip(names, array.T, strict=True))

    def _date_part(self, column: np.ndarray, part: str) -> np.ndarray:
        epoch, day = np.datetime64(0, "us"), np.timedelta64(1, "D")
        if column.dtype.kind in "iuf":
            column = epoch + np.rint(column * 86_400e3).astype("timedelta64[ms]")
        elif column.dtype.kind != "M":
            column = np.array([None if self._is_gap(_text(value)) else value for value in column], object)
        stamps: Any = column.astype("datetime64[us]")
        days, months = stamps.astype("datetime64[D]"), stamps.astype("datetime64[M]")
        values = {
            "days": (stamps - epoch) / day,
            "year": months.astype(np.int64) // 12 + 1970,
            "month": months.astype(np.int64) % 12 + 1,
            "day": (days - months) / day + 1,
            "weekday": (days.astype(np.int64) + 3) % 7 + 1,
            "hour": stamps.astype("datetime64[h]").astype(np.int64) % 24,
        }[part]
        return np.where(np.isnat(stamps), np.nan, values)

    def _linear_sums(self, matrix: np.ndarray) -> np.ndarray:
        """A number has one slope, and so has each category. Gaps and unseen categories add nothing."""
        slopes, starts = self.arrays["slopes"], self.arrays["column_starts"]
        numbers = np.flatnonzero([codes is None for codes in self.codes])
        sums = np.where(np.isnan(matrix), 0, matrix)[:, numbers] @ slopes[starts[numbers]]
        for column in np.flatnonzero([codes is not None for codes in self.codes]):
            known = matrix[:, column] >= 0
            sums[known] += slopes[starts[column] + matrix[known, column].astype(np.intp)]
        return sums

    def _tree_sums(self, matrix: np.ndarray) -> np.ndarray:
        """Every row walks down every tree at once, a level at a time."""
        arrays, cells = self.arrays, matrix.ravel()
        feature, roots = arrays["feature"], arrays["root"]
        node = np.tile(roots, len(matrix))
        row_start = np.repeat(np.arange(len(matrix)) * matrix.shape[1], len(roots))
        walking = np.flatnonzero(feature[node] != LEAF)
        while len(walking):
            at = node[walking]
            at = arrays["left"][at] + ~self._goes_left(cells[row_start[walking] + feature[at]], at)
            node[walking] = at
            walking = walking[feature[at] != LEAF]
        values = arrays["value"][node].reshape(len(matrix), len(roots), -1) * arrays["weight"][:, np.newaxis]
        sums = np.zeros((len(matrix), len(arrays["base"])))
        for first in np.unique(arrays["output"]):
            sums[:, first : first + values.shape[2]] += values[:, arrays["output"] == first].sum(axis=1)
        return sums

    def _goes_left(self, values: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        arrays = self.arrays
        flags, threshold, is_gap = arrays["flags"][nodes], arrays["threshold"][nodes], np.isnan(values)
        left = values <= threshold
        if len(on_set := np.flatnonzero(((flags & CATEGORICAL) > 0) & ~is_gap)):
            code, index = values[on_set].astype(np.intp), threshold[on_set].astype(np.intp)
            word = arrays["set_starts"][index] + (code >> 5)
            in_range = (code >= 0) & (word < arrays["set_starts"][index + 1])
            member = in_range & (arrays["set_words"][word * in_range] >> (code & 31) & 1 > 0)
            left[on_set] = np.where(code < 0, (flags[on_set] & UNSEEN_LEFT) > 0, member)
        if flags.max() >= ZERO_IS_MISSING:
            is_gap |= (flags >= ZERO_IS_MISSING) & (np.abs(values) <= 1e-35)
        left[is_gap] = (flags[is_gap] & MISSING_LEFT) > 0
        return left


def _apply_link(link: str, margins: np.ndarray) -> np.ndarray:
    if link == "identity":
        return margins
    if link == "softmax":
        powers = np.exp(margins - margins.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)
    with np.errstate(over="ignore"):
        return np.exp(margins) if link == "exp" else 1 / (1 + np.exp(-margins))


def _array(values: Any) -> np.ndarray:
    # numpy would turn the numbers and gaps of a mixed list into text.
    return np.asarray(values) if hasattr(values, "shape") else np.array(values, object)


def _text(value: Any) -> str:
    """A value as a category's name, so that 1, 1.0 and "1" are the same one."""
    if value is None or isinstance(value, bool | np.bool_):
        return "" if value is None else str(value).lower()
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value)) if float(value).is_integer() else str(value)
    return str(value).strip()
