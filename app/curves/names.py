"""Which metrics share a chart: `train/auc` and `valid/auc` do, and so do `loss/train` and `loss/test`."""

import re
from collections.abc import Iterable

from ...engines.metric_names import higher_is_better

_SPLIT = re.compile(
    r"(train(ing)?|val(id(ation)?)?|test(ing)?|oob|eval(uation)?|dev|holdout)([-_ ]?\d+)?", re.I
)


def chart_and_split(name: str) -> tuple[str, str]:
    """A metric's chart, and its split there ("" if it has none)."""
    first, _, rest = name.partition("/")
    if rest and _SPLIT.fullmatch(first):
        return rest, first
    start, _, last = name.rpartition("/")
    if start and _SPLIT.fullmatch(last):
        return start, last
    chart, versus, opponent = name.partition("_vs_")
    return (chart, f"vs {opponent}") if versus else (name, "")


def bounds_of(name: str) -> tuple[str, str]:
    """The metrics that, if a run logs both, are drawn as a band round this one."""
    return f"{name}_low", f"{name}_high"


def is_training(split: str) -> bool:
    return split.lower().startswith("train")


def has_best(name: str) -> bool:
    """Whether a best point means anything: it does for a score, but not for a learning rate or on training rows."""
    split = chart_and_split(name)[1]
    return not is_training(split) and bool(_SPLIT.fullmatch(split) or (higher_is_better(name) and not split))


def charts_of(names: Iterable[str], headline: str = "") -> dict[str, list[str]]:
    """Metric names by chart. First the headline's and its family's, then losses and other measures of fit."""
    charts: dict[str, list[str]] = {}
    names = dict.fromkeys(names)
    bounds = {each for name in names if names.keys() >= set(bounds_of(name)) for each in bounds_of(name)}
    for name in (name for name in names if name not in bounds):
        charts.setdefault(chart_and_split(name)[0], []).append(name)
    leading, family = chart_and_split(headline)[0], headline.partition("/")[0] + "/"

    def place(chart: str) -> tuple[bool, ...]:
        return chart != leading, not chart.startswith(family), "loss" not in chart, charts[chart] == [chart]

    return {chart: charts[chart] for chart in sorted(charts, key=place)}
