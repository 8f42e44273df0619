"""What the Search tab asks for and what it is given, a frame at a time."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from .outline import Branch, Focus, outline
from .report import Moment, Moves, NodeReport, SearchOptions, Step

if TYPE_CHECKING:
    from ...engines.games.game import Position
    from .networks import LoadedNetwork
    from .playback import Playback
    from .thinker import Thinker

_FRAME_SECONDS = 0.1


@dataclass(frozen=True)
class Request:
    """A state to bring the search to. Asking twice does no more than asking once."""

    network: LoadedNetwork
    position: Position
    options: SearchOptions
    simulations: int
    focus: Focus
    selection: Moves = ()
    unending: bool = False
    forced: tuple[int, int] | None = None
    """A root move, and the visits that it is to have."""
    moment: Moment | None = None
    """If given, show this moment of a fresh search."""


@dataclass(frozen=True)
class Frame:
    root: NodeReport
    selected: NodeReport
    tree: Branch
    status: str
    step: Step | None = None


class Inspector:
    """Keeps its tree from one request to the next. Use it from one thread at a time."""

    def __init__(self) -> None:
        self.thinker: Thinker | None = None
        """Whose tree the last frame showed."""
        self._search: tuple[tuple[object, ...], Thinker] | None = None
        self._playback: tuple[tuple[object, ...], Playback] | None = None
        self._asked = 0

    def frames(self, request: Request, check: Callable[[], None] = lambda: None) -> Iterator[Frame]:
        """Frames until the request is met. `check` is called often, and may raise to give up."""
        if request.moment is None:
            yield from self._think(request, check)
        else:
            yield self._replay(request, request.moment, check)

    def _think(self, request: Request, check: Callable[[], None]) -> Iterator[Frame]:
        from .thinker import Thinker

        subject = request.network, request.position, request.options
        if self._search is None or self._search[0] != subject or request.simulations < self._asked:
            # Two large trees need not be held at once.
            self._search = self.thinker = None
            self._search = subject, Thinker(*subject)
        thinker, self._asked = self._search[1], request.simulations
        started, before, due = time.monotonic(), thinker.simulations, 0.0
        while _think_briefly(thinker, request):
            check()
            if (now := time.monotonic()) >= due:
                rate = (thinker.simulations - before) / max(now - started, 1e-6)
                yield self._frame(thinker, request, f", {rate:,.0f} a second")
                # Frames may take a fifth of the time at most.
                due = now + max(_FRAME_SECONDS, 5 * (time.monotonic() - now))
        full = thinker.simulations >= thinker.capacity
        yield self._frame(
            thinker, request, ", solved" if thinker.solved else ", the tree is full" if full else ""
        )

    def _replay(self, request: Request, moment: Moment, check: Callable[[], None]) -> Frame:
        from .playback import Playback

        subject = request.network, request.position, request.options, request.simulations
        if self._playback is None or self._playback[0] != subject:
            self._playback = subject, Playback(*subject)
        playback = self._playback[1]
        playback.seek(moment, check)
        step = playback.step()
        request = replace(request, focus=replace(request.focus, kept=step.trails, steady=True))
        return replace(self._frame(playback.thinker, request, ""), step=step)

    def _frame(self, thinker: Thinker, request: Request, remark: str) -> Frame:
        self.thinker, root = thinker, thinker.report()
        focus = replace(request.focus, kept=(*request.focus.kept, request.selection))
        selected = thinker.report(request.selection) if request.selection else root
        return Frame(
            root, selected, outline(thinker, root, focus), f"{thinker.simulations:,} simulations{remark}"
        )


def _think_briefly(thinker: Thinker, request: Request) -> bool:
    if request.forced:
        move, visits = request.forced
        missing = visits - sum(row.visits for row in thinker.rows(0) if row.move == move)
        if thinker.think_briefly(thinker.simulations + missing, move):
            return True
    return thinker.think_briefly(math.inf if request.unending and not thinker.solved else request.simulations)
