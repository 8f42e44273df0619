"""What can be found wrong with a table run before it starts. A large file is judged by its first rows."""

from pathlib import Path

from ...engines.errors import SettingsError
from ..config import RunConfig
from .engine import Engine
from .opening import text_size
from .reader import SMALL_BYTES, peek_table
from .run_files import files_of
from .run_tables import load_tables
from .settings import TableSettings
from .task import TableTask


def check_tables(config: RunConfig) -> None:
    settings, engine = config.section(TableSettings), Engine.of(config)
    if engine.streams:
        mode = "on a cluster" if engine.on_cluster else "with partitions"
        asked = [key for key in ("folds", "time", "refit") if getattr(settings, key)]
        if asked := asked + ["objective"] * (engine.implied_task() == "ranking"):
            raise SettingsError(
                {asked[0]: f"needs the whole table in one place, so it cannot be used {mode}."}
            )
    if settings.base_margin and engine.name == "forest":
        raise SettingsError({"base_margin": "is for boosting only."})
    sizes = {name: text_size(data) for name, data in files_of(settings).items()}
    if sizes["data"] > SMALL_BYTES:
        first = peek_table(settings)
        # Later rows may settle what these leave in doubt, such as the order of 01/02/2024.
        first.facts.problems.clear()
        TableTask(first, settings, engine.implied_task())
        return
    tables = load_tables(settings, engine.implied_task())
    tables.check()
    if max(sizes.values()) > SMALL_BYTES:
        return
    if settings.start_model:
        from ...engines.formats.loading import load_model

        schema = load_model(Path(settings.start_model)).schema
    else:
        schema = tables.schema(None)
    engine.check(schema, tables.training_set(schema, None))
    for name in sizes.keys() - {"data"}:
        tables.rows(name, schema)
