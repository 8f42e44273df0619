"""How a run's state is put into words and signs."""

import time
from typing import Any

from ...experiments.kinds import KINDS
from ...experiments.record import RunRecord
from ..widgets.numbers import counted, duration_text, number_text

STATUS_SIGNS = {
    "queued": ("clock-outline", "muted"),
    "running": ("play-circle", "accent"),
    "paused": ("pause-circle-outline", "warning"),
    "finished": ("check", "good"),
    "stopped": ("stop-circle-outline", "muted"),
    "failed": ("alert-circle-outline", "bad"),
    "crashed": ("close-octagon-outline", "bad"),
}
"""Each status's icon and colour. The icons differ in shape, so that colour is never the only sign."""


def kind_title(record: RunRecord) -> str:
    return KINDS[record.kind].title if record.kind in KINDS else record.kind


def step_name(record: RunRecord) -> str:
    return KINDS[record.kind].step_name if record.kind in KINDS else "step"


def status_text(record: RunRecord, queue: list[str]) -> str:
    if record.status == "queued" and record.launched:
        return "starting"
    if record.id in queue:
        return "queued, next" if queue[0] == record.id else f"queued, {queue.index(record.id)} ahead"
    return "pruned" if record.info.get("pruned") and record.status == "stopped" else record.status


def step_text(record: RunRecord) -> str:
    """Such as "round 412 of 1,000" while there is more to do, and "412 rounds" after."""
    if not record.step:
        return ""
    if record.active or (record.status != "finished" and record.end):
        return f"{step_name(record)} {record.step:,}" + (f" of {record.end:,}" if record.end else "")
    return counted(record.step, step_name(record))


def time_text(record: RunRecord) -> str:
    if record.status == "running" and record.seconds_left is not None:
        left = record.seconds_left
        return f"{duration_text(left)} left" if left >= 10 else f"{max(1, round(left))} s left"
    return duration_text(record.seconds) if record.seconds else ""


def trial_title(trial: RunRecord, sweep: RunRecord) -> str:
    """Beside its sweep, a trial does without the sweep's name."""
    return trial.name.replace(f"{sweep.name}-", "trial ", 1)


def score_text(record: RunRecord) -> str:
    return "" if record.score is None else number_text(record.score)


def date_text(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def value_text(value: Any) -> str:
    """A setting's value, for reading rather than for typing back."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        return ", ".join(map(value_text, value))
    if isinstance(value, dict):
        return ", ".join(f"{key}={value_text(item)}" for key, item in value.items())
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def automatic_texts(record: RunRecord) -> dict[str, str]:
    """By key, what the run chose for the settings that were left empty."""
    return {
        key: f"{value_text(chosen)} (automatic)"
        for key, chosen in record.info.get("plan", {}).items()
        if chosen is not None and record.config.get(key) is None
    }


def joined(*parts: str) -> str:
    return " · ".join(filter(None, parts))
