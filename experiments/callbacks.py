"""Callbacks that track the real XGBoost and LightGBM."""

from typing import TYPE_CHECKING, Any, Self

from .owner import Stopped

if TYPE_CHECKING:
    from .tracking import Tracker


class _Relay:
    def __init__(self, tracker: "Tracker", fold: int | None) -> None:
        self._tracker, self._fold = tracker, fold

    def __deepcopy__(self, _: object) -> Self:
        """scikit-learn's clone copies parameters, but a run has one owner."""
        return self

    def _relay(self, step: int, values: dict[str, float], model: Any) -> bool:
        """Log one round, and say whether the user has asked to stop."""
        # An estimator keeps its callbacks, and may be fitted again after the run.
        if self._tracker.ended:
            return False
        # Cross-validation passes a bundle of boosters, which has no one model to show.
        if type(model).__name__ not in ("CVBooster", "_PackedBooster"):
            self._tracker.follow_booster(model)
        try:
            self._tracker.log(values, step, self._fold)
        except Stopped:
            return True
        return False


class LightGBMCallback(_Relay):
    order = 25
    """After LightGBM's recording, and before its early stopping ends the round."""

    def __call__(self, env: Any) -> None:
        results = env.evaluation_result_list or []
        values = {f"{'train' if r[0] == 'training' else r[0]}/{r[1]}": r[2] for r in results}
        self._tracker.update(end=env.end_iteration)
        if self._relay(env.iteration + 1, values, env.model):
            from lightgbm.callback import EarlyStopException

            raise EarlyStopException(env.iteration, results)


def xgboost_callback(tracker: "Tracker", fold: int | None) -> Any:
    from xgboost.callback import TrainingCallback

    class XGBoostCallback(_Relay, TrainingCallback):
        def __reduce__(self) -> tuple[type, tuple[()]]:
            """An estimator is pickled with its callbacks. This one comes back as one that does nothing."""
            return TrainingCallback, ()

        def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
            latest = {
                f"{split}/{metric}": history[-1]
                for split, metrics in evals_log.items()
                for metric, history in metrics.items()
            }
            values = {name: value[0] if isinstance(value, tuple) else value for name, value in latest.items()}
            # The last, as in XGBoost's early stopping: its estimators call even the training rows validation_0.
            watched = next((name for name in reversed(values) if not name.startswith("train")), "")
            tracker.preferred_headline = tracker.preferred_headline or watched
            rounds = model.num_boosted_rounds() if hasattr(model, "num_boosted_rounds") else epoch + 1
            return self._relay(rounds, values, model)

    return XGBoostCallback(tracker, fold)
