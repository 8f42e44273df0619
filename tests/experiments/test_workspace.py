import shutil
import subprocess
import sys

import pytest

from sapwood.engines.errors import InputError
from sapwood.experiments import Workspace, control
from sapwood.experiments.comparison import axis_of, differing_settings, ranked, validation_groups
from sapwood.experiments.record import Summary


@pytest.fixture
def three(workspace):
    def add(kind, name, auc, **fields):
        metrics = {"valid/auc": Summary(auc, auc - 0.1)}
        return workspace.create(kind, name, status="finished", metrics=metrics, **fields)

    return [
        add("boosting", "deep one", 0.95, config={"max_depth": 8, "rate": 0.001}, info={"validation": "a"}),
        add(
            "boosting",
            "shallow",
            0.85,
            config={"max_depth": 3, "rate": 0.1},
            tags=("old",),
            info={"validation": "b"},
        ),
        add("forest", "woods'; DROP TABLE runs", 0.92, config={"bootstrap": False}, notes="Tried on Friday"),
    ]


def test_a_run_is_found_by_id_prefix_or_name(workspace, three):
    run = three[2]
    assert {workspace.run(r).id for r in (run.id, run.id[:6], "woods'; DROP TABLE runs")} == {run.id}
    for reference in ("nothing", "", "../runs"):
        with pytest.raises(InputError, match="There is no run"):
            workspace.run(reference)
    three[0].edit(name="shallow")
    with pytest.raises(InputError, match="matches 2 runs"):
        workspace.run("shallow")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("kind:boosting max_depth>4 valid/auc>0.9", [0]),
        ("last/valid/auc<0.8", [1]),
        ("-tag:old kind!=forest", [0]),
        ('name="deep one"', [0]),
        ("friday woods'", [2]),
        ("bootstrap=false", [2]),
        ("max_depth=3", [1]),
    ],
)
def test_filters(workspace, three, query, expected):
    assert [record.id for record in workspace.runs(query)] == [three[index].id for index in expected]


def test_a_bad_filter_says_why(workspace):
    with pytest.raises(InputError, match="needs a number"):
        workspace.runs("max_depth>deep")


@pytest.mark.parametrize("damage", ["deleted", "garbage", "cut"])
def test_a_lost_catalogue_is_rebuilt(workspace, three, damage):
    path = workspace.folder / "catalogue.sqlite"
    if damage == "deleted":
        path.unlink()
    else:
        path.write_bytes(b"garbage" * 999 if damage == "garbage" else path.read_bytes()[:5000])
    assert {record.id for record in workspace.runs()} == {run.id for run in three}


def test_one_damaged_run_hides_no_other(workspace, three):
    (three[0].folder / "run.json").write_text("{")
    (three[1].folder / "run.json").write_text('{"version": 99}')
    (workspace.folder / "catalogue.sqlite").unlink()
    messages = {record.id: record.message for record in workspace.runs()}
    assert "cannot be read" in messages[three[0].id]
    assert "newer Sapwood" in messages[three[1].id]
    assert messages[three[2].id] == ""
    with pytest.raises(InputError, match="newer Sapwood"):
        three[1].edit(name="overwritten")


def test_a_copied_folder_is_a_run_in_another_workspace(three, tmp_path):
    other = Workspace(tmp_path / "other")
    shutil.copytree(three[0].folder, other.folder / "runs" / three[0].id)
    assert [record.name for record in other.runs()] == ["deep one"]


def test_trash_keeps_a_run_until_it_is_emptied(workspace, three):
    revision, _ = workspace.changes()
    control.trash(three[0])
    control.trash(three[1])
    assert [record.trashed for record in workspace.changes(revision)[1]] == [True, True]
    control.restore(three[1])
    assert workspace.empty_trash() == 1
    assert {record.id for record in workspace.runs()} == {three[1].id, three[2].id}
    assert not three[0].folder.exists()


def test_many_processes_write_at_once(workspace):
    script = (
        "from sapwood.experiments import track\n"
        "for _ in range(3):\n"
        "    with track() as run:\n"
        "        for step in range(200): run.log({'x': step})"
    )
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert [(r.status, r.metrics["x"].last) for r in workspace.runs()] == [("finished", 199)] * 12


def test_a_forest_is_scored_by_all_its_trees(three):
    assert [run.edit(headline="valid/auc").score for run in three] == pytest.approx([0.95, 0.85, 0.82])


def test_runs_read_back_as_a_frame(workspace, three):
    frame = workspace.frame("kind:boosting").sort("name")
    assert frame.select("config/max_depth", "best/valid/auc").rows() == [(8, 0.95), (3, 0.85)]


def test_comparison(three):
    records = [run.record for run in three]
    assert [record.id for record in ranked(records, "valid/auc")] == [three[n].id for n in (0, 2, 1)]
    assert differing_settings(records[:2]) == ["max_depth", "rate"]
    assert validation_groups(records) == {three[0].id: 1, three[1].id: 2}
    rate = axis_of(records, "config/rate")
    assert rate.places == [0, 1, None]
    assert rate.ticks[2] == pytest.approx((0.5, 0.01))


def test_runs_are_listed_when_the_catalogue_cannot_be_written(workspace, three):
    """A limit on the size of files stops SQLite as a full disk does."""
    script = (
        "import resource; from sapwood.experiments import Workspace;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0));"
        "print(len(Workspace().runs()), Workspace().run('shallow').id)"
    )
    result = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)
    assert result.stdout.split() == ["3", three[1].id], result.stderr
