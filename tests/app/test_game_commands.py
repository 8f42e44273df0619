import json
import os
import shlex
import shutil
import sys

import pytest
from typer.testing import CliRunner

from sapwood.app.cli import app
from sapwood.engines.errors import InputError
from sapwood.experiments.play.gtp_client import GtpClient
from sapwood.experiments.play.sgf_records import open_record
from sapwood.experiments.selfplay.networks import Networks

SAPWOOD = [sys.executable, "-m", "sapwood.app.cli"]


def sapwood(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


@pytest.fixture
def gnugo():
    program = shutil.which("gnugo", path=os.pathsep.join([*os.get_exec_path(), "/usr/games"]))
    if program is None:
        pytest.skip("GNU Go is not installed")
    return [
        program,
        "--mode",
        "gtp",
        "--level",
        "0",
        "--chinese-rules",
        "--positional-superko",
        "--never-resign",
    ]


def test_analyze_prints_a_line_for_each_position(player_run, tmp_path):
    run = player_run("connect4")
    (tmp_path / "positions.txt").write_bytes(b"\xef\xbb\xbf121212\r\n\r\n1,2,1,2,1,2,1\r\n")
    printed = sapwood(
        "analyze", run.id, "--moves", "1 2 1 2 1", "--positions", tmp_path / "positions.txt", "--json"
    )
    block, win, start, over = map(json.loads, printed.splitlines())
    assert (block["best"], block["to_move"]) == ("1", "Yellow")
    assert (win["best"], win["value"], win["proven"]) == ("1", 1, "win")
    assert sum(candidate["visits"] for candidate in start["candidates"]) == 800
    assert (over["best"], over["value"]) == (None, -1)
    assert f"Red to move: best {start['best']}, value {start['value']:+.3f}" in sapwood("analyze", run.id)


def test_analyze_reads_sgf_and_saves_a_tree(player_run, tmp_path):
    run = player_run("go", 5)
    (tmp_path / "game.sgf").write_text("(;SZ[5];B[cc];W[])")
    printed = sapwood("analyze", run.id, "--positions", tmp_path / "game.sgf", "--simulations", 9, "--json")
    assert [json.loads(line)["moves"] for line in printed.splitlines()] == ["", "C3", "C3 pass"]
    sapwood("analyze", run.id, "--moves", "c3", "--at", 3, "--tree", tmp_path / "tree.json")
    assert json.loads((tmp_path / "tree.json").read_text())["checkpoint"] == 2


def test_mistakes_are_named(player_run, tmp_path):
    run, other = player_run("connect4"), player_run("tictactoe")
    (tmp_path / "bad.txt").write_text("44\n4444444\n")
    for words, cause in [
        (["analyze", "--moves", "4 8"], "'8' is not a move in Connect Four"),
        (["analyze", "--positions", tmp_path / "bad.txt"], "bad.txt, line 2: Move 7, 4, is not legal"),
        (["analyze", "--tree", "tree.png"], r"\.svg or \.json"),
        (["match", "nobody"], "An opponent is RUN"),
        (["match", other.id], "cannot play this match"),
        (["match", "gtp:/no/such/program"], "Cannot start"),
        (["match", "random", "--sgf", tmp_path], "saves games of Go"),
    ]:
        with pytest.raises(InputError, match=cause):
            sapwood(words[0], run.id, *words[1:])


def test_a_match_varies_its_openings_and_swaps_colours(player_run):
    run = player_run("connect4")
    facts = json.loads(
        sapwood("match", run.id, "@0", "--games", 12, "--simulations", 8, "--jobs", 2, "--json")
    )
    assert (facts["opponent"], facts["distinct_games"]) == (f"{run.record.name}@0", 12)
    assert facts["wins"] + facts["draws"] + facts["losses"] == 12
    itself = json.loads(sapwood("match", run.id, run.id, "--games", 12, "--simulations", 8, "--json"))
    assert (itself["score"], itself["elo"], itself["distinct_games"]) == (0.5, 0, 6)
    words = "match", run.id, "rollout:2", "--games", 4
    facts = json.loads(sapwood(*words, "--json"))
    assert "against rollout:2: won {wins}, drew {draws}, lost {losses}".format(**facts) in sapwood(*words)


@pytest.mark.parametrize(("answer", "result", "forfeits"), [("resign", "+R", 0), ("Z99", "+F", 2)])
def test_a_gtp_opponent_loses_by_resigning_or_by_an_illegal_move(
    player_run, tmp_path, answer, result, forfeits
):
    script = f"for line in open(0): print('=', {answer!r} * line.startswith('genmove'), '\\n', flush=True)"
    opponent = "gtp:" + shlex.join([sys.executable, "-S", "-c", script])
    words = "match", player_run("go", 5).id, opponent, "--games", 2, "--sgf", tmp_path / "games", "--json"
    facts = json.loads(sapwood(*words))
    assert (facts["wins_as"], facts["forfeits"]) == ({"Black": 1, "White": 1}, forfeits)
    saved = [open_record(path).details["result"] for path in sorted((tmp_path / "games").iterdir())]
    assert saved == [f"B{result}", f"W{result}"]


def test_a_match_against_gnu_go_is_played_out(player_run, gnugo, tmp_path):
    words = "match", player_run("go", 7).id, "gtp:" + shlex.join(gnugo), "--games", 2, "--simulations", 4
    facts = json.loads(sapwood(*words, "--sgf", tmp_path, "--json"))
    assert (facts["opponent"][:6], facts["losses"], facts["forfeits"]) == ("GNU Go", 2, 0)
    assert open_record(tmp_path / "game-001.sgf").line()[-1].position.finished


def test_the_gtp_engine_plays_whole_games_that_gnu_go_finds_legal(player_run, gnugo):
    command = [*SAPWOOD, "gtp", player_run("go", 7).id, "--simulations", "8", "--no-resign"]
    with GtpClient(command) as ours, GtpClient(gnugo) as theirs:
        for engines in ((ours, theirs), (theirs, ours)):
            for engine in engines:
                for order in ("boardsize 7", "clear_board", "komi 5.5"):
                    engine.ask(order)
            moves = []
            while moves[-2:] != ["pass", "pass"]:
                turn = len(moves) % 2
                moves.append(engines[turn].ask(f"genmove {'bw'[turn]}").lower())
                engines[1 - turn].ask(f"play {'bw'[turn]} {moves[-1]}")
            stones = theirs.ask("list_stones b").split() + theirs.ask("list_stones w").split()
            assert sorted(ours.ask("final_status_list alive").split()) == sorted(stones)
            assert len(moves) > 20


def test_a_match_whose_opponent_dies_still_gives_the_result_so_far(player_run, tmp_path):
    script = (
        "moves = 0\nfor line in open(0):\n moves += line.startswith('genmove')\n if moves > 2: break\n"
        " print('=', 'resign' * line.startswith('genmove'), '\\n', flush=True)"
    )
    opponent = "gtp:" + shlex.join([sys.executable, "-S", "-c", script])
    result = CliRunner().invoke(app, ["match", player_run("go", 5).id, opponent, "--json"])
    assert "ended without answering" in str(result.exception)
    assert json.loads(result.stdout)["wins"] == 2


def test_a_terminal_shows_progress_while_piped_results_stay_in_their_pipe(player_run, monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    app(["analyze", player_run("connect4").id, "--json", "--simulations", "9"], standalone_mode=False)
    printed = capsys.readouterr()
    assert json.loads(printed.out)["visits"] == 10
    assert "position 1 of 1" in printed.err


def test_pinning_names_the_steps_that_are_kept(player_run):
    run = player_run("connect4")
    first, *_, last = Networks(run.folder).steps()
    assert sapwood("pin", run.id).split() == [str(last)]
    assert sapwood("pin", run.id, first).split() == [str(first), str(last)]
    assert sapwood("pin", run.id, last, "--remove").split() == [str(first)]
    with pytest.raises(InputError, match="Step 12345 has no checkpoint"):
        sapwood("pin", run.id, 12345)
