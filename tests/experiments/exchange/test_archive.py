import json
import zipfile

import numpy as np
import pytest

from sapwood.engines.errors import InputError
from sapwood.experiments import Workspace, control
from sapwood.experiments.archive import MANIFEST
from sapwood.experiments.export import export_run
from sapwood.experiments.importing import import_file
from sapwood.experiments.tables.run_rows import validation_outputs


@pytest.fixture
def other(tmp_path):
    return Workspace(tmp_path / "elsewhere")


@pytest.fixture
def archive(trained, tmp_path):
    trained.edit(notes="the best so far", tags=("keep",))
    return export_run(trained, "archive", tmp_path / "run.zip").path


def changed(archive, members):
    with (
        zipfile.ZipFile(archive) as old,
        zipfile.ZipFile(path := archive.with_name("changed.zip"), "w") as new,
    ):
        for name, content in ({name: old.read(name) for name in old.namelist()} | members).items():
            if content is not None:
                new.writestr(name, content)
    return path


def record_with(trained, **fields):
    return json.dumps(json.loads((trained.folder / "run.json").read_text()) | fields)


def assert_empty(workspace):
    assert not workspace.runs()
    assert not [path for path in workspace.folder.rglob("*") if path.is_dir() and path.name != "runs"]


def test_a_run_opens_in_another_workspace_with_its_settings_metrics_and_model(archive, trained, other, rows):
    copy = import_file(other, archive)
    for field in ("name", "kind", "status", "step", "best_step", "metrics", "config", "notes", "tags"):
        assert getattr(copy.record, field) == getattr(trained.record, field)
    assert copy.config.resolved == trained.config.resolved
    for name in trained.metric_names():
        np.testing.assert_array_equal(copy.series(name).values, trained.series(name).values)
    np.testing.assert_array_equal(copy.model_at().predict_proba(rows), trained.model_at().predict_proba(rows))
    np.testing.assert_array_equal(validation_outputs(copy).outputs, validation_outputs(trained).outputs)


def test_an_imported_run_can_be_continued_beside_its_original(archive, trained, workspace):
    copy, steps = import_file(workspace, archive), trained.record.step + 2
    assert (copy.id != trained.id, copy.record.name) == (True, f"{trained.record.name}-2")
    control.resume(copy, {"n_estimators": steps, "early_stopping_rounds": 0})
    assert (control.wait(copy).status, copy.model_at().steps) == ("finished", steps)


def test_code_that_an_archive_names_waits_for_consent(trained, other, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "marker.py").write_text("open('ran', 'w').close()\ndef watch(iteration): pass\n")
    trained.store_config(trained.config.changed({"callbacks": "marker:watch"}))
    copy = import_file(other, export_run(trained, "archive", tmp_path / "run.zip").path)
    export_run(copy, "python", tmp_path / "model.py")
    for action in (control.resume, control.fork):
        with pytest.raises(control.UntrustedCodeError, match="marker:watch"):
            action(copy)
    assert not (tmp_path / "ran").exists()


def test_ties_to_a_process_a_folder_or_a_cluster_are_dropped(archive, trained, other):
    config = (trained.folder / "config.toml").read_text() + 'cluster = "local"\n'
    record = record_with(trained, status="running", trusted=True, working_folder="/somewhere", parent="abc")
    members = {"run.json": record, "config.toml": config, "Address.json": "{}", "owner.lock": ""}
    copy = import_file(other, changed(archive, members))
    record = copy.record
    assert (record.status, record.trusted, record.working_folder, record.parent) == (
        "stopped",
        False,
        "",
        None,
    )
    assert copy.config.resolved["cluster"] is None
    assert not {"Address.json", "owner.lock"} & {path.name for path in copy.folder.iterdir()}


@pytest.mark.parametrize(
    "name", ["../out", "../../../out", "metrics/../../out", "a\\..\\..\\out", "C:out", "{root}/out", "nul"]
)
def test_no_file_is_written_outside_the_run(name, archive, other, tmp_path):
    with pytest.raises(InputError, match="which no run has"):
        import_file(other, changed(archive, {name.format(root=tmp_path): "x"}))
    assert not list(tmp_path.rglob("*out"))
    assert_empty(other)


def test_damaged_and_newer_archives_get_a_message_and_add_nothing(archive, trained, other):
    for members, message in [
        ({MANIFEST: '{"version": 99}'}, "newer version of Sapwood"),
        ({"run.json": record_with(trained, version=99)}, "newer version of Sapwood"),
        ({"run.json": record_with(trained, kind="spaceship")}, "no kind of run called 'spaceship'"),
        ({"run.json": record_with(trained, kind="sweep")}, "sweeps are never archived"),
        ({MANIFEST: None}, "not a run that Sapwood archived"),
        ({"run.json": "{"}, "damaged"),
        ({"model.sapwood": None}, "it has lost"),
        ({"config.toml": "max_depth = -7"}, "max_depth"),
        ({"metrics/index.json": "[]"}, "damaged"),
        ({"model.sapwood": (trained.folder / "model.sapwood").read_bytes()[:-9]}, "damaged"),
    ]:
        with pytest.raises(InputError, match=message):
            import_file(other, changed(archive, members))
    assert_empty(other)


def test_changed_and_lost_bytes_are_refused_or_harmless(archive, trained, other, rows):
    random, refused, expected = np.random.default_rng(0), 0, trained.model_at().predict_proba(rows)
    for trial in range(80):
        content = bytearray(archive.read_bytes())
        # Half fall in the index at the end, which no checksum covers.
        at = random.integers(len(content) - 900 if trial % 2 else 0, len(content))
        if trial % 10 == 0:
            del content[at:]
        else:
            content[at] ^= 1 << random.integers(8)
        (path := archive.with_name("damaged.zip")).write_bytes(content)
        try:
            copy = import_file(other, path)
        except InputError:
            refused += 1
        else:
            np.testing.assert_array_equal(copy.model_at().predict_proba(rows), expected)
            assert copy.metric_names() == trained.metric_names()
    assert len(other.runs()) == 80 - refused < 55
