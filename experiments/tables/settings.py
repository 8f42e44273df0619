"""What a boosting or forest run is told about its table."""

from dataclasses import dataclass
from typing import Annotated, Literal

from ...engines.settings import about

_DATA, _VALIDATION, _COLUMNS, _READING = "Data", "Validation", "Column roles", "Reading the file"


@dataclass(kw_only=True, eq=False, repr=False)
class ReadSettings:
    """How to read a file. All of it is worked out from the file unless given."""

    data_format: Annotated[
        Literal["auto", "csv", "parquet", "excel", "arff", "libsvm"],
        about("Format", "The kind of file. Normally told from its contents.", section=_READING),
    ] = "auto"
    sheet: Annotated[
        str | None,
        about("Sheet", "A workbook's sheet, by name or by number from 1.", section=_READING),
    ] = None
    encoding: Annotated[
        str | None,
        about("Encoding", "The text encoding, such as utf-8, cp1252 or shift_jis.", section=_READING),
    ] = None
    separator: Annotated[
        str | None,
        about(
            "Separator",
            "What stands between values: one character, or comma, semicolon, tab or space.",
            section=_READING,
            aliases=("sep", "delimiter"),
        ),
    ] = None
    quote: Annotated[
        Literal["double", "single", "none"],
        about("Quotes", "The marks round a value that holds a separator.", section=_READING),
    ] = "double"
    decimal: Annotated[
        Literal["auto", "point", "comma"],
        about(
            "Decimal mark",
            "With point, 1,234 is over a thousand. With comma, it is a little over one.",
            section=_READING,
            spellings=((".", "point"), (",", "comma")),
        ),
    ] = "auto"
    date_order: Annotated[
        Literal["auto", "day-first", "month-first"],
        about("Date order", "Whether 03/04/2025 is in April or in March.", section=_READING),
    ] = "auto"
    header: Annotated[
        bool | None,
        about(
            "Header",
            "Whether the first row names the columns. Without one they are column_1, column_2 and so on.",
            section=_READING,
            aliases=("has_header",),
        ),
    ] = None
    skip_rows: Annotated[
        int | None,
        about("Lines to skip", "Lines above the table, such as a title.", section=_READING, ge=0),
    ] = None
    ragged_rows: Annotated[
        Literal["refuse", "pad", "skip"],
        about(
            "Ragged rows",
            "What to do with a row of the wrong length. Pad fills short rows with missing values.",
            section=_READING,
        ),
    ] = "refuse"
    missing_values: Annotated[
        tuple[str, ...] | None,
        about(
            "Missing values",
            "What stands for a missing value besides an empty cell, in place of NA, ?, null and the like.",
            section=_READING,
            aliases=("na_values",),
        ),
    ] = None
    absent: Annotated[
        Literal["zero", "missing"],
        about("Absent entries", "What an entry that a libsvm file leaves out means.", section=_READING),
    ] = "zero"
    first_index: Annotated[
        int,
        about(
            "First index",
            "With 1, a libsvm file's index 1 is the first feature, f0.",
            section=_READING,
            ge=0,
            le=1,
        ),
    ] = 0
    feature_map: Annotated[
        str | None,
        about(
            "Feature map",
            "Names for a libsvm file's columns: lines of index, name and type.",
            section=_READING,
            role="file",
        ),
    ] = None


