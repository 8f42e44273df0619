"""A table model as an ONNX graph that takes the table's own columns, and that graph run by onnxruntime."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..boosting.linear_model import LinearModel
from ..errors import InputError
from ..schema import UNSEEN, DatePart, Schema
from ..trees.model import TableModel, TreeModel
from ..trees.nodes import CATEGORICAL, LEAF, MISSING_LEFT, UNSEEN_LEFT
from .probes import raw_columns
from .reshaping import ZERO_BAND, diverts_zero, left_children, named_side, summed_scalars
from .usage import date_columns, date_line, frame_lines, is_matrix

OPSET, ML_OPSET, IR_VERSION = 21, 5, 10
MATRIX_INPUT = "features"

_BRANCH_LEQ, _BRANCH_MEMBER = 0, 6
_MAX_NODES = 50_000_000
"""About what fits in the 2 GB of a protobuf message."""


class _Graph:
    """Collects nodes, and gives their results names that no column has."""

    def __init__(self, columns: list[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._taken = set(columns)

    def fresh(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def add(self, operator: str, *inputs: Any, name: str = "", domain: str = "", **attributes: Any) -> str:
        """Inputs are earlier results' names, or constants."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = self.fresh(name or f"{operator}{len(self.nodes)}")
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = self.fresh(f"constant{len(self.constants)}")
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def write_onnx(model: TableModel, path: Path) -> None:
    schema = model.schema
    if "" in schema.columns:
        raise InputError("ONNX needs a name for every input, and one of this model's columns has none.")
    graph = _Graph([MATRIX_INPUT] if is_matrix(schema) else schema.columns)
    inputs, matrix = _encode(graph, schema)
    if isinstance(model, TreeModel):
        model = summed_scalars(model)
        margins = _tree_margins(graph, model, matrix)
    else:
        assert isinstance(model, LinearModel)
        margins = _linear_margins(graph, model, matrix)
    outputs = _decide(graph, model, margins)
    written = helper.make_model(
        helper.make_graph(graph.nodes, "sapwood", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid("ai.onnx.ml", ML_OPSET)],
        ir_version=IR_VERSION,
        producer_name="Sapwood",
    )
    if schema.classes:
        helper.set_model_props(written, {"classes": json.dumps(schema.classes)})
    path.write_bytes(written.SerializeToString())


def open_session(path: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])


def onnx_inputs(schema: Schema, matrix: np.ndarray) -> dict[str, np.ndarray]:
    if is_matrix(schema):
        return {MATRIX_INPUT: matrix}
    return {name: column[:, np.newaxis] for name, column in raw_columns(schema, matrix).items()}


