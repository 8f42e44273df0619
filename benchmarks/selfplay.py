"""Self-play's speed against pgx + mctx, with the same network and simulations a move.

    python benchmarks/selfplay.py [connect4] [go]

Each contender is two processes, one on each core, timed once both have compiled. Weights are random. Sapwood's
evaluation cache is emptied every two seconds, as new weights empty it in a run. Needs pgx and mctx.
"""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from measure import THREADS, at_least, print_table

from sapwood.engines.games.registry import make_game
from sapwood.engines.selfplay.actor import Actor, games_in_step
from sapwood.engines.selfplay.checkpoint import Checkpoint
from sapwood.engines.selfplay.inference import CompiledEvaluator
from sapwood.engines.selfplay.presets import design_for, plan_for
from sapwood.engines.selfplay.settings import SelfPlaySettings
from sapwood.engines.selfplay.tower import Instructions, available_instructions

SIMULATIONS, ROOT_MOVES, SECONDS = 32, 16, 2.0
CASES = {"connect4": ("connect_four", 3, 32), "go": ("go_9x9", 4, 48)}
TARGETS = {"connect4": 6, "go": 4}
"""How many times the peer's speed the machine's fastest path is to reach."""
PEER_BATCHES = (64, 256)

Work = Callable[[], tuple[int, int]]
"""Plays a little, and returns the simulations and network evaluations that it ran."""


def set_up(name: str) -> tuple[Any, Any, Checkpoint]:
    _, blocks, channels = CASES[name]
    game = make_game(name)
    options = {"simulations": SIMULATIONS, "root_moves": ROOT_MOVES, "blocks": blocks, "channels": channels}
    plan = plan_for(SelfPlaySettings(game=name, **options), game)
    design, random = design_for(plan, game), np.random.default_rng(0)
    weights = {}
    for key, shape in design.shapes.items():
        if len(shape) > 1:
            weights[key] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype(np.float32)
        else:
            weights[key] = np.full(shape, key.endswith(("weight", "var")) + 4 * (key == "ranges"), np.float32)
    return game, plan, Checkpoint(design, 0, 0.0, weights)


def sapwood(name: str, instructions: Instructions, seed: int) -> Work:
    game, plan, checkpoint = set_up(name)
    evaluator = CompiledEvaluator(checkpoint, instructions)
    actor = Actor(game, plan, evaluator, games=games_in_step(plan, game, gpu=False), seed=seed)
    # Long enough for the games to be at all stages.
    actor.play(1.0)

    def work() -> tuple[int, int]:
        actor.search.use(evaluator)
        before = actor.simulations, actor.search.evaluations
        actor.play(SECONDS)
        return actor.simulations - before[0], actor.search.evaluations - before[1]

    return work


