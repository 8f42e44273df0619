"""A search played back one phase at a time, with the reason for each choice in words."""

from collections.abc import Callable

from ...engines.games.game import Position
from ...engines.selfplay.tree import FINISHED
from .networks import LoadedNetwork
from .report import BACK_UP, EVALUATE, EXPAND, SELECT, Moment, MoveRow, Moves, SearchOptions, Step
from .thinker import SLICE, Thinker


class Playback:
    """The search is deterministic, so it is not recorded but run again: twice over, in fact.

    A scout keeps one batch ahead. It tells where each simulation will go, while the tree that is shown still
    holds the scores that send it there.
    """

    def __init__(
        self, network: LoadedNetwork, position: Position, options: SearchOptions, simulations: int
    ) -> None:
        self.thinker, self._scout = Thinker(network, position, options), Thinker(network, position, options)
        self.simulations = 0 if position.finished else min(simulations, self.thinker.capacity)
        self.moment = Moment(0, BACK_UP)
        self._leaves: list[tuple[Moves, int]] = []
        """The path and the last node of each simulation in this batch."""
        self._before = 0
        """Simulations in earlier batches."""

    def seek(self, target: Moment, check: Callable[[], None] = lambda: None) -> None:
        """Go to the first moment of its phase at or after `target`. `check` is called on the way, and may raise."""
        target = min(target, Moment(self.simulations, BACK_UP))
        if target < self.moment:
            for thinker in (self.thinker, self._scout):
                thinker.restart(thinker.position)
            self.moment, self._leaves = Moment(0, BACK_UP), []
        while self.moment < target or self.moment.phase < target.phase:
            check()
            done, phase = self.moment
            if phase == BACK_UP and done % SLICE == 0 and done + SLICE < target.simulation:
                for thinker in (self.thinker, self._scout):
                    thinker.think(done + SLICE)
                self.moment = Moment(done + SLICE, BACK_UP)
            else:
                self._advance()

    def step(self) -> Step:
        simulation, phase = self.moment
        leaves = self._leaves[: simulation - self._before]
        trails = tuple(path for path, _ in leaves)
        if not leaves:
            lines = ["The network has judged the root. No simulation has run yet."]
        elif phase == SELECT:
            lines = [self._reason(trails[-1], depth) for depth in range(len(trails[-1]))]
        elif phase == EXPAND:
            lines = self._expansion(*leaves[-1])
        else:
            lines = [self._outcome(path, node, phase) for path, node in leaves]
        return Step(self.moment, self._previous(), self._next(), self.simulations, trails, lines)

    def _next(self) -> Moment | None:
        simulation, phase = self.moment
        if phase == BACK_UP or (phase == EXPAND and simulation < self._before + len(self._leaves)):
            return Moment(simulation + 1, SELECT) if simulation < self.simulations else None
        return Moment(simulation, phase + 1)

    def _previous(self) -> Moment | None:
        simulation, phase = self.moment
        if phase == SELECT:
            return Moment(simulation - 1, BACK_UP if simulation - 1 == self._before else EXPAND)
        return Moment(simulation, phase - 1) if simulation else None

    def _advance(self) -> None:
        following, analysis = self._next(), self.thinker.analysis
        assert following
        if self.moment.phase == BACK_UP:
            self._scout_batch()
        actions = {EXPAND: analysis.select, EVALUATE: analysis.evaluate, BACK_UP: analysis.back_up}
        if following.phase in actions:
            actions[following.phase]()
        self.moment = following

    def _batch_room(self, done: int) -> int:
        return min(self.thinker.options.leaves, SLICE - done % SLICE, self.simulations - done)

    def _scout_batch(self) -> None:
        scout, done = self._scout.analysis, self.moment.simulation
        self._before, self._leaves = done, []
        while len(self._leaves) < self._batch_room(done) and (nodes := scout.select()):
            self._leaves.append((tuple(scout.nodes["move"][nodes[1:]].tolist()), nodes[-1]))
        scout.evaluate()
        scout.back_up()

    def _names(self, path: Moves) -> str:
        return " ".join(map(self.thinker.position.game.move_text, path))

    def _mover(self, depth: int) -> str:
        position = self.thinker.position
        return position.game.player_name(position.player * (-1) ** depth)

    def _reason(self, path: Moves, depth: int) -> str:
        rows = self.thinker.report(path[:depth]).rows
        chosen = next(row for row in rows if row.move == path[depth])
        others = [row for row in rows if row is not chosen]
        opening = f"{self._mover(depth)} takes {self._names((chosen.move,))}"
        if not others:
            return f"{opening}, the only move to search."
        rival = max(others, key=lambda row: row.score)
        if chosen.proven is not None and chosen.exploration == 0:
            return f"{opening}, following the proof."
        if chosen.score == rival.score:
            cause = "as the first of equals"
        else:
            on_value = chosen.selection_value - rival.selection_value > chosen.exploration - rival.exploration
            cause = "on value" if on_value else "on exploration"
        reason = f"{opening} {cause}: {_sum(chosen)}, against {self._names((rival.move,))}'s {_sum(rival)}."
        if deterred := max(
            (row for row in others if row.virtual_loss), key=lambda row: row.visits, default=None
        ):
            earlier = f" from {deterred.value:+.2f}" if deterred.visits else ""
            name = self._names((deterred.move,))
            reason += f" Virtual loss lowers {name}{earlier} to {deterred.selection_value:+.2f}."
        return reason

    def _expansion(self, path: Moves, node: int) -> list[str]:
        if self.thinker.analysis.nodes["visits"][node]:
            lines = [f"{self._names(path)} is settled already, so no node is added."]
        else:
            lines = [f"{self._names(path)} joins the tree as a new leaf."]
        lines.append("Until its value comes back, each node on the way counts one virtual loss.")
        done = self.moment.simulation
        if done - self._before == len(self._leaves) < self._batch_room(self._before):
            lines.append("The next simulation would come to a leaf that is waiting, so the batch goes early.")
        return lines

    def _outcome(self, path: Moves, node: int, phase: int) -> str:
        leaf = self._scout.analysis.nodes[node]
        value = float(leaf["estimate"]) * (-1) ** len(path)
        worth = f"{value:+z.3f} for {self._mover(0)}"
        if phase == BACK_UP:
            return (
                f"Each node along {self._names(path)} gains a visit worth {worth}, and drops a virtual loss."
            )
        source = "the network says" if leaf["edge_count"] else "the rules foresee"
        return (
            f"After {self._names(path)} {'the game ends,' if leaf['status'] == FINISHED else source} {worth}."
        )


def _sum(row: MoveRow) -> str:
    return f"{row.selection_value:+.3f} + {row.exploration:.3f} = {row.score:+.3f}"