@dataclass(kw_only=True, eq=False, repr=False)
class _Columns:
    data: Annotated[
        str,
        about(
            "Data",
            "A CSV, TSV, Parquet, Excel, ARFF or libsvm file, or an example such as example:churn.",
            section=_DATA,
            common=True,
            role="file",
            aliases=("train_data", "train_path"),
        ),
    ] = ""
    target: Annotated[
        str | None,
        about(
            "Target",
            "The column to predict, by name or by number from 1.",
            section=_DATA,
            common=True,
            role="column",
            aliases=("label", "label_column"),
        ),
    ] = None
    task: Annotated[
        Literal["auto", "classification", "regression"],
        about("Task", "Normally it follows from the target and the objective.", section=_DATA),
    ] = "auto"

    start_model: Annotated[
        str | None,
        about(
            "Start from model",
            "A model file to add rounds or trees to. n_estimators counts those that it already has.",
            section=_DATA,
            role="file",
            aliases=("init_model",),
        ),
    ] = None

    valid_fraction: Annotated[
        float,
        about(
            "Validation share",
            "The share of rows held out to measure the model. 0 trains on all of them.",
            section=_VALIDATION,
            common=True,
            ge=0,
            lt=1,
            aliases=("validation_fraction",),
        ),
    ] = 0.2
    folds: Annotated[
        int,
        about(
            "Folds",
            "Cross-validate over this many folds, then train a final model on all rows. 0 uses one holdout.",
            section=_VALIDATION,
            common=True,
            ge=0,
            le=100,
            aliases=("nfold", "cv"),
        ),
    ] = 0
    valid: Annotated[
        str | None,
        about(
            "Validation file",
            "Validate on this file instead of holding rows out.",
            section=_VALIDATION,
            role="file",
            aliases=("valid_data",),
        ),
    ] = None
    refit: Annotated[
        bool,
        about(
            "Refit on all rows",
            "After validating, train again on the training and validation rows together, to the best round.",
            section=_VALIDATION,
            change="resume",
        ),
    ] = False
    group: Annotated[
        str | None,
        about(
            "Group",
            "Rows that share a value here, such as a patient or a query, stay on one side of every split.",
            section=_VALIDATION,
            role="column",
            aliases=("group_column", "query_column"),
        ),
    ] = None
    time: Annotated[
        str | None,
        about(
            "Time",
            "Validate on the latest rows by this column, instead of on random ones.",
            section=_VALIDATION,
            role="column",
        ),
    ] = None
    test_fraction: Annotated[
        float,
        about(
            "Test share",
            "The share of rows kept from training, early stopping and sweeps, and scored at the end.",
            section=_VALIDATION,
            ge=0,
            lt=1,
        ),
    ] = 0.0
    test: Annotated[
        str | None,
        about(
            "Test file", "Test on this file instead of a share of the rows.", section=_VALIDATION, role="file"
        ),
    ] = None
    evals: Annotated[
        dict[str, str] | None,
        about(
            "More evaluation sets",
            "Other files to chart, as name=file. Early stopping does not watch them.",
            section=_VALIDATION,
            role="file",
        ),
    ] = None
    split_seed: Annotated[
        int,
        about(
            "Split seed",
            "Chooses the held-out rows. It is apart from the model's seed, so that runs stay comparable.",
            section=_VALIDATION,
            ge=0,
        ),
    ] = 0

    ignore: Annotated[
        tuple[str, ...],
        about("Ignore", "Columns to leave out.", section=_COLUMNS, role="column", aliases=("ignore_column",)),
    ] = ()
    numbers: Annotated[
        tuple[str, ...],
        about(
            "Numbers",
            "Columns to use as numbers. Other text in them counts as missing.",
            section=_COLUMNS,
            role="column",
        ),
    ] = ()
    categories: Annotated[
        tuple[str, ...],
        about(
            "Categories",
            "Columns to use as categories, even if they look like numbers, ids or free text.",
            section=_COLUMNS,
            role="column",
            aliases=("categorical_feature", "cat_features"),
        ),
    ] = ()
    dates: Annotated[
        tuple[str, ...],
        about(
            "Dates",
            "Columns to use as dates. Other text in them counts as missing.",
            section=_COLUMNS,
            role="column",
        ),
    ] = ()
    weight: Annotated[
        str | None,
        about(
            "Weight",
            "A column that says how much each row counts.",
            section=_COLUMNS,
            role="column",
            aliases=("weight_column",),
        ),
    ] = None
    base_margin: Annotated[
        tuple[str, ...],
        about(
            "Base margin",
            "Columns of raw scores for boosting to start from: one, or one per class.",
            section=_COLUMNS,
            role="column",
        ),
    ] = ()
    descriptor: Annotated[
        str | None,
        about(
            "Descriptor",
            "Every column's role in Mahout's notation, such as N 3 C I L: number, category, ignored, label.",
            section=_COLUMNS,
        ),
    ] = None
    screen_columns: Annotated[
        bool,
        about("Screen columns", "Leave out id-like, free-text and constant columns.", section=_COLUMNS),
    ] = True


@dataclass(kw_only=True, eq=False, repr=False)
class TableSettings(ReadSettings, _Columns):
    """Which table, what its columns are for, and which rows measure the model."""

    def problems(self) -> dict[str, str]:
        problems = {}
        if not self.data:
            problems["data"] = "choose a file to train on."
        if self.folds == 1:
            problems["folds"] = "must be 0, or at least 2."
        elif self.folds and self.valid:
            problems["folds"] = "cannot be used with a validation file."
        if self.test and self.test_fraction:
            problems["test_fraction"] = "cannot be used with a test file."
        if not self.folds and not self.valid and self.valid_fraction + self.test_fraction >= 1:
            problems["test_fraction"] = "with valid_fraction, leaves no rows to train on."
        for name in self.evals or ():
            if name in ("data", "train", "valid", "oob") or "/" in name or (name == "test" and self.has_test):
                problems["evals"] = f"{name!r} cannot name an evaluation set here."
        return problems

    @property
    def has_test(self) -> bool:
        return bool(self.test or self.test_fraction)
