"""A table run in its worker: validate on a holdout or folds, refit on all rows, score the test set."""

import os
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...engines.dataset import Dataset, concatenated
from ...engines.errors import InputError
from ...engines.files import write_whole
from ...engines.formats.native import write_model
from ...engines.loop import Iteration
from ...engines.metric_names import with_option
from ...engines.schema import Schema
from ...engines.trees.model import TableModel
from ..context import RunContext
from ..owner import Stopped
from . import run_files
from .engine import Engine
from .lockstep import Lockstep
from .output import write_out_of_fold
from .run_files import FINAL_FOLD, HOLDOUT_MODEL, MODEL
from .run_tables import RunTables, load_tables, unseen_counts, unseen_note
from .settings import TableSettings
from .stored_forest import StoredForest
from .streaming import StreamedTables
from .validation import held_out_outputs, outputs_of


class Training:
    def __init__(self, context: RunContext) -> None:
        self.context, self.folder = context, context.run.folder
        self.settings = context.config.section(TableSettings)
        self.engine = Engine.of(context.config)
        self.fingerprints = run_files.require_unchanged(context.run)
        context.inform(fingerprints=self.fingerprints)
        implied = self.engine.implied_task()
        if self.engine.streams:
            self.tables: RunTables = StreamedTables(self.settings, implied, self._reading)
        else:
            self.tables = load_tables(self.settings, implied, context.run.workspace.folder, self._reading)
        self._open_trainers = ExitStack()
        self._held_out: list[tuple[Dataset, np.ndarray]] = []
        """Each fold's validation rows and their lines."""
        self._ending = ""
        """Why validation ended before its budget, if it did."""

    def run(self) -> None:
        settings, context = self.settings, self.context
        refits = bool(settings.folds or settings.refit) and self.tables.has("valid")
        share = self.tables.fold_count / (self.tables.fold_count + refits)
        try:
            with self._open_trainers:
                model = self._validate(share)
            if refits:
                with self._open_trainers:
                    model = self._refit(model.best().steps, share)
        except Stopped:
            if settings.folds:
                context.update(message="Stopped before its final model, so it predicts as its first fold.")
            raise
        # A sweep that showed its trials' test scores would have people choose by them.
        if settings.has_test and not context.run.record.sweep:
            self._test(model.best())

    def _reading(self, share: float) -> None:
        self.context.activity(f"Reading the table… {share:.0%}")
        self.context.attend()

    def _validate(self, share: float) -> TableModel:
        context, tables = self.context, self.tables
        tables.check()
        names = [run_files.fold_model(fold + 1) for fold in range(self.settings.folds)] or [MODEL]
        trainers = [self._fold_trainer(fold, name) for fold, name in enumerate(names)]
        forests = []
        if self.engine.name == "forest":
            trainers = forests = [
                StoredForest(member, partial(self._validated_file, fold))
                for fold, member in enumerate(trainers)
            ]
        elif choices := getattr(trainers[0], "automatic_choices", None):
            context.inform(plan=choices)
        trainer: Any = Lockstep(trainers, context.log) if self.settings.folds else trainers[0]
        self._report()
        context.update(headline=trainer.headline)
        (self.folder / run_files.VALIDATION).unlink(missing_ok=True)

        def snapshot() -> None:
            needed = any(forest.leans_on_file for forest in forests)
            for name, member in zip(names, trainers, strict=True):
                write_model(member.model(), self.folder / name, sync=needed)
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
            unit, best = context.config.kind.step_name, models[0].best_step
            used = f" Predictions and exports use the best, {unit} {best:,}." if best else ""
            self._ending = f"Stopped early after {unit} {trainer.step:,}.{used}"
            context.update(message=self._ending)
        for name, model in zip(names, models, strict=True):
            if stop:
                write_model(model, self.folder / name)
            else:
                # The last snapshot is this model, and a large forest takes seconds to write.
                with (self.folder / name).open("rb+") as file:
                    os.fsync(file.fileno())
        context.update(best_step=models[0].best_step)
        self._keep_outputs(models)
        return models[0]

    def _validated_file(self, fold: int) -> Path:
        return self.folder / run_files.validated_names(self.context.run, self.settings)[fold]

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
        if isinstance(tables, StreamedTables):
            return self._streamed_trainer(tables, schema, evals, start)
        return self._trainer(self.engine, schema, tables.training_set(schema, fold), evals, start)

    def _trainer(
        self,
        engine: Engine,
        schema: Schema,
        train: Dataset,
        evals: dict[str, Dataset],
        start: TableModel | None,
    ) -> Any:
        self.context.activity("Preparing the rows…")
        trainer = engine.trainer(schema, train, evals, self.context.threads, start)
        if hasattr(trainer, "close"):
            self._open_trainers.callback(trainer.close)
        return trainer

    def _streamed_trainer(
        self, tables: StreamedTables, schema: Schema, evals: dict[str, Dataset], start: TableModel | None
    ) -> Any:
        if self.engine.on_cluster:
            from ..cluster.tables import cluster_trainer

            trainer = cluster_trainer(self.context, self.engine, tables, schema, evals, start)
            return self._open_trainers.enter_context(trainer)
        from ..partitions import partitioned_trainer

        return self._open_trainers.enter_context(
            partitioned_trainer(
                self.engine.settings,
                schema,
                lambda: tables.training_batches(schema),
                evals,
                folder=self.folder,
                threads=self.context.threads,
                start=start,
            )
        )

    def _start(self, name: str) -> TableModel | None:
        """The model to carry on from. The user's file is copied, as the result may overwrite it."""
        path = self.folder / run_files.start_model(name)
        if self.settings.start_model and not path.exists():
            from ...engines.formats.loading import load_model

            write_model(load_model(Path(self.settings.start_model)), path)
        return run_files.stored_model(self.context.run, path.name)

    def _report(self) -> None:
        context, tables, task = self.context, self.tables, self.tables.task
        for text in tables.notes():
            context.note(text)
        settings, split = self.settings, task.split
        if not tables.has("valid") and settings.valid_fraction:
            context.note("There are too few rows, groups or times to hold any out for validation.")
        rows = {
            "train": tables.training_rows,
            "valid": sum(len(lines) for _, lines in self._held_out),
            "test": len(split.test),
        }
        shown = (
            {f"in {settings.folds} folds": rows["train"], "test": rows["test"]} if settings.folds else rows
        )
        counts = ", ".join(f"{count:,} {name}" for name, count in shown.items() if count)
        context.write_log(f"{task.task.capitalize()} of {task.target!r}. Rows: {counts}.")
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
        engine = Engine.of(context.config).for_refit(steps)
        start = self._start(run_files.FINAL_MODEL)
        schema = start.schema if start else tables.schema(None)
        train = tables.training_set(schema, None)
        if self.settings.valid:
            train = concatenated([train, tables.rows("valid", schema).dataset])
        # Users' callbacks may read the validation set. Its scores mean nothing now, and are not logged.
        has_callbacks = getattr(engine.settings, "callbacks", ())
        evals = {"valid": tables.rows("valid", schema).dataset} if has_callbacks else {}
        trainer = self._trainer(engine, schema, train, evals, start)
        step_name = context.config.kind.step_name
        context.write_log(f"Training the final model on all {len(train):,} rows, to {step_name} {steps:,}.")
        step, end = context.step, context.config.resolved["n_estimators"]
        callbacks = [*trainer.callbacks(), _Unlogged()]
        context.update(message="Training the final model on all rows")
        try:
            # Its budget is the best step that validation found.
            context.drive(trainer, callbacks, fold=FINAL_FOLD, share=(share, 1), fixed=["n_estimators"])
        finally:
            context.step = step
            context.update(end=end, saved_step=step, message=self._ending)
        model = replace(trainer.model().at(steps), best_step=steps)
        if not self.settings.folds:
            write_whole(self.folder / HOLDOUT_MODEL, (self.folder / MODEL).read_bytes())
        write_model(model, self.folder / MODEL)
        context.inform(refitted=True)
        measured = "the folds" if self.settings.folds else "the model that was validated before it"
        context.note(f"The final model was trained on all {len(train):,} rows. The curves are of {measured}.")
        return model

    def _test(self, model: TableModel) -> None:
        from ...engines.metrics import find_metric

        context = self.context
        rows = self.tables.rows("test", model.schema).dataset
        outputs = outputs_of(model, rows.features, rows.base_margin, context.threads)
        scores = {}
        for name in dict.fromkeys(name.partition("/")[2] for name in context.run.metric_names()):
            with suppress(InputError):  # Depths, leaf counts and users' own metrics are not in the library.
                measure = find_metric(with_option(name, context.config.resolved), rows.group)
                scores[f"test/{name}"] = measure(rows.target, outputs, rows.weight)
        if scores and scores != context.run.record.info.get("test"):
            context.log(scores, model.steps)
            context.inform(test=scores)
            said = ", ".join(f"{name.removeprefix('test/')} {value:.4g}" for name, value in scores.items())
            context.note(
                f"On the {len(rows):,} test rows, at {context.config.kind.step_name} {model.steps:,}: {said}."
            )


class _Unlogged:
    order = 1e9

    def __call__(self, iteration: Iteration) -> None:
        iteration.results.clear()
