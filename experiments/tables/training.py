"""A table run in its worker: validate on a holdout or on folds, refit on all rows, then score the test set."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...engines.dataset import Dataset, concatenated
from ...engines.errors import InputError
from ...engines.formats.native import write_model
from ...engines.loop import Iteration
from ...engines.schema import Schema
from ...engines.trees.model import TableModel
from ..context import RunContext
from ..owner import Stopped
from . import run_files
from .engine import Engine
from .findings import table_findings, task_findings
from .lockstep import Lockstep
from .output import write_out_of_fold
from .reader import load_table
from .run_files import FINAL_FOLD, HOLDOUT_MODEL, MODEL
from .run_tables import RunTables, unseen_counts, unseen_note
from .settings import TableSettings
from .streaming import StreamedTables
from .task import TableTask
from .validation import held_out_outputs, outputs_of


class Training:
    def __init__(self, context: RunContext) -> None:
        self.context, self.folder = context, context.run.folder
        self.settings = context.config.section(TableSettings)
        self.engine = Engine.of(context.config)
        self.fingerprints = {
            name: run_files.require_unchanged(context.run, name, data)
            for name, data in run_files.files_of(self.settings).items()
        }
        context.inform(fingerprints=self.fingerprints)
        self.tables = self._read()
        self._held_out: list[tuple[Dataset, np.ndarray]] = []
        """Each fold's validation rows and their lines."""

    def run(self) -> None:
        settings = self.settings
        refits = bool(settings.folds or settings.refit) and self.tables.has("valid")
        share = self.tables.fold_count / (self.tables.fold_count + refits)
        try:
            model = self._validate(share)
            if refits:
                model = self._refit(model.best().steps, share)
        except Stopped:
            if settings.folds:
                self.context.update(
                    message="Stopped before its final model, so it predicts as its first fold."
                )
            raise
        if self.tables.has("test") and settings.has_test:
            self._test(model.best())

    def _read(self) -> RunTables:
        if self.engine.partitions > 1:
            return StreamedTables(self.settings, self.engine.implied_task(), self._reading)
        table = load_table(
            self.settings, self.context.run.workspace.folder, self._reading, self.fingerprints["data"]
        )
        task = TableTask(table, self.settings, self.engine.implied_task())
        task.check_whole()
        return RunTables(task)

    def _reading(self, share: float) -> None:
        self.context.activity(f"Reading the table… {share:.0%}")
        self.context.attend()

    def _validate(self, share: float) -> TableModel:
        context, tables = self.context, self.tables
        tables.check()
        names = [run_files.fold_model(fold + 1) for fold in range(self.settings.folds)] or [MODEL]
        trainers = [self._fold_trainer(fold, name) for fold, name in enumerate(names)]
        trainer = Lockstep(trainers, context.log) if self.settings.folds else trainers[0]
        self._report()
        context.update(headline=trainer.headline)
        (self.folder / run_files.VALIDATION).unlink(missing_ok=True)

        def snapshot() -> None:
            for name, member in zip(names, trainers, strict=True):
                write_model(member.model(), self.folder / name, sync=False)
            # Until there is a final model, the first fold's stands for the run.
            if self.settings.folds:
                write_model(trainer.model(), self.folder / MODEL, sync=False)
            (self.folder / HOLDOUT_MODEL).unlink(missing_ok=True)
            context.update(best_step=trainer.model().best_step)

        def forget_later_points(iteration: Iteration) -> None:
            if iteration.step == iteration.begin + 1:
                for fold in range(1, self.settings.folds + 1):
                    context.supersede(iteration.begin, fold)

        forget_later_points.before_iteration = True  # pyright: ignore[reportFunctionMemberAccess]
        context.inform(refitted=False)
        try:
            stop = context.drive(
                trainer, [*trainer.callbacks(), forget_later_points], share=(0, share), snapshot=snapshot
            )
        except Stopped:
            self._keep_outputs([member.model() for member in trainers])
            raise
        models = [member.model() for member in trainers]
        if stop:
            models = [replace(model, best_step=stop.best_step or model.best_step) for model in models]
            best = (
                f" Predictions and exports use its best {context.config.kind.step_name}, {models[0].best_step:,}."
                if models[0].best_step
                else ""
            )
            context.update(
                message=f"Stopped early after {context.config.kind.step_name} {trainer.step:,}.{best}"
            )
        for name, model in zip(names, models, strict=True):
            write_model(model, self.folder / name)
        context.update(best_step=models[0].best_step)
        self._keep_outputs(models)
        return models[0]

    def _fold_trainer(self, fold: int, name: str) -> Any:
        tables, start = self.tables, self._start(name)
        schema = start.schema if start else tables.schema(fold)
        evals = {}
        if tables.has("valid"):
            valid = tables.rows("valid", schema, fold)
            evals["valid"] = valid.dataset
            self._held_out.append((valid.dataset, valid.lines))
        evals |= {name: tables.rows(name, schema).dataset for name in self.settings.evals or ()}
        if self.settings.test and not fold:
            tables.rows("test", schema)
        for split, rows in evals.items():
            if not self.settings.folds and (counts := unseen_counts(schema, rows.features)):
                self.context.note(f"{split}: {unseen_note(counts)}")
        self.context.attend()
        return self._trainer(self.engine, schema, tables.rows("train", schema, fold).dataset, evals, start)

    def _trainer(
        self,
        engine: Engine,
        schema: Schema,
        train: Dataset,
        evals: dict[str, Dataset],
        start: TableModel | None,
    ) -> Any:
        self.context.activity("Preparing the rows…")
        engine.check(schema, train)
        return engine.trainer(schema, train, evals, self.context.threads, start)

    def _start(self, name: str) -> TableModel | None:
        """The model to carry on from. A copy of the user's file is kept, as they may overwrite it with the result."""
        path = self.folder / run_files.start_model(name)
        if self.settings.start_model and not path.exists():
            from ...engines.formats.loading import load_model

            write_model(load_model(Path(self.settings.start_model)), path)
        return run_files.stored_model(self.context.run, path.name)

    def _report(self) -> None:
        context, tables, task = self.context, self.tables, self.tables.task
        for text in [
            *(found.text for found in table_findings(task.table, task.roles) + task_findings(task)),
            *tables.notes(),
        ]:
            context.note(text)
        settings, split = self.settings, task.split
        if not tables.has("valid") and settings.valid_fraction:
            context.note(
                "There are too few rows, groups or times to hold any out, so there is no validation."
            )
        rows = {
            "train": tables.training_rows,
            "valid": sum(len(lines) for _, lines in self._held_out),
            "test": len(split.test),
        }
        context.write_log(
            f"{task.task.capitalize()} of {task.target!r}. Rows: "
            + ", ".join(f"{count:,} {name}" for name, count in rows.items() if count)
            + "."
        )
        context.inform(
            task=task.task,
            target=task.target,
            rows=rows,
            validation=tables.validation_mark(self.fingerprints) if tables.has("valid") else None,
        )

    def _keep_outputs(self, models: list[TableModel]) -> None:
        if self._held_out and models[0].steps:
            folds = [(model.best(), *rows) for model, rows in zip(models, self._held_out, strict=True)]
            outputs = held_out_outputs(folds, self.tables.prior(models[0].schema), self.context.threads)
            outputs.write(self.folder / run_files.VALIDATION)
            if self.settings.folds:
                write_out_of_fold(self.folder / run_files.OUT_OF_FOLD, models[0], outputs)

    def _refit(self, steps: int, share: float) -> TableModel:
        context, tables = self.context, self.tables
        engine = Engine.of(context.config).for_refit(steps, len(tables.task.split.folds[0][0]))
        start = self._start(run_files.FINAL_MODEL)
        schema = start.schema if start else tables.schema(None)
        train = tables.rows("train", schema, None).dataset
        if self.settings.valid:
            train = concatenated([train, tables.rows("valid", schema).dataset])
        # Users' callbacks may read the validation set. Its scores mean nothing now, and are not logged.
        evals = (
            {"valid": tables.rows("valid", schema).dataset}
            if getattr(engine.settings, "callbacks", ())
            else {}
        )
        trainer = self._trainer(engine, schema, train, evals, start)
        step_name = context.config.kind.step_name
        context.write_log(f"Training the final model on all {len(train):,} rows, to {step_name} {steps:,}.")
        step, end = context.step, context.config.resolved["n_estimators"]
        try:
            context.drive(trainer, [*trainer.callbacks(), _Unlogged()], fold=FINAL_FOLD, share=(share, 1))
        finally:
            context.step = step
            context.update(end=end, saved_step=step)
        model = replace(trainer.model().at(steps), best_step=steps)
        if not self.settings.folds:
            (self.folder / HOLDOUT_MODEL).write_bytes((self.folder / MODEL).read_bytes())
        write_model(model, self.folder / MODEL)
        context.inform(refitted=True)
        context.note(
            f"The final model was trained on all {len(train):,} rows. The curves and scores are those of "
            + (
                "the folds."
                if self.settings.folds
                else "the model before it, which never saw the validation rows."
            )
        )
        return model

    def _test(self, model: TableModel) -> None:
        from ...engines.metrics import find_metric

        context = self.context
        rows = self.tables.rows("test", model.schema).dataset
        outputs = outputs_of(model, rows.features, rows.base_margin, context.threads)
        scores = {}
        for name in dict.fromkeys(
            name.partition("/")[2]
            for name in context.run.metric_names()
            if name.startswith(("valid/", "train/", "oob/"))
        ):
            with suppress(InputError):  # Depths, leaf counts and users' own metrics are not in the library.
                scores[f"test/{name}"] = find_metric(name, rows.group)(rows.target, outputs, rows.weight)
        if scores and scores != context.run.record.info.get("test"):
            context.log(scores, model.steps)
            context.inform(test=scores)


class _Unlogged:
    order = 1e9

    def __call__(self, iteration: Iteration) -> None:
        iteration.results.clear()
