"""The job of boosting and forest runs."""

from typing import TYPE_CHECKING

from ...engines.errors import InputError

if TYPE_CHECKING:
    from ...engines.trees.model import TableModel
    from ..config import RunConfig
    from ..context import RunContext
    from ..run import Run


def check(config: "RunConfig") -> None:
    from ..tables.checking import check_tables

    check_tables(config)


def check_unchanged(run: "Run") -> None:
    """Before a resume or a fork: the run's files must be those that it first read."""
    from ..tables.run_files import require_unchanged

    require_unchanged(run)


def run(context: "RunContext") -> None:
    from ..tables.training import Training

    Training(context).run()


def model_at(run: "Run", step: int | None) -> "TableModel":
    from ..tables.run_files import current_model

    return current_model(run, step)


def seed_fork(parent: "Run", step: int, child: "Run") -> int:
    from ...engines.formats.native import write_model
    from ..tables import run_files
    from ..tables.settings import TableSettings

    settings, info = parent.config.section(TableSettings), parent.record.info
    run_files.require_unchanged(parent)
    names = run_files.validated_names(parent, settings)
    models = [model for name in names if (model := run_files.stored_model(parent, name))]
    if len(models) < len(names):
        raise InputError(f"Run {parent.id} has no model to fork yet.")
    step = min(step, *(model.steps for model in models))
    for name, model in zip(names if settings.folds else [run_files.MODEL], models, strict=True):
        write_model(model.at(step), child.folder / run_files.start_model(name))
    if info.get("refitted") and (final := run_files.current_model(parent)).steps >= step:
        write_model(final.at(step), child.folder / run_files.start_model(run_files.FINAL_MODEL))
    child.inform(fingerprints=info.get("fingerprints", {}))
    return step
