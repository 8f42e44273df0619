"""What is known of a run at a glance. Stored as `run.json` in its folder, and copied into the catalogue."""

from typing import Any, Literal

import msgspec

FORMAT_VERSION = 1

Status = Literal["queued", "running", "paused", "finished", "stopped", "failed", "crashed"]
ACTIVE = ("queued", "running", "paused")


class Summary(msgspec.Struct, frozen=True):
    """One metric. None stands for a value that is not finite."""

    best: float | None
    last: float | None
    best_step: int | None = None


class Change(msgspec.Struct, frozen=True):
    """Settings that changed after `step`."""

    step: int
    values: dict[str, Any]


class RunRecord(msgspec.Struct, kw_only=True):
    version: int = FORMAT_VERSION
    id: str
    name: str
    kind: str
    number: int = 0
    """How many runs the workspace held when this one was made. It picks the run's colour."""
    status: Status = "queued"
    created: float = 0.0
    """Seconds since 1970, as are all times."""
    tags: tuple[str, ...] = ()
    notes: str = ""
    trashed: bool = False
    trusted: bool = True
    """False for an imported run until the user agrees to run the code that its settings name."""

    step: int = 0
    saved_step: int = 0
    """The step of the last checkpoint, where a resume would begin."""
    end: int | None = None
    progress: float = 0.0
    seconds: float = 0.0
    """Time spent running, pauses and queueing left out."""
    seconds_left: float | None = None
    activity: str = ""
    """What a live run is doing while no points arrive."""
    message: str = ""
    """Why the run failed, crashed or ended early."""
    notices: tuple[str, ...] = ()
    """What the run wants its user to know."""
    headline: str = ""
    """The name of the metric that stands for the run."""
    best_step: int | None = None
    metrics: dict[str, Summary] = {}
    config: dict[str, Any] = {}
    """Every setting as it now stands, defaults included."""
    changes: tuple[Change, ...] = ()
    info: dict[str, Any] = {}
    """Facts particular to the kind."""

    parent: str | None = None
    parent_step: int = 0
    """For a fork, the run and the step that it branched from."""
    sweep: str | None = None
    """For a trial, its sweep's id."""

    turn: float = 0.0
    """Queued runs start by rising turn."""
    launched: float | None = None
    """When a worker was started that has yet to take the run's lock."""
    working_folder: str = ""
    threads: int = 0
    cpu: float = 0.0
    """Percent of one core, while live."""
    memory: int = 0
    """Resident bytes, while live."""

    @property
    def active(self) -> bool:
        return self.status in ACTIVE

    @property
    def hosted(self) -> bool:
        """Whether it is a trial that its sweep has yet to score. Until then the sweep runs it, on its own cores."""
        return self.sweep is not None and "score" not in self.info

    @property
    def scored_by(self) -> Literal["best", "last"]:
        """A forest predicts with all its trees, so an early dip in its curve is luck and not its score."""
        return "last" if self.kind == "forest" else "best"

    @property
    def score(self) -> float | None:
        """The headline metric's value that stands for the run."""
        summary = self.metrics.get(self.headline)
        return getattr(summary, self.scored_by) if summary else None


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


encode_record = msgspec.json.Encoder(enc_hook=_plain).encode
decode_record = msgspec.json.Decoder(RunRecord).decode
