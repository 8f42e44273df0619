"""An actor's life: `run_actor` on any machine, or `python -m sapwood.experiments.selfplay.actor` on this one."""

import os
import signal
import sys
import threading
import time

import msgspec
import numpy as np
import zmq

from ...engines.errors import InputError
from ...engines.games.game import Game
from ...engines.games.registry import make_game
from ...engines.selfplay.actor import Actor, games_in_step
from ...engines.selfplay.checkpoint import Checkpoint, parse_checkpoint
from ...engines.selfplay.inference import CompiledEvaluator, make_evaluator
from ...engines.selfplay.presets import Plan, design_for
from ..sockets import Address, connect
from .protocol import Orders, Report

_SLICE_SECONDS = 0.05
"""Finished games are sent this often."""
_IDLE_SECONDS = 0.05
_MOST_UNSENT = 100
"""With this many slices' games waiting for the learner to answer, an actor stops playing."""


def run_actor(address: Address, plan: Plan, patience: float = 30.0) -> None:
    """Play for the learner at `address` until it says to leave, or has been silent for `patience` seconds."""
    with connect(address, backlog=4) as socket:
        try:
            game = make_game(plan.game, plan.board_size, plan.komi)
            _compile(game, plan)
            _serve(socket, game, plan, patience)
        except InputError as error:
            socket.send(msgspec.msgpack.encode(Report(mistake=str(error))))
            socket.poll(1000, zmq.POLLIN)


def _compile(game: Game, plan: Plan) -> None:
    """Play a little with a blank network, so that compiling is over before the learner starts its clock."""
    design = design_for(plan, game)
    blank = Checkpoint(
        design, 0, 0.0, {name: np.zeros(shape, np.float32) for name, shape in design.shapes.items()}
    )
    actor = Actor(game, plan, CompiledEvaluator(blank), games=1, seed=0)
    actor.play(batches=2)
    actor.featured_game()


def _serve(socket: zmq.Socket, game: Game, plan: Plan, patience: float) -> None:
    """One report is in flight at a time, and play goes on while it is."""
    actor: Actor | None = None
    orders, report, asked = Orders(), Report(), None
    while True:
        playing = actor is not None and orders.duty > 0 and len(report.games) < _MOST_UNSENT
        if asked is None:
            report.version = orders.version
            socket.send(msgspec.msgpack.encode(report))
            report, asked = Report(), time.monotonic()
        if actor and playing:
            _play_slice(actor, report, orders.duty)
        else:
            time.sleep(_IDLE_SECONDS * (1 if actor is None else 4))
        while socket.poll(0, zmq.POLLIN):
            orders, asked = msgspec.msgpack.decode(socket.recv(), type=Orders), None
            if orders.leave:
                return
            actor = _obey(orders, actor, game, plan)
        if asked is not None and time.monotonic() - asked > patience:
            return


def _play_slice(actor: Actor, report: Report, duty: float) -> None:
    began, simulations, evaluations = time.monotonic(), actor.simulations, actor.search.evaluations
    if len(games := actor.play(_SLICE_SECONDS)):
        report.games.append(games.to_bytes())
    report.simulations += actor.simulations - simulations
    report.evaluations += actor.search.evaluations - evaluations
    report.featured = actor.featured_game().to_bytes()
    if duty < 1:
        time.sleep((time.monotonic() - began) * (1 / duty - 1))


def _obey(orders: Orders, actor: Actor | None, game: Game, plan: Plan) -> Actor | None:
    if orders.weights:
        checkpoint = parse_checkpoint(orders.weights)
        evaluator = make_evaluator(checkpoint, plan.inference, "auto" if orders.gpu else "cpu")
        if actor is None:
            seed = int(np.random.SeedSequence(orders.seed).generate_state(1)[0])
            actor = Actor(game, plan, evaluator, games=games_in_step(plan, game, orders.gpu), seed=seed)
        actor.search.use(evaluator)
        actor.step = checkpoint.step
    if actor:
        actor.resign_below = orders.resign_below
    return actor


def _end_with_parent() -> None:
    """The learner holds the other end of standard input, which closes however the learner dies."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The address may hold keys, and a command line is public.
    address, plan = msgspec.json.decode(sys.stdin.buffer.readline(), type=tuple[Address, Plan])
    threading.Thread(target=_end_with_parent, daemon=True).start()
    run_actor(address, plan, patience=float("inf"))


if __name__ == "__main__":
    main()
