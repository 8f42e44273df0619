import datetime
import re
import struct
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import masked_crc32c

from sapwood.engines import load_model
from sapwood.engines.errors import InputError
from sapwood.experiments import control
from sapwood.experiments.config import make_config
from sapwood.experiments.export import export_run, format_of, formats_for
from sapwood.experiments.metric_log import MetricWriter


def test_every_format_on_offer_exports(trained, tmp_path):
    reports = {
        f.name: export_run(trained, f.name, tmp_path / f"{f.name}{f.suffix}") for f in formats_for(trained)
    }
    assert " ".join(reports) == "sapwood onnx xgboost lightgbm python text json dot archive tensorboard"
    assert all(report.path.exists() for report in reports.values())
    proofs = [report.proof for report in reports.values() if report.proof]
    assert [proof.runtime.split()[0] for proof in proofs] == [
        "Sapwood",
        "onnxruntime",
        "xgboost",
        "lightgbm",
        "numpy",
    ]
    assert all(proof.tested_on.startswith("60 rows of the table and ") for proof in proofs)


def test_the_best_round_is_the_default_and_the_report_says_so(trained, rows, tmp_path):
    record, path = trained.record, tmp_path / "model.sapwood"
    assert record.best_step < record.step
    assert f"round {record.best_step} of {record.step}, the best" in str(export_run(trained, "sapwood", path))
    assert load_model(path).steps == record.best_step
    export_run(trained, "sapwood", path, record.step)
    expected = trained.model_at(record.step).predict_proba(rows)
    assert load_model(path).steps == record.step
    np.testing.assert_array_equal(load_model(path).predict_proba(rows), expected)


def test_without_its_table_a_run_is_proved_on_probes_and_says_so(trained, tmp_path):
    trained.store_config(trained.config.changed({"data": tmp_path / "moved.csv"}))
    report = export_run(trained, "onnx", tmp_path / "model.onnx")
    assert "rows of the table" not in report.proof.tested_on
    assert "no real rows" in report.notes[0]


def test_mistakes_are_refused_and_harm_nothing(trained, tmp_path):
    for format, path, step, message in [
        ("torch", tmp_path / "model.pt2", None, "cannot be exported as 'torch'"),
        ("onnx", tmp_path / "model.onnx", 0, "no round 0"),
        ("onnx", tmp_path / "model.onnx", 10_000, "no round 10,000"),
        ("archive", tmp_path / "run.zip", 1, "holds the whole run"),
        ("onnx", tmp_path / "absent" / "model.onnx", None, "There is no folder"),
        ("onnx", tmp_path, None, "is not a file"),
        ("sapwood", trained.folder / "model.sapwood", 1, "workspace's own files"),
        ("text", trained.record.config["data"], None, "this run's table"),
    ]:
        with pytest.raises(InputError, match=message):
            export_run(trained, format, path, step)
    assert [path.name for path in tmp_path.iterdir()] == ["workspace"]


def test_a_suffix_names_a_format_only_if_no_other_has_it(tmp_path):
    assert format_of(tmp_path / "model.ONNX") == "onnx"
    with pytest.raises(InputError, match="xgboost, json"):
        format_of(tmp_path / "model.json")


def read_events(folder):
    (path,) = folder.iterdir()
    content = path.read_bytes()
    while content:
        (length,) = struct.unpack_from("<Q", content)
        record, content = content[12 : 16 + length], content[16 + length :]
        assert struct.pack("<I", masked_crc32c(record[:-4])) == record[-4:]
        yield Event.FromString(record[:-4])


def test_tensorboard_gets_every_point_once_under_its_own_name(workspace, tmp_path):
    run = workspace.create("tracked", "script", status="finished")
    assert [format.name for format in formats_for(run)] == ["archive", "tensorboard"]
    first = MetricWriter(run.folder / "metrics")
    for step in range(1, 2001):
        first.log({"valid/top 5 [%]": step / 4}, step)
    resumed = MetricWriter(run.folder / "metrics")
    resumed.supersede(1500)
    resumed.log({"valid/top 5 [%]": float("nan")}, 1501)
    resumed.log({"loss": 0.5}, 1, fold=2)
    first.close(), resumed.close()
    for _ in range(2):
        export_run(run, "tensorboard", tmp_path / "logs")
    version, *events = read_events(tmp_path / "logs")
    assert version.file_version == "brain.Event:2"
    points = [
        (point.tag, event.step, point.simple_value) for event in events for point in event.summary.value
    ]
    assert points[:1500] == [("valid/top 5 [%]", step, step / 4) for step in range(1, 1501)]
    assert np.isnan(points[1500][2])
    assert points[1501:] == [("loss/fold 2", 1, 0.5)]


def test_the_command_line_exports_and_imports(trained, workspace, tmp_path):
    def sapwood(*words):
        return subprocess.run(
            [sys.executable, "-m", "sapwood.app.cli", *map(str, words)], capture_output=True, text=True
        )

    done = sapwood("export", trained.id, "--format", "lightgbm", "-o", tmp_path / "model.txt", "--at", 2)
    assert "Largest difference" in done.stdout
    assert "lightgbm.Booster(" in done.stdout
    record = workspace.run(sapwood("import", tmp_path / "model.txt").stdout.splitlines()[-1]).record
    assert (record.kind, record.name, record.step) == ("imported", "model", 2)
    (tmp_path / "cut.txt").write_text((tmp_path / "model.txt").read_text()[:400])
    failed = sapwood("import", tmp_path / "cut.txt")
    assert failed.returncode
    assert "is damaged" in failed.stderr
    assert "Traceback" not in failed.stderr


def test_the_lines_for_loading_read_a_file_written_as_the_training_table_was(
    workspace, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    days = [(day, month) for day in range(1, 29) for month in range(1, 13)]
    lines = [f"{day:02}.{month:02}.2024;{day / 8};{day % 5 + month % 2 + day / 8}" for day, month in days]
    text = "\n".join(re.sub(r"(;\d+)\.", r"\1,", line) for line in lines)
    (tmp_path / "rows.csv").write_text(f"sold;weight;price\n{text}\n")
    run = control.launch(
        workspace, make_config("boosting", {"data": "rows.csv", "target": "price", "n_estimators": 9})
    )
    assert control.wait(run).status == "finished", run.log_text()
    rows = {
        "sold": [datetime.date(2024, month, day) for day, month in days],
        "weight": [day / 8 for day, _ in days],
    }
    expected = run.model_at().predict(pl.DataFrame(rows))
    for format in ("onnx", "xgboost", "lightgbm", "python"):
        exec(export_run(run, format, tmp_path / "model.json").usage, names := {})
        np.testing.assert_allclose(np.ravel(names["predictions"]), expected, rtol=1e-5)
