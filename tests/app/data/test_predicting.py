"""Predicting and describing through the dialog and the commands, with a run that a real worker trained."""

import json

import numpy as np
import polars as pl
import pytest
from PySide6.QtCore import Qt
from typer.testing import CliRunner

from sapwood.app.cli import app
from sapwood.app.data.predict_dialog import PredictDialog
from sapwood.app.run_state import RunState
from sapwood.experiments import control
from sapwood.experiments.config import make_config


@pytest.fixture
def data(tmp_path):
    rows = np.arange(90)
    table = pl.DataFrame({"id": rows, "x": rows % 10 + 0.5, "y": np.where(rows % 10 > 4, "high", "low")})
    table.write_csv(tmp_path / "t.csv")
    return tmp_path / "t.csv"


@pytest.fixture
def run(workspace, data):
    run = control.launch(
        workspace, make_config("boosting", {"data": data, "target": "y", "n_estimators": 20}), now=True
    )
    assert control.wait(run).status == "finished", run.log_text()
    return run


def test_the_dialog_checks_the_file_and_writes_what_the_command_prints(run, data, tmp_path, qtbot, until):
    dialog = PredictDialog(RunState(run))
    qtbot.addWidget(dialog)
    (tmp_path / "other.csv").write_text("id,z\n1,2\n")
    dialog.data.setText(str(tmp_path / "other.csv"))
    until(lambda: "missing here: 'x'" in dialog.detail.text())
    assert not dialog.go.isEnabled()
    dialog.data.setText(str(data))
    until(dialog.go.isEnabled)
    dialog.keep.item(0).setCheckState(Qt.CheckState.Checked)
    dialog.go.click()
    until(lambda: dialog.report)
    written = tmp_path / "t-predictions.csv"
    assert (
        pl.read_csv(written).select("id", "prediction").rows() == pl.read_csv(data).select("id", "y").rows()
    )
    assert dialog.first_rows.model().index(0, 1).data() == "low"
    dialog.only.choose("probability_high")
    dialog.path.setText(str(tmp_path / "submission.csv"))
    dialog.go.click()
    until(lambda: dialog.report)
    assert pl.read_csv(tmp_path / "submission.csv").equals(
        pl.read_csv(written).select("id", y="probability_high")
    )
    for model in (run.id, str(run.folder / "model.sapwood")):
        result = CliRunner().invoke(app, ["predict", model, str(data), "--keep", "id"])
        assert (result.stdout, result.stderr) == (
            written.read_text(),
            "Predicted 90 rows at round 20 of 20, the best.\n",
        )


def test_describe_prints_roles_and_findings_and_cannot_be_steered_by_a_name(data):
    data.write_text(data.read_text().replace("x", "[red]\x1b[2Jx", 1))
    text = CliRunner().invoke(app, ["describe", str(data), "target=y"]).stdout
    assert "90 rows · 3 columns" in text
    assert "ignored (id-like)" in text
    assert "[red]\\x1b[2Jx" in text
    assert "gives the target away" in text
    found = json.loads(CliRunner().invoke(app, ["describe", str(data), "--json"]).stdout)
    assert (found["rows"], [column["role"] for column in found["columns"]]) == (
        90,
        ["ignored", "number", "category"],
    )