def run_onnx(path: Path, model: TableModel, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    *labels, outputs = open_session(path).run(None, onnx_inputs(model.schema, matrix))
    return outputs, labels[0] if labels else None


def onnx_usage(model: TableModel, path: Path) -> list[str]:
    schema = model.schema
    inputs = [
        *(date_line(column, column, "days") for column in date_columns(schema)),
        "kinds = {'tensor(string)': {'dtype': object, 'na_value': ''}, 'tensor(double)': {'dtype': float}}",
        "inputs = {i.name: rows[i.name].to_numpy(**kinds[i.type])[:, None] for i in session.get_inputs()}",
    ]
    if is_matrix(schema):
        inputs = [f"inputs = {{{MATRIX_INPUT!r}: rows}}"]
    results = "labels, probabilities" if schema.task == "classification" else "(predictions,)"
    return [
        "import onnxruntime, pandas",
        f"session = onnxruntime.InferenceSession({str(path)!r})",
        *frame_lines(schema),
        *inputs,
        f"{results} = session.run(None, inputs)",
    ]


def _encode(graph: _Graph, schema: Schema) -> tuple[list[onnx.ValueInfoProto], str]:
    """The graph's inputs, and the encoded matrix made from them. Doubles keep every threshold exact."""
    if is_matrix(schema):
        shape = ["rows", len(schema.features)]
        return [helper.make_tensor_value_info(MATRIX_INPUT, TensorProto.DOUBLE, shape)], MATRIX_INPUT
    inputs, columns = {}, []
    for feature in schema.features:
        kind, column = TensorProto.DOUBLE, feature.column
        if feature.categories is not None:
            codes = {"": np.nan} | {name: float(code) for code, name in enumerate(feature.categories)}
            table = {
                "keys_strings": list(codes),
                "values_floats": list(codes.values()),
                "default_float": UNSEEN,
            }
            coded = graph.add("LabelEncoder", column, domain="ai.onnx.ml", **table)
            kind, column = TensorProto.STRING, graph.add("Cast", coded, to=TensorProto.DOUBLE)
        elif feature.part is not None:
            column = _date_part(graph, column, feature.part)
        inputs[feature.column] = helper.make_tensor_value_info(feature.column, kind, ["rows", 1])
        columns.append(column)
    return list(inputs.values()), graph.add("Concat", *columns, axis=1)


def _date_part(graph: _Graph, days: str, part: DatePart) -> str:
    """A calendar field from days since 1970. Years start in March here, which puts the leap day last."""

    def whole(value: str, times: float, plus: float, over: float) -> str:
        scaled = graph.add("Add", graph.add("Mul", value, float(times)), float(plus))
        return graph.add("Floor", graph.add("Div", scaled, float(over)))

    def less(value: str, other: str, times: float = 1, over: float = 1) -> str:
        return graph.add("Sub", value, whole(other, times, 0, over))

    if part == "days":
        return days
    # A millisecond's allowance, because a time on the hour is not exact as a fraction of a day.
    hours = whole(days, 24, 1 / 3.6e6, 1)
    day = whole(hours, 1, 0, 24)
    if part == "hour":
        return less(hours, day, 24)
    if part == "weekday":
        return less(whole(day, 1, 4, 1), whole(day, 1, 3, 7), 7)
    day = whole(day, 1, 719_468, 1)
    century = whole(day, 4, 3, 146_097)
    day = less(day, century, 146_097, 4)
    year = whole(day, 4, 3, 1461)
    day = less(day, year, 1461, 4)
    month = whole(day, 5, 2, 153)
    if part == "day":
        return less(whole(day, 1, 1, 1), whole(month, 153, 2, 5))
    is_next_year = whole(month, 1, 0, 10)
    if part == "month":
        return less(whole(month, 1, 3, 1), is_next_year, 12)
    return graph.add("Add", graph.add("Add", year, is_next_year), whole(century, 100, 0, 1))


def _linear_margins(graph: _Graph, model: LinearModel, matrix: str) -> str:
    is_category = np.array([feature.categories is not None for feature in model.schema.features])
    # Gaps and unseen categories take this last row of zeros.
    slopes = np.vstack([model.slopes, np.zeros(len(model.base))])
    starts, nothing = model.column_starts[:-1], len(slopes) - 1
    numbers = graph.add("Where", graph.add("IsNaN", matrix), 0.0, matrix)
    margins = graph.add("MatMul", numbers, slopes[np.where(is_category, nothing, starts)])
    if is_category.any():
        codes = graph.add("Gather", matrix, np.flatnonzero(is_category), axis=1)
        rows = graph.add("Add", codes, starts[is_category].astype(np.float64))
        rows = graph.add("Where", graph.add("GreaterOrEqual", codes, 0.0), rows, float(nothing))
        terms = graph.add("Gather", slopes, graph.add("Cast", rows, to=TensorProto.INT64))
        margins = graph.add("Add", margins, graph.add("ReduceSum", terms, np.array([1]), keepdims=0))
    return graph.add("Add", margins, model.offset)


def _tree_margins(graph: _Graph, model: TreeModel, matrix: str) -> str:
    trees, schema = model.trees, model.schema
    if len(trees.feature) > _MAX_NODES:
        raise InputError(
            "This model is too large for ONNX's limit of 2 GB. Export an earlier step, or Python."
        )
    feature, diverted = trees.feature, diverts_zero(trees)
    if diverted.any():
        is_zero = graph.add("LessOrEqual", graph.add("Abs", matrix), ZERO_BAND)
        matrix = graph.add("Concat", matrix, graph.add("Where", is_zero, np.nan, matrix), axis=1)
        feature = feature + diverted * len(schema.features)
    # ONNX numbers splits and leaves apart. A tree that is one leaf needs a split that leads to it both ways.
    is_leaf, is_node = feature == LEAF, feature != LEAF
    is_node[trees.starts[:-1]] = True
    nodes = np.flatnonzero(is_node)
    node_number, leaf_number = np.cumsum(is_node) - 1, np.cumsum(is_leaf) - 1
    flags, left = trees.flags[nodes], left_children(trees)[nodes]
    on_set = (flags & CATEGORICAL) > 0
    swapped = on_set & ((flags & UNSEEN_LEFT) > 0)
    lists = {
        "tree_roots": node_number[trees.starts[:-1]],
        "nodes_featureids": np.maximum(feature[nodes], 0),
        "nodes_missing_value_tracks_true": ((flags & MISSING_LEFT) > 0) ^ swapped,
        "leaf_targetids": np.repeat(trees.output, np.diff(trees.starts))[is_leaf],
    }
    for side, child in (("true", left + swapped), ("false", left + ~swapped)):
        child = np.where(is_leaf[nodes], nodes, child)
        lists[f"nodes_{side}leafs"] = is_leaf[child]
        lists[f"nodes_{side}nodeids"] = np.where(is_leaf[child], leaf_number[child], node_number[child])
    tensors = {
        "nodes_modes": np.where(on_set, _BRANCH_MEMBER, _BRANCH_LEQ).astype(np.uint8),
        "nodes_splits": trees.threshold[nodes],
        "leaf_weights": trees.value[is_leaf, 0],
    }
    if on_set.any():
        sets = [
            part for node in nodes[on_set].tolist() for part in (named_side(trees, node, schema), [np.nan])
        ]
        tensors["membership_values"] = np.concatenate(sets)
    attributes: dict[str, Any] = {key: numpy_helper.from_array(array) for key, array in tensors.items()}
    margins = graph.add("TreeEnsemble", matrix, domain="ai.onnx.ml", n_targets=len(model.base), **attributes)
    for key, array in lists.items():
        # The helper would test the type of every item.
        graph.nodes[-1].attribute.add(
            name=key, type=onnx.AttributeProto.INTS, ints=array.astype(int).tolist()
        )
    return margins


def _decide(graph: _Graph, model: TableModel, margins: str) -> list[onnx.ValueInfoProto]:
    # The link is a node of its own, because onnxruntime ignores a single target's post_transform.
    operator = {"identity": "Identity", "sigmoid": "Sigmoid", "softmax": "Softmax", "exp": "Exp"}[model.link]
    classes, width = model.schema.classes, len(model.base)
    if model.schema.task != "classification":
        prediction = graph.add(operator, margins, name="prediction")
        return [helper.make_tensor_value_info(prediction, TensorProto.DOUBLE, ["rows", width])]
    outputs = graph.add(operator, margins)
    parts = [graph.add("Sub", 1.0, outputs), outputs] if width < len(classes) else [outputs]
    probabilities = graph.add("Concat", *parts, axis=1, name="probabilities")
    # Rounded, so that a forest's tied vote is a tie in whatever order its trees were summed.
    rounded = graph.add("Div", graph.add("Round", graph.add("Mul", probabilities, 1e12)), 1e12)
    if model.threshold is not None and len(classes) == 2:
        passes = graph.add(
            "GreaterOrEqual", graph.add("Gather", rounded, np.int64(1), axis=1), model.threshold
        )
        index = graph.add("Cast", passes, to=TensorProto.INT64)
    else:
        index = graph.add("ArgMax", rounded, axis=1, keepdims=0)
    labels = model.schema.labels
    labels = labels.astype(str).astype(object) if labels.dtype == object else labels
    label = graph.add("Gather", labels, index, name="label")
    return [
        helper.make_tensor_value_info(label, helper.np_dtype_to_tensor_dtype(labels.dtype), ["rows"]),
        helper.make_tensor_value_info(probabilities, TensorProto.DOUBLE, ["rows", len(classes)]),
    ]
