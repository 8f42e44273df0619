"""Workspaces as each released format version stored them. Add a new one when a version rises; never rewrite one.

Each holds a boosting, a forest, a self-play and a tracked run, and `expected.json`, what that release read from them.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from sapwood.experiments import control
from sapwood.experiments.tables.run_rows import run_rows


@pytest.fixture(params=sorted(Path(__file__).parent.glob("workspace-*.zip")), ids=lambda path: path.stem)
def expected(request, workspace):
    shutil.unpack_archive(request.param, workspace.folder)
    return json.loads((workspace.folder / "expected.json").read_text())


def test_it_opens_whole(workspace, expected):
    assert {record.name: record.status for record in workspace.runs()} == dict.fromkeys(expected, "finished")
    for name, stored in expected.items():
        run = workspace.run(name)
        assert run.series(stored["metric"]).values.tolist() == stored["values"]
        if "probabilities" in stored:
            probabilities = run.model_at().predict_proba(run_rows(run, "valid").frame.head(5))
            np.testing.assert_allclose(probabilities, stored["probabilities"], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "more"),
    [("boosting", {"n_estimators": 8}), ("forest", {"n_estimators": 8}), ("selfplay", {"minutes": 0.1})],
)
def test_its_runs_resume(workspace, expected, name, more):
    run = workspace.run(name)
    before = run.record.step
    control.resume(run, more)
    record = control.wait(run)
    assert record.status == "finished", run.log_text()
    assert record.step > before
    stored = expected[name]
    assert run.series(stored["metric"]).values.tolist()[: len(stored["values"])] == stored["values"]
