"""A checkpoint behind the Go Text Protocol: the commands, and the game that they act on."""

import dataclasses
import math
import time
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path

import numpy as np

from ...engines.errors import InputError
from ...engines.games.game import Position
from ...engines.games.registry import make_game
from .contest import courteous_move
from .gtp_analysis import RESIGN, Request, analysis_lines, parse_request
from .gtp_server import Command, Stream
from .gtp_words import parse_colour, parse_number, parse_vertex, parse_whole
from .networks import LoadedNetwork
from .positions import board_text, open_to, result_code
from .sgf_records import open_record
from .thinker import Thinker

_HOPELESS_RESULT, _HOPELESS_MARGIN = -0.97, -0.5
"""The two parts of a value at which to resign. The margin is 12 points on 9×9, and 25 on 19×19."""


class GtpEngine:
    def __init__(
        self, network: LoadedNetwork, simulations: int, *, resign: bool = True, version: str | None = None
    ) -> None:
        self._simulations, self._may_resign = simulations, resign
        self._game, weight = network.game, network.checkpoint.design.score_weight
        self._hopeless = (1 - weight) * _HOPELESS_RESULT + weight * _HOPELESS_MARGIN
        self._positions = [self._game.start()]
        self._thinker = Thinker(network, self._positions[0])
        self._thinker.check_room(simulations)
        self._seconds: dict[int, float] = {1: math.inf, -1: math.inf}
        """The most that each player may spend on its next move."""
        self.commands: dict[str, Command] = {
            "name": lambda: "Sapwood",
            "version": lambda: version or metadata.version("sapwood"),
            "boardsize": self._boardsize,
            "clear_board": lambda: self._begin(self._game.start()),
            "komi": self._komi,
            "play": self._play,
            "undo": self._undo,
            "genmove": self._genmove,
            "reg_genmove": lambda colour: self._choose(parse_colour(colour)),
            "kgs-genmove_cleanup": self._genmove,
            "lz-analyze": self._analyze,
            "lz-genmove_analyze": self._genmove_analyze,
            "showboard": lambda: "\n" + board_text(self._positions[-1]),
            "final_score": lambda: result_code(self._positions[-1].score),
            "final_status_list": self._final_status_list,
            "time_settings": self._time_settings,
            "time_left": self._time_left,
        }
        if self._game.name == "go":
            self.commands |= {
                "fixed_handicap": self._fixed_handicap,
                "place_free_handicap": self._place_free_handicap,
                "set_free_handicap": self._set_free_handicap,
                "loadsgf": self._loadsgf,
            }

    def _begin(self, position: Position) -> None:
        self._positions = [position]

    def _boardsize(self, size: str) -> None:
        if parse_whole(size) != self._game.columns:
            raise InputError("unacceptable size")
        self._begin(self._game.start())

    def _komi(self, points: str) -> None:
        komi = parse_number(points)
        if self._game.name == "go" and komi != self._game.komi:
            self._game = make_game("go", self._game.rows, komi)
            self._positions = [dataclasses.replace(position, game=self._game) for position in self._positions]

    def _play(self, colour: str, vertex: str) -> None:
        position = open_to(self._positions[-1], parse_colour(colour))
        if vertex.lower() == "resign":
            return
        if (move := parse_vertex(vertex, self._game)) not in position.legal_moves:
            raise InputError("illegal move")
        self._positions.append(position.play(move))

    def _undo(self) -> None:
        if len(self._positions) == 1:
            raise InputError("cannot undo")
        self._positions.pop()

    def _search(self, request: Request, stop: Callable[[], bool] | None = None) -> Iterator[str]:
        """Think for a move, or until `stop` if there is one, with an analysis line at each interval."""
        thinker, started, interval = self._thinker, time.monotonic(), request.interval
        position = open_to(self._positions[-1], request.player)
        if request.restrictions:
            thinker.restart(position, request.barred)
        else:
            thinker.follow(position)
        goal = math.inf if stop else thinker.simulations + self._simulations
        deadline, due = math.inf if stop else started + self._seconds[request.player], started + interval
        while True:
            if not thinker.think_briefly(goal):
                if stop is None:
                    break
                time.sleep(0.02)
            if (stop and stop()) or time.monotonic() > deadline:
                break
            if time.monotonic() >= due:
                due = time.monotonic() + interval
                yield from analysis_lines(thinker.report(), request.least_moves)
        if interval < math.inf:
            yield from analysis_lines(thinker.report(), request.least_moves)

    def _verdict(self, request: Request) -> str:
        report, barred = self._thinker.report(), request.barred(request.player, 0)
        move = courteous_move(report)
        if (move := report.best if move in barred else move) is None:
            return "pass"
        # A handicap is not a reason to give up.
        under_way = len(self._positions) > self._game.cells // 2
        if self._may_resign and RESIGN not in barred and under_way and report.value < self._hopeless:
            return "resign"
        return self._game.move_text(move)

    def _choose(self, player: int) -> str:
        request = Request(player)
        list(self._search(request))
        return self._verdict(request)

    def _make(self, vertex: str) -> str:
        position = self._thinker.position
        if vertex != "resign" and not position.finished:
            self._positions.append(position.play(parse_vertex(vertex, self._game)))
        return vertex

    def _genmove(self, colour: str) -> str:
        return self._make(self._choose(parse_colour(colour)))

    def _analyze(self, *words: str) -> Stream:
        request = parse_request(words, self._positions[-1])
        return lambda interrupted: self._search(request, interrupted)

    def _genmove_analyze(self, *words: str) -> Stream:
        request = parse_request(words, self._positions[-1])

        def lines(_: Callable[[], bool]) -> Iterator[str]:
            yield from self._search(request)
            yield f"play {self._make(self._verdict(request))}"

        return lines

    def _final_status_list(self, status: str) -> str:
        """The rules count every stone on the board as alive."""
        if status.lower() not in ("alive", "dead", "seki"):
            raise InputError("syntax error: expected alive, dead or seki")
        stones = np.argwhere(self._positions[-1].board).tolist() if status.lower() == "alive" else []
        return " ".join(self._game.move_text(self._game.cell_move(*cell)) for cell in stones)

    def _time_settings(self, main: str, period: str, stones: str) -> None:
        main_seconds, period_seconds, moves = parse_number(main), parse_number(period), parse_whole(stones)
        unlimited = not moves and (period_seconds > 0 or main_seconds == 0)
        share = self._share(period_seconds, moves) if moves else self._share(main_seconds, 0)
        self._seconds = dict.fromkeys((1, -1), math.inf if unlimited else share)

    def _time_left(self, colour: str, seconds: str, stones: str) -> None:
        self._seconds[parse_colour(colour)] = self._share(parse_number(seconds), parse_whole(stones))

    def _share(self, seconds: float, moves: int) -> float:
        return 0.8 * seconds / (moves or max(20, self._game.cells // 2))

    def _fixed_handicap(self, count: str) -> str:
        points = _handicap_points(self._game.rows, parse_whole(count))
        if len(points) != parse_whole(count):
            raise InputError("invalid number of stones")
        return self._place_free_handicap(count)

    def _place_free_handicap(self, count: str) -> str:
        points = _handicap_points(self._game.rows, parse_whole(count))
        if len(points) < 2 or parse_whole(count) >= self._game.cells:
            raise InputError("invalid number of stones")
        vertices = [self._game.move_text(self._game.cell_move(*point)) for point in points]
        self._set_free_handicap(*vertices)
        return " ".join(vertices)

    def _set_free_handicap(self, *vertices: str) -> None:
        if self._positions[-1].board.any():
            raise InputError("board not empty")
        moves = {parse_vertex(vertex, self._game) for vertex in vertices} - {self._game.pass_move}
        if not 2 <= len(moves) == len(vertices) < self._game.cells:
            raise InputError("bad vertex list")
        self._begin(self._game.setup(np.isin(np.arange(self._game.cells), list(moves)), -1))

    def _loadsgf(self, file: str, move_number: str | None = None) -> None:
        before = math.inf if move_number is None else max(1, parse_whole(move_number))
        try:
            turns = open_record(Path(file), self._game.komi).line()
        except InputError as error:
            raise InputError(f"cannot load file: {error}") from None
        if refusal := self._thinker.network.refusal(turns[0].position.game):
            raise InputError(f"cannot load file: {refusal}")
        self._positions = [turn.position for turn in turns if turn.number < before]
        self._game = turns[0].position.game


def _handicap_points(size: int, count: int) -> list[tuple[int, int]]:
    """GTP's fixed placement of `count` stones, or of as many as a board of this size has places for."""
    near, middle = 3 if size >= 12 else 2, size // 2
    far = size - 1 - near
    count = min(count, 0 if size < 7 else 4 if size == 7 or size % 2 == 0 else 9)
    ring = [(far, near), (near, far), (near, near), (far, far)]
    ring += [(middle, near), (middle, far), (far, middle), (near, middle)]
    return [*ring[: count - 1], (middle, middle)] if count > 4 and count % 2 else ring[:count]
