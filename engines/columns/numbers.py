"""Numbers as people write them: 1,234.5, 1.234,5, 1 234,5, $12, (12), 12- and 12 kg."""

import polars as pl

from .cells import Readings, without_gaps

_GROUPED_BY_COMMAS = r"^[+-]?([1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?$"
_GROUPED_BY_SPACES = r"^[+-]?[1-9]\d{0,2}([ '’]\d{3})+([.,]\d+)?$"
_WITH_DECIMAL_COMMA = r"^[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d+)?([eE][+-]?\d+)?$"
_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR"
_WITH_UNIT = (
    rf"^(?<open>[(+-]?)(?<before>{_CURRENCY})? ?(?<number>[(+-]?[\d.,]*\d(?:[ '’]\d{{3}}[\d.,]*)*(?:[eE][+-]?\d+)?\)?)"
    r"(?<after> ?[%\p{Sc}]| ?°[CF]?| [\p{L}/]{1,10}[23]?|k?g|[kcm]m|ml|lbs?|ms)?(?<close>[)-]?)$"
)


def read_numbers(text: pl.Series) -> Readings:
    """Tidy cells as numbers, with a decimal point and with a decimal comma."""
    plain, unit = text, ""
    if text.str.contains(r"[^0-9.,eE+-]|-$|^[.-]+$").any():
        text = without_gaps(text)
        plain, unit = _undecorated(text)
    cells = pl.col("cells")
    with_point = pl.when(cells.str.contains(_GROUPED_BY_COMMAS)).then(
        cells.str.replace_all(",", "", literal=True)
    )
    with_comma = pl.when(cells.str.contains(_WITH_DECIMAL_COMMA)).then(
        cells.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    )
    both = plain.to_frame("cells").select(
        point=with_point.otherwise(cells).cast(pl.Float64, strict=False),
        comma=with_comma.when(~cells.str.contains(r"\d")).then(cells).cast(pl.Float64, strict=False),
    )
    return Readings(text, both.to_dict(), unit)


def _undecorated(text: pl.Series) -> tuple[pl.Series, str]:
    """Cells without their column's usual unit, and with plain digits and signs."""
    text = text.str.normalize("NFKC").str.replace_all("[−–]", "-")
    parts = text.str.extract_groups(_WITH_UNIT).struct.unnest().with_columns(text=text)
    parts = parts.with_columns(unit=pl.concat_str("before", "after", ignore_nulls=True).str.strip_chars())
    units = parts["unit"].filter(parts["unit"] != "")
    # One "3 days" among bare numbers is a stray, not the column's unit.
    usual = units.mode().sort()[0] if 2 * len(units) > text.count() else ""
    cells = (
        pl.when(pl.col("number").is_not_null() & pl.col("unit").is_in([usual, ""]))
        .then(pl.concat_str("open", "number", "close"))
        .otherwise("text")
        .str.replace(r"^\(([\d.,' ]+)\)$", "-$1")
        .str.replace(r"^([\d.,' ]+)-$", "-$1")
    )
    ungrouped = pl.when(cells.str.contains(_GROUPED_BY_SPACES)).then(cells.str.replace_all("[ '’]", ""))
    return parts.select(ungrouped.otherwise(cells)).to_series(), usual
