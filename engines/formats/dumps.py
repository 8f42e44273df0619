"""Models written out for reading: indented text, and JSON with every number exact."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..boosting.linear_model import LinearModel
from ..schema import Schema
from ..trees.model import TableModel, TreeModel
from ..trees.nodes import CATEGORICAL, LEAF, MISSING_LEFT, UNSEEN_LEFT, ZERO_IS_MISSING, set_members
from ..trees.precision import floor32, upper_edge

JSON_VERSION = 1

_LARGEST = sys.float_info.max


class Node(msgspec.Struct, omit_defaults=True, gc=False):
    """A node as people read it. `value` has the tree's weight in it."""

    id: int
    value: list[float]
    cover: float
    rows: int
    feature: int | None = None
    threshold: float | None = None
    categories: list[str] | None = None
    yes: int | None = None
    no: int | None = None
    missing: int | None = None
    unseen: int | None = None
    zero_is_missing: bool = False
    gain: float | None = None


def tree_nodes(model: TreeModel, tree: int) -> list[Node]:
    trees = model.trees
    span = slice(trees.starts[tree], trees.starts[tree + 1])
    values = trees.value[span].astype(np.float64) * trees.weight[tree]
    columns = (trees.cover, trees.rows, trees.feature, trees.threshold, trees.left, trees.flags, trees.gain)
    nodes = []
    for value, cover, rows, feature, threshold, left, flags, gain in zip(
        values.tolist(), *(column[span].tolist() for column in columns), strict=True
    ):
        nodes.append(node := Node(len(nodes), value, cover, rows))
        if feature == LEAF:
            continue
        node.feature, node.yes, node.no, node.gain = feature, left, left + 1, gain
        node.missing, node.zero_is_missing = left + (not flags & MISSING_LEFT), bool(flags & ZERO_IS_MISSING)
        if flags & CATEGORICAL:
            names: Sequence[str] = model.schema.features[feature].categories or []
            node.categories = [
                names[code] for code in set_members(trees, int(threshold)).tolist() if code < len(names)
            ]
            node.unseen = left + (not flags & UNSEEN_LEFT)
        else:
            # JSON has no infinity, which stands for a split of the missing values from all others.
            node.threshold = max(min(threshold, _LARGEST), -_LARGEST)
    return nodes


def depth_first(nodes: list[Node]) -> Iterator[tuple[int, Node]]:
    waiting = [(0, nodes[0])]
    while waiting:
        depth, node = waiting.pop()
        yield depth, node
        if node.yes is not None and node.no is not None:
            waiting += [(depth + 1, nodes[node.no]), (depth + 1, nodes[node.yes])]


def _threshold_texts(model: TreeModel) -> dict[float | None, str]:
    """Each threshold as text. One at the edge of a float32's values is written as that float32, which is short."""
    thresholds = np.unique(np.clip(model.trees.threshold, -_LARGEST, _LARGEST))
    short = floor32(thresholds)
    return {
        exact: str(narrow if is_edge else exact)
        for exact, narrow, is_edge in zip(
            thresholds.tolist(), short, upper_edge(short) == thresholds, strict=True
        )
    }


def one_line(name: object) -> str:
    """A user's name as typed, or quoted and escaped if it has a line break or another unprintable character."""
    return text if (text := str(name)).isprintable() else repr(text)


def _output_name(schema: Schema, output: int, outputs: int) -> str:
    """Which output a tree adds to, if there are several."""
    if outputs == 1:
        return ""
    return f"class {one_line(schema.classes[output])}" if schema.classes else f"output {output}"


def tree_title(model: TreeModel, tree: int) -> str:
    trees = model.trees
    output = _output_name(model.schema, int(trees.output[tree]), len(model.base) // trees.value.shape[1])
    return f"tree {tree + 1}, step {trees.step[tree]}" + (f", {output}" if output else "")


def numbers_text(values: list[float], digits: int = 9) -> str:
    return ",".join(f"{value:.{digits}g}" for value in values)


def write_text(model: TableModel, path: Path) -> None:
    lines = [f"# {model.kind}, objective {one_line(model.objective)}, {model.steps} steps"]
    if model.schema.classes:
        lines.append(f"# classes = {list(model.schema.classes)!r}")
    if isinstance(model, LinearModel):
        lines += [
            f"# prediction = {model.link}(base + sum of value * coefficient)",
            f"# base = {numbers_text(model.offset.tolist())}",
        ]
        for term in _terms(model):
            category = f" is {term['category']!r}" if "category" in term else ""
            name = one_line(model.schema.names[term["feature"]])
            lines.append(f"[{name}{category}] coefficient={numbers_text(term['value'])}")
    else:
        assert isinstance(model, TreeModel)
        lines += [
            f"# prediction = {model.link}(base + {'mean' if model.average else 'sum'} of leaves)",
            f"# base = {numbers_text(model.base.tolist())}",
            *_tree_lines(model),
        ]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _tree_lines(model: TreeModel) -> Iterator[str]:
    names, thresholds = list(map(one_line, model.schema.names)), _threshold_texts(model)
    for tree in range(len(model.trees.step)):
        yield f"{tree_title(model, tree)}:"
        for depth, node in depth_first(tree_nodes(model, tree)):
            if node.feature is None:
                text = f"leaf={numbers_text(node.value)}"
            else:
                test = (
                    f"<={thresholds[node.threshold]}"
                    if node.categories is None
                    else f" in {node.categories!r}"
                )
                text = f"[{names[node.feature]}{test}] yes={node.yes},no={node.no},missing={node.missing}"
                text += "" if node.unseen is None else f",unseen={node.unseen}"
                text += f",zero={node.missing}" * node.zero_is_missing + f",gain={node.gain:.7g}"
            yield "\t" * depth + f"{node.id}:{text},cover={node.cover:.7g}"


def _terms(model: LinearModel) -> Iterator[dict[str, Any]]:
    slopes = iter(model.slopes.tolist())
    for index, feature in enumerate(model.schema.features):
        if feature.categories is None:
            yield {"feature": index, "value": next(slopes)}
        for category in feature.categories or ():
            yield {"feature": index, "category": category, "value": next(slopes)}


def write_json(model: TableModel, path: Path) -> None:
    shared = ("kind", "objective", "objective_options", "link", "steps", "threshold", "schema")
    document = {"version": JSON_VERSION} | {name: getattr(model, name) for name in shared}
    if isinstance(model, LinearModel):
        document |= {"base": model.offset.tolist(), "coefficients": list(_terms(model))}
    else:
        assert isinstance(model, TreeModel)
        places = enumerate(zip(model.trees.step.tolist(), model.trees.output.tolist(), strict=True))
        trees = [
            {"step": step, "output": output, "nodes": tree_nodes(model, tree)}
            for tree, (step, output) in places
        ]
        document |= {"base": model.base.tolist(), "average": model.average, "trees": trees}
    path.write_bytes(msgspec.json.encode(document, enc_hook=lambda number: number.item()))
