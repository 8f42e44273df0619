"""Other libraries' models, and archived runs, as runs of a workspace."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .run import Run
from .workspace import Workspace

if TYPE_CHECKING:
    from ..engines.selfplay.checkpoint import Checkpoint
    from ..engines.trees.model import TableModel

IMPORT_SUFFIXES = (".sapwood", ".json", ".ubj", ".txt", ".model", ".zip")
"""For file dialogs. What a file holds is told from its content."""


def import_file(workspace: Workspace, path: str | os.PathLike[str], name: str | None = None) -> Run:
    """Import a Sapwood, XGBoost or LightGBM model file, a network, or a run's archive. Nothing in the file is run."""
    from ..engines.formats.loading import START_BYTES, load_model, source_of
    from ..engines.formats.native import read_bytes
    from ..engines.trees.model import TableModel
    from .archive import read_archive

    path = Path(path).expanduser()
    start = read_bytes(path, START_BYTES)
    if start.startswith(b"PK\x03\x04"):
        run = read_archive(workspace, path)
        if name:
            run.edit(name=name)
        return run
    model = load_model(path)
    name = name or workspace.unused_name(path.stem)
    if isinstance(model, TableModel):
        return _add(workspace, model, name, source_of(start), file=str(path.absolute()))
    return _add_network(workspace, model, name)


def import_model(fitted: Any, name: str | None = None, workspace: Workspace | None = None) -> Run:
    """Import a live XGBoost or LightGBM model, or a fitted scikit-learn or Sapwood tree, forest or booster."""
    workspace, source = workspace or Workspace(), type(fitted)
    library = source.__module__.partition(".")[0]
    return _add(workspace, to_table_model(fitted), name or workspace.unused_name(source.__name__), library)


def to_table_model(fitted: Any) -> "TableModel":
    """What `import_model` takes, as a Sapwood model. Raises InputError for what Sapwood cannot express."""
    from ..engines.formats.loading import convert_model

    return convert_model(fitted)


def _add(workspace: Workspace, model: "TableModel", name: str, source: str, **facts: str) -> Run:
    from ..engines.formats.native import write_model

    notices = ()
    if model.best().steps < model.steps:
        notices = (
            f"It predicts at round {model.best_step:,} of {model.steps:,}, the best by early stopping.",
        )
    run = workspace.create(
        "imported",
        name,
        status="finished",
        progress=1.0,
        step=model.steps,
        end=model.steps,
        best_step=model.best_step,
        notices=notices,
        config={
            "source": source,
            **facts,
            "model": model.kind,
            "task": model.schema.task,
            "objective": model.objective,
            **model.objective_options,
            "features": len(model.schema.features),
        },
    )
    try:
        write_model(model, run.folder / "model.sapwood")
    except BaseException:
        workspace.discard(run)
        raise
    return run


def _add_network(workspace: Workspace, checkpoint: "Checkpoint", name: str) -> Run:
    """A self-play run that has only this network, as a fork has at first."""
    from .config import make_config
    from .control import create_run
    from .selfplay.networks import Networks

    design = checkpoint.design
    shared = "game board_size komi blocks channels head game_knowledge score_weight exploration"
    settings = {key: getattr(design, key) for key in shared.split()}
    config = make_config(
        "selfplay", settings | {"recipe": "alphago-zero" if design.history else "fast", "name": name}
    )
    steps = dict.fromkeys(("step", "saved_step", "parent_step"), checkpoint.step)
    run = create_run(workspace, config, status="finished", progress=1.0, trusted=False, **steps)
    try:
        Networks(run.folder).save(checkpoint)
    except BaseException:
        workspace.discard(run)
        raise
    return run
