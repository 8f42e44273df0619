"""The self-play trainer. A step is a second or two of learning from the actors' games, ending in new weights."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import partial
from time import monotonic, sleep

import numpy as np

from ..games.game import Game
from ..loop import State
from .arena import Arena, Shelf
from .checkpoint import Checkpoint, parse_checkpoint
from .elo import Match
from .encoding import encode_positions, require_fit
from .harvest import Actors, Harvest
from .inference import make_evaluator
from .learner import Learner, scheduled_rate
from .network import choose_device
from .players import varied_openings
from .presets import Plan, design_for, plan_for
from .records import Games
from .replay import Replay
from .settings import SelfPlaySettings
from .statistics import GameStatistics

_FRESH_VERSIONS = 8
"""A game is stale, and left out, if its network is not among the last so many that were sent out."""
_LEAST_POSITIONS = 1000
_CALIBRATION_POSITIONS = 128


class SelfPlayTrainer:
    end = None

    def __init__(
        self,
        settings: SelfPlaySettings,
        game: Game,
        actors: Actors,
        shelf: Shelf,
        *,
        matches: Sequence[Match] = (),
        duty: float = 1.0,
        interrupted: Callable[[], bool] = lambda: False,
        say: Callable[[str], object] = print,
    ) -> None:
        """Start from the shelf's newest checkpoint, if it has one.

        `duty` is the share of the time that the learner may work, and `interrupted` cuts a step short.
        """
        self.settings = settings
        self.plan: Plan = plan_for(settings, game)
        self.device = choose_device(settings.device)
        design = design_for(self.plan, game)
        self.learner = Learner(design, self.plan, self.device)
        self.replay = Replay(game, design, self.plan.replay_positions, self.plan.td_lambda)
        self.statistics = GameStatistics(self.plan.resign)
        self.games = self.arena_games = Games.of()
        """Those of the last step."""
        self._game, self._actors, self._duty = game, actors, duty
        self._interrupted, self._say = interrupted, say
        self._random = np.random.default_rng(self.plan.random_state)
        if shelf.steps():
            self._checkpoint = shelf.load()
            require_fit(game, self._checkpoint.design)
            self.learner.network.set_weights(self._checkpoint.weights)
        else:
            openings = varied_openings(game, 16, self._random)
            self._checkpoint = self.learner.checkpoint(0, 0.0, encode_positions(openings, design))
        self.champion = self._checkpoint
        """What the actors play with: the newest checkpoint, or with a gate the last to pass it."""
        self.step, self.seconds = self._checkpoint.step, self._checkpoint.seconds
        evaluator_for = partial(make_evaluator, inference=settings.inference, device=self.device.type)
        self.arena = Arena(
            game, self.plan, shelf, evaluator_for, [m for m in matches if m.player <= self.step]
        )
        self._totals = Counter[str]()
        self._round_seconds, self._next_round = 0.0, self.seconds + 1.0
        self._versions: deque[int] = deque(maxlen=_FRESH_VERSIONS)
        self._said: set[str] = set()
        self._counted_until = 0.0
        self._tick: float | None = None

    @property
    def progress(self) -> float:
        return self.seconds / (60 * self.settings.minutes)

    def model(self) -> Checkpoint:
        return self._checkpoint

    def start_clock(self, ago: float) -> None:
        self._tick = monotonic() - ago

    def stop_clock(self) -> None:
        """The time from now until the next step is not training time."""
        self._tick = None

    def advance(self) -> dict[str, float]:
        budget = 60 * self.settings.minutes
        self._read_clock()
        if not self._versions:
            self._counted_until = self.seconds
            self._publish()
        # The last step leaves time to rate the final checkpoint.
        closing = budget - min(1.3 * self._round_seconds, budget / 4)
        until = self.seconds + min(2.0, 0.4 + self.seconds / 60)
        last = until >= closing
        metrics, harvest = self._learn_until(min(until, max(closing, self.seconds + 0.1)))
        self.step += 1
        if len(self.replay):
            typical = self.replay.sample(_CALIBRATION_POSITIONS, self._random).planes
            self._checkpoint = self.learner.checkpoint(self.step, self.seconds, typical)
        else:
            self._checkpoint = Checkpoint(
                self._checkpoint.design, self.step, self.seconds, self._checkpoint.weights
            )
        metrics |= self._take_stock(harvest)
        if not self.plan.gate:
            self.champion = self._checkpoint
        self._publish()
        self.arena_games = Games.of()
        if self.learner.optimiser.updates and (last or self._next_round <= self.seconds):
            metrics |= self._play_round(deadline=budget + 1)
        if last and not self._interrupted():
            self.seconds = max(self.seconds, budget)
        self._warn()
        return metrics

    def state(self) -> State:
        parts = {"optimiser": self.learner.optimiser.state(), "replay": self.replay.state()}
        parts["totals"] = {name: np.array(total) for name, total in self._totals.items()}
        return {f"{part}:{name}": array for part in parts for name, array in parts[part].items()} | {
            "checkpoint": np.frombuffer(self._checkpoint.to_bytes(), np.uint8),
            "champion": np.frombuffer(self.champion.to_bytes(), np.uint8),
            "clock": np.array([self.seconds, self._round_seconds, self._next_round]),
            "lows": np.array(self.statistics.lows),
        }

    def restore(self, state: State) -> None:
        def part(name: str) -> State:
            return {key.split(":")[1]: array for key, array in state.items() if key.startswith(f"{name}:")}

        self._checkpoint = parse_checkpoint(state["checkpoint"].tobytes())
        self.champion = parse_checkpoint(state["champion"].tobytes())
        self.step = self._checkpoint.step
        self.seconds, self._round_seconds, self._next_round = state["clock"].tolist()
        self.learner.network.set_weights(self._checkpoint.weights)
        self.learner.optimiser.restore(part("optimiser"))
        self.replay.restore(part("replay"))
        self.statistics.lows.extend(state["lows"].tolist())
        self.arena.matches = [match for match in self.arena.matches if match.player <= self.step]
        self._totals = Counter({name: int(total) for name, total in part("totals").items()})
        self._random = np.random.default_rng([self.plan.random_state, self.step])

    def _read_clock(self) -> float:
        now = monotonic()
        self.seconds += 0 if self._tick is None else now - self._tick
        self._tick = now
        return self.seconds

    def _publish(self) -> None:
        if self.champion.step not in self._versions:
            self._versions.append(self.champion.step)
        self._actors.publish(self.champion, self.statistics.resign_below)

    def _learn_until(self, until: float) -> tuple[dict[str, float], Harvest]:
        plan, replay = self.plan, self.replay
        peak = plan_for(self.settings, self._game).learning_rate
        total, losses, rate = Harvest(), [], 0.0
        while self._read_clock() < until and not self._interrupted():
            fed = self._totals["drawn"] < plan.max_reuse * replay.total and len(replay) >= _LEAST_POSITIONS
            self._gather(self._actors.collect(0 if fed else 0.05), total)
            if fed:
                began, rate = monotonic(), scheduled_rate(peak, self.progress)
                losses.append(self.learner.learn(replay.sample(plan.batch_size, self._random), rate))
                self._totals["drawn"] += plan.batch_size
                self._rest_after(monotonic() - began)
        if not losses:
            return {}, total
        means = {f"train/{name}": float(np.mean([each[name] for each in losses])) for name in losses[0]}
        return means | {"train/learning_rate": rate}, total

    def _rest_after(self, worked: float) -> None:
        if self._duty < 1:
            sleep(worked * (1 / self._duty - 1))

    def _gather(self, harvest: Harvest, total: Harvest) -> None:
        total.simulations += harvest.simulations
        total.evaluations += harvest.evaluations
        self._totals["dropped"] += harvest.dropped
        for games in harvest.games:
            fresh = np.isin(games.steps, self._versions)
            self._totals["stale"] += len(games) - int(fresh.sum())
            total.games.append(games if fresh.all() else games.take(fresh))
            self.replay.add(total.games[-1])

    def _take_stock(self, harvest: Harvest) -> dict[str, float]:
        self.games = Games.join(harvest.games)
        self._totals["played"] += len(self.games)
        seconds, self._counted_until = max(self.seconds - self._counted_until, 1e-3), self.seconds
        return self.statistics.add(self.games) | {
            **{f"games/{name}": float(self._totals[name]) for name in ("played", "stale", "dropped")},
            "speed/games_per_second": len(self.games) / seconds,
            "speed/simulations_per_second": harvest.simulations / seconds,
            "speed/evaluations_per_second": harvest.evaluations / seconds,
            "speed/actors": float(self._actors.count),
            "train/replay_positions": float(len(self.replay)),
        }

    def _play_round(self, deadline: float) -> dict[str, float]:
        began, plan = self._read_clock(), self.plan
        champion = self.champion.step if plan.gate else None
        outcome = self.arena.rate(
            self._checkpoint, champion, lambda: self._interrupted() or self._read_clock() > deadline
        )
        spent = self._read_clock() - began
        if outcome is None:
            return {}
        metrics, self.arena_games = outcome
        # Early rounds come sooner than their share allows: that is when strength changes fastest.
        wait = min(spent / plan.arena_share - spent, max(3 * spent, self.seconds / 2))
        self._round_seconds, self._next_round = spent, self.seconds + max(1.0, wait)
        if plan.gate and metrics["arena/score_vs_best"] >= plan.gate:
            self.champion = self._checkpoint
            self._publish()
        return metrics

    def _warn(self) -> None:
        warnings = {
            "Self-play has collapsed: most games repeat another move for move. Resume with a longer "
            "random_opening or more exploration.": self.statistics.collapsed,
            "Strength has stalled: recent checkpoints do no better than those of half their age. Unless the game "
            "is mastered, try more simulations, a lower learning_rate or a larger network.": self.arena.stalled,
            "Time ran out before there were enough games to learn from, so the network has not changed. Resume "
            "with more minutes: they are a total, in a fork too.": self.progress >= 1
            and not self.learner.optimiser.updates,
        }
        for text, applies in warnings.items():
            if applies and text not in self._said:
                self._said.add(text)
                self._say(text)
