"""What a metric's name says about it, for any run's metrics, users' own included."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

_RISING = re.compile(
    r"(?:^|[^a-z])(?:auc|aucpr|auroc|acc|accuracy|precision|recall|f1|r2|ndcg|map|kappa|elo|score|reward|return"
    r"|win|wins|bleu|iou|dice)(?:$|[^a-z])"
)
_FALLING = re.compile(r"loss|error|deviance")
_OPTIONS = {"huber": "huber_delta", "pinball": "quantile", "tweedie_deviance": "tweedie_power"}


def with_option(name: str, settings: Mapping[str, Any]) -> str:
    """The name by which to find a metric that takes its option from a setting, such as pinball@0.9."""
    option = settings.get(_OPTIONS.get(name, ""))
    return name if option is None else f"{name}@{Decimal(str(option)).normalize():f}"


def higher_is_better(name: str) -> bool:
    metric = name.rpartition("/")[2].lower()
    return bool(_RISING.search(metric)) and not _FALLING.search(metric)
