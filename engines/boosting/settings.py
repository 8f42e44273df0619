"""Boosting's settings, with XGBoost's and LightGBM's spellings."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal, get_args

from ..errors import InputError
from ..metrics import split_metric_name
from ..settings import about

BuiltInObjective = Literal[
    "auto",
    "squared",
    "absolute",
    "huber",
    "quantile",
    "poisson",
    "gamma",
    "tweedie",
    "logistic",
    "softmax",
    "lambdarank",
    "pairwise",
]
OBJECTIVES = get_args(BuiltInObjective)


def _spellings(**theirs: str) -> tuple[tuple[str, str], ...]:
    return tuple((word, ours) for ours, words in theirs.items() for word in words.split())


_OBJECTIVE_SPELLINGS = _spellings(
    squared="reg:squarederror reg:linear regression regression_l2 l2 mse rmse squared_error",
    absolute="reg:absoluteerror regression_l1 l1 mae absolute_error",
    quantile="reg:quantileerror",
    poisson="count:poisson",
    gamma="reg:gamma",
    tweedie="reg:tweedie",
    logistic="binary:logistic reg:logistic binary cross_entropy xentropy",
    softmax="multi:softprob multi:softmax multiclass",
    lambdarank="rank:ndcg",
    pairwise="rank:pairwise",
)
_METRIC_SPELLINGS = _spellings(
    rmse="l2_root root_mean_squared_error",
    mse="l2 mean_squared_error",
    mae="l1 mean_absolute_error",
    pinball="quantile",
    poisson_deviance="poisson",
    gamma_deviance="gamma-deviance gamma",
    tweedie_deviance="tweedie",
    logloss="mlogloss binary_logloss multi_logloss cross_entropy",
    error="merror binary_error multi_error",
    average_precision="aucpr",
)
# XGBoost's objectives look like `module:function`, and must not be taken for code to import.
_CODE = re.compile(r"(?!(?:reg|binary|multi|rank|count|survival):)[\w.]+:[\w.]+")

_rounds = partial(about, section="Rounds")
_goal = partial(about, section="Objective and metrics")
_shape = partial(about, section="Trees", change="resume")
_penalty = partial(about, section="Regularisation", ge=0, le=1e30, change="live")
_share = partial(about, section="Sampling", gt=0, le=1, change="live")
_category = partial(about, section="Categories", change="resume")
_dart = partial(about, section="DART", change="resume")
_linear = partial(about, section="Linear booster", change="resume")


@dataclass(kw_only=True, eq=False, repr=False)
class BoostingSettings:
    n_estimators: Annotated[
        int,
        _rounds(
            "Rounds",
            "The most rounds to train. Each adds a tree, or one per class.",
            common=True,
            ge=1,
            le=1_000_000,
            aliases=(
                "num_round",
                "num_rounds",
                "num_boost_round",
                "num_iterations",
                "num_trees",
                "iterations",
            ),
            change="live",
        ),
    ] = 1000
    learning_rate: Annotated[
        float | None,
        _rounds(
            "Learning rate",
            "The share of each round's correction that is kept. Empty: from 0.1 down, by table size.",
            common=True,
            gt=0,
            le=100,
            aliases=("eta", "shrinkage_rate"),
            change="live",
        ),
    ] = None
    learning_rate_decay: Annotated[
        float,
        _rounds(
            "Rate decay", "What the learning rate is multiplied by each round.", gt=0, le=1, change="live"
        ),
    ] = 1.0
    early_stopping_rounds: Annotated[
        int | None,
        _rounds(
            "Early stopping",
            "Stop after this many rounds without a better first metric on validation rows. 0 turns it off.",
            common=True,
            ge=0,
            aliases=("early_stopping_round", "early_stopping", "n_iter_no_change"),
            change="resume",
        ),
    ] = 50
    early_stopping_min_delta: Annotated[
        float, _rounds("Least improvement", "A smaller gain does not count as better.", ge=0, change="resume")
    ] = 0.0
    booster: Annotated[
        Literal["trees", "dart", "linear"],
        _rounds(
            "Booster",
            "Trees; DART, which leaves out some earlier trees each round; or a linear model.",
            aliases=("boosting", "boosting_type"),
            spellings=_spellings(trees="gbtree gbdt", linear="gblinear"),
        ),
    ] = "trees"
    callbacks: Annotated[
        tuple[str, ...],
        _rounds(
            "Callbacks", "Your own code to call each round, as module:function.", role="code", change="resume"
        ),
    ] = ()

    objective: Annotated[
        BuiltInObjective | str,
        _goal(
            "Objective",
            "The loss to minimise, or your own as module:function. Auto follows the target.",
            common=True,
            aliases=("loss", "application"),
            spellings=_OBJECTIVE_SPELLINGS,
            role="code",
        ),
    ] = "auto"
    metrics: Annotated[
        tuple[str, ...],
        _goal(
            "Metrics",
            "Such as auc, rmse, ndcg@5 or module:function. Early stopping watches the first.",
            aliases=("eval_metric", "metric"),
            spellings=_METRIC_SPELLINGS,
            role="code",
        ),
    ] = ()
    metric_period: Annotated[
        int | None,
        _goal(
            "Metric period",
            "Compute metrics every this many rounds. If unset, evaluation sets are scored every round, and the "
            "training rows less often on large tables: every tenth round for 500,000 rows.",
            ge=1,
            aliases=("metric_freq",),
            change="live",
        ),
    ] = None
    eval_train: Annotated[
        bool,
        _goal(
            "Score training rows",
            "Compute the metrics on the training rows too.",
            aliases=("is_provide_training_metric", "training_metric"),
            change="resume",
        ),
    ] = True
    class_weight: Annotated[
        Literal["balanced"] | dict[str, float] | None,
        _goal("Class weights", "Either balanced, or a weight for each label, such as yes=5, no=1."),
    ] = None
    scale_pos_weight: Annotated[
        float, _goal("Positive weight", "Multiplies the weight of the second of two classes.", gt=0, le=1e12)
    ] = 1.0
    base_score: Annotated[
        float | None,
        _goal("Base score", "The prediction before round 1. Empty: the best constant.", ge=-1e30, le=1e30),
    ] = None
    huber_delta: Annotated[
        float, _goal("Huber delta", "The error at which Huber's loss turns linear.", gt=0, le=1e30)
    ] = 1.0
    quantile: Annotated[
        float,
        _goal("Quantile", "What the quantile objective predicts.", gt=0, lt=1, aliases=("quantile_alpha",)),
    ] = 0.5
    tweedie_power: Annotated[
        float,
        _goal(
            "Tweedie power",
            "Near 1 is Poisson, near 2 gamma.",
            gt=1,
            lt=2,
            aliases=("tweedie_variance_power",),
        ),
    ] = 1.5
    softmax_hessian: Annotated[
        float | None,
        _goal(
            "Softmax damping",
            "Multiplies softmax's hessian. XGBoost has 2. Empty: K/(K-1), as in LightGBM.",
            gt=0,
            le=1e6,
        ),
    ] = None
    rank_depth: Annotated[
        int,
        _goal(
            "Ranking depth",
            "Ranking learns from pairs with a row in this many top places.",
            ge=1,
            le=2**31,
            aliases=("lambdarank_truncation_level", "lambdarank_num_pair_per_sample"),
        ),
    ] = 30

    grow_policy: Annotated[
        Literal["auto", "depthwise", "leafwise", "symmetric"],
        _shape(
            "Growth",
            "Level by level, best leaf first, or one split for a whole level. "
            "Auto is depthwise if only the depth is set, otherwise leafwise.",
            spellings=_spellings(
                depthwise="Depthwise",
                leafwise="lossguide Lossguide leaf-wise",
                symmetric="SymmetricTree oblivious",
            ),
        ),
    ] = "auto"
    max_depth: Annotated[
        int | None,
        _shape(
            "Depth",
            "The most splits from root to leaf; 0 for no limit. Empty: none if leafwise, otherwise 6.",
            common=True,
            ge=-1,
            le=100_000,
            aliases=("depth",),
        ),
    ] = None
    max_leaves: Annotated[
        int | None,
        _shape(
            "Leaves",
            "The most leaves in a tree; 0 for no limit. Empty: 31 if leafwise, otherwise none.",
            ge=0,
            le=131_072,
            aliases=("num_leaves", "max_leaf_nodes"),
        ),
    ] = None
    tree_method: Annotated[
        Literal["hist", "exact"],
        _shape(
            "Split search",
            "Between bins, or between all distinct values (up to 65,535 a column).",
            spellings=_spellings(hist="auto approx"),
        ),
    ] = "hist"
    max_bins: Annotated[
        int,
        _shape(
            "Bins", "The most bins for a number. Over 255 is slower.", ge=2, le=65_535, aliases=("max_bin",)
        ),
    ] = 255
    monotone_constraints: Annotated[
        dict[str, int] | tuple[int, ...] | None,
        _shape(
            "Monotone columns",
            "Columns with which the prediction may only rise (1) or fall (-1), such as age=1, price=-1.",
            aliases=("monotonic_cst",),
            change="never",
        ),
    ] = None
    interaction_constraints: Annotated[
        tuple[tuple[int | str, ...], ...],
        _shape(
            "Interactions",
            'Groups of columns that may share a branch, such as [["age", "sex"], ["city", "rent"]].',
            change="never",
        ),
    ] = ()

    reg_lambda: Annotated[
        float | None,
        _penalty(
            "L2 penalty",
            "Shrinks leaf values. Empty: about two rows' worth, or 0 for the linear booster.",
            aliases=("lambda", "lambda_l2", "l2_regularization", "l2_leaf_reg"),
        ),
    ] = None
    reg_alpha: Annotated[
        float, _penalty("L1 penalty", "Pulls small leaf values to zero.", aliases=("alpha", "lambda_l1"))
    ] = 0.0
    gamma: Annotated[
        float,
        _penalty(
            "Least gain",
            "What a split must gain.",
            aliases=("min_split_loss", "min_split_gain", "min_gain_to_split"),
        ),
    ] = 0.0
    min_child_weight: Annotated[
        float | None,
        _penalty(
            "Least leaf weight",
            "The hessian sum that a leaf needs. Empty: ten rows' worth.",
            aliases=("min_sum_hessian_in_leaf",),
        ),
    ] = None
    min_samples_leaf: Annotated[
        int,
        _penalty(
            "Least leaf rows",
            "The rows that a leaf needs. Counting them slows training.",
            le=2**31,
            aliases=("min_data_in_leaf", "min_child_samples"),
        ),
    ] = 1
    max_delta_step: Annotated[
        float | None,
        _penalty(
            "Largest step", "Caps leaf values before the learning rate; 0 for no cap. Empty: 0.7 for Poisson."
        ),
    ] = None

    subsample: Annotated[
        float | None,
        _share(
            "Row share",
            "The share of rows that each round sees. Empty: 0.8 on small tables, otherwise 1.",
            aliases=("bagging_fraction",),
        ),
    ] = None
    max_features: Annotated[
        float | None,
        _share(
            "Columns per split",
            "The share of columns that each split may use. Empty: 0.5 on small tables, otherwise 1.",
            aliases=("colsample_bynode", "feature_fraction_bynode"),
        ),
    ] = None
    colsample_bylevel: Annotated[
        float, _share("Columns per level", "The share of the tree's columns that each level may use.")
    ] = 1.0
    colsample_bytree: Annotated[
        float,
        _share(
            "Columns per tree", "The share of columns that each tree may use.", aliases=("feature_fraction",)
        ),
    ] = 1.0
    sampling: Annotated[
        Literal["uniform", "goss"],
        about(
            "Row sampling",
            "Uniform by the row share, or GOSS: the largest gradients and a sample of the rest.",
            section="Sampling",
            aliases=("data_sample_strategy", "sampling_method"),
            spellings=_spellings(uniform="bagging"),
            change="resume",
        ),
    ] = "uniform"
    top_rate: Annotated[
        float, _share("GOSS top share", "The share of rows kept for their large gradients.")
    ] = 0.2
    other_rate: Annotated[float, _share("GOSS other share", "The share of rows drawn from the rest.")] = 0.1

    max_cat_to_onehot: Annotated[
        int,
        _category("One against the rest", "With up to this many categories, split off one at a time.", ge=0),
    ] = 4
    max_cat_threshold: Annotated[
        int, _category("Largest set", "The most categories on the listed side of a split.", ge=1)
    ] = 32
    cat_smooth: Annotated[
        float,
        _category(
            "Category smoothing", "Rows' worth of evidence before a category is trusted.", ge=0, le=1e30
        ),
    ] = 100.0
    cat_l2: Annotated[
        float,
        _category(
            "Category penalty", "Extra L2 penalty on the gain of a set, in rows' worth.", ge=0, le=1e30
        ),
    ] = 100.0

    drop_rate: Annotated[
        float,
        _dart(
            "Drop rate", "The chance that an earlier round is left out.", ge=0, le=1, aliases=("rate_drop",)
        ),
    ] = 0.1
    skip_drop: Annotated[
        float, _dart("Skip rate", "The chance that a round leaves nothing out.", ge=0, le=1)
    ] = 0.5
    max_drop: Annotated[
        int, _dart("Most dropped", "The most rounds left out at once; 0 for no limit.", ge=0)
    ] = 50

    feature_selector: Annotated[
        Literal["cyclic", "shuffle", "random", "greedy", "thrifty"],
        _linear("Coordinate order", "How the next coefficient to update is chosen."),
    ] = "cyclic"
    top_k: Annotated[
        int, _linear("Coordinates per round", "For the greedy and thrifty orders; 0 for all.", ge=0)
    ] = 0

    n_jobs: Annotated[
        int | None,
        about(
            "Threads",
            "Empty: every core. The model is the same on any number.",
            section="Running",
            ge=-1024,
            le=1024,
            aliases=("nthread", "num_threads", "thread_count"),
            change="resume",
        ),
    ] = None
    random_state: Annotated[
        int | None,
        about(
            "Seed",
            "Decides every random choice. Empty is the same as 0.",
            section="Running",
            ge=0,
            le=2**53,
            aliases=("seed", "random_seed"),
        ),
    ] = 0

    def problems(self) -> dict[str, str]:
        found = {}
        if self.objective not in OBJECTIVES and not is_code(self.objective):
            found["objective"] = (
                f"must be one of {', '.join(OBJECTIVES)} or module:function, not {self.objective!r}."
            )
        for metric in self.metrics:
            try:
                if not is_code(metric):
                    split_metric_name(metric)
            except InputError as error:
                found["metrics"] = str(error)
        if not all(map(is_code, self.callbacks)):
            found["callbacks"] = "must each be written module:function."
        if self.max_leaves == 1:
            found["max_leaves"] = "must be at least 2, or 0 for no limit."
        if self.grow_policy == "symmetric" and self.max_depth is not None and not 1 <= self.max_depth <= 16:
            found["max_depth"] = "must be from 1 to 16 for symmetric trees."
        if self.sampling == "goss" and self.top_rate + self.other_rate > 1:
            found["other_rate"] = "and top_rate must add up to at most 1."
        directions = self.monotone_constraints or ()
        if not set(directions.values() if isinstance(directions, dict) else directions) <= {-1, 0, 1}:
            found["monotone_constraints"] = "must each be 1, 0 or -1."
        if isinstance(self.class_weight, dict) and not all(
            0 <= w <= 1e12 for w in self.class_weight.values()
        ):
            found["class_weight"] = "must each be from 0 to 1e12."
        if self.booster == "linear":
            for key in ("monotone_constraints", "interaction_constraints"):
                if getattr(self, key):
                    found[key] = "applies to trees, not to the linear booster."
        return found


def is_code(value: object) -> bool:
    """Whether a setting's value is the user's own code: a callable, or its `module:function` name."""
    return callable(value) or (isinstance(value, str) and _CODE.fullmatch(value) is not None)
