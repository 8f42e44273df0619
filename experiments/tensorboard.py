"""A run's metrics as a TensorBoard event file."""

import shlex
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from tensorboardX.proto.event_pb2 import Event  # pyright: ignore[reportAttributeAccessIssue]
from tensorboardX.record_writer import RecordWriter

from ..engines.errors import InputError
from ..engines.files import whole_file
from ..engines.formats.report import ExportReport
from .run import Run

_POINTS_BETWEEN_REPORTS = 5000


def write_events(run: Run, folder: Path, progress: Callable[[str], object]) -> ExportReport:
    """Every point that a resume has not superseded. Exporting a run to a folder again replaces its file."""
    metrics, record, points = run.metrics(), run.record, 0
    if not metrics.names():
        raise InputError("This run has logged no metrics yet.")
    folder.mkdir(exist_ok=True)
    path = folder.absolute() / f"events.out.tfevents.{int(record.created)}.sapwood-{run.id}"
    # Records are written directly: SummaryWriter would rewrite names that have spaces or brackets.
    with whole_file(path) as draft, closing(RecordWriter(str(draft))) as writer:
        writer.write(Event(wall_time=record.created, file_version="brain.Event:2").SerializeToString())
        for name, fold, series in metrics.every_series():
            event = Event()
            point = event.summary.value.add(tag=name if fold is None else f"{name}/fold {fold}")
            columns = series.steps.tolist(), series.times.tolist(), series.values.tolist()
            for event.step, event.wall_time, point.simple_value in zip(*columns, strict=True):
                if points % _POINTS_BETWEEN_REPORTS == 0:
                    progress(f"Writing {name}")
                writer.write(event.SerializeToString())
                points += 1
    usage = f"tensorboard --logdir {shlex.quote(str(folder.absolute()))}"
    return ExportReport(folder, contents=f"{points:,} points", usage=usage)
