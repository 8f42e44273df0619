"""A self-play run in its worker: the learner here, the actors in processes of their own."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

import msgspec
import psutil

from ...engines.errors import SettingsError
from ...engines.games.game import Game
from ...engines.games.registry import make_game
from ...engines.selfplay.actor import games_in_step, tree_bytes
from ...engines.selfplay.inference import choose_instructions
from ...engines.selfplay.presets import Plan, plan_for
from ...engines.selfplay.settings import SelfPlaySettings
from ..context import RunContext
from .games import LIVE_TOPIC
from .hub import Hub
from .keeping import HEADLINE, Keeper, read_matches
from .networks import Networks
from .processes import ActorProcesses

if TYPE_CHECKING:
    from ..cluster.actors import ClusterActors

_MOST_LEARNER_THREADS = 8
_MOST_GPU_ACTORS = 4


def prepare(settings: SelfPlaySettings) -> tuple[Game, Plan]:
    """The game and the plan, or an error if this machine cannot run them."""
    game = make_game(settings.game, settings.board_size, settings.komi)
    plan = plan_for(settings, game)
    if plan.inference == "int8":
        choose_instructions(plan.inference)
    needed = games_in_step(plan, game, gpu=False) * tree_bytes(plan, game)
    if needed > psutil.virtual_memory().total:
        problem = f"each actor's trees would take {needed / 2**30:,.0f} GB. Lower this or parallel_games."
        raise SettingsError({"simulations": problem})
    return game, plan


def share_cores(cores: int, gpu: bool) -> tuple[int, int]:
    """The learner's threads and the number of actors."""
    if gpu:
        return 1, max(1, min(cores - 1, _MOST_GPU_ACTORS))
    threads = max(1, min(round(0.4 * cores), _MOST_LEARNER_THREADS))
    return threads, max(1, cores - threads)


def train(context: RunContext) -> None:
    settings = context.config.section(SelfPlaySettings)
    game, plan = prepare(settings)
    context.update(headline=HEADLINE)
    context.inform(plan=msgspec.structs.asdict(plan))
    with _hub_and_actors(context, plan) as (hub, processes):
        hub.tend = processes.tend
        # One actor compiles while this process loads torch. The others then find its kernels cached.
        processes.grow_to(1)
        _learn(context, settings, game, hub, processes)


@contextmanager
def _hub_and_actors(
    context: RunContext, plan: Plan
) -> Iterator[tuple[Hub, "ActorProcesses | ClusterActors"]]:
    show = partial(context.publish, LIVE_TOPIC)
    if not context.config.resolved["cluster"]:
        with (
            Hub(plan.random_state, show=show) as hub,
            ActorProcesses(hub.address, plan, context.write_log) as actors,
        ):
            yield hub, actors
        return
    from ..cluster.actors import ClusterActors
    from ..cluster.connection import cluster_of

    with (
        cluster_of(context, local_size=share_cores(context.threads, gpu=False)[1]) as cluster,
        Hub(plan.random_state, cluster.host, show) as hub,
        ClusterActors(cluster, hub.address, plan) as actors,
    ):
        yield hub, actors


def _learn(
    context: RunContext,
    settings: SelfPlaySettings,
    game: Game,
    hub: Hub,
    processes: "ActorProcesses | ClusterActors",
) -> None:
    began = time.monotonic()
    import torch

    from ...engines.selfplay.network import choose_device
    from ...engines.selfplay.trainer import SelfPlayTrainer

    device = choose_device(settings.device)
    hub.gpu = device.type != "cpu" and settings.inference in ("auto", "torch")
    threads, actors = share_cores(context.threads, hub.gpu)
    alone = context.config.resolved["cluster"] not in (None, "local")
    if alone:
        threads = min(context.threads, _MOST_LEARNER_THREADS)
    torch.set_num_threads(threads)
    # With one core, the learner and its actor each rest for as long as they work.
    hub.duty = duty = 0.5 if context.threads == 1 and not (hub.gpu or alone) else 1.0
    networks = Networks(context.run.folder)
    trainer = SelfPlayTrainer(
        settings,
        game,
        hub,
        networks,
        matches=read_matches(context.run.folder),
        duty=duty,
        interrupted=lambda: context.must_yield,
        say=context.note,
    )
    if not networks.steps():
        networks.save(trainer.model())

    def on_pause(paused: bool) -> None:
        hub.duty = 0.0 if paused else duty
        trainer.stop_clock()

    context.on_pause.append(on_pause)
    while not hub.reports:
        context.attend()
        hub.collect(0.05)
    processes.grow_to(actors)
    count = "one for each worker thread" if alone else actors
    context.write_log(f"Learning on {device.type} with {threads} of the threads; actors: {count}.")
    # Starting up counts against the minutes, but first-time compiling must not use up a short run.
    trainer.start_clock(ago=min(time.monotonic() - began, 0.05 * 60 * settings.minutes))
    keeper = Keeper(context, trainer)
    context.drive(trainer, [keeper], snapshot=keeper.write_games)
