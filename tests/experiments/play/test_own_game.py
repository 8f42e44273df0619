"""The walk-through in docs/own-game.md, run as a reader would."""

import re
import runpy
import shlex
import sys
from pathlib import Path

from typer.testing import CliRunner

from sapwood.app.cli import app

PAGE = Path(__file__).parents[3] / "docs" / "own-game.md"


def test_the_documented_game_trains_and_plays(workspace, tmp_path, monkeypatch):
    module, trial, commands = re.findall(r"```\w+\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "squava.py").write_text(module, encoding="utf-8")
    (tmp_path / "trial.py").write_text(trial, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert runpy.run_path("trial.py")["game"].title == "Squava"

    briefly = commands.replace("minutes=2", "minutes=0.02 blocks=1 channels=16").replace(
        ":100", ":2 --games 2"
    )
    _, analysis, match = (
        CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False).stdout
        for line in briefly.splitlines()
    )
    record = workspace.run("squava").record
    assert (record.status, record.step > 0) == ("finished", True)
    assert "Black to move: best C1, value +1.000" in analysis
    assert "against rollout:2: won" in match
