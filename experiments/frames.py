"""Runs and their points as polars data frames."""

from collections.abc import Sequence

import msgspec
import polars as pl

from .record import RunRecord
from .series import MetricReader

_POINTS = {"name": pl.String, "step": pl.Int64, "time": pl.Float64, "value": pl.Float64, "fold": pl.Int64}


def points_frame(reader: MetricReader, superseded: bool) -> pl.DataFrame:
    parts = [pl.DataFrame(schema=_POINTS)]
    for name, fold, series in reader.every_series(superseded=superseded):
        points = pl.DataFrame({"step": series.steps, "time": series.times, "value": series.values})
        parts.append(points.with_columns(name=pl.lit(name), fold=pl.lit(fold, pl.Int64)).select(*_POINTS))
    return pl.concat(parts)


def runs_frame(records: Sequence[RunRecord]) -> pl.DataFrame:
    rows = [
        {key: getattr(record, key) for key in ("id", "name", "kind", "status", "created", "step", "seconds")}
        | {"tags": list(record.tags)}
        | {f"config/{key}": _cell(value) for key, value in record.config.items()}
        | {f"best/{name}": summary.best for name, summary in record.metrics.items()}
        | {f"last/{name}": summary.last for name, summary in record.metrics.items()}
        for record in records
    ]
    columns = dict.fromkeys(key for row in rows for key in row)
    return pl.DataFrame({key: [row.get(key) for row in rows] for key in columns}, strict=False)


def _cell(value: object) -> object:
    return msgspec.json.encode(value).decode() if isinstance(value, list | tuple | dict) else value
