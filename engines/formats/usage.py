"""Lines of Python that read rows for an exported model. Users' names appear only as literals."""

from ..schema import Schema
from .foreign_schema import category_values

_DATE_PARTS = {
    "days": "({0} - pandas.Timestamp(0)) / pandas.Timedelta(days=1)",
    "year": "{0}.dt.year",
    "month": "{0}.dt.month",
    "day": "{0}.dt.day",
    "weekday": "{0}.dt.day_of_week + 1",
    "hour": "{0}.dt.hour",
}


def is_matrix(schema: Schema) -> bool:
    """Whether rows are plain numbers without names, which users hold as one array."""
    return not schema.named and all(f.categories is None and f.date is None for f in schema.features)


def date_columns(schema: Schema) -> list[str]:
    return list(dict.fromkeys(feature.date for feature in schema.features if feature.date is not None))


def frame_lines(schema: Schema, *, whole_numbers: bool = False) -> list[str]:
    """Read `rows` with pandas. Categories are text, except with `whole_numbers` those that are all numbers."""
    if is_matrix(schema):
        gaps = "NaN" if schema.absent == "missing" else "0"
        return [
            f"# {len(schema.features)} numbers a row, dense. What a sparse file leaves out is {gaps}.",
            "rows = pandas.read_csv('rows.csv', header=None).to_numpy(float)",
        ]
    text = {
        feature.name: "str"
        for feature in schema.features
        if feature.categories is not None
        and not (whole_numbers and category_values(feature.categories) != list(feature.categories))
    }
    reading = schema.reading
    options = (
        "" if schema.named and reading.header else f", names={list(reading.columns) or schema.columns!r}"
    )
    conventions = dict(reading.conventions)
    options += ", sep=';', decimal=','" * ("comma" in conventions.values())
    # pandas would take the category None for a gap, and would not know a user's words for one.
    if reading.missing is not None or any("None" in (f.categories or ()) for f in schema.features):
        options += f", keep_default_na=False, na_values={['', *reading.missing_words]!r}"
    options += f", dtype={text!r}, skipinitialspace=True" if text else ""
    lines = [f"rows = pandas.read_csv('rows.csv'{options})"]
    for name in date_columns(schema):
        column = f"rows[{name!r}]"
        # Training records no order for dates that have only one, and with dots that is the day first.
        dotted = rf"{column}.str.match(r'\d\d?\.').any()"
        day_first = conventions[name] == "day-first" if name in conventions else dotted
        lines.append(f"{column} = pandas.to_datetime({column}, dayfirst={day_first})")
    return lines


def date_line(name: str, column: str, part: str) -> str:
    return f"rows[{name!r}] = " + _DATE_PARTS[part].format(f"rows[{column!r}]")


def feature_lines(schema: Schema) -> list[str]:
    """Leave `rows` with one column for each feature, in the model's order."""
    if is_matrix(schema):
        return []
    dates = [date_line(f.name, f.column, f.part) for f in schema.features if f.part is not None]
    return [*dates, f"rows = rows[{schema.names!r}]"]


def meaning_comment(schema: Schema) -> str:
    """What XGBoost's and LightGBM's predictions are, since neither knows the user's labels."""
    if schema.task != "classification":
        return ""
    if len(schema.classes) == 2:
        return f"  # the probability of {schema.classes[1]!r}"
    return f"  # the probabilities of {list(schema.classes)!r}"
