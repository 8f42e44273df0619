"""The text and JSON dumps that XGBoost's program wrote, in its own notation."""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..boosting.linear_model import LinearModel
from ..trees.model import TableModel, TreeModel
from ..trees.precision import floor32
from .dumps import Node, depth_first, numbers_text, one_line, tree_nodes

Entry = tuple[str, str]
"""A feature's name, and its type as in a feature map: i for an indicator, int, or any other for a number."""


def text_dump(model: TableModel, features: Sequence[Entry], stats: bool) -> str:
    if isinstance(model, LinearModel):
        bias, weights = (
            numbers_text(part.ravel().tolist()).split(",") for part in (model.offset, model.slopes)
        )
        return "\n".join(["booster[0]:", "bias:", *bias, "weight:", *weights, ""])
    assert isinstance(model, TreeModel)
    lines = []
    for tree in range(len(model.trees.step)):
        lines.append(f"booster[{tree}]:")
        for depth, node in depth_first(tree_nodes(model, tree)):
            fields = _fields(node, features, stats)
            text = ",".join(
                f"{key}={numbers_text(np.ravel(fields[key]).tolist())}"
                for key in ("leaf", "yes", "no", "missing", "gain", "cover")
                if key in fields
            )
            if "split" in fields:
                condition = fields.get("split_condition")
                test = "" if condition is None else f"<{condition}"
                test = f":{{{','.join(map(one_line, condition))}}}" if isinstance(condition, list) else test
                text = f"[{one_line(fields['split'])}{test}] {text}"
            lines.append("\t" * depth + f"{node.id}:{text}")
    return "\n".join([*lines, ""])


def json_dump(model: TableModel, features: Sequence[Entry], stats: bool) -> str:
    if isinstance(model, LinearModel):
        terms = {"bias": model.offset.tolist(), "weight": model.slopes.ravel().tolist()}
        return json.dumps([terms], indent=2) + "\n"
    assert isinstance(model, TreeModel)
    trees = []
    for tree in range(len(model.trees.step)):
        # Written a node at a time, because a deep tree would overflow a recursive encoder.
        lines, open_lists = [], 0
        for depth, node in depth_first(tree_nodes(model, tree)):
            if lines and not lines[-1].endswith("["):
                lines[-1] += "]}" * (open_lists - depth) + ","
            fields = {"nodeid": node.id} | ({} if node.feature is None else {"depth": depth})
            text = json.dumps(fields | _fields(node, features, stats), ensure_ascii=False)
            lines.append(
                "  " * (depth + 1) + (text if node.feature is None else text[:-1] + ', "children": [')
            )
            open_lists = depth
        trees.append("\n".join(lines) + "]}" * open_lists)
    return "[\n" + ",\n".join(trees) + "\n]\n"


def _fields(node: Node, features: Sequence[Entry], stats: bool) -> dict[str, Any]:
    if node.feature is None:
        return {"leaf": node.value[0] if len(node.value) == 1 else node.value} | (
            {"cover": node.cover} if stats else {}
        )
    name, kind = features[node.feature]
    branches = {"yes": node.yes, "no": node.no, "missing": node.missing}
    if node.categories is not None:
        fields = {"split_condition": node.categories, **branches}
    elif kind == "i":
        # "Yes" is wherever a 1 goes, and "no" the other branch.
        one, other = (node.yes, node.no) if (node.threshold or 0) >= 1 else (node.no, node.yes)
        fields = {"yes": one, "no": other}
    else:
        largest = np.finfo(np.float32).max
        cut = np.nextafter(floor32(np.clip(np.array(node.threshold), -largest, largest)), largest)
        fields = {"split_condition": math.ceil(cut) if kind == "int" else float(str(cut)), **branches}
    return {"split": name} | fields | ({"gain": node.gain, "cover": node.cover} if stats else {})
