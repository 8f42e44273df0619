"""What each column is for: as the settings or the file say, or else as its values suggest."""

import re
from dataclasses import dataclass
from typing import Literal

import polars as pl

from ...engines.columns.names import quoted
from ...engines.errors import SettingsError
from ...engines.schema import Task
from .declared import declared_columns
from .settings import TableSettings
from .table import Table
from .values import sampled

Role = Literal["number", "category", "date", "ignored", "target", "weight", "group", "base_margin"]
FEATURE_ROLES: tuple[Role, ...] = ("number", "category", "date")

_SAMPLE_ROWS = 20_000
_LEAST_ROWS = 20
"""With fewer rows than this, that all values differ says nothing."""
_MOST_NUMBERED_CLASSES = 20
_ID_NAME = re.compile(r"(?i:(?:^|[^a-z])(?:id|uuid|guid|key))$|[a-z](?:Id|ID)$")
_COUNTER_NAME = re.compile(
    r"(?:^|[^a-z])(?:number|no\.?|nr\.?|index|row|#)$|^unnamed|^column_1$", re.IGNORECASE
)
_TEXT_NAME = re.compile(r"comment|note|remark|description|review|message|text", re.IGNORECASE)


@dataclass(frozen=True)
class Roles:
    by_column: dict[str, Role]
    screened: dict[str, str]
    """Columns left out without the user's asking, and why."""
    time: str | None

    def columns(self, *roles: Role) -> list[str]:
        return [name for name, role in self.by_column.items() if role in roles]

    def column(self, role: Role) -> str | None:
        return next(iter(self.columns(role)), None)


def assign_roles(table: Table, settings: TableSettings) -> Roles:
    declared = declared_columns(table.frame.columns, settings)
    roles: dict[str, Role] = dict.fromkeys(declared["ignore"], "ignored")
    uses: tuple[Role, ...] = ("target", "weight", "group", "base_margin")
    for role in uses:
        roles |= dict.fromkeys(declared[role], role)
    kinds: dict[str, Role] = {"numbers": "number", "categories": "category", "dates": "date"}
    chosen: dict[str, Role] = {name: role for key, role in kinds.items() for name in declared[key]}
    for role in uses:
        for name in table.facts.roles.get(role, ()):
            # A sidecar's column that a setting has replaced is no feature, but another target's rival is.
            if role != "target" or not declared[role]:
                roles.setdefault(name, "ignored" if declared[role] else role)
    screened = {}
    for column in table.frame.get_columns():
        name = column.name
        if name in roles:
            continue
        roles[name] = chosen.get(name) or _role_of_type(column, name in table.facts.categories)
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            screened[name] = "not single values"
        elif (
            settings.screen_columns
            and name not in chosen
            and (reason := _unusable(column, table.facts.share == 1))
        ):
            screened[name] = reason
    roles |= dict.fromkeys(screened, "ignored")
    return Roles(
        {name: roles[name] for name in table.frame.columns}, screened, next(iter(declared["time"]), None)
    )


def _role_of_type(column: pl.Series, is_category: bool) -> Role:
    if is_category or column.dtype in (pl.String, pl.Boolean):
        return "category"
    return "date" if column.dtype in (pl.Date, pl.Datetime) else "number"


def _unusable(column: pl.Series, is_whole: bool) -> str | None:
    """Why a column is no use as a feature, if it is not. The target has no part in this."""
    first, last = column[0], column[-1]
    if (
        is_whole
        and (first == last or first != first)
        and column.head(50).n_unique() == 1 == column.n_unique()
    ):
        return "empty" if first is None or first != first else "constant"
    if column.count() < _LEAST_ROWS:
        return None
    if column.dtype == pl.String:
        return _unusable_text(column.drop_nulls())
    return "id-like" if column.dtype.is_numeric() and _numbers_rows(column) else None


def _unusable_text(text: pl.Series) -> str | None:
    sample = sampled(text, _SAMPLE_ROWS).unique(maintain_order=True)
    is_id, is_prose = _ID_NAME.search(text.name), _TEXT_NAME.search(text.name)
    if 2 * len(sample) <= min(len(text), _SAMPLE_ROWS) and not is_prose:
        return None
    variety = text.n_unique() / len(text)
    words = sample.head(1000).str.count_matches(r"[\p{Han}\p{Hiragana}]{2}|\S+").to_numpy().mean()
    if words >= 4 and (variety > 0.5 or is_prose):
        return "free text"
    return "id-like" if variety > (0.5 if is_id else 0.9) else None


def _numbers_rows(column: pl.Series) -> bool:
    """Whether numbers only tell rows apart. Amounts may all differ too, so the name or order must say so."""
    first = column[0]
    if first in (0, 1) and column[-1] == first + len(column) - 1 and (column.diff() == 1).all():
        return True
    is_id = bool(_ID_NAME.search(column.name))
    if not is_id and not _COUNTER_NAME.search(column.name):
        return False
    values = column.drop_nulls().cast(pl.Float64)
    variety = values.n_unique() / len(values)
    in_order = 2 * (values.diff() == 1).sum() > len(values)
    return (values % 1 == 0).all() and ((is_id and variety > 0.5) or (in_order and variety > 0.25))


def task_of(target: pl.Series, is_category: bool, settings: TableSettings, implied: Task | None) -> Task:
    """`implied` is the task of the chosen objective, if one was chosen."""
    is_number = target.dtype.is_numeric()
    if implied and settings.task not in ("auto", implied):
        raise SettingsError(
            {"task": f"is {settings.task}, but the objective or criterion is one for {implied}."}
        )
    if target.dtype not in (pl.String, pl.Boolean) and not is_number:
        raise SettingsError({"target": f"{quoted(target.name)} holds neither numbers nor categories."})
    if task := implied or (None if settings.task == "auto" else settings.task):
        if (
            task != "classification"
            and target.dtype == pl.String
            and target.cast(pl.Float64, strict=False).count() < target.count()
        ):
            raise SettingsError({"target": f"{quoted(target.name)} holds text, but {task} needs numbers."})
        return task
    if is_category or not is_number:
        return "classification"
    if sampled(target, _SAMPLE_ROWS).n_unique() > _MOST_NUMBERED_CLASSES + 2:
        return "regression"
    distinct = target.cast(pl.Float64).drop_nulls().drop_nans().unique()
    few = len(distinct) <= min(_MOST_NUMBERED_CLASSES, target.count() / 3)
    return "classification" if len(distinct) == 2 or (few and (distinct % 1 == 0).all()) else "regression"
