"""A random forest's settings."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from ..settings import about

_FOREST, _TREES, _ROWS, _RUN = "Forest", "Tree size", "Rows", "Run"


@dataclass(kw_only=True, eq=False, repr=False)
class ForestSettings:
    n_estimators: Annotated[
        int,
        about(
            "Trees",
            "How many trees to grow. More never overfit, and a finished forest can be given more.",
            section=_FOREST,
            common=True,
            ge=1,
            le=1_000_000,
            aliases=("nbtrees", "num_trees"),
            change="live",
        ),
    ] = 100
    max_features: Annotated[
        Literal["auto", "sqrt", "log2", "all"] | int | float | None,
        about(
            "Features per split",
            "How many features each split chooses among: a count, or a share such as 0.5. Auto is the "
            "square root of their number for classes and a third for regression, rounded up.",
            section=_FOREST,
            common=True,
            gt=0,
            aliases=("m", "selection", "mtry"),
            change="resume",
        ),
    ] = "auto"
    criterion: Annotated[
        Literal["auto", "gini", "entropy", "squared_error"],
        about(
            "Split criterion",
            "The impurity that splits reduce. Auto is Gini for classes and squared error for regression.",
            section=_FOREST,
            spellings=(("log_loss", "entropy"), ("mse", "squared_error")),
        ),
    ] = "auto"
    extra_trees: Annotated[
        bool,
        about(
            "Extremely randomised",
            "Try one random threshold for each feature in place of the best one.",
            section=_FOREST,
            change="resume",
        ),
    ] = False
    complemented: Annotated[
        bool,
        about(
            "Stop at absent categories",
            "A category that training saw but a node did not gets that node's own prediction, as in "
            "Mahout. Otherwise it follows the larger branch.",
            section=_FOREST,
            change="resume",
        ),
    ] = False

    max_depth: Annotated[
        int | None,
        about(
            "Maximum depth",
            "The most splits between a root and a leaf. Empty for no limit.",
            section=_TREES,
            common=True,
            ge=1,
            change="resume",
        ),
    ] = None
    max_leaves: Annotated[
        int | None,
        about(
            "Maximum leaves",
            "The most leaves in a tree, whose best splits are then made first. Empty for no limit.",
            section=_TREES,
            ge=2,
            aliases=("max_leaf_nodes", "num_leaves"),
            change="resume",
        ),
    ] = None
    min_samples_leaf: Annotated[
        int,
        about(
            "Minimum rows in a leaf",
            "The fewest distinct rows that a split may leave on either side: Mahout's minimum split size.",
            section=_TREES,
            common=True,
            ge=1,
            aliases=("minsplit", "min_split_num", "min_data_in_leaf"),
            change="resume",
        ),
    ] = 1
    min_samples_split: Annotated[
        int,
        about(
            "Minimum rows to split",
            "A node with fewer distinct rows becomes a leaf.",
            section=_TREES,
            ge=2,
            change="resume",
        ),
    ] = 2
    min_weight_fraction_leaf: Annotated[
        float,
        about(
            "Minimum weight in a leaf",
            "The least share of all weight that a split may leave on either side.",
            section=_TREES,
            ge=0,
            le=0.5,
            change="resume",
        ),
    ] = 0.0
    min_impurity_decrease: Annotated[
        float,
        about(
            "Minimum gain",
            "The least fall in impurity, times the node's share of all weight, that earns a split.",
            section=_TREES,
            ge=0,
            change="resume",
        ),
    ] = 0.0
    min_variance_proportion: Annotated[
        float,
        about(
            "Minimum variance proportion",
            "In regression, a node whose variance is below this share of the root's becomes a leaf.",
            section=_TREES,
            ge=0,
            le=1,
            aliases=("minprop",),
            change="resume",
        ),
    ] = 0.0

    bootstrap: Annotated[
        bool,
        about("Bootstrap", "Draw each tree's rows with replacement.", section=_ROWS),
    ] = True
    subsample: Annotated[
        float,
        about(
            "Rows per tree",
            "How many rows each tree draws, as a share of all rows.",
            section=_ROWS,
            gt=0,
            le=1,
            aliases=("max_samples",),
        ),
    ] = 1.0
    class_weight: Annotated[
        Literal["balanced"] | dict[str, float] | None,
        about(
            "Class weights",
            "Weights by label, such as yes=5, no=1, or balanced to give every class the same total.",
            section=_ROWS,
            ge=0,
            change="resume",
        ),
    ] = None
    partitions: Annotated[
        int,
        about(
            "Partitions",
            "Deal the rows at random into this many parts, each of which grows its share of the trees. "
            "Only one part is in memory at a time.",
            section=_ROWS,
            common=True,
            ge=1,
            le=10_000,
        ),
    ] = 1

    oob_score: Annotated[
        bool,
        about("Out-of-bag metrics", "Score each row with the trees that did not draw it.", section=_RUN),
    ] = True
    n_jobs: Annotated[
        int | None,
        about(
            "Threads",
            "How many cores to use. Empty or -1 for all. The forest is the same with any number.",
            section=_RUN,
            ge=-1,
            aliases=("nthread", "num_threads"),
            change="resume",
        ),
    ] = None
    random_state: Annotated[
        int | None,
        about("Seed", "The same seed gives the same forest.", section=_RUN, ge=0, aliases=("seed",)),
    ] = 0

    def problems(self) -> dict[str, str]:
        problems = {}
        if isinstance(self.max_features, float) and self.max_features > 1:
            problems["max_features"] = "must be a whole number, or a share of at most 1.0."
        if self.partitions > self.n_estimators:
            problems["partitions"] = (
                f"must be at most the number of trees ({self.n_estimators}), or some rows would go unused."
            )
        return problems

    def features_per_split(self, features: int, classify: bool) -> int:
        choice = self.max_features
        if choice == "auto":
            return math.ceil(math.sqrt(features) if classify else features / 3)
        if isinstance(choice, int):
            return min(choice, features)
        if isinstance(choice, float):
            return max(1, int(choice * features))
        if choice in ("sqrt", "log2"):
            return max(1, int(math.sqrt(features) if choice == "sqrt" else math.log2(features)))
        return features
