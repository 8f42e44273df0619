"""Dates and times as people write them. A time is taken as its clock showed it, whatever its zone."""

import polars as pl

from .cells import Readings, without_gaps

_TIME = (
    r"(?:(?:T|,? +)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?"
    r"\s?(?<half>[AaPp][Mm])? ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$"
)
_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_MONTH_NUMBERS = {name[:size]: str(at) for at, name in enumerate(_MONTHS, 1) for size in (3, 4, 9)}
_YEAR = r"(?<year>\d{4}|\d\d)"
_FORMS = (
    r"^(?<year>\d{4})[-/.年](?<month>\d\d?)[-/.月](?<day>\d\d?)日?",
    r"^(?<year>(?:19|20)\d\d)-(?<month>\d\d)(?<day>)",
    r"^(?<day>\d\d?)\.(?<month>\d\d?)\.(?<year>\d{4})",
    r"^(?<day>\d\d)\.(?<month>\d\d)\.(?<year>\d\d)",
    rf"^(?:[A-Za-z]+, )?(?<day>\d\d?)[-/ ]?(?<month>[A-Za-z]{{3,9}})\.?[-/ ]?{_YEAR}",
    rf"^(?:[A-Za-z]+, )?(?<month>[A-Za-z]{{3,9}})\.?[- ](?<day>\d\d?),?[- ]{_YEAR}",
)
_DAY_FIRST = rf"^(?<day>\d\d?)[-/](?<month>\d\d?)[-/]{_YEAR}"
_MONTH_FIRST = rf"^(?<month>\d\d?)[-/](?<day>\d\d?)[-/]{_YEAR}"
_STAMP = pl.Datetime("us")


def read_dates(text: pl.Series) -> Readings:
    """Tidy cells as date-times, with the day first and with the month first."""
    form = "%Y-%m-%d" if (text.str.len_bytes() == 10).all() else "%Y-%m-%d %H:%M:%S%.f"
    if text.str.contains(r"^\d{4}-").all():
        dates = text.str.replace("T", " ", literal=True).str.strptime(_STAMP, form, strict=False)
        if dates.count() == text.count():
            return Readings(text, {"day-first": dates, "month-first": dates})
    text = without_gaps(text)
    distinct = text.unique().drop_nulls()
    certain = pl.repeat(None, len(distinct), dtype=_STAMP, eager=True)
    for form in _FORMS:
        if certain.has_nulls():
            certain = certain.fill_null(_read(distinct, form))
    readings = {}
    for order, form in (("day-first", _DAY_FIRST), ("month-first", _MONTH_FIRST)):
        dates = certain.fill_null(_read(distinct, form))
        readings[order] = text.replace_strict(distinct, dates, default=None, return_dtype=_STAMP).cast(_STAMP)
    return Readings(text, readings)


def _read(text: pl.Series, form: str) -> pl.Series:
    year, hour, half = (
        pl.col("year").cast(int, strict=False),
        pl.col("hour").cast(int, strict=False),
        pl.col("half"),
    )
    # Two-digit years turn over at 69, as in POSIX.
    century = pl.when(pl.col("year").str.len_bytes() == 4).then(0).when(year < 69).then(2000).otherwise(1900)
    afternoon = 12 * (half.str.to_lowercase() == "pm").cast(int)
    stamp = pl.format(
        "{}-{}-{} {}:{}:{}.{}",
        year + century,
        pl.col("month").str.to_lowercase().replace(_MONTH_NUMBERS),
        pl.col("day").replace("", "1"),
        pl.when(half.is_null()).then(hour.fill_null(0)).otherwise(hour % 12 + afternoon),
        pl.col("minute").fill_null("0"),
        pl.col("second").fill_null("0"),
        pl.col("fraction").fill_null("0"),
    )
    parts = text.str.extract_groups(form + _TIME).struct.unnest()
    return parts.select(stamp.str.strptime(_STAMP, "%Y-%m-%d %H:%M:%S%.f", strict=False)).to_series()
