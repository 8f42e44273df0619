"""Following a run in the terminal."""

import sys
import time

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from ...engines.errors import InputError
from ...experiments import control
from ...experiments.feed import RunFeed
from ...experiments.record import RunRecord
from ...experiments.run import Run
from ..widgets.numbers import duration_text, number_text
from .printing import printable

_PLAIN_LINE_SECONDS = 5
"""How often to print a line where standard error is not a terminal."""


def follow(run: Run) -> RunRecord:
    """Show progress on standard error until the run ends. Ctrl-C stops it at a checkpoint, and a second at once."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    bar = Progress(
        BarColumn(24), TextColumn("{task.description}", markup=False), console=console, transient=True
    )
    task = bar.add_task("", total=1)
    feed, said, interrupts, next_line, next_sync = RunFeed(run), set(), 0, 0.0, 0.0
    if console.is_terminal:
        bar.start()
    try:
        while True:
            try:
                if not feed.record.active or time.monotonic() > next_sync:
                    feed.sync()
                    next_sync = time.monotonic() + 0.25
                record = feed.record
                for notice in record.notices:
                    if notice not in said:
                        said.add(notice)
                        console.print(printable(notice))
                if not record.active:
                    break
                bar.update(task, completed=record.progress, description=_status_line(feed))
                if (
                    not console.is_terminal
                    and time.monotonic() > next_line
                    and (record.step or record.activity)
                ):
                    console.print(_status_line(feed))
                    next_line = time.monotonic() + _PLAIN_LINE_SECONDS
                time.sleep(0.05)
                feed.receive()
            except KeyboardInterrupt:
                interrupts += 1
                console.print(
                    "Stopping at a checkpoint. Ctrl-C again ends it at once."
                    if interrupts == 1
                    else "Ending."
                )
                control.stop(run, force=interrupts > 1)
    finally:
        if console.is_terminal:
            bar.stop()
        feed.close()
    if record.status in ("failed", "crashed"):
        print(run.id)
        raise InputError(f"{record.name} {record.status}. {record.message} Its log is {run.log_path}")
    console.print(printable(_outcome(run, record)))
    if interrupts:
        print(run.id)
        sys.exit(130)
    return record


def _status_line(feed: RunFeed) -> str:
    record = feed.record
    if record.launched:
        return "Starting…"
    if record.status != "running" or record.activity:
        return record.activity or ("Waiting for free cores…" if record.status == "queued" else "Paused")
    parts = [f"{feed.run.kind.step_name} {record.step}" + (f"/{record.end}" if record.end else "")]
    if record.headline in feed.metrics.names() and len(series := feed.metrics.series(record.headline)):
        parts.append(f"{record.headline} {number_text(series.values[-1])}")
    if record.seconds_left is not None:
        parts.append(f"{duration_text(record.seconds_left)} left")
    return " · ".join(parts)


def _outcome(run: Run, record: RunRecord) -> str:
    step_name = run.kind.step_name
    line = (
        f"{record.name} {record.status} at {step_name} {record.step} after {duration_text(record.seconds)}."
    )
    if summary := record.metrics.get(record.headline):
        where = f", at {step_name} {summary.best_step}" * (record.scored_by == "best")
        line += f" {record.scored_by.title()} {record.headline}: {number_text(record.score)}{where}."
    return f"{line} {record.message}".strip()