def peer(name: str, games: int, seed: int) -> Work:
    import jax
    import jax.numpy as jnp
    import mctx
    import pgx
    from pgx.experimental import auto_reset

    environment, checkpoint = pgx.make(CASES[name][0]), set_up(name)[2]
    design, relu = checkpoint.design, jax.nn.relu
    weights = {key: jnp.asarray(array.T) for key, array in checkpoint.weights.items()}
    # pgx has planes of its own: 2 for Sapwood's 8 in Connect Four, and 17 for its 12 in Go.
    stem = weights["stem.convolution.weight"]
    weights["stem.convolution.weight"] = stem[
        :, :, np.arange(environment.observation_shape[2]) % stem.shape[2]
    ]

    def network(weights: Any, state: Any) -> Any:
        def convolve(board: Any, layer: str) -> Any:
            kernel, layout = weights[f"{layer}.convolution.weight"], ("NHWC", "HWIO", "NHWC")
            board = jax.lax.conv_general_dilated(board, kernel, (1, 1), "SAME", dimension_numbers=layout)
            return board + weights[f"{layer}.norm.bias"]

        def linear(inputs: Any, layer: str) -> Any:
            return inputs @ weights[f"{layer}.weight"] + weights[f"{layer}.bias"]

        board = relu(convolve(state.observation.astype(jnp.float32), "stem"))
        for block in range(design.blocks):
            board = relu(
                board + convolve(relu(convolve(board, f"tower.{2 * block}")), f"tower.{2 * block + 1}")
            )
        features = relu(convolve(board, "head")).reshape(games, design.cells, -1)
        inputs = features.reshape(games, -1) if design.head == "dense" else features.mean(1)
        summary = linear(relu(linear(inputs, "hidden")), "summary")
        if design.head == "dense":
            return linear(inputs, "policy"), jnp.tanh(summary[:, 0])
        return jnp.hstack([linear(features, "cell")[..., 0], summary[:, 2:]]), jnp.tanh(summary[:, 0])

    def expand(weights: Any, _: Any, moves: Any, state: Any) -> Any:
        mover, state = state.current_player, jax.vmap(environment.step)(state, moves)
        logits, value = network(weights, state)
        return mctx.RecurrentFnOutput(
            reward=state.rewards[jnp.arange(games), mover],
            discount=jnp.where(state.terminated, 0.0, -1.0),
            prior_logits=jnp.where(state.legal_action_mask, logits, -1e9),
            value=jnp.where(state.terminated, 0.0, value),
        ), state

    @jax.jit
    def move(weights: Any, key: Any, state: Any) -> Any:
        key, search_key, reset_key = jax.random.split(key, 3)
        logits, value = network(weights, state)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
        policy = mctx.gumbel_muzero_policy(
            weights, search_key, root, expand, SIMULATIONS, ~state.legal_action_mask,
            max_num_considered_actions=ROOT_MOVES,
        )  # fmt: skip
        step = jax.vmap(auto_reset(environment.step, environment.init))
        return key, step(state, policy.action, jax.random.split(reset_key, games)), policy.action_weights

    key = jax.random.PRNGKey(seed)
    carried = [key, jax.jit(jax.vmap(environment.init))(jax.random.split(key, games))]

    def work() -> tuple[int, int]:
        carried[:] = jax.block_until_ready(move(weights, *carried))[:2]
        return games * SIMULATIONS, games * (SIMULATIONS + 1)

    work()
    return work


def on_one_core(core: int, barrier: Any, contender: Callable[..., Work], *arguments: Any) -> np.ndarray:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[core]})
    work = contender(*arguments, core)
    barrier.wait()
    began, counts = time.perf_counter(), np.zeros(2)
    while time.perf_counter() - began < SECONDS:
        counts += work()
    return counts / (time.perf_counter() - began)


def rates(contender: Callable[..., Work], *arguments: Any) -> np.ndarray:
    """Simulations and evaluations a second, over all the processes."""
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(THREADS, spawn) as pool:
        barrier = manager.Barrier(THREADS, timeout=300)
        jobs = [pool.submit(on_one_core, core, barrier, contender, *arguments) for core in range(THREADS)]
        return np.sum([job.result() for job in jobs], axis=0)


def rows(name: str) -> Any:
    peers = {f"pgx + mctx, {games} games a process": rates(peer, name, games) for games in PEER_BATCHES}
    best = max(rate[0] for rate in peers.values())
    for title, rate in peers.items():
        yield title, f"{rate[0]:,.0f}", f"{rate[1]:,.0f}", f"{rate[0] / best:.1f}×"
    for place, instructions in enumerate(available_instructions()[:-1] or available_instructions()):
        rate, numbers = rates(sapwood, name, instructions), "int8" if instructions.quantised else "float32"
        title = f"Sapwood, {numbers}, {32 * instructions.lanes}-bit vectors"
        lead = f"{rate[0] / best:.1f}×" if place else at_least(rate[0] / best, TARGETS[name], "{:.1f}×")
        yield title, f"{rate[0]:,.0f}", f"{rate[1]:,.0f}", lead


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        title = f"{make_game(name).title}, {CASES[name][1]}×{CASES[name][2]} network"
        print_table([title, "Simulations a second", "Evaluations a second", "Against the peer"], rows(name))
