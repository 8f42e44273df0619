"""What a metric's name says about it, for any run's metrics, users' own included."""

import re

_RISING = re.compile(
    r"(?:^|[^a-z])(?:auc|aucpr|auroc|acc|accuracy|precision|recall|f1|r2|ndcg|map|kappa|elo|score|reward|return"
    r"|win|wins|bleu|iou|dice)(?:$|[^a-z])"
)
_FALLING = re.compile(r"loss|error|deviance")


def higher_is_better(name: str) -> bool:
    metric = name.rpartition("/")[2].lower()
    return bool(_RISING.search(metric)) and not _FALLING.search(metric)
