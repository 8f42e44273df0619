"""Workspaces with many runs, to list and to open."""

from sapwood.experiments import Workspace, track
from sapwood.experiments.catalogue import Catalogue
from sapwood.experiments.config import make_config
from sapwood.experiments.record import RunRecord, Summary, encode_record

_METRICS = ("train/logloss", "train/auc", "valid/logloss", "valid/auc")


def fill(workspace: Workspace, count: int) -> None:
    """Finished boosting runs with every setting, and then one with curves. They are written in bulk."""
    config = make_config("boosting", {"data": "example:iris"}).resolved
    records = [
        RunRecord(
            id=f"{number:08x}",
            name=f"run-{number}",
            kind="boosting",
            status="finished",
            step=100,
            number=number,
            created=number,
            headline="valid/logloss",
            metrics=dict.fromkeys(_METRICS, Summary(1 / (2 + number), 0.5, 9)),
            config=config | {"max_depth": number % 9},
        )
        for number in range(count - 1)
    ]
    for record in records:
        (workspace.folder / "runs" / record.id).mkdir()
        (workspace.folder / "runs" / record.id / "run.json").write_bytes(encode_record(record))
    Catalogue(workspace.folder).put(records)
    with track("newest", workspace=workspace) as run:
        for step in range(1, 1000):
            run.log({"train/logloss": 1 / step, "valid/logloss": 2 / step, "valid/auc": 1 - 1 / step})
