"""The filter language of the run list: `kind:boosting max_depth>4 valid/auc>0.9 -tag:old churn`.

All terms must hold. A bare word is looked for in the name, id, tags and notes. A key is a field of the record,
a setting, or a metric (its best value; `last/NAME` for its last). `:` matches any part of a text and `=` all of it.
"""

import operator
import re
import shlex
from collections.abc import Callable
from typing import Any

from ..engines.errors import InputError
from .record import RunRecord

_TERM = re.compile(r"(?P<key>.+?)(?P<sign>>=|<=|!=|[:=<>])(?P<value>.*)", re.DOTALL)
_ORDERINGS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_FIELDS = (
    "id",
    "name",
    "kind",
    "status",
    "tags",
    "notes",
    "step",
    "seconds",
    "sweep",
    "parent",
    "score",
    "created",
)

Predicate = Callable[[RunRecord], bool]


def value_of(record: RunRecord, key: str) -> Any:
    """What a key stands for in a run, or None if the run lacks it."""
    key = "tags" if key == "tag" else key
    if key in _FIELDS:
        return getattr(record, key)
    if key in record.metrics:
        return record.metrics[key].best
    which, _, name = key.partition("/")
    if which in ("best", "last") and name in record.metrics:
        return getattr(record.metrics[name], which)
    if which == "field" and name in _FIELDS:
        return getattr(record, name)
    return record.config.get(name if which == "config" else key)


def parse_query(query: str) -> Predicate:
    lexer = shlex.shlex(query, posix=True)
    lexer.whitespace_split, lexer.quotes, lexer.escape, lexer.commenters = True, '"', "", ""
    try:
        terms = [_parse_term(word) for word in lexer]
    except ValueError as error:
        raise InputError(f"Cannot read the filter: {error}") from error
    return lambda record: all(term(record) for term in terms)


def _parse_term(word: str) -> Predicate:
    if word.startswith("-") and len(word) > 1:
        negated = _parse_term(word[1:])
        return lambda record: not negated(record)
    match = _TERM.fullmatch(word)
    if match is None:
        text = word.casefold()
        return lambda r: r.id.startswith(text) or text in " ".join((r.name, r.notes, *r.tags)).casefold()
    key, sign, text = match["key"], match["sign"], match["value"].casefold()
    try:
        number = float(text)
    except ValueError:
        number = None
    if sign in _ORDERINGS:
        if number is None:
            raise ValueError(f"{key}{sign} needs a number after it.")
        compare = _ORDERINGS[sign]
        return lambda r: isinstance(value := value_of(r, key), int | float) and compare(value, number)

    def matches(value: Any) -> bool:
        if isinstance(value, list | tuple):
            return any(str(item).casefold() == text for item in value)
        if type(value) in (int, float):
            return value == number
        return (
            text in str(value or "").casefold()
            if sign == ":" and value is not False
            else text == str(value).casefold()
        )

    return lambda record: matches(value_of(record, key)) != (sign == "!=")
