"""A model as one Python file that needs only numpy: the source of `standalone`, then the model as literals."""

import base64
import inspect
import io
import pprint
import runpy
from pathlib import Path

import msgspec
import numpy as np

from ..boosting.linear_model import LinearModel
from ..trees.model import TableModel, TreeModel
from . import standalone
from .probes import raw_columns
from .reshaping import left_children
from .usage import frame_lines, is_matrix


def write_python(model: TableModel, path: Path) -> None:
    schema = model.schema
    description = {
        "features": msgspec.to_builtins(schema.features),
        "named": schema.named,
        "missing": schema.reading.missing_words,
        "classes": list(schema.classes),
        "link": model.link,
        "threshold": None if model.threshold is None else float(model.threshold),
    }
    packed = io.BytesIO()
    np.savez_compressed(packed, allow_pickle=False, **_arrays(model))
    parts = [
        inspect.getsource(standalone),
        f"MODEL = {pprint.pformat(description, width=110, compact=True, sort_dicts=False)}\n",
        f'ARRAYS = """\n{base64.encodebytes(packed.getvalue()).decode()}"""\n',
        "predictor = Predictor(MODEL, ARRAYS)\npredict, predict_proba = predictor.predict, predictor.predict_proba\n",
    ]
    path.write_text("\n\n".join(parts), encoding="utf-8")


def _arrays(model: TableModel) -> dict[str, np.ndarray]:
    if isinstance(model, LinearModel):
        return {"base": model.offset, "slopes": model.slopes, "column_starts": model.column_starts}
    assert isinstance(model, TreeModel)
    trees = model.trees
    return {
        "base": model.base,
        "root": trees.starts[:-1],
        "left": left_children(trees),
        "weight": model.tree_weights,
        "set_words": np.append(trees.set_words, np.uint32(0)),
        **{
            name: getattr(trees, name)
            for name in ("output", "feature", "threshold", "flags", "value", "set_starts")
        },
    }


def run_python(path: Path, model: TableModel, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    predictor = runpy.run_path(str(path))["predictor"]
    rows = matrix if is_matrix(model.schema) else raw_columns(model.schema, matrix)
    outputs = predictor.outputs(rows)
    return outputs, predictor.labels(outputs) if model.schema.task == "classification" else None


def python_usage(model: TableModel, path: Path) -> list[str]:
    is_classifier = model.schema.task == "classification"
    return [
        "import pandas, runpy",
        f"model = runpy.run_path({str(path)!r})  # or import it",
        *frame_lines(model.schema),
        f"{'labels' if is_classifier else 'predictions'} = model['predict'](rows)",
        *(["probabilities = model['predict_proba'](rows)"] if is_classifier else []),
    ]
