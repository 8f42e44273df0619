"""What a user should know of a table before trusting a model of it."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...engines.columns.names import listed, quoted
from .labels import numbers_of
from .roles import FEATURE_ROLES, Roles
from .table import Table, sparse_names
from .task import TableTask

_RARE_ROWS = 10
_SAMPLE_ROWS = 4_000
_SAMPLE_CELLS = 500_000
_GIVEAWAY = 0.02
"""The share of the target's variation that a column may leave unexplained and still give it away."""
_SCREENED = {
    "id-like": "they look like ids",
    "free text": "they are free text",
    "constant": "they never change",
    "empty": "they are empty",
    "not single values": "they do not hold single values",
}


@dataclass(frozen=True)
class Finding:
    text: str
    columns: tuple[str, ...] = ()
    warning: bool = False
    """Whether it casts doubt on the model, or only says what was done."""


def table_findings(table: Table, roles: Roles) -> list[Finding]:
    findings = [Finding(note) for note in table.facts.notes]
    remarks = [
        item
        for item in table.facts.remarks.items()
        if roles.by_column[item[0]] != "ignored" or item[0] in roles.screened
    ]
    findings += [
        Finding(text, (name,), name not in dict(table.facts.reading.units)) for name, text in remarks[:8]
    ]
    if len(remarks) > 8:
        names = tuple(name for name, _ in remarks[8:])
        findings.append(
            Finding(f"These columns also have text or units among their values: {listed(names)}.", names)
        )
    by_reason = defaultdict(list)
    for name, reason in roles.screened.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        findings.append(
            Finding(f"Columns left out because {_SCREENED[reason]}: {listed(names)}.", tuple(names))
        )
    return findings


def task_findings(task: TableTask) -> list[Finding]:
    findings, table, target = [], task.table, (task.target,)
    if table.sparse is not None and task.settings.feature_map:
        first = 1 if sparse_names(table, task.settings)[0] == "f0" else 0
        findings.append(Finding(f"The feature map's first name goes to index {first}."))
    if unlabelled := len(table) - len(task.labelled):
        where = table.place(int(np.isnan(task.targets).argmax()))
        findings.append(
            Finding(
                f"Rows left out for having no target: {unlabelled:,}, the first at {where}.", target, True
            )
        )
    if task.classes and table.facts.share == 1:
        counts = np.bincount(task.targets[task.labelled].astype(int), minlength=len(task.classes))
        if rare := [label for label, count in zip(task.classes, counts, strict=True) if count < _RARE_ROWS]:
            text = f"Classes with under {_RARE_ROWS} rows, too few to learn or measure well: {listed(rare)}."
            findings.append(Finding(text, target, True))
    if len(task.classes) > 2 and task.settings.task == "auto" and table.frame[task.target].dtype.is_numeric():
        text = (
            f"The target's {len(task.classes)} values are taken as classes. For amounts, set task=regression."
        )
        if task.roles.column("group"):
            text += " To order the rows of each group, set task=ranking."
        findings.append(Finding(text, target))
    for name in [task.target, *task.roles.columns("category")][:200]:
        column = table.frame[name].head(_SAMPLE_ROWS)
        if column.dtype == pl.String:
            spellings = column.drop_nulls().unique().sort()
            if len(alike := spellings.filter(spellings.str.to_lowercase().is_duplicated())):
                text = f"Column {quoted(name)} has categories that differ only in case: {listed(alike.to_list(), 4)}."
                findings.append(Finding(text, (name,), True))
    if names := _giveaways(task):
        text = (
            f"{listed(names)} {'each give' if names[1:] else 'gives'} the target away almost exactly. "
            "Ignore any column that will not be known when predicting."
        )
        findings.append(Finding(text, tuple(names), True))
    return findings


def _giveaways(task: TableTask) -> list[str]:
    """Columns by which neighbouring rows nearly always share a target: a nearest-neighbour model of one column."""
    names = task.roles.columns(*FEATURE_ROLES)
    count = min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(1, len(names)))
    # Shuffled, so that in a file sorted by target equal values do not look informative.
    rows = np.random.default_rng(0).choice(task.labelled, min(count, len(task.labelled)), replace=False)
    target = task.targets[rows]
    if len(rows) < 30:
        return []
    if task.classes:
        shares = np.bincount(target.astype(int)) / len(rows)
        chance, edges = 1 - (shares**2).sum(), np.count_nonzero(shares) - 1
    else:
        target = pl.Series(target).rank().to_numpy()
        chance, edges = 2 * target.var(), 0
    if not chance or (task.classes and chance * len(rows) < 20 + 4 * edges):
        return []
    found = []
    sample = task.table.frame[rows]
    for name in names:
        column = sample[name]
        is_text = column.dtype == pl.String
        values = numbers_of(column.rank("dense").fill_null(0) if is_text else column)
        order = np.argsort(values, kind="stable")
        steps = np.diff(target[order])
        if is_text:
            steps = steps[np.diff(values[order]) == 0]
        spread = np.count_nonzero(steps) - (0 if is_text else edges) if task.classes else (steps**2).sum()
        if 2 * len(steps) > len(rows) and spread < _GIVEAWAY * chance * len(steps) / (
            1 if task.classes else 4
        ):
            found.append(name)
    return found
