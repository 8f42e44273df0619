"""A folder of runs, which any number of windows, commands and scripts can share."""

import os
import shutil
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..engines.errors import InputError
from .catalogue import Catalogue
from .record import RunRecord
from .run import Run

if TYPE_CHECKING:
    import polars


class Workspace:
    """The workspace in `folder`, else in `SAPWOOD_WORKSPACE`, else in the user's data folder."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        folder = folder or os.environ.get("SAPWOOD_WORKSPACE")
        if not folder:
            import platformdirs

            folder = platformdirs.user_data_dir("sapwood", appauthor=False)
        self.folder = Path(os.path.abspath(os.path.expanduser(folder)))
        self._runs = self.folder / "runs"
        try:
            self._runs.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot use {self.folder} as a workspace: {error.strerror}.") from error
        self._catalogue = Catalogue(self.folder)

    def __repr__(self) -> str:
        return f"Workspace({str(self.folder)!r})"

    def create(self, kind: str, name: str, **fields: Any) -> Run:
        """Make a run's folder and record. One made with a live status must be owned within a minute."""
        now = time.time()
        run = Run(self._runs / os.urandom(4).hex())
        while run.folder.exists():
            run = Run(self._runs / os.urandom(4).hex())
        run.folder.mkdir()
        fields = {"created": now, "turn": now, "number": len(os.listdir(self._runs)) - 1, **fields}
        record = RunRecord(**fields, id=run.id, name=name, kind=kind)
        record.launched = now if record.active else None
        run.store(record)
        return run

    def runs(self, query: str = "", *, trashed: bool = False) -> list[RunRecord]:
        """The records of the runs that match a filter, newest first; with `trashed`, of those in the trash."""
        records = [record for record in self.changes()[1] if record.trashed == trashed]
        if query:
            from .query import parse_query

            records = list(filter(parse_query(query), records))
        return sorted(records, key=lambda record: record.created, reverse=True)

    def changes(self, since: int = 0) -> tuple[int, list[RunRecord]]:
        """A revision to pass next time, and the records changed since the last, trashed ones included."""
        self.active()
        revision, records = self._catalogue.since(since)
        # Reading comes first because damage may show only then, and leaves the catalogue empty.
        if since == 0 and self._reconcile():
            return self._catalogue.since(since)
        return revision, records

    def active(self) -> list[RunRecord]:
        """The queued, running and paused runs, by turn. Looking is what notices a crash."""
        records = []
        for listed in self._catalogue.active():
            folder = self._runs / listed.id
            if not folder.exists():
                self._catalogue.remove([listed.id])
                continue
            record = Run(folder).record
            if record.active:
                records.append(record)
            else:
                self._catalogue.put([record])
        return sorted(records, key=lambda record: (record.turn, record.id))

    def queue(self) -> list[RunRecord]:
        """The runs that wait for cores, next first."""
        return [record for record in self.active() if record.status == "queued" and not record.hosted]

    def run(self, reference: str) -> Run:
        """Find a run by its id, its name or the start of its id."""
        if reference.isalnum() and (self._runs / reference).is_dir():
            return Run(self._runs / reference)
        self._reconcile()
        named = self._catalogue.named(reference)
        ids = [record.id for record in named if not record.trashed] or [record.id for record in named]
        ids = ids or [
            run_id for run_id in self._catalogue.ids() if reference and run_id.startswith(reference)
        ]
        if not ids:
            raise InputError(f"There is no run {reference!r} in {self.folder}. `sapwood runs` lists them.")
        if len(ids) > 1:
            raise InputError(
                f"{reference!r} matches {len(ids)} runs. Use an id: {', '.join(sorted(ids)[:8])}."
            )
        return Run(self._runs / ids[0])

    def unused_name(self, name: str) -> str:
        """`name`, numbered if a run has it already."""
        number, candidate = 1, name
        while self._catalogue.named(candidate):
            number += 1
            candidate = f"{name}-{number}"
        return candidate

    def frame(self, query: str = "") -> "polars.DataFrame":
        """A row per run, with `config/…`, `best/…` and `last/…` columns."""
        from .frames import runs_frame

        return runs_frame(self.runs(query))

    def empty_trash(self) -> int:
        """Delete the trashed runs for good, and say how many there were."""
        records = self.runs(trashed=True)
        for record in records:
            self.discard(Run(self._runs / record.id))
        return len(records)

    def discard(self, run: Run) -> None:
        """Delete a run for good."""
        shutil.rmtree(run.folder)
        self._catalogue.remove([run.id])

    def _reconcile(self) -> bool:
        """Make the catalogue list exactly the folders that hold a run, and say whether that changed it."""
        listed = self._catalogue.ids()
        present = set(os.listdir(self._runs))
        if gone := listed - present:
            self._catalogue.remove(gone)
        found = [
            Run(self._runs / name) for name in present - listed if (self._runs / name / "run.json").exists()
        ]
        if found:
            self._catalogue.put([run.record for run in found])
        return bool(found or gone)
