import msgspec
import numpy as np
import pytest

from sapwood.engines import load_model
from sapwood.engines.games.registry import make_game
from sapwood.engines.selfplay.checkpoint import Checkpoint, write_checkpoint
from sapwood.engines.selfplay.network import Network
from sapwood.engines.selfplay.presets import design_for, plan_for
from sapwood.engines.selfplay.settings import SelfPlaySettings
from sapwood.experiments import Workspace, control
from sapwood.experiments.export import export_run, formats_for
from sapwood.experiments.importing import import_file


@pytest.fixture(scope="module")
def checkpoint():
    game = make_game("tictactoe")
    design = design_for(plan_for(SelfPlaySettings(game="tictactoe"), game), game)
    return Checkpoint(design, 40, 2.0, Network(design).weights())


def test_a_network_comes_in_as_a_run_and_goes_out_again(checkpoint, workspace, tmp_path):
    write_checkpoint(checkpoint, tmp_path / "noughts.sapwood")
    run = import_file(workspace, tmp_path / "noughts.sapwood")
    assert (run.record.kind, run.record.step, run.config.resolved["game"]) == ("selfplay", 40, "tictactoe")
    assert [format.name for format in formats_for(run)][:4] == ["sapwood", "onnx", "torch", "archive"]
    report = export_run(run, "sapwood", tmp_path / "again.sapwood", 30)
    assert report.proof.tested_on.startswith("64 positions")
    assert (report.contents, report.notes) == ("the network of step 40", ["No network was kept at step 30."])
    copy = import_file(Workspace(tmp_path / "other"), export_run(run, "archive", tmp_path / "run.zip").path)
    for found in (load_model(report.path), copy.model_at()):
        np.testing.assert_equal(found.weights, checkpoint.weights)


def test_a_networks_own_game_is_not_imported_without_consent(checkpoint, workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own_game.py").write_text("open('ran', 'w').close()\n")
    design = msgspec.structs.replace(checkpoint.design, game="own_game:Game")
    write_checkpoint(Checkpoint(design, 40, 2.0, checkpoint.weights), tmp_path / "own.sapwood")
    run = import_file(workspace, tmp_path / "own.sapwood")
    copy = import_file(workspace, export_run(run, "archive", tmp_path / "run.zip").path)
    for imported in (run, copy):
        with pytest.raises(control.UntrustedCodeError, match="own_game:Game"):
            export_run(imported, "onnx", tmp_path / "own.onnx")
    assert not (tmp_path / "ran").exists()
