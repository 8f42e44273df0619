import json

import msgspec
import numpy as np
import pytest
import torch

from sapwood.engines import load_model
from sapwood.engines.errors import InputError
from sapwood.engines.formats import networks
from sapwood.engines.formats.networks import DESCRIPTION, export_network
from sapwood.engines.formats.report import MismatchError
from sapwood.engines.selfplay.checkpoint import Checkpoint, Design
from sapwood.engines.selfplay.network import Network

DROP = Design(
    game="absent_module:Game",
    board_size=None,
    komi=None,
    title="Drop",
    rows=3,
    columns=4,
    moves=("1", "2", "3", "4"),
    planes=("own pieces", "the opponent's\npieces", "ones"),
    history=False,
    blocks=1,
    channels=16,
    head="dense",
    counts_points=False,
    game_knowledge=False,
    score_weight=0,
    exploration=1,
)
TERRITORY = msgspec.structs.replace(DROP, moves=(*"ABCDEFGHJKLM", "pass"), head="pooled", counts_points=True)


def network_of(design):
    torch.manual_seed(0)
    network = Network(design)
    network(torch.rand(8, 3, 3, 4))
    return Checkpoint(design, 7, 1.0, network.weights())


@pytest.mark.parametrize(("format", "design"), [("onnx", TERRITORY), ("onnx", DROP), ("torch", TERRITORY)])
def test_exports_take_any_batch_size_and_describe_their_planes_and_moves(format, design, tmp_path):
    checkpoint, names = network_of(design), {}
    report = export_network(checkpoint, format, tmp_path / "network.pt2")
    exec(report.usage, names)
    assert names["policy"].shape == (1, len(design.moves))
    assert ("ownership" in names) == design.counts_points
    planes = torch.rand(5, 3, 3, 4).round()
    if format == "onnx":
        outputs = names["session"].run(None, {"planes": planes.numpy()})
        described = names["session"].get_modelmeta().custom_metadata_map
    else:
        outputs, described = [part.detach() for part in names["network"](planes)], {DESCRIPTION: ""}
        torch.export.load(report.path, extra_files=described)
    for ours, theirs in zip(Network.from_checkpoint(checkpoint)(planes), outputs, strict=False):
        np.testing.assert_allclose(theirs, ours.detach(), atol=1e-5)
    description = json.loads(described[DESCRIPTION])
    assert (tuple(description["planes"]), tuple(description["moves"])) == (design.planes, design.moves)


def test_load_model_opens_a_network_without_importing_its_game(tmp_path):
    report = export_network(network_of(DROP), "sapwood", path := tmp_path / "network.sapwood")
    exec(report.usage, names := {})
    assert names["network"].design == load_model(path).design == DROP
    path.write_bytes(path.read_bytes()[:-1] + b"\x7f")
    with pytest.raises(InputError, match="damaged"):
        load_model(path)


def test_a_file_that_differs_is_not_kept(tmp_path, monkeypatch):
    checkpoint = network_of(DROP)
    other = Checkpoint(
        DROP, 7, 1.0, checkpoint.weights | {"policy.bias": checkpoint.weights["policy.bias"] + 0.01}
    )
    monkeypatch.setattr(networks, "read_checkpoint", lambda path: other)
    with pytest.raises(MismatchError, match=r"its policy is off by 0\.01"):
        export_network(checkpoint, "sapwood", tmp_path / "network.sapwood")
    assert not list(tmp_path.iterdir())
