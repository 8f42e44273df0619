"""Every game's rules, move by move, against OpenSpiel's, and superko against GNU Go's."""

import os
import random
import shutil
import subprocess

import numpy as np
import pyspiel
import pytest

from sapwood.engines.games.go import Go
from sapwood.engines.games.registry import make_game


def random_game(game, rng):
    """Each position of a game in which nobody passes while there is much else to play."""
    position = game.start()
    while not position.finished:
        yield position
        moves = position.legal_moves
        position = position.play(rng.choice(moves[:-1] if game.can_pass and len(moves) > 3 else moves))
    yield position


def reference_board(state, game):
    text = str(state).lower()
    if game.name in ("go", "othello"):
        rows = [line.split(maxsplit=1)[1] for line in text.splitlines() if line.strip()[:1].isdigit()]
        text = "".join(rows)
    elif game.name == "gomoku":
        text = text.split("\n", 1)[1].replace("b", "x").replace("w", "o")
    cells = [{"x": 1, "o": -1}.get(mark, 0) for mark in text if mark in "xo.+-"]
    return np.reshape(cells, (game.rows, game.columns))


@pytest.mark.parametrize(
    ("name", "size", "reference", "games"),
    [
        ("tictactoe", None, "tic_tac_toe", 2000),
        ("connect4", None, "connect_four", 2000),
        ("gomoku", 6, "gomoku(size=6)", 2000),
        ("gomoku", 15, "gomoku(size=15)", 40),
        ("othello", None, "othello", 2000),
        ("go", 5, "go(board_size=5,max_game_length=9999)", 2000),
        ("go", 9, "go(board_size=9,max_game_length=9999)", 200),
        ("go", 19, "go(board_size=19,max_game_length=9999)", 3),
    ],
)
def test_random_games_agree_with_openspiel(name, size, reference, games):
    game, theirs, rng = make_game(name, size), pyspiel.load_game(reference), random.Random(0)
    # OpenSpiel numbers the points of a Go board from the bottom row.
    upside_down = np.arange(game.cells).reshape(game.rows, game.columns)[::-1]
    actions = game.move_map(upside_down.ravel()).tolist() if name == "go" else range(game.move_count)
    results = set()
    for _ in range(games):
        state = theirs.new_initial_state()
        for position in random_game(game, rng):
            if position.moves:
                state.apply_action(actions[position.moves[-1]])
            ours, allowed = {actions[move] for move in position.legal_moves}, set(state.legal_actions())
            assert ours <= allowed
            for action in allowed - ours:
                # Its Go lets a move repeat a board, and calls the game drawn.
                assert name == "go"
                assert state.child(action).is_terminal()
                assert state.child(action).returns() == [0, 0]
        assert state.is_terminal()
        assert position.result == state.returns()[0]
        assert np.array_equal(position.board, reference_board(state, game))
        results.add(position.result)
    assert results >= {1, -1} or games < 10


def test_superko_agrees_with_gnu_go():
    program = shutil.which("gnugo", path=os.pathsep.join([*os.get_exec_path(), "/usr/games"]))
    if program is None:
        pytest.skip("GNU Go is not installed")
    rng, script, expected = random.Random(0), [], []
    for size in [2] * 400 + [3] * 500 + [4] * 100:
        game = Go(size)
        script += [f"boardsize {size}", "clear_board"]
        for position in random_game(game, rng):
            mover, waiter = "bw"[:: position.player]
            if position.moves:
                script.append(f"play {waiter} {game.move_text(position.moves[-1])}")
            if not position.finished:
                script.append(f"1 all_legal {mover}")
                expected.append({game.move_text(move) for move in position.legal_moves[:-1]})

    def legal_moves(rule):
        commands = "\n".join([*script, "quit\n"])
        run = subprocess.run([program, "--mode", "gtp", rule], input=commands, capture_output=True, text=True)
        assert "?" not in run.stdout
        return [set(line.split()[1:]) for line in run.stdout.splitlines() if line.startswith("=1")]

    assert legal_moves("--positional-superko") == expected
    assert (
        sum(simple != ours for simple, ours in zip(legal_moves("--simple-ko"), expected, strict=True)) > 100
    )
