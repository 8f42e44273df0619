"""A self-play network as Sapwood's own file, as ONNX or as a torch.export program, each with its proof."""

import json
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..errors import InputError
from ..files import whole_file
from ..selfplay.checkpoint import Checkpoint, Design, read_checkpoint
from ..selfplay.network import Network
from .dumps import one_line
from .onnx_model import OPSET, open_session
from .report import ExportReport, MismatchError, Proof

TOLERANCE = 1e-4
"""Wider than for trees: runtimes fold and reorder thousands of float32 products in each layer."""
DESCRIPTION = "sapwood.json"

_PROBES = 33
_OUTPUTS = {
    "policy": "a logit for each move; mask the illegal ones before the softmax",
    "value": "from -1 (a loss) to 1 (a win)",
    "score": "the lead in points",
    "ownership": "the logit of owning each cell, row by row from the top",
}

Runner = Callable[[np.ndarray], list[np.ndarray]]


class _Trained(torch.nn.Module):
    """The network without the outputs that its game never trains."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.network = Network.from_checkpoint(checkpoint)
        self.count = len(_output_names(checkpoint.design))
        self.eval().requires_grad_(False)

    def forward(self, planes: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.network(planes)[: self.count]


def export_network(
    checkpoint: Checkpoint,
    format: str,
    path: str | Path,
    planes: np.ndarray | None = None,
    progress: Callable[[str], object] = lambda text: None,
) -> ExportReport:
    """`planes` holds real positions for the proof. After any failure, `path` is as it was."""
    if format not in _WRITERS:
        raise InputError(f"There is no format {format!r} for a network. Choose from {', '.join(_WRITERS)}.")
    design, report = checkpoint.design, ExportReport(Path(path))
    random = np.random.default_rng(0)
    fullness = np.linspace(0, 0.5, _PROBES).reshape(-1, 1, 1, 1)
    probes = random.random((_PROBES, len(design.planes), design.rows, design.columns)) < fullness
    inputs = np.concatenate([probes] if planes is None else [planes, probes], dtype=np.float32)
    with whole_file(report.path) as draft:
        progress("Writing")
        runtime, run = _WRITERS[format](checkpoint, draft, torch.from_numpy(inputs[:2]))
        progress("Loading the file and comparing predictions")
        expected = _as_runner(_Trained(checkpoint))
        # Two batch sizes, neither of them the one that was traced.
        difference = max(_compare(expected(batch), run(batch), runtime) for batch in (inputs, inputs[:1]))
        progress("Saving")
    tested = ("" if planes is None else f"{len(planes)} positions and ") + f"{_PROBES} random inputs"
    report.proof, report.usage = (
        Proof(runtime, tested, difference),
        "\n".join(_usage(design, format, report.path)),
    )
    return report


def describe_network(design: Design) -> dict[str, Any]:
    return {
        "game": design.title,
        "input": f"float32 (batch, {len(design.planes)}, {design.rows}, {design.columns}); row 0 is the top",
        "planes": design.planes,
        "moves": design.moves,
        "outputs": {name: _OUTPUTS[name] for name in _output_names(design)},
        "point_of_view": "the player to move",
    }


def _output_names(design: Design) -> list[str]:
    return list(_OUTPUTS)[: 4 if design.counts_points else 2]


def _as_runner(module: torch.nn.Module) -> Runner:
    return lambda planes: [output.detach().numpy() for output in module(torch.from_numpy(planes))]


def _write_sapwood(checkpoint: Checkpoint, path: Path, example: torch.Tensor) -> tuple[str, Runner]:
    path.write_bytes(checkpoint.to_bytes())
    return "Sapwood", _as_runner(_Trained(read_checkpoint(path)))


def _write_torch(checkpoint: Checkpoint, path: Path, example: torch.Tensor) -> tuple[str, Runner]:
    described = {DESCRIPTION: json.dumps(describe_network(checkpoint.design))}
    with _quiet(), path.open("w+b") as file:
        torch.export.save(_program(checkpoint, example), file, extra_files=described)
        file.seek(0)
        return f"torch {torch.__version__}", _as_runner(torch.export.load(file).module())


def _write_onnx(checkpoint: Checkpoint, path: Path, example: torch.Tensor) -> tuple[str, Runner]:
    with _quiet():
        program = torch.onnx.export(
            _program(checkpoint, example),
            dynamic_shapes=({0: "batch"},),
            input_names=["planes"],
            output_names=_output_names(checkpoint.design),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    written = program.model_proto
    for node in written.graph.node:
        # These hold the paths of this machine's source files.
        node.ClearField("metadata_props")
    written.metadata_props.add(key=DESCRIPTION, value=json.dumps(describe_network(checkpoint.design)))
    path.write_bytes(written.SerializeToString())
    session = open_session(path)
    return f"onnxruntime {version('onnxruntime')}", lambda planes: session.run(None, {"planes": planes})


_WRITERS = {"sapwood": _write_sapwood, "onnx": _write_onnx, "torch": _write_torch}


def _program(checkpoint: Checkpoint, example: torch.Tensor) -> torch.export.ExportedProgram:
    return torch.export.export(
        _Trained(checkpoint), (example,), dynamic_shapes=({0: torch.export.Dim("batch")},)
    )


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporters warn of optional packages and of their own internals, neither of which a user can act on."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def _compare(expected: list[np.ndarray], outputs: list[np.ndarray], runtime: str) -> float:
    largest = 0.0
    for name, ours, theirs in zip(_OUTPUTS, expected, outputs, strict=False):
        difference = float(np.abs(ours - theirs).max()) if ours.shape == theirs.shape else np.inf
        if not difference <= TOLERANCE * max(np.abs(ours).max(), 1):
            raise MismatchError(f"The file was not kept: in {runtime} its {name} is off by {difference:.2g}.")
        largest = max(largest, difference)
    return largest


def _usage(design: Design, format: str, path: Path) -> list[str]:
    if format == "sapwood":
        return [
            "from sapwood.engines import load_model",
            "from sapwood.engines.selfplay.network import Network",
            f"network = Network.from_checkpoint(load_model({str(path)!r}))",
        ]
    shape, names = (1, len(design.planes), design.rows, design.columns), ", ".join(_output_names(design))
    moves = design.moves if len(design.moves) < 10 else (*design.moves[:3], "...", *design.moves[-2:])
    described = [
        f"# Planes, with row 0 at the top: {'; '.join(map(one_line, design.planes))}.",
        f"# Moves: {' '.join(map(one_line, moves))}. Mask illegal ones. Outputs are for the player to move.",
    ]
    if format == "onnx":
        return [
            "import numpy, onnxruntime",
            f"session = onnxruntime.InferenceSession({str(path)!r})",
            *described,
            f"{names} = session.run(None, {{'planes': numpy.zeros({shape}, 'float32')}})",
        ]
    return [
        "import torch",
        f"network = torch.export.load({str(path)!r}).module()",
        *described,
        f"{names} = network(torch.zeros{shape})",
    ]
