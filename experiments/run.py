"""One run's folder, which is complete by itself."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from ..engines.errors import InputError
from ..engines.files import write_whole
from .catalogue import Catalogue
from .kinds import Kind, kind_named
from .locks import file_lock, try_lock
from .record import FORMAT_VERSION, RunRecord, decode_record, encode_record

if TYPE_CHECKING:
    import polars

    from .config import RunConfig
    from .series import MetricReader, Series
    from .workspace import Workspace

_NOTICE_SECONDS = 10
_LAUNCH_SECONDS = 60
"""How long a worker may take to reach its lock before its run counts as crashed."""


class _Versioned(msgspec.Struct):
    version: int


class Run:
    """A handle on a run. It caches nothing, so any process may hold one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = folder.name

    def __repr__(self) -> str:
        return f"Run({self.id!r})"

    @property
    def workspace(self) -> "Workspace":
        from .workspace import Workspace

        return Workspace(self.folder.parent.parent)

    @property
    def record(self) -> RunRecord:
        """Read afresh. A run that should be live but has no owner is marked as crashed here."""
        record = self._read()
        if record.active and (
            record.launched is None or abs(time.time() - record.launched) > _LAUNCH_SECONDS
        ):
            return self.notice_crash() or record
        return record

    @property
    def kind(self) -> Kind:
        return kind_named(self._read().kind)

    @property
    def config(self) -> "RunConfig":
        from .config import make_config, read_toml

        path = self.folder / "config.toml"
        table = read_toml(path) if self.kind.sections else {}
        return make_config(table.pop("kind", self.kind.name), table)

    def store_config(self, config: "RunConfig") -> None:
        from .config import config_toml

        write_whole(self.folder / "config.toml", config_toml(config, resolved=True).encode())

    @property
    def environment(self) -> dict[str, Any]:
        """The library versions and the machine that it last ran with."""
        path = self.folder / "environment.json"
        return msgspec.json.decode(path.read_bytes()) if path.exists() else {}

    def metrics(self) -> "MetricReader":
        from .series import MetricReader

        return MetricReader(self.folder / "metrics")

    def usage(self) -> "MetricReader":
        """`cpu` in percent of a core and `memory` in bytes, sampled against seconds run."""
        from .series import MetricReader

        return MetricReader(self.folder / "usage")

    def metric_names(self) -> list[str]:
        return self.metrics().names()

    def series(self, name: str, fold: int | None = None) -> "Series":
        return self.metrics().series(name, fold)

    def frame(self, *, superseded: bool = False) -> "polars.DataFrame":
        """Every point, with the columns name, step, time, value and fold."""
        from .frames import points_frame

        return points_frame(self.metrics(), superseded)

    def model_at(self, step: int | None = None) -> Any:
        """The model as of a step, or the newest."""
        return self.kind.job.model_at(self, step)

    @property
    def log_path(self) -> Path:
        return self.folder / "log.txt"

    def log_text(self, most_bytes: int = 1 << 20) -> str:
        """The end of what the run printed."""
        if not self.log_path.exists():
            return ""
        with self.log_path.open("rb") as file:
            file.seek(max(0, file.seek(0, 2) - most_bytes))
            return file.read().decode(errors="replace")

    def edit(self, **fields: Any) -> RunRecord:
        with self.editing() as record:
            for key, value in fields.items():
                setattr(record, key, value)
        return record

    def inform(self, **info: Any) -> RunRecord:
        """Add to the record's `info`."""
        with self.editing() as record:
            record.info.update(info)
        return record

    @contextmanager
    def editing(self) -> Iterator[RunRecord]:
        """Yield the record to be changed in place, shutting out other editors until it is stored."""
        self._read(strict=True)
        with file_lock(self.folder / "record.lock"):
            record = self._read(strict=True)
            yield record
            self.store(record)

    def store(self, record: RunRecord) -> None:
        write_whole(self.folder / "run.json", encode_record(record))
        # The catalogue is only a copy: listing reads live runs from their folders, and so repairs it.
        with suppress(sqlite3.OperationalError):
            Catalogue(self.folder.parent.parent).put([record])

    def notice_crash(self, cause: str = "") -> RunRecord | None:
        """Mark the run as crashed if nobody owns it though it has not ended. None if it has an owner."""
        # A reader who noticed first holds the lock for a moment, and does not know the cause.
        lock = try_lock(self.folder / "owner.lock", _NOTICE_SECONDS if cause else 0)
        if lock is None:
            return None
        from .sockets import forget_address

        try:
            with self.editing() as record:
                starting = (
                    record.launched is not None and abs(time.time() - record.launched) < _LAUNCH_SECONDS
                )
                if record.active and (cause or not starting):
                    record.status, record.activity, record.launched = "crashed", "", None
                    record.message = "The run's process ended without a word."
                    record.cpu, record.memory, record.seconds_left = 0.0, 0, None
                    with suppress(InputError):
                        record.metrics = self.metrics().summaries()
                    forget_address(self.folder)
                if record.status == "crashed" and cause:
                    record.message = cause
        except OSError as error:
            # On a full disk the verdict cannot be stored, but it still holds.
            record = self._read()
            if record.active:
                record.status, record.activity = "crashed", ""
                record.message = f"The run's process ended, and could not record why: {error.strerror}."
        finally:
            lock.release()
        return record

    def _read(self, *, strict: bool = False) -> RunRecord:
        """Unless `strict`, an unreadable record gives a stand-in, so that one damaged run hides no other."""
        try:
            content = (self.folder / "run.json").read_bytes()
            if msgspec.json.decode(content, type=_Versioned).version <= FORMAT_VERSION:
                return msgspec.structs.replace(decode_record(content), id=self.id)
            problem = f"Run {self.id} was written by a newer Sapwood. Upgrade to open it."
        except (OSError, msgspec.DecodeError) as error:
            problem = f"The record of run {self.id} cannot be read: {error}"
        if strict:
            raise InputError(problem)
        return RunRecord(id=self.id, name=self.id, kind="tracked", status="failed", message=problem)
