"""Keeping users' text as text in the CSV files that Sapwood writes."""

import re

FORMULA = r"^[=@+\-\t\r]"
"""Cells that a spreadsheet would run or turn into an error."""
SIGNED_NUMBER = r"^[+-](?:[\d.,]*(?:[eE][+-]?\d+)?|inf)$"
"""What FORMULA catches that is only a number or a lone sign."""


def as_text_cell(text: str) -> str:
    """The text, with an apostrophe before it if it looks like a formula."""
    return f"'{text}" if re.search(FORMULA, text) and not re.search(SIGNED_NUMBER, text) else text
