"""What can be found wrong with a table run before it starts. A large file is judged by its first rows."""

from pathlib import Path

from ...engines.errors import SettingsError
from ..config import RunConfig
from .engine import Engine
from .opening import text_size
from .reader import SMALL_BYTES, load_table, read_table
from .run_files import files_of
from .run_tables import RunTables
from .settings import TableSettings
from .task import TableTask

_FIRST_CELLS = 200_000


def check_tables(config: RunConfig) -> None:
    settings, engine = config.section(TableSettings), Engine.of(config)
    if engine.partitions > 1:
        for key in ("folds", "time", "refit"):
            if getattr(settings, key):
                raise SettingsError(
                    {key: "needs the whole table in memory, so it cannot be used with partitions."}
                )
    if settings.base_margin and engine.name == "forest":
        raise SettingsError({"base_margin": "is for boosting only."})
    sizes = {name: text_size(data) for name, data in files_of(settings).items()}
    is_small = sizes["data"] <= SMALL_BYTES and engine.partitions == 1
    table = load_table(settings) if is_small else read_table(settings, most_cells=_FIRST_CELLS)
    task = TableTask(table, settings, engine.implied_task())
    if table.facts.share < 1:
        return
    task.check_whole()
    tables = RunTables(task)
    tables.check()
    if max(sizes.values()) > SMALL_BYTES:
        return
    if settings.start_model and Path(settings.start_model).exists():
        from ...engines.formats.loading import load_model

        schema = load_model(Path(settings.start_model)).schema
    else:
        schema = tables.schema(None)
    engine.check(schema, tables.rows("train", schema, None).dataset)
    for name in sizes.keys() - {"data"}:
        tables.rows(name, schema)
