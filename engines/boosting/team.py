"""Threads that share a kernel's tasks at under a microsecond's notice.

The calling thread posts tasks and works through them itself. Helpers take what they can, so a helper that is
asleep or has lost its core delays nothing that it has not begun.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from ..trees.intrinsics import shift
from .instructions import atomic_add, atomic_load, atomic_store, give_way, pause
from .structs import Address, Int64s, Struct, address_of, call, from_python, routine

_UNCLAIMED, _FINISHED, _BUSY = 0, 1, 2
_HELPER_SPINS = 2_000
_CALLER_SPINS = 20_000
_IDLE_TURNS = 6_000
"""After this many looks at an empty board, a millisecond or two, a helper goes back to sleep."""


class Board(Struct):
    helpers: int
    function: Address
    """A routine of (state, task, thread)."""
    state: Address
    tasks: int
    counters: Int64s


@routine
def _take_tasks(board: Board, thread: int) -> None:
    counters = board.counters
    while atomic_load(shift(counters, _UNCLAIMED)) > 0:
        unclaimed = atomic_add(shift(counters, _UNCLAIMED), -1)
        # The board is read only after a claim, because it cannot change until that task is finished.
        if unclaimed > 0:
            call(board.function, board.state, board.tasks - unclaimed, thread)
            atomic_add(shift(counters, _FINISHED), 1)


@routine
def run_tasks(board: Board, function: Address, state: Address, tasks: int) -> None:
    """Call `function(state, task, thread)` for each task, and wait for them all."""
    if tasks < 2 or board.helpers == 0:
        for task in range(tasks):
            call(function, state, task, 0)
        return
    board.function, board.state, board.tasks = function, state, tasks
    atomic_store(shift(board.counters, _FINISHED), 0)
    atomic_store(shift(board.counters, _UNCLAIMED), tasks)
    _take_tasks(board, 0)
    turns = 0
    while atomic_load(shift(board.counters, _FINISHED)) < tasks:
        turns += 1
        pause()
        if turns > _CALLER_SPINS:
            give_way()


@routine
def _help(board: Board, thread: int) -> None:
    turns = 0
    while turns < _IDLE_TURNS or atomic_load(shift(board.counters, _BUSY)):
        turns += 1
        pause()
        if atomic_load(shift(board.counters, _UNCLAIMED)) > 0:
            _take_tasks(board, thread)
            turns = 0
        elif turns > _HELPER_SPINS:
            give_way()


class Team:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        self.board = Board(helpers=threads - 1, counters=np.zeros(8, np.int64))
        self._run_tasks = from_python(run_tasks)
        self._help = from_python(_help) if threads > 1 else None
        self._pool = ThreadPoolExecutor(threads, "boosting")
        self._helpers: dict[int, Future[None]] = {}

    def run(self, routine: Any, state: Struct, tasks: int = 1) -> None:
        """Run a routine's tasks. A single task may itself call `run_tasks`."""
        if self._help is None:
            self._run_tasks(self.board.address, address_of(routine), state.address, tasks)
            return
        function = address_of(routine)
        try:
            self.board.counters[_BUSY] = 1
            for thread in range(1, self.threads):
                if thread not in self._helpers or self._helpers[thread].done():
                    self._helpers[thread] = self._pool.submit(self._serve, self._help, self.board, thread)
            self._run_tasks(self.board.address, function, state.address, tasks)
        finally:
            self.board.counters[_BUSY] = 0

    @staticmethod
    def _serve(help_: Any, board: Board, thread: int) -> None:
        # Holding the board here keeps its memory alive if the team is dropped while a helper still watches it.
        help_(board.address, thread)
