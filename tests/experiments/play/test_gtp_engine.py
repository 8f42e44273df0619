import io
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sapwood.experiments.play.gtp_engine import GtpEngine
from sapwood.experiments.play.gtp_server import serve
from sapwood.experiments.play.networks import open_network


def talk(network, *commands):
    """The answers to some commands."""
    sink = io.StringIO()
    serve(GtpEngine(network, 20).commands, io.BytesIO("\n".join(commands).encode()), sink)
    *answers, rest = sink.getvalue().split("\n\n")
    assert rest == ""
    return [answer.rstrip() for answer in answers]


def test_ids_comments_and_blank_lines_follow_the_protocol(go):
    commands = "", "# note", "7 protocol_version\r", "known_command\tplay # why", "8 dance", "9 quit", "name"
    assert talk(go, *commands) == ["=7 2", "= true", "?8 unknown command", "=9"]


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("play b", "syntax error"),
        ("play red A1", "syntax error"),
        ("play b Z9", "syntax error"),
        ("play w C3", "illegal move"),
        ("genmove", "syntax error"),
        ("boardsize 19", "unacceptable size"),
        ("boardsize -5", "syntax error"),
        ("komi nan", "syntax error"),
        ("set_free_handicap A1 B2", "board not empty"),
        ("fixed_handicap 2", "invalid number of stones"),
        ("loadsgf /no/such.sgf", "cannot load file"),
        ("lz-analyze b soon", "syntax error"),
        ("lz-analyze 10 allow b A1", "syntax error"),
        ("lz-analyze 10 avoid b A1,Z9 1", "syntax error"),
        ("lz-analyze 10 avoid b A1:pass 1", "syntax error"),
        ("x" * 100_000, "unknown command"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_command_gets_an_error_and_changes_nothing(go, command, error):
    _, before, answer, after = talk(go, "play b C3", "showboard", command, "showboard")
    assert answer.startswith(f"? {error}")
    assert after == before


def test_any_command_gets_exactly_one_answer(go):
    names = [*GtpEngine(go, 1).commands, "é", "5"]
    words = st.sampled_from(
        ["b", "W", "C3", "a1", "pass", "resign", "5", "0", "-1", "1e999", "²", "dead", "\x00é"]
    )
    commands = st.tuples(st.sampled_from(names), st.lists(words, max_size=3).map(" ".join)).map(" ".join)

    @given(st.lists(commands, min_size=5, max_size=25))
    @settings(suppress_health_check=list(HealthCheck))
    def check(script):
        answers = talk(go, *script)
        assert len(answers) == len(script)
        assert all(answer[0] in "=?" for answer in answers)

    check()


def test_undo_komi_and_scoring(go):
    script = (
        "undo",
        "play b C3",
        "play b D3",
        "play w A1",
        "undo",
        "komi 0.5",
        "final_score",
        "final_status_list alive",
    )
    assert talk(go, *script) == ["? cannot undo", *["="] * 5, "= B+24.5", "= C3 D3"]


def test_a_ko_cannot_be_retaken_at_once(go):
    stones = [f"play b {at}" for at in ("B5", "A4", "B3")] + [
        f"play w {at}" for at in ("C5", "D4", "C3", "B4")
    ]
    assert talk(go, *stones, "play b C4", "play w B4")[-2:] == ["=", "? illegal move"]


def test_handicap_stones_go_where_the_protocol_says(player_run):
    answers = talk(
        open_network(player_run("go", 9)), "fixed_handicap 5", "clear_board", "place_free_handicap 20"
    )
    assert answers[::2] == ["= C3 G7 C7 G3 E5", "= C3 G7 C7 G3 C5 G5 E3 E7 E5"]


def test_loadsgf_stops_before_a_move_and_refuses_another_size(go, tmp_path):
    (tmp_path / "five.sgf").write_text("(;SZ[5]KM[2];B[cc];W[aa])")
    (tmp_path / "nine.sgf").write_text("(;SZ[9])")
    answers = talk(go, f"loadsgf {tmp_path}/five.sgf 2", f"loadsgf {tmp_path}/nine.sgf", "final_score")
    assert answers[1].startswith("? cannot load file: This is Go on a 9×9 board")
    assert answers[2] == "= B+23"


def test_analysis_is_in_leela_zeros_format_and_ends_at_the_next_command(go):
    pondered, name, moved, stones = talk(
        go, "3 lz-analyze w 10", "name", "lz-genmove_analyze b 1", "showboard"
    )
    entry = r"info move (\w+) visits (\d+) winrate \d+ prior \d+ lcb \d+ order \d+ pv \1(?: [A-E]\d| pass)*"
    assert re.fullmatch(rf"=3(?:\n{entry}(?: info .*)?)+", pondered)
    *_, last, play = moved.splitlines()
    candidates = re.findall(entry, last)
    assert sum(int(visits) for _, visits in candidates) == 20
    assert (name, play, stones.count("X")) == ("= Sapwood", f"play {candidates[0][0]}", 1)


def test_a_lost_game_is_resigned_although_part_of_its_value_is_the_margin(go):
    assert go.checkpoint.design.score_weight > 0
    # Black has two eyes and the rest of the board, so White can only pass.
    stones = [f"play b {column}{row}" for column in "ABCDE" for row in range(1, 6)][1:-1]
    assert talk(go, *stones, "play b pass", "genmove w")[-1] == "= resign"
    assert talk(go, *stones, "play b pass", "lz-genmove_analyze w avoid w resign 1")[-1].endswith("play pass")


def candidates(network, *commands):
    """The best line of each move that the last command's last analysis lists."""
    sink = io.StringIO()
    serve(GtpEngine(network, 400).commands, io.BytesIO("\n".join(commands).encode()), sink)
    last = [line for line in sink.getvalue().splitlines() if line.startswith("info")][-1]
    return {
        line[0]: line for line in (entry.partition(" pv ")[2].split() for entry in last.split("info")[1:])
    }


def test_allow_and_avoid_hold_for_their_colour_and_depth_and_for_one_command(go):
    everywhere = {f"{column}{row}" for column in "ABCDE" for row in range(1, 6)}
    asked = "lz-genmove_analyze 10 minmoves 99 "
    assert set(candidates(go, asked + "allow b A1,b2 1 allow b E4:D5 2")) == {
        "A1",
        "B2",
        "D4",
        "D5",
        "E4",
        "E5",
    }
    assert set(candidates(go, asked + "allow w A1 9 avoid b C3 1")) == everywhere - {"C3"}
    assert set(candidates(go, "lz-analyze 10 allow b A1 1", asked)) == everywhere

    lines = candidates(go, asked + "avoid b A1:D5 30 avoid w B1:E5 2").values()
    assert {move[0] for line in lines for move in line[::2]} <= {"E", "p"}
    assert {line[1][0] for line in lines if len(line) > 1} == {"A"}
    assert max(map(len, lines)) > 2


def test_an_allowed_move_is_searched_even_if_it_fills_an_eye(go):
    eye = "play b A2", "play b B1", "play b B2"
    assert set(candidates(go, *eye, "lz-genmove_analyze b allow b A1 1 avoid b pass 1")) == {"A1"}
